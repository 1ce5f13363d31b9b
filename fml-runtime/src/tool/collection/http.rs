//! The `http` collection.

use std::collections::BTreeMap;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use encoding_rs::{Encoding, UTF_8};
use mime::Mime;
use percent_encoding::percent_decode_str;
use reqwest::header::{
    AUTHORIZATION, CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, HeaderMap, HeaderName,
    HeaderValue, LOCATION,
};
use reqwest::redirect::Policy;
use reqwest::{Client, Method, Request, Response, StatusCode, Url};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::compression::unpack;
use super::hosts::AllowedHosts;
use crate::error::tool::with_causes;
use crate::net::Network;
use crate::secret::excerpt;
use crate::tool::config::Entry;
use crate::tool::function::Failure;
use crate::tool::outage::Outage;
use crate::tool::source::Connection;
use crate::tool::{Function, MAX_RESULT_BYTES, ToolError, json, too_large};

const MAX_REDIRECTS: usize = 10;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Fetch {
    /// Such as GET or POST.
    method: String,
    /// Starts with http:// or https://.
    url: String,
    /// The value of each request header, by its name.
    #[serde(default)]
    headers: Option<BTreeMap<String, Value>>,
    /// A string is sent as it is, and anything else as JSON.
    #[serde(default)]
    body: Option<Value>,
}

struct Http {
    allowed: AllowedHosts,
    /// For http and for https, since only the second needs the system's certificates.
    clients: [(Network, OnceCell<Client>); 2],
}

pub(super) fn open(params: &Entry) -> Result<Connection, ToolError> {
    let clients = [false, true].map(|https| (Network::new(params.env, https), OnceCell::new()));
    let http = Arc::new(Http { allowed: AllowedHosts::read(params)?, clients });
    let description = "Sends an HTTP request. Gives the JSON of the response, else {data: text}.";
    let fetch = Function::new("http_fetch", description, move |fetch: Fetch| {
        let http = Arc::clone(&http);
        async move { http.value(http.send(fetch.into_request()?).await?).await }
    });
    Ok(Connection { functions: vec![fetch.repeatable(only_reads)], link: None })
}

fn only_reads(arguments: Option<&Value>) -> bool {
    let method = arguments.and_then(|arguments| arguments["method"].as_str());
    method.is_some_and(|it| ["GET", "HEAD"].iter().any(|safe| it.trim().eq_ignore_ascii_case(safe)))
}

impl Fetch {
    fn into_request(self) -> Result<Request, Failure> {
        let method = Method::try_from(self.method.trim().to_ascii_uppercase().as_str())
            .map_err(|_| format!("`{}` is not an HTTP method", self.method))?;
        let url =
            Url::parse(&self.url).map_err(|error| format!("its `url` is not one: {error}"))?;
        let login = basic_login(&url);
        let mut request = Request::new(method, url);
        request.headers_mut().extend(login.map(|login| (AUTHORIZATION, login)));
        for (name, value) in self.headers.unwrap_or_default() {
            let header = HeaderName::try_from(&name).ok().zip(header_value(&value));
            let (name, value) = header
                .ok_or_else(|| format!("the header {name:?} must be one line of plain text"))?;
            request.headers_mut().insert(name, value);
        }
        *request.body_mut() = match self.body {
            None => None,
            Some(Value::String(text)) => Some(text.into()),
            Some(value) => {
                let json = HeaderValue::from_static("application/json");
                request.headers_mut().entry(CONTENT_TYPE).or_insert(json);
                Some(value.to_string().into())
            }
        };
        Ok(request)
    }
}

/// The header for a user and password in the URL.
fn basic_login(url: &Url) -> Option<HeaderValue> {
    let login = format!("{}:{}", url.username(), url.password().unwrap_or_default());
    let encoded = BASE64_STANDARD.encode(percent_decode_str(&login).collect::<Vec<u8>>());
    header_value(&json!(format!("Basic {encoded}"))).filter(|_| login != ":")
}

fn header_value(value: &Value) -> Option<HeaderValue> {
    let mut value = match value {
        Value::String(text) => HeaderValue::try_from(text.trim()).ok()?,
        Value::Number(_) | Value::Bool(_) => HeaderValue::try_from(value.to_string()).ok()?,
        _ => return None,
    };
    value.set_sensitive(true);
    Some(value)
}

