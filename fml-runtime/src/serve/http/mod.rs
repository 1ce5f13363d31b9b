//! `--serve`: the plan as an HTTP service.

mod access;
mod connections;
mod openapi;
mod problem;
mod run;
mod runs;

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{DefaultBodyLimit, State};
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router, middleware};
use futures_util::future::select;
use serde_json::{Value, json};
use tokio::net::{TcpListener, lookup_host};
use tokio_util::sync::CancellationToken;

use self::access::{Access, Right};
use self::problem::Problem;
use super::{MAX_REQUEST_BYTES, Service, note};
use crate::error::{Error, Result};

/// How long callers are given to read their answers, once the last run is over.
const FAREWELL: Duration = Duration::from_secs(5);

/// Serves until `drain` is set and the runs in progress are answered.
pub(crate) async fn serve(service: Service, address: &str, drain: CancellationToken) -> Result<()> {
    let cannot_listen = |error: std::io::Error| {
        Error::configuration(format!("cannot listen on `{address}`: {error}"))
            .with_hint("give `--serve` a free port of this machine, as in 127.0.0.1:8080")
    };
    let addresses: Vec<SocketAddr> =
        lookup_host(with_host(address)).await.map_err(cannot_listen)?.collect();
    let access = Access::new(service.plan.env(), &addresses)?;
    let listener = TcpListener::bind(addresses.as_slice()).await.map_err(cannot_listen)?;
    note(format_args!("listening on http://{}", listener.local_addr().map_err(cannot_listen)?));

    let serving = connections::serve(listener, router(service.clone(), access), drain.cancelled());
    // A caller that never finishes its request must not keep the process.
    let drained = async {
        drain.cancelled().await;
        service.finish_runs().await;
        tokio::time::sleep(FAREWELL).await;
    };
    select(pin!(serving), pin!(drained)).await;
    Ok(())
}

/// A bare port is on loopback, and `:8080` on every interface.
fn with_host(address: &str) -> String {
    match address {
        _ if address.parse::<u16>().is_ok() => format!("127.0.0.1:{address}"),
        _ if address.starts_with(':') => format!("0.0.0.0{address}"),
        _ => address.to_owned(),
    }
}

fn router(service: Service, access: Access) -> Router {
    let document = Json(openapi::document(&service.plan, &access, service.runs.is_some()));
    let access = Arc::new(access);
    let guard = |right| middleware::from_fn_with_state((Arc::clone(&access), right), access::guard);
    let (router, routes) = match service.runs.clone() {
        None => (
            Router::new().route("/run", post(run::run)).route_layer(guard(Right::Start)),
            "there are POST /run, GET /openapi.json and GET /health",
        ),
        Some(stored) => (
            Router::new()
                .route("/run", post(runs::start).layer(guard(Right::Start)))
                .route("/runs/{id}", get(runs::look_up).layer(guard(Right::Read)))
                .route("/runs/{id}/answers", post(runs::answer).layer(guard(Right::Answer)))
                .with_state((service.clone(), stored)),
            "there are POST /run, GET /runs/ID, POST /runs/ID/answers, GET /openapi.json and GET /health",
        ),
    };
    router
        .route("/openapi.json", get(|| async { document }).layer(guard(Right::Read)))
        .route("/health", get(health))
        .fallback(move || async move { Problem::new(StatusCode::NOT_FOUND, "not_found", routes) })
        .method_not_allowed_fallback(move || async move {
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", routes)
        })
        .layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES))
        .with_state(service)
}

/// It needs no token, so it names what is down and does not say why.
async fn health(State(service): State<Service>) -> (StatusCode, Json<Value>) {
    let mut down = service.plan.scope().toolbox.down().await;
    if let Some(runs) = &service.runs
        && runs.storage.is_down().await
    {
        down.push("store".to_owned());
    }
    match down {
        down if down.is_empty() => (StatusCode::OK, Json(json!({ "status": "ok" }))),
        down => (StatusCode::SERVICE_UNAVAILABLE, Json(json!({ "status": "down", "down": down }))),
    }
}
