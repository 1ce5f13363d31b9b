//! A rate limit, as a token bucket.
//!
//! The arguments `RATE BURST` allow so many requests in a second, and at once. A third, `requests`
//! or `tokens`, has every reply state the limit in those terms, in OpenAI's headers.
//! `GET /v1/refused` counts the refusals.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::middleware::Next;
use axum::response::{AppendHeaders, IntoResponse, Response};
use tokio::time::Instant;

/// What every reply reports as its usage.
const TOKENS_IN_A_REQUEST: f64 = 40.0;
const REFUSAL: &str = r#"{"error":{"message":"Too many requests","code":"rate_limit_exceeded"}}"#;

pub struct Limit {
    rate: f64,
    burst: f64,
    /// What the headers count, and how many of those a request is.
    unit: Option<(&'static str, f64)>,
    bucket: Mutex<Bucket>,
}

struct Bucket {
    level: f64,
    filled: Instant,
    refused: u64,
}

impl Limit {
    pub fn parse(arguments: &[String]) -> io::Result<Option<Self>> {
        let usage = || io::Error::other("usage: fml-bench-server [RATE BURST [requests|tokens]]");
        let (rate, burst, unit) = match arguments {
            [] => return Ok(None),
            [rate, burst] => (rate, burst, None),
            [rate, burst, unit] if unit == "requests" => (rate, burst, Some(("requests", 1.0))),
            [rate, burst, unit] if unit == "tokens" => {
                (rate, burst, Some(("tokens", TOKENS_IN_A_REQUEST)))
            }
            _ => return Err(usage()),
        };
        let (rate, burst) = rate.parse().ok().zip(burst.parse().ok()).ok_or_else(usage)?;
        let bucket = Mutex::new(Bucket { level: burst, filled: Instant::now(), refused: 0 });
        Ok(Some(Self { rate, burst, unit, bucket }))
    }

    pub fn refused(&self) -> u64 {
        self.bucket().refused
    }

    /// Whether there was room for a request, and how much is left.
    fn take(&self) -> (bool, f64) {
        let (mut bucket, now) = (self.bucket(), Instant::now());
        let level = self.burst.min(bucket.level + self.rate * (now - bucket.filled).as_secs_f64());
        let has_room = level >= 1.0;
        (bucket.level, bucket.filled) = (level - f64::from(has_room), now);
        bucket.refused += u64::from(!has_room);
        (has_room, bucket.level)
    }

    fn headers(&self, level: f64) -> impl Iterator<Item = (String, String)> + use<> {
        let (per_minute, reset) = (self.rate * 60.0, (self.burst - level) / self.rate);
        self.unit.into_iter().flat_map(move |(unit, size)| {
            [
                ("limit", format!("{}", per_minute * size)),
                ("remaining", format!("{}", (level * size).floor())),
                ("reset", format!("{}ms", (reset * 1000.0).ceil())),
            ]
            .map(|(field, value)| (format!("x-ratelimit-{field}-{unit}"), value))
        })
    }

    fn bucket(&self) -> MutexGuard<'_, Bucket> {
        self.bucket.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub async fn enforce(State(limit): State<Arc<Limit>>, request: Request, next: Next) -> Response {
    let (has_room, level) = limit.take();
    let headers = AppendHeaders(limit.headers(level));
    if has_room {
        return (headers, next.run(request).await).into_response();
    }
    // A body that is left unread would cost the client its connection.
    drop(axum::body::to_bytes(request.into_body(), usize::MAX).await);
    let json = [(CONTENT_TYPE, "application/json")];
    (StatusCode::TOO_MANY_REQUESTS, headers, json, REFUSAL).into_response()
}
