//! A server that is reached over streamable HTTP.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{AUTHORIZATION, HeaderName, HeaderValue};
use reqwest::redirect::{Action, Attempt, Policy};
use reqwest::{StatusCode, Url};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::common::client_side_sse::SseRetryPolicy;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;

use super::exchange::Exchange;
use super::failure::Fault;
use crate::error::tool::with_causes;
use crate::net::Network;
use crate::tool::ToolError;
use crate::tool::config::Entry;

const MAX_REDIRECTS: usize = 10;
const MAX_CALLS_AT_ONCE: usize = 256;

pub(super) struct Remote {
    url: Url,
    headers: HashMap<HeaderName, HeaderValue>,
    network: Network,
}

impl Remote {
    pub(super) fn read(url: &str, entry: &Entry) -> Result<Self, ToolError> {
        if let Some(key) = ["transport", "type"].into_iter().find(|key| is_sse(entry, key)) {
            return Err(entry
                .fault(key, "is the old HTTP+SSE transport, which is not supported")
                .with_hint("use the server's streamable HTTP address, which often ends in /mcp"));
        }
        let url = Url::parse(url).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let url = url.ok_or_else(|| entry.fault("url", "must be an http:// or https:// URL"))?;
        url.query().into_iter().chain(url.password()).for_each(|it| entry.secrets.add(it));

        let mut headers = HashMap::new();
        let mut add = |key: &str, name: &str, value: &str| {
            // The last word, so that what follows `Bearer` is hidden when it stands alone.
            entry.secrets.add(value.split_whitespace().next_back().unwrap_or_default());
            let header =
                HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value.trim()).ok());
            let (name, mut value) = header
                .ok_or_else(|| entry.fault(key, "has a character that no header can hold"))?;
            value.set_sensitive(true);
            headers.insert(name, value);
            Ok::<_, ToolError>(())
        };
        for (name, value) in entry.pairs("headers")? {
            add(&format!("headers.{name}"), name, &value)?;
        }
        if let Some(token) = entry.text("token")? {
            add("token", AUTHORIZATION.as_str(), &format!("Bearer {}", token.trim()))?;
        }
        let network = Network::new(entry.env, url.scheme() == "https");
        Ok(Self { url, headers, network })
    }

    /// The part of the URL that is safe to show.
    pub(super) fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    pub(super) fn transport(&self) -> Result<StreamableHttpClientTransport<Exchange>, Fault> {
        // No idle connections, as in rmcp's own client: it leaves event streams unread.
        let client = (self.network.client_builder().map_err(Fault::broken)?)
            .pool_max_idle_per_host(0)
            .redirect(Policy::custom(within_origin))
            .build()
            .map_err(|error| Fault::broken(with_causes(&error)))?;
        let mut config = StreamableHttpClientTransportConfig::with_uri(self.url.as_str())
            .custom_headers(self.headers.clone())
            .max_concurrent_requests(MAX_CALLS_AT_ONCE)
            // The server's supervisor does that, and knows which calls may be sent again.
            .reinit_on_expired_session(false);
        config.retry_config = Arc::new(BriefRetries);
        Ok(StreamableHttpClientTransport::with_client(Exchange(client), config))
    }
}

fn is_sse(entry: &Entry, key: &str) -> bool {
    entry.written(key).is_some_and(|value| value == "sse")
}

/// Follows only the redirects that keep the request's body and do not take its headers elsewhere.
fn within_origin(attempt: Attempt) -> Action {
    let keeps_body =
        matches!(attempt.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
    let stays = attempt.previous().iter().all(|url| url.origin() == attempt.url().origin());
    if keeps_body && stays && attempt.previous().len() <= MAX_REDIRECTS {
        attempt.follow()
    } else {
        attempt.stop()
    }
}

/// For picking up a broken event stream, which does not repeat its call. The default would keep a
/// call to a dead server waiting.
#[derive(Debug)]
struct BriefRetries;

impl SseRetryPolicy for BriefRetries {
    fn retry(&self, attempts: usize) -> Option<Duration> {
        (attempts < 3).then_some(Duration::from_millis(250))
    }
}
