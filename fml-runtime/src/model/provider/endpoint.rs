//! One provider's address, key and connections.

use std::collections::HashMap;
use std::error::Error;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{StatusCode, Url, redirect};

use super::Provider;
use super::failure::key::KeyRecord;
use crate::env::Env;
use crate::lock;
use crate::model::ModelError;
use crate::model::ModelErrorKind::{Configuration, Malformed, Unavailable};
use crate::net::Network;
use crate::secret::Secrets;

/// Many times the longest reply that any model writes.
const MAX_REPLY_MIB: usize = 32;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const OLLAMA_PORT: u16 = 11434;

pub(in crate::model) struct Endpoint {
    pub(super) provider: &'static Provider,
    pub(super) key_record: KeyRecord,
    base: Url,
    headers: HeaderMap,
    /// What must not be repeated in a message.
    secrets: Secrets,
    network: Network,
    client: LazyClient,
}

/// A provider's address and key, as they are set.
#[derive(PartialEq, Eq, Hash)]
pub(in crate::model) struct Credential {
    provider: &'static str,
    url: Option<String>,
    key: Option<String>,
    /// For `http` and for `https`.
    networks: [Network; 2],
}

/// Made on first use, so that a fallback that is never asked loads no certificates.
type LazyClient = Arc<OnceLock<Result<reqwest::Client, String>>>;

/// The HTTP clients of a process. They hold no key.
#[derive(Default)]
pub(in crate::model) struct Connections(Mutex<HashMap<Network, LazyClient>>);

impl Credential {
    pub(in crate::model) fn read(provider: &Provider, env: &Env) -> Self {
        let setting = |name| env.get(name).map(|v| v.trim().to_owned()).filter(|v| !v.is_empty());
        let (url, key) = (setting(provider.url_variable), setting(provider.key_variable));
        let networks = [false, true].map(|https| Network::new(env, https));
        Self { provider: provider.name, url, key, networks }
    }
}

/// An HTTP response, whole.
pub(super) struct Received {
    pub(super) status: StatusCode,
    pub(super) headers: HeaderMap,
    pub(super) body: Vec<u8>,
}

impl Endpoint {
    pub(in crate::model) fn new(
        provider: &'static Provider,
        credential: &Credential,
        connections: &Connections,
    ) -> Result<Self, ModelError> {
        let base = base_url(provider, credential.url.clone())?;
        let mut headers = HeaderMap::new();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        for (name, value) in provider.headers {
            headers.insert(*name, HeaderValue::from_static(value));
        }
        let key = credential.key.clone();
        if let Some(key) = &key {
            let (name, value) = key_header(provider, &base, key)?;
            headers.insert(name, value);
        } else if provider.needs_key {
            let message = format!("{} is not set", provider.key_variable);
            let hint = "set it to your API key, in the environment or in a .env file";
            return Err(ModelError::new(Configuration, message).with_hint(hint));
        }
        let in_query = base.query_pairs().filter(|(name, _)| !name.contains("version"));
        let mut secrets = Secrets::default();
        (key.into_iter().chain(base.password().map(str::to_owned)))
            .chain(in_query.map(|(_, value)| value.into_owned()))
            .for_each(|secret| secrets.add_key("key", &secret));
        let network = credential.networks[usize::from(base.scheme() == "https")].clone();
        let network = if is_loopback(&base) { network.without_proxy() } else { network };
        let client = Arc::clone(lock(&connections.0).entry(network.clone()).or_default());
        Ok(Self {
            provider,
            key_record: KeyRecord::default(),
            base,
            headers,
            secrets,
            network,
            client,
        })
    }

    pub(super) fn url(&self, model: &str) -> Url {
        let mut url = self.base.clone();
        url.set_path(&(self.provider.path)(self.base.path().trim_end_matches('/'), model));
        url
    }

    pub(super) fn is_under(&self, domain: &str) -> bool {
        is_under(&self.base, domain)
    }

    pub(super) fn without_secrets(&self, text: &str) -> String {
        self.secrets.mask(text).into_owned()
    }

