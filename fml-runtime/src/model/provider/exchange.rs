//! One HTTP request, and its reply: whole, or rebuilt from a stream.

use std::mem;
use std::time::Duration;

use reqwest::header::HeaderMap;
use reqwest::{RequestBuilder, Response, Url};
use serde_json::Value;
use tokio::time::{Instant, timeout, timeout_at};

use super::endpoint::{Endpoint, shown};
use super::stream::{End, Framing, StreamState, TooLarge};
use crate::model::ModelErrorKind::{Malformed, Timeout, Unavailable};
use crate::model::{ModelError, TextSink};
use crate::secret::excerpt;
use crate::value::quote_big_integers;

/// Many times the longest reply that any model writes.
pub(in crate::model) const MAX_REPLY_BYTES: usize = 32 << 20;
/// A stream wraps each token in a few hundred bytes.
const MAX_STREAM_BYTES: usize = 3 * MAX_REPLY_BYTES;
/// How long to wait for the end of the response after its end mark, so as to keep the connection.
const LINGER: Duration = Duration::from_millis(100);
/// How long to wait for counts that may follow a reply that is whole.
const LAST_COUNTS: Duration = Duration::from_secs(2);
/// A gateway that gives up sooner than this was not waiting for the model.
const IDLE: Duration = Duration::from_secs(1);

pub(super) struct Exchange<'a> {
    endpoint: &'a Endpoint,
    url: &'a Url,
    /// How long the reply may go without growing, and when that is up.
    max_wait: Option<(Duration, Instant)>,
    /// Whether the connection, or a gateway, gave up before any of the reply had come.
    pub(super) was_cut_while_idle: bool,
}

/// What is needed to read a stream.
pub(super) struct Streaming<'a> {
    pub(super) sink: Option<&'a TextSink>,
    /// It stays here unless the stream comes to its end, so that what it used can be counted.
    pub(super) unfinished: &'a mut Option<StreamState>,
}

pub(super) struct Received {
    pub(super) status: u16,
    pub(super) headers: HeaderMap,
    /// Null if the body is not JSON.
    pub(super) reply: Value,
    /// Empty for a stream that came to its end.
    pub(super) body: Vec<u8>,
}

impl<'a> Exchange<'a> {
    pub(super) fn new(endpoint: &'a Endpoint, url: &'a Url, max_wait: Option<Duration>) -> Self {
        let max_wait = max_wait.map(|limit| (limit, Instant::now() + limit));
        Self { endpoint, url, max_wait, was_cut_while_idle: false }
    }

    /// A request that asks for a stream may still be answered whole.
    pub(super) async fn send(
        &mut self,
        request: RequestBuilder,
        streaming: Option<Streaming<'_>>,
    ) -> Result<Received, ModelError> {
        let began = Instant::now();
        let mut response = self.wait(request.send(), true).await?;
        let (status, headers) = (response.status().as_u16(), mem::take(response.headers_mut()));
        self.was_cut_while_idle = matches!(status, 504 | 524)
            || matches!(status, 408 | 502 | 503) && began.elapsed() >= IDLE;
        let streaming = streaming.filter(|_| response.status().is_success());
        let (reply, body) = self.read(&mut response, streaming).await?;
        Ok(Received { status, headers, reply, body })
    }

    async fn read(
        &mut self,
        response: &mut Response,
        streaming: Option<Streaming<'_>>,
    ) -> Result<(Value, Vec<u8>), ModelError> {
        let (mut body, mut size, mut is_unknown) = (Vec::new(), 0, streaming.is_some());
        while let Some(chunk) = self.wait(response.chunk(), body.is_empty()).await? {
            size += chunk.len();
            if size > MAX_REPLY_BYTES {
                return Err(too_large("reply", MAX_REPLY_BYTES));
            }
            let (known, chunk) =
                (body.len(), if body.is_empty() { chunk.trim_ascii_start() } else { &chunk });
            body.extend_from_slice(chunk);
            if is_unknown && let Some(end) = chunk.iter().position(|it| b"\r\n".contains(it)) {
                is_unknown = false;
                let may_be_lines = self.endpoint.provider.streams_lines;
                if let Some(framing) = Framing::of(&body[..known + end], may_be_lines) {
                    let Some(streaming) = streaming else { break };
                    return self.read_stream(response, framing, &body, streaming).await;
                }
            }
        }
        // A call's arguments may be in it as an object.
        let json = quote_big_integers(str::from_utf8(&body).unwrap_or_default());
        match (serde_json::from_str(&json).unwrap_or_default(), streaming) {
            // Gemini's stream, where a gateway has dropped the query that asks for events.
            (Value::Array(events), Some(Streaming { sink, unfinished })) if !events.is_empty() => {
                let stream = unfinished.insert(StreamState::new(self.endpoint.provider));
                let end = events.iter().find_map(|it| stream.add("message", &it.to_string(), sink));
                self.conclude(end.unwrap_or_else(|| stream.close(false)), unfinished)
            }
            (reply, _) => Ok((reply, body)),
        }
    }

