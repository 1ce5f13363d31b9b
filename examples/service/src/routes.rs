//! `POST /ask` and `GET /activity`, each for the tenant whose bearer token it carries.

use std::sync::Arc;

use axum::extract::State;
use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::{get, post};
use axum::{Json, Router};
use fml_runtime::ErrorKind;
use serde_json::{Value, json};
use subtle::ConstantTimeEq;

use crate::support;
use crate::tenant::Tenant;

type Tenants = Arc<[Tenant]>;
type Refusal = (StatusCode, String);

pub fn router(tenants: Vec<Tenant>) -> Router {
    let routes = Router::new().route("/ask", post(ask)).route("/activity", get(activity));
    routes.with_state(Tenants::from(tenants))
}

async fn ask(
    State(tenants): State<Tenants>,
    headers: HeaderMap,
    Json(params): Json<support::Params>,
) -> Result<Json<support::Output>, Refusal> {
    let output = support::run(&caller(&tenants, &headers)?.scope, params).await;
    output.map(Json).map_err(|error| {
        let status = match error.kind() {
            ErrorKind::Budget => StatusCode::PAYMENT_REQUIRED,
            ErrorKind::Interrupted => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::BAD_GATEWAY,
        };
        (status, error.message().to_owned())
    })
}

async fn activity(
    State(tenants): State<Tenants>,
    headers: HeaderMap,
) -> Result<Json<Value>, Refusal> {
    let tenant = caller(&tenants, &headers)?;
    Ok(Json(json!({ "tokens": tenant.scope.usage().total(), "events": tenant.events() })))
}

fn caller<'a>(tenants: &'a [Tenant], headers: &HeaderMap) -> Result<&'a Tenant, Refusal> {
    let token = headers.get(AUTHORIZATION).and_then(|it| it.as_bytes().strip_prefix(b"Bearer "));
    let has_it = |it: &&Tenant| token.is_some_and(|token| token.ct_eq(it.token.as_bytes()).into());
    tenants.iter().find(has_it).ok_or((StatusCode::UNAUTHORIZED, "unknown token".to_owned()))
}
