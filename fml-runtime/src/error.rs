//! The one error type of a run.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::model::{ModelError, ModelErrorKind};
use crate::secret::Secrets;
use crate::tool::ToolError;
use crate::value::Fault;

/// How many characters of a reply a message quotes. [`Error::reply`] has all of it.
const QUOTED: usize = 2000;

/// What a run, or building a [`Runtime`](crate::Runtime), gives.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a run gave no output, with the outputs that it did finish.
///
/// It prints as the place, the cause and what to do about it, with `@secret` values left out.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone, Serialize, Deserialize)]
struct Details {
    kind: ErrorKind,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    session: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    item: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hint: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reply: Option<String>,
    #[serde(skip)]
    file: Option<&'static str>,
    #[serde(skip)]
    line: Option<u32>,
    #[serde(skip)]
    outputs: Map<String, Value>,
}

/// The sorts of [`Error`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// A parameter is missing or does not fit its type.
    Parameters,
    /// A setting, model name, tool or file that the plan needs is wrong or missing.
    Configuration,
    /// A provider refused the key.
    Credentials,
    /// The token budget, or the account's quota, is spent.
    Budget,
    /// A provider could not be reached or would not take the request, retries included.
    Model,
    /// A reply was cut off at a token limit.
    Truncated,
    /// The model declined to answer.
    Refused,
    /// No reply fitted the schema and passed each `@assert`, re-asks included.
    InvalidReply,
    /// The model was still calling tools after `@max_turns`.
    TurnLimit,
    /// A request, or a session's `@timeout`, ran out of time.
    Timeout,
    /// A call, script or resource failed.
    Tool,
    /// A template or expression could not be evaluated.
    Evaluation,
    /// The journal could not be read or written.
    Journal,
    /// A replay made a request that its journal does not hold.
    Replay,
    /// The output, or a batch's input, could not be written or read.
    Io,
    /// The run was told to stop.
    Interrupted,
}

impl Error {
    /// Its sort.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause alone, without the place or the hint.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The session that failed.
    pub fn session(&self) -> Option<&str> {
        self.0.session.as_deref()
    }

    /// The `index` of the item that failed, if the session iterates.
    pub fn item(&self) -> Option<usize> {
        self.0.item
    }

    /// The model that was asked, as `provider/name`.
    pub fn model(&self) -> Option<&str> {
        self.0.model.as_deref()
    }

    /// What can be done about it.
    pub fn hint(&self) -> Option<&str> {
        self.0.hint.as_deref()
    }

    /// The model's last reply, if that is what was wrong.
    pub fn reply(&self) -> Option<&str> {
        self.0.reply.as_deref()
    }

