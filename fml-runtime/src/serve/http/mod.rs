//! `--serve`: the plan as an HTTP service.

mod access;
mod connections;
mod openapi;
mod problem;
mod run;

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

use self::access::Access;
use self::problem::Problem;
use super::{MAX_REQUEST_BYTES, Service, note};
use crate::error::{Error, Result};
use crate::runtime::JsonPlan;

/// How long callers are given to read their answers, once the last run is over.
const FAREWELL: Duration = Duration::from_secs(5);

/// Serves until `drain` is set and the runs in progress are answered.
pub(crate) async fn serve(plan: JsonPlan, address: &str, drain: CancellationToken) -> Result<()> {
    let cannot_listen = |error: std::io::Error| {
        Error::configuration(format!("cannot listen on `{address}`: {error}"))
            .with_hint("give `--serve` a free port of this machine, as in 127.0.0.1:8080")
    };
    let addresses: Vec<SocketAddr> =
        lookup_host(with_host(address)).await.map_err(cannot_listen)?.collect();
    let access = Access::new(plan.env(), &addresses)?;
    let service = Service::new(plan)?;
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
    const ROUTES: &str = "there are POST /run, GET /openapi.json and GET /health";
    let document = Json(openapi::document(&service.plan, access.needs_token()));
    Router::new()
        .route("/run", post(run::run))
        .route("/openapi.json", get(|| async { document }))
        .route_layer(middleware::from_fn_with_state(Arc::new(access), access::guard))
        .route("/health", get(health))
        .fallback(|| async { Problem::new(StatusCode::NOT_FOUND, "not_found", ROUTES) })
        .method_not_allowed_fallback(|| async {
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", ROUTES)
        })
        .layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES))
        .with_state(service)
}

/// It needs no token, so it names what is down and does not say why.
async fn health(State(service): State<Service>) -> (StatusCode, Json<Value>) {
    match service.plan.scope().toolbox.down().await {
        down if down.is_empty() => (StatusCode::OK, Json(json!({ "status": "ok" }))),
        down => (StatusCode::SERVICE_UNAVAILABLE, Json(json!({ "status": "down", "down": down }))),
    }
}
