//! `POST /run`. A caller that leaves has its response dropped, and its run with it.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::body::Bytes;
use axum::extract::{FromRequest, Request, State};
use axum::http::header::{ACCEPT, CONTENT_TYPE};
use axum::http::{HeaderMap, HeaderName, StatusCode};
use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::future::{poll_immediate, ready};
use futures_util::{FutureExt, stream};
use serde_json::{Value, json};
use tokio::sync::{OwnedSemaphorePermit, TryAcquireError};
use tokio::task::JoinSet;

use super::problem::Problem;
use crate::effect::{Entry, Feed};
use crate::error::ErrorKind;
use crate::serve::{MAX_REQUEST_BYTES, Service};

/// How long a request's body may take to arrive.
const MAX_UPLOAD: Duration = Duration::from_secs(60);

pub(super) async fn run(
    State(service): State<Service>,
    request: Request,
) -> Result<Response, Problem> {
    let wants_events = wants_events(request.headers());
    // Ahead of the body, so that the limit on runs is one on memory too.
    let place = take_place(&service)?;
    let params = read_json_body(request).await?;
    if wants_events {
        return run_with_events(service, place, params).await;
    }
    Ok(Json(service.run(place, params, None).await?).into_response())
}

pub(super) fn wants_events(headers: &HeaderMap) -> bool {
    has_media_type(headers, ACCEPT, "text/event-stream")
}

pub(super) fn take_place(service: &Service) -> Result<OwnedSemaphorePermit, Problem> {
    Arc::clone(&service.places).try_acquire_owned().map_err(|refusal| match refusal {
        TryAcquireError::NoPermits => {
            let message = format!("the limit on runs at once, {}, is reached", service.max_runs);
            Problem::new(StatusCode::TOO_MANY_REQUESTS, "busy", message)
        }
        TryAcquireError::Closed => {
            Problem::new(StatusCode::SERVICE_UNAVAILABLE, "busy", "the service is shutting down")
        }
    })
}

fn has_media_type(headers: &HeaderMap, name: HeaderName, wanted: &str) -> bool {
    let values = headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok());
    values
        .flat_map(|value| value.split([',', ';']))
        .any(|it| it.trim().eq_ignore_ascii_case(wanted))
}

pub(super) async fn read_json_body(request: Request) -> Result<Value, Problem> {
    let refuse = |status, message: String| Problem::new(status, "request", message);
    let is_json = has_media_type(request.headers(), CONTENT_TYPE, "application/json");
    let body = tokio::time::timeout(MAX_UPLOAD, Bytes::from_request(request, &())).await;
    let late = format!("the body did not arrive within {MAX_UPLOAD:?}");
    let body =
        body.map_err(|_| refuse(StatusCode::REQUEST_TIMEOUT, late))?.map_err(|rejection| {
            let message = match rejection.status() {
                StatusCode::PAYLOAD_TOO_LARGE => {
                    format!("the body is larger than the limit of {} MiB", MAX_REQUEST_BYTES >> 20)
                }
                _ => rejection.body_text(),
            };
            refuse(rejection.status(), message)
        })?;
    match body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body).trim_ascii_end() {
        [] => Ok(json!({})),
        _ if !is_json => {
            let message = "send the body with `Content-Type: application/json`";
            Err(refuse(StatusCode::UNSUPPORTED_MEDIA_TYPE, message.to_owned()))
        }
        json => read_json(json).map_err(|error| {
            refuse(StatusCode::BAD_REQUEST, format!("the body is not JSON: {error}"))
        }),
    }
}

fn read_json(body: &[u8]) -> Result<Value, String> {
    let text = str::from_utf8(body).map_err(|error| error.to_string())?;
    crate::value::parse_json(text).map_err(|error| error.to_string())
}

/// Any number of `progress` and `partial` events, then one `output` or `error`.
async fn run_with_events(
    service: Service,
    place: OwnedSemaphorePermit,
    params: Value,
) -> Result<Response, Problem> {
    let feed = Feed::default();
    let mut running = service.run(place, params, Some(feed.listener(true))).boxed();
    // Parameters are checked at once, while their fault can still have a status.
    match poll_immediate(&mut running).await {
        Some(Err(error)) if error.kind() == ErrorKind::Parameters => return Err(error.into()),
        Some(result) => running = ready(result).boxed(),
        None => {}
    }
    Ok(stream_events(feed, async move {
        match running.await {
            Ok(output) => ("output", output.get().to_owned()),
            Err(error) => ("error", Problem::from(error).body.to_string()),
        }
    }))
}

/// The events of `feed`, and then the one that `run` gives.
pub(super) fn stream_events(
    feed: Feed,
    run: impl Future<Output = (&'static str, String)> + Send + 'static,
) -> Response {
    // A task of its own, so that a slow reader does not hold the run up. Dropping the set ends it.
    let mut task = JoinSet::new();
    let written = feed.clone();
    task.spawn(run.map(move |(name, data)| written.push(name, data)));
    let events = stream::poll_fn(move |context| {
        if task.poll_join_next(context).is_ready() {
            feed.close();
        }
        let event = |Entry { name, data }| sse::Event::default().event(name).data(data);
        feed.poll_next(context).map(|entry| entry.map(event).map(Ok::<_, Infallible>))
    });
    Sse::new(events).keep_alive(KeepAlive::default()).into_response()
}
