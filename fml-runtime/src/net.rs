//! The HTTP client that everything else starts from, with the user's proxies and certificates.

use std::path::Path;

use reqwest::{Certificate, ClientBuilder, NoProxy, Proxy};
use rustls::pki_types::CertificateDer;

use crate::env::Env;

const HTTP_PROXY: &[&str] = &["HTTP_PROXY", "http_proxy"];
const HTTPS_PROXY: &[&str] = &["HTTPS_PROXY", "https_proxy"];
const ALL_PROXY: &[&str] = &["ALL_PROXY", "all_proxy"];
const NO_PROXY: &[&str] = &["NO_PROXY", "no_proxy"];
const CERTIFICATE_FILE: &str = "SSL_CERT_FILE";
const CERTIFICATE_FOLDERS: &str = "SSL_CERT_DIR";

/// The variables that [`Network`] reads.
pub(crate) fn variables() -> impl Iterator<Item = &'static str> {
    let proxies = [HTTP_PROXY, HTTPS_PROXY, ALL_PROXY, NO_PROXY].into_iter().flatten().copied();
    proxies.chain([CERTIFICATE_FILE, CERTIFICATE_FOLDERS])
}

/// How hosts are reached by one of `http` and `https`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Network {
    is_https: bool,
    /// The variable that names it, and its URL.
    proxy: Option<(&'static str, String)>,
    no_proxy: Option<String>,
    certificate_file: Option<String>,
    certificate_folders: Option<String>,
}

impl Network {
    pub(crate) fn new(env: &Env, is_https: bool) -> Self {
        let setting = |names| env.first_of(names).filter(|value| !value.trim().is_empty());
        let own = if is_https { HTTPS_PROXY } else { HTTP_PROXY };
        // Under CGI, a caller's `Proxy` header arrives as HTTP_PROXY.
        let own = (is_https || env.get("REQUEST_METHOD").is_none()).then_some(own);
        let mut proxies = own.into_iter().chain([ALL_PROXY]);
        Self {
            is_https,
            proxy: proxies.find_map(|names| Some((names[0], setting(names)?.trim().to_owned()))),
            no_proxy: setting(NO_PROXY),
            certificate_file: setting(&[CERTIFICATE_FILE]),
            certificate_folders: setting(&[CERTIFICATE_FOLDERS]),
        }
    }

    pub(crate) fn without_proxy(self) -> Self {
        Self { proxy: None, ..self }
    }

    /// A builder that uses ring for TLS. It loads certificates only if it may need them, because
    /// that takes longer than a whole local request and fails where there are none.
    pub(crate) fn client_builder(&self) -> Result<ClientBuilder, String> {
        // An error means that the program has chosen a provider already, and that one is used.
        let _ = cryptography().install_default();
        let agent = concat!("fml-runtime/", env!("CARGO_PKG_VERSION"));
        let (mut builder, mut needs_tls) = (ClientBuilder::new().user_agent(agent), self.is_https);
        builder = builder.no_proxy();
        if let Some((name, url)) = &self.proxy {
            // The URL is not shown: it may hold a password.
            let refusal = |_| format!("{name} is not a URL such as http://proxy.example.com:3128");
            let exceptions = self.no_proxy.as_deref().and_then(NoProxy::from_string);
            builder = builder.proxy(Proxy::all(url).map_err(refusal)?.no_proxy(exceptions));
            needs_tls |= url.to_ascii_lowercase().starts_with("https:");
        }
        let roots = if needs_tls { self.roots()? } else { Some(Vec::new()) };
        let Some(roots) = roots else { return Ok(builder) };
        Ok(builder.tls_certs_only(roots.iter().filter_map(|root| Certificate::from_der(root).ok())))
    }

    /// The certificates that are trusted in place of the system's, if a variable names any.
    pub(crate) fn roots(&self) -> Result<Option<Vec<CertificateDer<'static>>>, String> {
        let (file, folders) = (&self.certificate_file, &self.certificate_folders);
        if file.is_none() && folders.is_none() {
            return Ok(None);
        }
        let load = rustls_native_certs::load_certs_from_paths;
        let mut found = load(file.as_deref().map(Path::new), None);
        for folder in folders.iter().flat_map(std::env::split_paths) {
            let more = load(None, Some(&folder));
            found.certs.extend(more.certs);
            found.errors.extend(more.errors);
        }
        // reqwest would refuse them all for one that is malformed.
        let mut store = rustls::RootCertStore::empty();
        found.certs.retain(|root| store.add(root.clone()).is_ok());
        if found.certs.is_empty() {
            let name = if file.is_some() { CERTIFICATE_FILE } else { CERTIFICATE_FOLDERS };
            let cause = found.errors.first().map(|error| format!(": {error}")).unwrap_or_default();
            return Err(format!("{name} leads to no PEM certificate{cause}"));
        }
        Ok(Some(found.certs))
    }
}

/// ring lacks post-quantum key exchange, but the alternative is a large C library that every first
/// build would compile.
#[allow(deprecated)]
pub(crate) fn cryptography() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}
