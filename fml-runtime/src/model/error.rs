//! Why a model gave no answer.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::Usage;
use crate::error::{Error, ErrorKind};
use crate::secret::Secrets;

/// Why a model gave no usable answer. It never holds a key.
#[derive(Debug, Clone, PartialEq)]
pub struct ModelError(Box<Details>);

#[derive(Debug, Clone, PartialEq)]
struct Details {
    kind: ModelErrorKind,
    message: String,
    model: Option<String>,
    hint: Option<String>,
    retry_after: Option<Duration>,
    /// Overrides what the kind says about trying again.
    transient: Option<bool>,
    usage: Usage,
    reply: Option<String>,
}

/// The sorts of [`ModelError`]. The first four are retried.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ModelErrorKind {
    /// Too many requests. Every request to that model under that key slows down.
    RateLimited,
    /// The server is down, overloaded or out of reach.
    Unavailable,
    /// The request took longer than its time-out.
    Timeout,
    /// What came back is not what the protocol describes.
    Malformed,
    /// The model's name or a setting is wrong or missing.
    Configuration,
    /// The key was refused.
    Credentials,
    /// The account's credit or quota is spent.
    Quota,
    /// The runtime's token budget is spent.
    Budget,
    /// The provider will not take this request.
    Rejected,
    /// The conversation does not fit the model's context.
    ContextOverflow,
    /// The reply was cut off at a limit.
    Truncated,
    /// The model declined to answer, or a filter withheld the answer.
    Refused,
    /// The run was ending, so the request was not made.
    #[doc(hidden)]
    Stopped,
}

impl ModelError {
    /// An error of a [`Model`](super::Model) of your own. Its kind decides whether it is retried.
    pub fn new(kind: ModelErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            kind,
            message: message.into(),
            model: None,
            hint: None,
            retry_after: None,
            transient: None,
            usage: Usage::default(),
            reply: None,
        }))
    }

    /// Says how long to wait before trying again.
    #[must_use]
    pub fn with_retry_after(mut self, wait: Duration) -> Self {
        self.0.retry_after = Some(wait);
        self
    }

    /// Says what the user can do about it.
    #[must_use]
    pub fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.0.hint = Some(hint.into());
        self
    }

    /// Notes tokens that were paid for all the same.
    #[must_use]
    pub fn with_usage(mut self, usage: Usage) -> Self {
        self.0.usage = usage;
        self
    }

    /// Its sort.
    pub fn kind(&self) -> ModelErrorKind {
        self.0.kind
    }

    /// The model that was asked, as `provider/name`.
    pub fn model(&self) -> Option<&str> {
        self.0.model.as_deref()
    }

    /// What the user can do about it.
    pub fn hint(&self) -> Option<&str> {
        self.0.hint.as_deref()
    }

    /// The tokens that were paid for, over every attempt.
    pub fn usage(&self) -> Usage {
        self.0.usage
    }

    /// As much of a truncated or refused reply as arrived.
    pub fn reply(&self) -> Option<&str> {
        self.0.reply.as_deref()
    }

    /// How long the server asked to wait before trying again.
    pub fn retry_after(&self) -> Option<Duration> {
        self.0.retry_after
    }

    /// Whether the same request may well succeed later.
    pub(crate) fn is_transient(&self) -> bool {
        use ModelErrorKind::{Malformed, RateLimited, Timeout, Unavailable};
        let by_kind = matches!(self.0.kind, RateLimited | Unavailable | Timeout | Malformed);
        self.0.transient.unwrap_or(by_kind)
    }

    pub(super) fn transient(mut self, transient: bool) -> Self {
        self.0.transient = Some(transient);
        self
    }

    pub(super) fn with_model(mut self, model: &str) -> Self {
        self.0.model = Some(model.to_owned());
        self
    }

    pub(super) fn with_reply(mut self, reply: String) -> Self {
        self.0.reply = Some(reply).filter(|reply| !reply.is_empty());
        self
    }

    pub(super) fn map_message(mut self, change: impl FnOnce(&str) -> String) -> Self {
        self.0.message = change(&self.0.message);
        self
    }

    /// The error of a run that has these secrets.
    pub(crate) fn into_error(mut self, secrets: &Secrets) -> Error {
        let kind = match self.kind() {
            ModelErrorKind::Stopped => return Error::interrupted(),
            ModelErrorKind::Configuration => ErrorKind::Configuration,
            ModelErrorKind::Credentials => ErrorKind::Credentials,
            ModelErrorKind::Quota | ModelErrorKind::Budget => ErrorKind::Budget,
            ModelErrorKind::Truncated => ErrorKind::Truncated,
            ModelErrorKind::Refused => ErrorKind::Refused,
            ModelErrorKind::Timeout => ErrorKind::Timeout,
            _ => ErrorKind::Model,
        };
        let error = Error::new(kind, self.to_string()).transient(self.is_transient());
        let Details { message, model, hint, reply, .. } = &mut *self.0;
        let error = error.with_reply(model.clone(), reply.clone());
        let error = hint.iter().fold(error, Error::with_hint);
        for text in [Some(message), hint.as_mut(), reply.as_mut()].into_iter().flatten() {
            *text = secrets.mask(text).into_owned();
        }
        error.with_source(Arc::new(self))
    }
}

impl From<ModelError> for Error {
    fn from(cause: ModelError) -> Self {
        cause.into_error(&Secrets::default())
    }
}

impl fmt::Display for ModelError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0.model {
            Some(model) => write!(f, "{model}: {}", self.0.message),
            None => f.write_str(&self.0.message),
        }
    }
}

impl std::error::Error for ModelError {}