impl Http {
    /// Follows redirects here rather than in reqwest, which would take a header such as
    /// `X-Api-Key` along to another host.
    async fn send(&self, mut request: Request) -> Result<Response, Failure> {
        for redirects in 0..=MAX_REDIRECTS {
            self.allowed.check(request.url()).map_err(|refusal| match redirects {
                0 => refusal,
                _ => format!("it was redirected, and {refusal}"),
            })?;
            state_length(&mut request);
            let (next, url) = (request.try_clone(), request.url().clone());
            let sent = self.client(&url).await?.execute(request).await;
            let response = sent.map_err(|error| self.broken(&url, error))?;
            match next.and_then(|next| redirected(next, &response)) {
                Some(next) => request = next,
                None => return Ok(response),
            }
        }
        Err(format!("it was redirected more than {MAX_REDIRECTS} times").into())
    }

    async fn client(&self, url: &Url) -> Result<&Client, Outage> {
        let (network, client) = &self.clients[usize::from(url.scheme() == "https")];
        let build = || async {
            let builder = network.client_builder()?.redirect(Policy::none());
            builder.build().map_err(|error| with_causes(&error))
        };
        client.get_or_try_init(build).await.map_err(Outage)
    }

    /// That some site is dead is an answer about its URL, but not if the plan is built on that site.
    fn broken(&self, url: &Url, error: reqwest::Error) -> Failure {
        // A URL may hold a key.
        let cause = with_causes(&error.without_url());
        if self.allowed.names(url) { Outage(cause).into() } else { cause.into() }
    }

    async fn value(&self, mut response: Response) -> Result<Value, Failure> {
        let mut body = Vec::new();
        while let Some(chunk) =
            response.chunk().await.map_err(|it| self.broken(response.url(), it))?
        {
            if body.len() + chunk.len() > MAX_RESULT_BYTES {
                return Err(too_large("the response").into());
            }
            body.extend(chunk);
        }
        tokio::task::spawn_blocking(move || interpret(&response, body)).await?
    }
}

/// Servers refuse a `POST` that does not say how long it is, and hyper leaves out a length of 0.
fn state_length(request: &mut Request) {
    request.headers_mut().remove(CONTENT_LENGTH);
    let is_empty = request.body().and_then(|body| body.as_bytes()).is_none_or(<[u8]>::is_empty);
    if is_empty && [Method::POST, Method::PUT, Method::PATCH].contains(request.method()) {
        request.headers_mut().insert(CONTENT_LENGTH, 0.into());
    }
}

/// What to send in place of `request`, if `response` is a redirect.
fn redirected(mut request: Request, response: &Response) -> Option<Request> {
    let becomes_get = match response.status() {
        StatusCode::MOVED_PERMANENTLY | StatusCode::FOUND => request.method() == Method::POST,
        StatusCode::SEE_OTHER => request.method() != Method::HEAD,
        StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT => false,
        _ => return None,
    };
    let location = str::from_utf8(response.headers().get(LOCATION)?.as_bytes()).ok()?;
    let url = request.url().join(location).ok()?;
    if url.origin() != request.url().origin() {
        *request.headers_mut() = without_credentials(request.headers());
    }
    if becomes_get {
        *request.method_mut() = Method::GET;
        *request.body_mut() = None;
        request.headers_mut().remove(CONTENT_TYPE);
    }
    *request.url_mut() = url;
    Some(request)
}

fn without_credentials(headers: &HeaderMap) -> HeaderMap {
    const HARMLESS: [&str; 5] =
        ["accept", "accept-language", "content-type", "range", "user-agent"];
    let harmless = headers.iter().filter(|(name, _)| HARMLESS.contains(&name.as_str()));
    harmless.map(|(name, value)| (name.clone(), value.clone())).collect()
}

fn interpret(response: &Response, body: Vec<u8>) -> Result<Value, Failure> {
    let encodings = response.headers().get_all(CONTENT_ENCODING).iter();
    let encodings: Vec<_> = encodings.filter_map(|value| value.to_str().ok()).collect();
    let body = unpack(body, &encodings.join(","))?;
    let (text, _, is_malformed) = charset(response).unwrap_or(UTF_8).decode(&body);
    let status = response.status();
    if status.as_u16() >= 400 {
        return Err(format!("HTTP {status} {}", excerpt(&text)).trim_end().into());
    }
    if is_malformed {
        return Err("the response is not text, in UTF-8 or the charset that it names".into());
    }
    Ok(json::parse(&text).unwrap_or_else(|_| json!({ "data": text })))
}

fn charset(response: &Response) -> Option<&'static Encoding> {
    let media_type: Mime = response.headers().get(CONTENT_TYPE)?.to_str().ok()?.parse().ok()?;
    Encoding::for_label(media_type.get_param(mime::CHARSET)?.as_str().as_bytes())
}
