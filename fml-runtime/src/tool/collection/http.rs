//! The `http` collection.

use std::collections::BTreeMap;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use encoding_rs::{Encoding, UTF_8};
use mime::Mime;
use percent_encoding::percent_decode_str;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, LOCATION};
use reqwest::redirect::Policy;
use reqwest::{Client, Method, Request, Response, StatusCode, Url};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::hosts::AllowedHosts;
use crate::net::client_builder;
use crate::secret::excerpt;
use crate::tool::config::Entry;
use crate::tool::function::Failure;
use crate::tool::source::Connection;
use crate::tool::{Function, MAX_RESULT_BYTES, ToolError, too_large};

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
    clients: [OnceCell<Client>; 2],
}

pub(super) fn open(params: &Entry) -> Result<Connection, ToolError> {
    params.refuse_misspellings(&["allow_hosts"])?;
    let http = Arc::new(Http { allowed: AllowedHosts::read(params)?, clients: Default::default() });
    let description = "Sends an HTTP request. Gives the JSON of the response, else {data: text}.";
    let fetch = Function::new("http_fetch", description, move |fetch: Fetch| {
        let http = Arc::clone(&http);
        async move { value(http.send(fetch.into_request()?).await?).await }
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
            let next = request.try_clone();
            let client = self.client(request.url()).await?;
            // A URL may hold a key.
            let response = client.execute(request).await.map_err(reqwest::Error::without_url)?;
            match next.and_then(|next| redirected(next, &response)) {
                Some(next) => request = next,
                None => return Ok(response),
            }
        }
        Err(format!("it was redirected more than {MAX_REDIRECTS} times").into())
    }

    async fn client(&self, url: &Url) -> reqwest::Result<&Client> {
        let https = url.scheme() == "https";
        let build = || async { client_builder(https).redirect(Policy::none()).build() };
        self.clients[usize::from(https)].get_or_try_init(build).await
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

async fn value(mut response: Response) -> Result<Value, Failure> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
        if body.len() + chunk.len() > MAX_RESULT_BYTES {
            return Err(too_large("the response").into());
        }
        body.extend(chunk);
    }
    let (text, _, is_malformed) = charset(&response).unwrap_or(UTF_8).decode(&body);
    let status = response.status();
    if status.as_u16() >= 400 {
        return Err(format!("HTTP {status} {}", excerpt(&text)).trim_end().into());
    }
    if is_malformed {
        return Err("the response is not text, in UTF-8 or the charset that it names".into());
    }
    Ok(serde_json::from_str(&text).unwrap_or_else(|_| json!({ "data": text })))
}

fn charset(response: &Response) -> Option<&'static Encoding> {
    let media_type: Mime = response.headers().get(CONTENT_TYPE)?.to_str().ok()?.parse().ok()?;
    Encoding::for_label(media_type.get_param(mime::CHARSET)?.as_str().as_bytes())
}
