//! The routes of a service with a store: `POST /run`, `GET /runs/ID` and `POST /runs/ID/answers`.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::{Path, Request, State};
use axum::http::header::LOCATION;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use tokio::sync::OwnedSemaphorePermit;

use super::problem::Problem;
use super::run::{read_json_body, stream_events, take_place, wants_events};
use crate::effect::Feed;
use crate::error::Error;
use crate::record::Pending;
use crate::serve::Service;
use crate::serve::runs::{Found, Refusal, Runs, Status, Turn};
use crate::store::unique_name;

const KEY: &str = "idempotency-key";
const ESCAPED: &percent_encoding::AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

pub(super) type Stored = (Service, Arc<Runs>);

pub(super) async fn start(
    State((service, runs)): State<Stored>,
    request: Request,
) -> Result<Response, Problem> {
    let (key, wants_events) = (key(request.headers())?, wants_events(request.headers()));
    let place = take_place(&service)?;
    let params = read_json_body(request).await?;
    let mut turn = Turn { max_wait: Duration::MAX, ..Turn::default() };
    // Nobody could ask again for a run without a key, so it ends when its caller leaves.
    if key.is_none() {
        turn.stop = turn.gives_up.clone();
    }
    let id = key.unwrap_or_else(unique_name);
    let found = runs.request(&id, params).await?;
    let location = [(LOCATION, format!("/runs/{}", utf8_percent_encode(&id, ESCAPED)))];
    if !wants_events {
        let status = advance(runs, found, place, turn).await;
        return Ok((location, status.map(|status| respond(&id, status))).into_response());
    }
    let feed = Feed::default();
    turn.listener = Some(feed.listener(true));
    let last_event = async move {
        match advance(runs, found, place, turn).await {
            Ok(Status::Finished(output)) => ("output", output.get().to_owned()),
            Ok(Status::Open(pending)) => ("waiting", open(&id, &pending).to_string()),
            Err(problem) => ("error", problem.body.to_string()),
        }
    };
    Ok((location, stream_events(feed, last_event)).into_response())
}

/// A run that was cut off goes on from here, since its caller may do no more than ask after it.
pub(super) async fn look_up(
    State((service, runs)): State<Stored>,
    Path(id): Path<String>,
) -> Result<Response, Problem> {
    let found = match runs.look_up(&id).await? {
        Found::Settled(status) => return Ok(respond(&id, status)),
        unsettled => unsettled,
    };
    if let Ok(place) = take_place(&service) {
        tokio::spawn(advance(runs, found, place, Turn { continues: true, ..Turn::default() }));
    }
    Ok(respond(&id, Status::Open(Vec::new())))
}

pub(super) async fn answer(
    State((service, runs)): State<Stored>,
    Path(id): Path<String>,
    request: Request,
) -> Result<Response, Problem> {
    let place = take_place(&service)?;
    let answers = match read_json_body(request).await? {
        Value::Object(answers) if !answers.is_empty() => answers.into_iter().collect(),
        _ => {
            return Err(bad_request(
                "the body must be an object of answers by the ids of questions",
            ));
        }
    };
    let found = runs.answer(&id, answers).await?;
    let turn = Turn { max_wait: Duration::MAX, continues: true, ..Turn::default() };
    Ok(respond(&id, advance(runs, found, place, turn).await?))
}

/// The run has a task of its own, and so outlasts a caller that leaves.
async fn advance(
    runs: Arc<Runs>,
    found: Found,
    place: OwnedSemaphorePermit,
    turn: Turn,
) -> Result<Status, Problem> {
    let job = match found {
        Found::Settled(status) => return Ok(status),
        Found::Unsettled(job) => job,
    };
    let _caller = turn.gives_up.clone().drop_guard();
    let running = tokio::spawn(async move {
        let _place = place;
        runs.advance(job, turn).await
    });
    Ok(running.await.map_err(|_| Error::interrupted())??)
}

/// The draft standard puts the key in quotes, and most clients do not.
fn key(headers: &HeaderMap) -> Result<Option<String>, Problem> {
    match headers.get_all(KEY).iter().map(|key| str::from_utf8(key.as_bytes())).collect::<Vec<_>>()
        [..]
    {
        [] => Ok(None),
        [Ok(key)] => {
            let unquoted = key.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
            Ok(Some(unquoted.unwrap_or(key).to_owned()))
        }
        _ => Err(bad_request("send one `Idempotency-Key`, as text")),
    }
}

fn respond(id: &str, status: Status) -> Response {
    match status {
        Status::Finished(output) => Json(output).into_response(),
        Status::Open(pending) => (StatusCode::ACCEPTED, Json(open(id, &pending))).into_response(),
    }
}

fn open(id: &str, pending: &[Pending]) -> Value {
    json!({ "id": id, "pending": pending })
}

fn bad_request(message: &str) -> Problem {
    Problem::new(StatusCode::BAD_REQUEST, "request", message)
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Unknown => {
                Self::new(StatusCode::NOT_FOUND, "not_found", "there is no such run")
            }
            Refusal::Conflict(error) => {
                Self::new(StatusCode::CONFLICT, "conflict", error.message())
            }
            Refusal::Failed(error) => error.into(),
        }
    }
}
