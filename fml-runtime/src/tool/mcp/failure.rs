//! What went wrong between us and a server, in a user's words rather than rmcp's.

use reqwest::Error as HttpError;
use rmcp::service::{ClientInitializeError, ServiceError};
use rmcp::transport::DynamicTransportError;
use rmcp::transport::streamable_http_client::StreamableHttpError;

use super::Address;
use super::message::UNREADABLE;
use crate::error::tool::with_causes;
use crate::secret::excerpt;
use crate::tool::ToolError;
use crate::tool::config::Secrets;
use crate::tool::source::SourceId;

/// The request that asks a server for its era.
const PROBE: &str = "server/discover";
const HANGUP: &str = "the server closed the connection";

pub(super) struct Fault {
    pub(super) message: String,
    pub(super) cause: Cause,
    /// The connection is gone, so the process has probably ended.
    pub(super) is_hangup: bool,
    /// The server may be an old one that was upset by [`PROBE`], and would take the handshake.
    pub(super) blames_the_probe: bool,
}

/// What a fault means for its call, and for the session.
#[derive(Clone, Copy)]
pub(super) enum Cause {
    /// The server's own word on the call.
    Answer,
    /// The answer is lost, and the session is sound.
    Unreadable,
    /// The session is lost, and the call may have run.
    Broken,
    /// The session is lost, and the call did not run.
    Unsent,
}

impl Fault {
    fn new(cause: Cause, message: impl Into<String>) -> Self {
        Self { message: message.into(), cause, is_hangup: false, blames_the_probe: false }
    }

    pub(super) fn broken(message: impl Into<String>) -> Self {
        Self::new(Cause::Broken, message)
    }

    pub(super) fn hangup(message: impl Into<String>) -> Self {
        Self { is_hangup: true, ..Self::broken(message) }
    }

    pub(super) fn unsent(self) -> Self {
        Self { cause: Cause::Unsent, ..self }
    }

    fn after_probe(message: impl Into<String>) -> Self {
        Self { blames_the_probe: true, ..Self::broken(message) }
    }

    pub(super) fn add_stderr_tail(&mut self, stderr_tail: &str) {
        self.blames_the_probe |=
            stderr_tail.contains(PROBE) || (self.is_hangup && stderr_tail.is_empty());
        self.message.push_str(stderr_tail);
    }

    pub(super) fn into_error(
        self,
        id: &SourceId,
        address: &Address,
        secrets: &Secrets,
    ) -> ToolError {
        let (failure, settings) = match address {
            Address::Stdio(_) => (format!("cannot start {id}"), "`command`, `args` and `env`"),
            Address::Http(remote) => (
                format!("cannot reach {id} at {}", remote.origin()),
                "`url`, `token` and `headers`",
            ),
        };
        ToolError::unreachable(secrets.hide(&format!("{failure}: {}", self.message)))
            .with_hint(format!("check its {settings} in the tools file"))
    }
}

impl From<ClientInitializeError> for Fault {
    fn from(error: ClientInitializeError) -> Self {
        match error {
            ClientInitializeError::LegacyFallbackFailed { fallback, .. } => {
                Self { blames_the_probe: false, ..Self::from(*fallback) }
            }
            ClientInitializeError::ConnectionClosed(_) => Self::hangup(HANGUP),
            ClientInitializeError::TransportError { error, .. } => error.into(),
            ClientInitializeError::JsonRpcError(error) => Self::broken(error.message),
            other => Self::after_probe(other.to_string()),
        }
    }
}

impl From<ServiceError> for Fault {
    fn from(error: ServiceError) -> Self {
        match error {
            ServiceError::McpError(error) if error.code == UNREADABLE => {
                Self::new(Cause::Unreadable, error.message)
            }
            ServiceError::McpError(error) => Self::new(Cause::Answer, error.message),
            ServiceError::TransportClosed => Self::hangup(HANGUP),
            ServiceError::TransportSend(error) => error.into(),
            other => Self::new(Cause::Unreadable, other.to_string()),
        }
    }
}

impl From<DynamicTransportError> for Fault {
    fn from(error: DynamicTransportError) -> Self {
        let Ok(error) = error.error.downcast::<StreamableHttpError<HttpError>>() else {
            // A line could not be written whole.
            return Self::hangup(HANGUP).unsent();
        };
        match *error {
            StreamableHttpError::Client(error) => {
                let cause = if error.is_connect() { Cause::Unsent } else { Cause::Broken };
                // A URL may hold a key.
                Self::new(cause, with_causes(&error.without_url()))
            }
            StreamableHttpError::SessionExpired => {
                Self::new(Cause::Unsent, "the server does not know its own session")
            }
            StreamableHttpError::AuthRequired(_) => {
                Self::broken("it wants a valid token (HTTP 401)")
            }
            StreamableHttpError::InsufficientScope(_) => {
                Self::new(Cause::Answer, "the token does not allow this (HTTP 403)")
            }
            other => Self::after_probe(excerpt(&with_causes(&other))),
        }
    }
}
