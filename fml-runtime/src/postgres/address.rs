//! Where a database is: a URL, or libpq's `key=value` form.

use std::collections::HashMap;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use percent_encoding::percent_decode_str;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Config, Error};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::trust::{self, Check};
use crate::env::{Env, POSTGRES_TLS_VARIABLES};
use crate::error::tool::with_causes;
use crate::net::Network;
use crate::record::stored::is_postgres_url;

const DEFAULT_PORT: u16 = 5432;
/// The options that tokio-postgres does not know, or not all the values of. They are in the
/// order of their [`POSTGRES_TLS_VARIABLES`].
const TLS_OPTIONS: [&str; 4] = ["sslmode", "sslrootcert", "sslcert", "sslkey"];

#[derive(Clone)]
pub(crate) struct Address {
    config: Config,
    pub(crate) tls: MakeRustlsConnect,
}

/// What is wrong with an address, to follow the name of its setting. It quotes no password.
pub(crate) struct AddressError {
    pub text: String,
    pub hint: Option<&'static str>,
}

impl AddressError {
    pub(crate) fn of_form(text: impl Into<String>) -> Self {
        let hint = "write it as postgres://USER:PASSWORD@HOST:5432/DATABASE, \
                    with %40 for an @ in the password and %2F for a /";
        Self { text: text.into(), hint: Some(hint) }
    }
}

impl Address {
    pub(crate) fn parse(written: &str, env: &Env) -> Result<Self, AddressError> {
        let (rest, mut options) = take_tls_options(written.trim());
        for (name, variable) in TLS_OPTIONS.into_iter().zip(POSTGRES_TLS_VARIABLES) {
            if let Some(value) = env.get(variable).filter(|value| !value.is_empty()) {
                options.entry(name).or_insert(value);
            }
        }
        let mut config: Config = rest.parse().map_err(|error| match with_causes(&error) {
            // Any other cause may quote a piece of the password.
            cause if cause.contains("unknown option") && rest.contains('?') => {
                AddressError::of_form(format!("is an {cause}"))
            }
            _ => AddressError::of_form("is not a PostgreSQL connection string"),
        })?;
        if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
            config.host("localhost");
        }
        if config.get_application_name().is_none() {
            config.application_name("fml-runtime");
        }
        // The default of two hours is longer than a NAT remembers an idle connection.
        if config.get_keepalives_idle() == Config::new().get_keepalives_idle() {
            config.keepalives_idle(Duration::from_secs(30));
        }

        let option = |name: &str| options.get(name).map(String::as_str);
        let roots = option("sslrootcert");
        let default_mode = match config.get_ssl_mode() {
            _ if roots == Some("system") => "verify-full",
            SslMode::Prefer => "prefer",
            SslMode::Disable => "disable",
            _ => "require",
        };
        let (mode, check) = match option("sslmode").unwrap_or(default_mode) {
            "disable" => (SslMode::Disable, Check::Nothing),
            "allow" | "prefer" => (SslMode::Prefer, Check::Nothing),
            "require" if roots.is_none() => (SslMode::Require, Check::Nothing),
            "require" | "verify-ca" => (SslMode::Require, Check::Issuer),
            "verify-full" => (SslMode::Require, Check::IssuerAndName),
            _ => {
                let hint = Some("use disable, prefer, require, verify-ca or verify-full");
                return Err(AddressError { text: "has an unknown `sslmode`".into(), hint });
            }
        };
        config.ssl_mode(mode);
        let identity = match (option("sslcert"), option("sslkey")) {
            (Some(_), None) => {
                let text = "has `sslcert`, and needs `sslkey` too".into();
                return Err(AddressError { text, hint: None });
            }
            (certificate, key) => certificate.zip(key),
        };
        let (roots, network) = (roots.filter(|it| *it != "system"), Network::new(env, true));
        let tls = trust::client_config(check, roots, identity, &network).map_err(|cause| {
            AddressError { text: format!("has unusable TLS settings: {cause}"), hint: None }
        })?;
        Ok(Self { config, tls: MakeRustlsConnect::new(tls) })
    }

    pub(crate) fn password(&self) -> Option<String> {
        self.config.get_password().map(|password| String::from_utf8_lossy(password).into_owned())
    }

    pub(crate) fn set_password(&mut self, password: &str) {
        self.config.password(password);
    }

    /// The host and port, if there is just one and it is reached by its name.
    pub(crate) fn only_host(&self) -> Option<(&str, u16)> {
        let port = self.config.get_ports().first().copied().unwrap_or(DEFAULT_PORT);
        match (self.config.get_hosts(), self.config.get_hostaddrs()) {
            ([Host::Tcp(host)], []) => Some((host, port)),
            _ => None,
        }
    }

    /// A client, and the future that drives its connection. As with libpq, `prefer` goes without
    /// TLS if that cannot be agreed, or if the server admits this user only without it.
    pub(crate) async fn connect(&self) -> Result<(Client, BoxFuture<'static, ()>), Error> {
        let blames_tls = |error: &Error| {
            error.code() == Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION)
                || error.to_string().contains("TLS handshake")
        };
        let (client, connection) = match self.config.connect(self.tls.clone()).await {
            Err(error) if self.config.get_ssl_mode() == SslMode::Prefer && blames_tls(&error) => {
                let mut plain = self.config.clone();
                plain.ssl_mode(SslMode::Disable).connect(self.tls.clone()).await.or(Err(error))?
            }
            connected => connected?,
        };
        // The client reports a broken connection.
        Ok((client, connection.map(drop).boxed()))
    }
}

/// The connection string without [`TLS_OPTIONS`], and those. It is split where tokio-postgres
/// splits it, or an `sslmode` could go unseen.
fn take_tls_options(written: &str) -> (String, HashMap<&str, String>) {
    let (head, options, glue) = if is_postgres_url(written) {
        let host = written.find('@').unwrap_or(0);
        let query = written[host..].find('?').map_or(written.len(), |mark| host + mark + 1);
        (&written[..query], written[query..].split('&').map(url_option).collect(), "&")
    } else {
        ("", keyword_options(written), " ")
    };
    let (taken, kept): (Vec<_>, Vec<_>) =
        options.into_iter().partition(|option| TLS_OPTIONS.contains(&option.name));
    let kept: Vec<_> = kept.iter().map(|option| option.written).collect();
    (head.to_owned() + &kept.join(glue), taken.into_iter().map(|it| (it.name, it.value)).collect())
}

struct Setting<'a> {
    written: &'a str,
    name: &'a str,
    value: String,
}

fn url_option(written: &str) -> Setting<'_> {
    let (name, value) = written.split_once('=').unwrap_or((written, ""));
    Setting { written, name, value: percent_decode_str(value).decode_utf8_lossy().into_owned() }
}

/// `name = value` or `name = 'a value'`, with `\` before a character that stands for itself.
fn keyword_options(mut rest: &str) -> Vec<Setting<'_>> {
    let mut options = Vec::new();
    while !rest.trim().is_empty() {
        let (name, after) = rest.split_once('=').unwrap_or((rest, ""));
        let quoted = after.trim_start().strip_prefix('\'');
        let (mut characters, mut value) =
            (quoted.unwrap_or(after.trim_start()).chars(), String::new());
        let is_end = |c: char| if quoted.is_some() { c == '\'' } else { c.is_whitespace() };
        while let Some(next) = characters.next().filter(|c| !is_end(*c)) {
            value.extend(if next == '\\' { characters.next() } else { Some(next) });
        }
        let written;
        (written, rest) = rest.split_at(rest.len() - characters.as_str().len());
        options.push(Setting { written, name: name.trim(), value });
    }
    options
}
