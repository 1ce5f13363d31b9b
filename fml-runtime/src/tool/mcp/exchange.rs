//! The HTTP requests of the streamable HTTP transport. rmcp makes those of the handshake. Lists and
//! calls are made here, so that their answers are read by [`message`], and so that a gateway's
//! error is not taken for the server's.

use std::collections::HashMap;
use std::future::ready;
use std::sync::Arc;

use futures_util::stream::BoxStream;
use futures_util::{Stream, StreamExt, TryStreamExt};
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderName, HeaderValue, WWW_AUTHENTICATE};
use reqwest::{Client, Response, StatusCode};
use rmcp::model::{
    ClientJsonRpcMessage, ClientRequest, ErrorCode, JsonRpcMessage, ServerJsonRpcMessage,
};
use rmcp::transport::common::http_header::HEADER_SESSION_ID;
use rmcp::transport::streamable_http_client::{
    AuthRequiredError, InsufficientScopeError, StreamableHttpClient, StreamableHttpError,
    StreamableHttpPostResponse as Posted,
};
use serde_json::json;
use sse_stream::{Sse, SseStream};

use super::message;
use crate::secret::excerpt;
use crate::tool::MAX_RESULT_BYTES;

/// What the TypeScript SDK and proxies give for a fault of the connection.
const CONNECTION_ERROR: ErrorCode = ErrorCode(-32000);

type Error = StreamableHttpError<reqwest::Error>;
type Headers = HashMap<HeaderName, HeaderValue>;
type Events = BoxStream<'static, Result<Sse, sse_stream::Error>>;

#[derive(Clone)]
pub(super) struct Exchange(pub(super) Client);

impl StreamableHttpClient for Exchange {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<Posted, Error> {
        let Some(id) = list_or_call(&message) else {
            return self.0.post_message(uri, message, session, token, headers).await;
        };
        let mut request = self.0.post(&*uri).header(ACCEPT, "text/event-stream, application/json");
        request = request.headers(headers.into_iter().collect());
        if let Some(session) = &session {
            request = request.header(HEADER_SESSION_ID, &**session);
        }
        let response = request.json(&message).send().await?;
        let is_stream = header(&response, CONTENT_TYPE).starts_with("text/event-stream");
        match response.status() {
            StatusCode::OK if is_stream => Ok(Posted::Sse(events(response, id), None)),
            _ => Ok(Posted::Json(answer(response, id, session.is_some()).await?, None)),
        }
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<(), Error> {
        self.0.delete_session(uri, session, token, headers).await
    }

    /// This is also how a call's broken stream is picked up.
    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<Events, Error> {
        let (client, limit) = (&self.0, MAX_RESULT_BYTES);
        let opening = client
            .get_stream_with_max_sse_event_size(uri, session, last_event, token, headers, limit);
        match opening.await {
            Ok(events) => Ok(events.map_ok(|event| readable(event, None)).boxed()),
            // rmcp would hand this one to the call as if the server had said it.
            Err(Error::SessionExpired) => Err(Error::UnexpectedEndOfStream),
            Err(error) => Err(error),
        }
    }
}

fn list_or_call(message: &ClientJsonRpcMessage) -> Option<i64> {
    use ClientRequest::{CallToolRequest, ListToolsRequest};
    let JsonRpcMessage::Request(it) = message else { return None };
    message::number(&it.id)
        .filter(|_| matches!(it.request, CallToolRequest(_) | ListToolsRequest(_)))
}

fn header(response: &Response, name: HeaderName) -> String {
    let value = response.headers().get(name).and_then(|value| value.to_str().ok());
    value.unwrap_or_default().to_ascii_lowercase()
}

/// The answer to request `id`, from a response that is no stream.
async fn answer(
    mut response: Response,
    id: i64,
    has_session: bool,
) -> Result<ServerJsonRpcMessage, Error> {
    let (status, challenge) = (response.status(), header(&response, WWW_AUTHENTICATE));
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > MAX_RESULT_BYTES {
            return Ok(message::oversized(id));
        }
        body.extend(chunk);
    }
    let text = String::from_utf8_lossy(&body);
    let is_answer = |it: &ServerJsonRpcMessage| message::answered(it) == Some(id);
    let is_own_error = |it: &ServerJsonRpcMessage| {
        is_answer(it)
            && matches!(it, JsonRpcMessage::Error(it) if it.error.code != CONNECTION_ERROR)
    };
    match (status.as_u16(), message::read(&text)) {
        (200..300, Ok(message)) if is_answer(&message) => Ok(message),
        (200, Err(error)) => Ok(message::unreadable(id, error)),
        (401, _) => Err(Error::AuthRequired(AuthRequiredError::new(challenge))),
        (403, _) if challenge.contains("insufficient_scope") => {
            Err(Error::InsufficientScope(InsufficientScopeError::new(challenge, None)))
        }
        (404, _) if has_session => Err(Error::SessionExpired),
        (400 | 404 | 500, Ok(message)) if is_own_error(&message) => Ok(message),
        // Many servers say this of a session that they do not know.
        (400, _) if has_session && text.to_lowercase().contains("session") => {
            Err(Error::SessionExpired)
        }
        _ => {
            Err(Error::UnexpectedServerResponse(format!("HTTP {status} {}", excerpt(&text)).into()))
        }
    }
}

/// The events that answer request `id`.
fn events(response: Response, id: i64) -> Events {
    let events = SseStream::from_bytes_stream(whole_lines(response, id));
    events.map_ok(move |event| readable(event, Some(id))).boxed()
}

/// The body in pieces of valid UTF-8. Past the limit, it ends with an event that says so.
fn whole_lines(
    response: Response,
    id: i64,
) -> impl Stream<Item = reqwest::Result<std::io::Cursor<String>>> {
    let (mut unfinished, mut size) = (Vec::new(), 0);
    let pieces = response.bytes_stream().map_ok(move |chunk| {
        let was_within_limit = size <= MAX_RESULT_BYTES;
        size += chunk.len();
        if size > MAX_RESULT_BYTES {
            return was_within_limit
                .then(|| format!("\ndata: {}\n\n", json!(message::oversized(id))));
        }
        let end = chunk.iter().rposition(|byte| b"\r\n".contains(byte)).map_or(0, |at| at + 1);
        unfinished.extend(&chunk[..end]);
        let lines = if end == 0 { Vec::new() } else { std::mem::take(&mut unfinished) };
        unfinished.extend(&chunk[end..]);
        Some(String::from_utf8_lossy(&lines).into_owned())
    });
    let pieces = pieces.try_take_while(|piece| ready(Ok(piece.is_some())));
    pieces.try_filter_map(|piece| ready(Ok(piece.map(std::io::Cursor::new))))
}

/// An event as rmcp can read it. `id` is that of the request whose stream this is.
fn readable(mut event: Sse, id: Option<i64>) -> Sse {
    let Some(data) = &event.data else { return event };
    let message = match (message::read(data), id) {
        (Ok(ref message), Some(id)) if let Some(complaint) = message::complaint(message) => {
            message::unreadable(id, complaint)
        }
        (Ok(message), _) => message,
        (Err(error), _) => {
            let id = message::is_meant_as_answer(data).then(|| id.or_else(|| message::id_in(data)));
            let Some(id) = id.flatten() else { return event };
            message::unreadable(id, error)
        }
    };
    event.data = serde_json::to_string(&message).ok();
    event
}