    /// The outputs of the sessions that finished, by key.
    pub fn outputs(&self) -> &Map<String, Value> {
        &self.0.outputs
    }

    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            kind,
            message: message.into(),
            session: None,
            item: None,
            model: None,
            hint: None,
            reply: None,
            file: None,
            line: None,
            outputs: Map::new(),
        }))
    }

    pub(crate) fn configuration(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Configuration, message)
    }

    /// What work gives that did not start because the run is ending.
    pub(crate) fn interrupted() -> Self {
        Self::new(ErrorKind::Interrupted, "the run was interrupted")
    }

    /// An error as a journal holds it.
    pub(crate) fn from_record(record: Value) -> serde_json::Result<Self> {
        serde_json::from_value(record).map(Self)
    }

    pub(crate) fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.0.hint = Some(hint.into());
        self
    }

    pub(crate) fn with_reply(mut self, model: String, reply: String) -> Self {
        (self.0.model, self.0.reply) = (Some(model), Some(reply));
        self
    }

    pub(crate) fn with_outputs(mut self, outputs: Map<String, Value>) -> Self {
        self.0.outputs = outputs;
        self
    }

    /// Puts what it led to ahead of the cause.
    pub(crate) fn after(mut self, outcome: &str) -> Self {
        self.0.message = format!("{outcome}, this one first: {}", self.0.message);
        self
    }

    /// Notes where it happened, unless that is known.
    pub(crate) fn within(mut self, session: &str, item: Option<usize>) -> Self {
        if self.0.session.is_none() && self.0.kind != ErrorKind::Interrupted {
            (self.0.session, self.0.item) = (Some(session.to_owned()), item);
        }
        self
    }

    /// Makes it fit to be shown, once: names the plan's file and takes out secrets.
    pub(crate) fn published(mut self, file: &'static str, secrets: &Secrets) -> Self {
        let details = &mut *self.0;
        if details.file.replace(file).is_none() && !secrets.is_empty() {
            let texts = [Some(&mut details.message), details.hint.as_mut(), details.reply.as_mut()];
            for text in texts.into_iter().flatten() {
                *text = secrets.mask(text).into_owned();
            }
        }
        self
    }

    /// Whether it is about one item or session alone, so that `@on_error = skip` applies.
    pub(crate) fn is_local(&self) -> bool {
        use ErrorKind::{Budget, Configuration, Credentials, Interrupted, Journal, Replay};
        !matches!(
            self.0.kind,
            Configuration | Credentials | Budget | Journal | Replay | Interrupted
        )
    }

    /// Whether a model whose tool call ended so is told, and may go on.
    pub(crate) fn is_for_model(&self) -> bool {
        matches!(self.0.kind, ErrorKind::Tool | ErrorKind::Configuration)
    }

    /// What that model is told.
    pub(crate) fn for_model(&self) -> String {
        let message = self.message();
        self.hint().map_or_else(|| message.to_owned(), |hint| format!("{message} ({hint})"))
    }

    /// The place and the cause, without the reply or the hint.
    pub(crate) fn headline(&self) -> impl fmt::Display {
        fmt::from_fn(|f| {
            let details = &*self.0;
            match (&details.session, details.item) {
                (Some(session), Some(item)) => write!(f, "session `{session}`, item {item}: ")?,
                (Some(session), None) => write!(f, "session `{session}`: ")?,
                (None, _) => {}
            }
            if let (Some(file), Some(line)) = (details.file, details.line) {
                write!(f, "{file}:{line}: ")?;
            }
            f.write_str(&details.message)
        })
    }
}

impl From<ModelError> for Error {
    fn from(cause: ModelError) -> Self {
        let kind = match cause.kind() {
            ModelErrorKind::Stopped => return Self::interrupted(),
            ModelErrorKind::Configuration => ErrorKind::Configuration,
            ModelErrorKind::Credentials => ErrorKind::Credentials,
            ModelErrorKind::Quota | ModelErrorKind::Budget => ErrorKind::Budget,
            ModelErrorKind::Truncated => ErrorKind::Truncated,
            ModelErrorKind::Refused => ErrorKind::Refused,
            ModelErrorKind::Timeout => ErrorKind::Timeout,
            _ => ErrorKind::Model,
        };
        let mut error = Self::new(kind, cause.to_string());
        [error.0.model, error.0.hint, error.0.reply] =
            [cause.model(), cause.hint(), cause.reply()].map(|text| text.map(str::to_owned));
        error
    }
}

impl From<ToolError> for Error {
    fn from(cause: ToolError) -> Self {
        let kind =
            if cause.is_configuration() { ErrorKind::Configuration } else { ErrorKind::Tool };
        let mut error = Self::new(kind, cause.to_string());
        error.0.hint = cause.hint().map(str::to_owned);
        error
    }
}

#[doc(hidden)]
impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        let mut error = Self::new(ErrorKind::Evaluation, fault.message());
        error.0.line = fault.line();
        error
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.headline().fmt(f)?;
        if let Some(reply) = self.reply().filter(|reply| !reply.is_empty()) {
            let more = if reply.chars().nth(QUOTED).is_some() { "…" } else { "" };
            write!(f, "\nreply: {reply:.QUOTED$}{more}")?;
        }
        self.hint().map_or(Ok(()), |hint| write!(f, "\nhelp: {hint}"))
    }
}

/// What `unwrap` and a `main` that returns the error print, so it reads as the message does.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.0.kind)
    }
}

/// It has no `source`: the message holds the cause, with secrets taken out.
impl std::error::Error for Error {}

/// An object of `kind`, `message` and, where known, `session`, `item`, `model`, `hint` and `reply`.
impl Serialize for Error {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}