    async fn read_stream(
        &mut self,
        response: &mut Response,
        mut framing: Framing,
        start: &[u8],
        Streaming { sink, unfinished }: Streaming<'_>,
    ) -> Result<(Value, Vec<u8>), ModelError> {
        let stream = unfinished.insert(StreamState::new(self.endpoint.provider));
        let mut take = |stream: &mut StreamState, mut bytes: &[u8]| {
            let oversized = |TooLarge| too_large("reply", MAX_REPLY_BYTES);
            while let Some((name, data)) = framing.next(&mut bytes).map_err(oversized)? {
                match stream.add(&name, &data, sink) {
                    _ if stream.size > MAX_REPLY_BYTES => return Err(oversized(TooLarge)),
                    Some(end) => return Ok(Some(end)),
                    None => {}
                }
            }
            Ok(None)
        };
        let (mut end, mut received, mut size) = (take(stream, start)?, start.len(), 0);
        while end.is_none() {
            if mem::replace(&mut size, stream.size) < size {
                self.max_wait = self.max_wait.map(|(limit, _)| (limit, Instant::now() + limit));
            }
            let chunk = match stream.close(false) {
                End::Whole => {
                    timeout(LAST_COUNTS, response.chunk()).await.ok().and_then(Result::ok).flatten()
                }
                _ => self.wait(response.chunk(), false).await?,
            };
            let Some(chunk) = chunk else {
                // The last event may lack the blank line that ends it.
                let last = take(stream, b"\n\n")?.filter(|it| !matches!(it, End::Invalid(..)));
                return self.conclude(last.unwrap_or_else(|| stream.close(false)), unfinished);
            };
            received += chunk.len();
            if received > MAX_STREAM_BYTES {
                return Err(too_large("stream", MAX_STREAM_BYTES));
            }
            end = take(stream, &chunk)?;
        }
        let rest = async { while let Ok(Some(_)) = response.chunk().await {} };
        drop(timeout(LINGER, rest).await);
        self.conclude(end.unwrap_or(End::Early), unfinished)
    }

    fn conclude(
        &self,
        end: End,
        unfinished: &mut Option<StreamState>,
    ) -> Result<(Value, Vec<u8>), ModelError> {
        let place = || shown(self.url);
        match end {
            End::Whole => Ok((unfinished.take().map(StreamState::into_reply).into(), Vec::new())),
            End::Reported(error) => {
                let body = error.to_string().into_bytes();
                Ok((error, body))
            }
            End::Invalid(what, event) => {
                let event = excerpt(&self.endpoint.without_secrets(&event));
                let message =
                    format!("the stream from {} is not valid: {what}: `{event}`", place());
                Err(ModelError::new(Malformed, message))
            }
            End::Early => {
                let message = format!("the stream from {} ended before the reply did", place());
                Err(ModelError::new(Unavailable, message))
            }
        }
    }

    /// `is_idle` says that nothing of the reply has come.
    async fn wait<T>(
        &mut self,
        next: impl Future<Output = reqwest::Result<T>>,
        is_idle: bool,
    ) -> Result<T, ModelError> {
        let outcome = match self.max_wait {
            None => next.await,
            Some((limit, deadline)) => timeout_at(deadline, next).await.map_err(|_| {
                let message = format!("timed out after {limit:?} in which the reply did not grow");
                ModelError::new(Timeout, message).with_hint("raise --timeout")
            })?,
        };
        outcome.map_err(|error| {
            self.was_cut_while_idle = is_idle && !error.is_connect();
            self.endpoint.broken(self.url, error)
        })
    }
}

fn too_large(what: &str, limit: usize) -> ModelError {
    let message = format!("the {what} is larger than the limit of {} MiB", limit >> 20);
    ModelError::new(Malformed, message).transient(false)
}