    pub(super) async fn post(&self, url: &Url, body: Vec<u8>) -> Result<Received, ModelError> {
        let mut request = self.client()?.post(url.clone());
        // A user and password in the URL have become a header already, which wins over the key.
        for (name, value) in &self.headers {
            if name != AUTHORIZATION || url.username().is_empty() && url.password().is_none() {
                request = request.header(name, value);
            }
        }
        let sent = request.body(body).send();
        let mut response = sent.await.map_err(|error| self.broken(url, error))?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| self.broken(url, error))? {
            if body.len() + chunk.len() > MAX_REPLY_MIB << 20 {
                let message = format!("the reply is larger than the limit of {MAX_REPLY_MIB} MiB");
                return Err(ModelError::new(Malformed, message).transient(false));
            }
            body.extend_from_slice(&chunk);
        }
        let headers = std::mem::take(response.headers_mut());
        Ok(Received { status: response.status(), headers, body })
    }

    fn client(&self) -> Result<&reqwest::Client, ModelError> {
        let built = self.client.get_or_init(|| {
            let builder = self.network.client_builder()?.connect_timeout(CONNECT_TIMEOUT);
            // A redirect would carry the key to wherever it points.
            builder.redirect(redirect::Policy::none()).build().map_err(|error| {
                let advice = "install the system's CA certificates, or set SSL_CERT_FILE";
                format!("cannot set up HTTPS: {}; {advice}", root_cause(&error))
            })
        });
        built.as_ref().map_err(|cause| ModelError::new(Configuration, cause))
    }

    fn broken(&self, url: &Url, error: reqwest::Error) -> ModelError {
        let (place, connecting) = (shown(url), error.is_connect());
        let cause = root_cause(&error.without_url());
        if !connecting {
            return ModelError::new(
                Unavailable,
                format!("the connection to {place} broke: {cause}"),
            );
        }
        let variable = self.provider.url_variable;
        ModelError::new(Unavailable, format!("cannot connect to {place}: {cause}"))
            .transient(!cause.contains("certificate"))
            .with_hint(format!("check that the server is running, and that {variable} is right"))
    }
}

fn base_url(provider: &Provider, given: Option<String>) -> Result<Url, ModelError> {
    let variable = provider.url_variable;
    let example = provider.default_url.unwrap_or("http://127.0.0.1:8080/v1");
    // The value is not shown: it may hold a password, or be a key in the wrong variable.
    let wrong = |what: &str| {
        ModelError::new(Configuration, format!("{variable} {what}"))
            .with_hint(format!("set it to the server's address, such as {example}"))
    };
    let Some(mut text) = given.or(provider.default_url.map(str::to_owned)) else {
        return Err(wrong("is not set"));
    };
    if provider.name == "ollama" && !text.contains("://") {
        text = ollama_url(&text);
    }
    match Url::parse(&text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        Err(error) if text.contains("://") => Err(wrong(&format!("is not a valid URL: {error}"))),
        _ => Err(wrong("is not a URL that starts with http:// or https://")),
    }
}

/// Ollama's own tools also take `host`, `host:port` and `:port`.
fn ollama_url(address: &str) -> String {
    let (host, path) = address.split_once('/').unwrap_or((address, ""));
    match host.rsplit_once(':') {
        _ if host.parse::<std::net::Ipv6Addr>().is_ok() => {
            format!("http://[{host}]:{OLLAMA_PORT}/{path}")
        }
        Some(("", port)) => format!("http://127.0.0.1:{port}/{path}"),
        Some((_, port)) if !port.ends_with(']') => format!("http://{address}"),
        _ => format!("http://{host}:{OLLAMA_PORT}/{path}"),
    }
}

fn key_header(
    provider: &Provider,
    base: &Url,
    key: &str,
) -> Result<(HeaderName, HeaderValue), ModelError> {
    let is_azure_key = is_under(base, "azure.com") && !key.contains('.');
    let (name, value) = match provider.key_header {
        "authorization" if is_azure_key => ("api-key", key.to_owned()),
        "authorization" => ("authorization", format!("Bearer {key}")),
        name => (name, key.to_owned()),
    };
    let Some(mut value) = HeaderValue::try_from(value).ok().filter(|_| key.is_ascii()) else {
        let message = format!("{} holds a character that no key has", provider.key_variable);
        return Err(ModelError::new(Configuration, message).with_hint("copy the key again"));
    };
    value.set_sensitive(true);
    Ok((HeaderName::from_static(name), value))
}

fn is_under(url: &Url, domain: &str) -> bool {
    let rest = url.domain().and_then(|host| host.strip_suffix(domain));
    rest.is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost"
        || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback() || ip.is_unspecified())
}

/// The URL without its user, password and query.
pub(super) fn shown(url: &Url) -> String {
    url.origin().ascii_serialization() + url.path()
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}
