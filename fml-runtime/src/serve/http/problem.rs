//! The one form of every error response.

use axum::Json;
use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use crate::error::{Error, ErrorKind};

pub(super) struct Problem {
    status: StatusCode,
    pub(super) body: Value,
}

impl Problem {
    /// A request that was refused before any run began.
    pub(super) fn new(status: StatusCode, kind: &str, message: impl Into<String>) -> Self {
        Self { status, body: json!({ "error": { "kind": kind, "message": message.into() } }) }
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        use ErrorKind::{Credentials, InvalidReply, Model, Refused, Truncated, TurnLimit};
        let status = match error.kind() {
            ErrorKind::Parameters => StatusCode::BAD_REQUEST,
            Credentials | InvalidReply | Model | Refused | Truncated | TurnLimit => {
                StatusCode::BAD_GATEWAY
            }
            ErrorKind::Budget | ErrorKind::Interrupted => StatusCode::SERVICE_UNAVAILABLE,
            ErrorKind::Timeout => StatusCode::GATEWAY_TIMEOUT,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self { status, body: json!({ "error": error, "outputs": error.outputs() }) }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let header = match self.status {
            StatusCode::UNAUTHORIZED => {
                Some([(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))])
            }
            StatusCode::TOO_MANY_REQUESTS => Some([(RETRY_AFTER, HeaderValue::from(1))]),
            _ => None,
        };
        (self.status, header, Json(self.body)).into_response()
    }
}
