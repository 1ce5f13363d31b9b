//! One provider's address, key and connections.

use std::collections::HashMap;
use std::error::Error;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, RequestBuilder, Url, redirect};

use super::Provider;
use super::cloud::{self, bearer_token, is_under, is_vertex};
use super::failure::key::KeyRecord;
use crate::env::Env;
use crate::lock;
use crate::model::ModelError;
use crate::model::ModelErrorKind::{Configuration, Unavailable};
use crate::model::schema::Dialect;
use crate::net::Network;
use crate::secret::Secrets;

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
type LazyClient = Arc<OnceLock<Result<Box<HttpClient>, String>>>;
/// Erased, or rustc would walk reqwest's types each time that it proves a run to be `Send`.
type HttpClient = dyn Fn(Method, Url) -> RequestBuilder + Send + Sync;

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

impl Endpoint {
    pub(in crate::model) fn new(
        provider: &'static Provider,
        credential: &Credential,
        connections: &Connections,
    ) -> Result<Self, ModelError> {
        let base = base_url(provider, credential.url.clone())?;
        let mut headers = HeaderMap::new();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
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
        let token = key.as_deref().map(|key| bearer_token(key).unwrap_or(key).to_owned());
        (token.into_iter().chain(base.password().map(str::to_owned)))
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

    pub(super) fn url(&self, model: &str, streams: bool) -> Url {
        let mut url = self.base.clone();
        url.set_path(&(self.provider.path)(self.base.path().trim_end_matches('/'), model, streams));
        if streams && self.provider.dialect == Dialect::Gemini {
            url.query_pairs_mut().append_pair("alt", "sse");
        }
        url
    }

    pub(super) fn is_vertex(&self) -> bool {
        is_vertex(self.base.path())
    }

    pub(super) fn is_under(&self, domain: &str) -> bool {
        is_under(&self.base, domain)
    }

    pub(super) fn without_secrets(&self, text: &str) -> String {
        self.secrets.mask(text).into_owned()
    }

    pub(super) fn request(&self, method: Method, url: &Url) -> Result<RequestBuilder, ModelError> {
        let mut request = self.client()?(method, url.clone());
        // A user and password in the URL have become a header already, which wins over the key.
        for (name, value) in &self.headers {
            if name != AUTHORIZATION || url.username().is_empty() && url.password().is_none() {
                request = request.header(name, value);
            }
        }
        Ok(request)
    }

    fn client(&self) -> Result<&HttpClient, ModelError> {
        let built = self.client.get_or_init(|| {
            let builder = self.network.client_builder()?.connect_timeout(CONNECT_TIMEOUT);
            // A redirect would carry the key to wherever it points.
            let client = builder.redirect(redirect::Policy::none()).build().map_err(|error| {
                let advice = "install the system's CA certificates, or set SSL_CERT_FILE";
                format!("cannot set up HTTPS: {}; {advice}", root_cause(&error))
            })?;
            Ok(Box::new(move |method, url| client.request(method, url)))
        });
        built.as_deref().map_err(|cause| ModelError::new(Configuration, cause))
    }

    pub(super) fn broken(&self, url: &Url, error: reqwest::Error) -> ModelError {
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
    let (name, value) = cloud::key_header(provider, base, key);
    let Some(mut value) = HeaderValue::try_from(value).ok().filter(|_| key.is_ascii()) else {
        let message = format!("{} holds a character that no key has", provider.key_variable);
        return Err(ModelError::new(Configuration, message).with_hint("copy the key again"));
    };
    value.set_sensitive(true);
    Ok((HeaderName::from_static(name), value))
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
