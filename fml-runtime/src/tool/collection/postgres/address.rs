//! `postgres_url`: a URL, or libpq's `key=value` form.

use std::collections::HashMap;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::trust::{self, Check};
use crate::tool::ToolError;
use crate::tool::config::Entry;
use crate::tool::error::with_causes;

const KEY: &str = "postgres_url";
/// The options that tokio-postgres does not know, or not all the values of.
const TLS_OPTIONS: [&str; 4] = ["sslmode", "sslrootcert", "sslcert", "sslkey"];

pub(super) struct Address {
    pub(super) config: Config,
    pub(super) tls: MakeRustlsConnect,
}

impl Address {
    pub(super) fn read(params: &Entry) -> Result<Self, ToolError> {
        params.refuse_misspellings(&[KEY])?;
        let refuse = |complaint: &str| {
            params.fault(KEY, complaint).with_hint(
                "write it as postgres://USER:PASSWORD@HOST:5432/DATABASE, \
                 with %40 for an @ in the password and %2F for a /",
            )
        };
        let written = params.text(KEY)?.ok_or_else(|| refuse("must be given"))?;
        let (rest, options) = take_tls_options(written.trim());
        let mut config: Config = rest.parse().map_err(|error| match with_causes(&error) {
            // Any other cause may quote a piece of the password.
            cause if cause.contains("unknown option") && rest.contains('?') => {
                refuse(&format!("is an {cause}"))
            }
            _ => refuse("is not a PostgreSQL connection string"),
        })?;
        if let Some(password) = config.get_password() {
            params.secrets.add(&String::from_utf8_lossy(password));
        }
        if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
            config.host("localhost");
        }
        if config.get_application_name().is_none() {
            config.application_name("fml-runtime");
        }

        let option = |name: &str| options.get(name).map(String::as_str);
        let roots = option("sslrootcert");
        let default_mode = if roots == Some("system") { "verify-full" } else { "prefer" };
        let (mode, check) = match option("sslmode").unwrap_or(default_mode) {
            "disable" => (SslMode::Disable, Check::Nothing),
            "allow" | "prefer" => (SslMode::Prefer, Check::Nothing),
            "require" if roots.is_none() => (SslMode::Require, Check::Nothing),
            "require" | "verify-ca" => (SslMode::Require, Check::Issuer),
            "verify-full" => (SslMode::Require, Check::IssuerAndName),
            _ => {
                let error = params.fault(KEY, "has an unknown `sslmode`");
                return Err(
                    error.with_hint("use disable, prefer, require, verify-ca or verify-full")
                );
            }
        };
        config.ssl_mode(mode);
        let identity = option("sslcert").zip(option("sslkey"));
        let tls = trust::client_config(check, roots.filter(|roots| *roots != "system"), identity)
            .map_err(|cause| {
            params.fault(KEY, &format!("has unusable TLS settings: {cause}"))
        })?;
        Ok(Self { config, tls: MakeRustlsConnect::new(tls) })
    }
}

/// The connection string without [`TLS_OPTIONS`], and those.
fn take_tls_options(written: &str) -> (String, HashMap<&str, String>) {
    let is_url = written.starts_with("postgres://") || written.starts_with("postgresql://");
    let (head, options, glue) = match written.rfind('?') {
        Some(mark) if is_url => (&written[..=mark], &written[mark + 1..], "&"),
        _ => ("", written, " "),
    };
    let (mut kept, mut taken) = (Vec::new(), HashMap::new());
    for option in options.split(glue) {
        match option.split_once('=').filter(|(name, _)| TLS_OPTIONS.contains(name)) {
            Some((name, value)) if is_url => {
                taken.insert(name, percent_decode_str(value).decode_utf8_lossy().into_owned());
            }
            Some((name, value)) => drop(taken.insert(name, value.trim_matches('\'').to_owned())),
            None => kept.push(option),
        }
    }
    (format!("{head}{}", kept.join(glue)), taken)
}
