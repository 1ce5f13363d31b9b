//! The one error type of a run.

mod advice;
pub(crate) mod tool;

use std::borrow::Cow;
use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Map, Value};

pub(crate) use self::advice::Audience;
pub use crate::record::ErrorKind;
pub(crate) use crate::record::Severity;
use crate::record::{Address, Failure, Pending};
use crate::secret::Secrets;
use crate::value::Fault;

/// The error of a model or a tool that another one stems from.
pub(crate) type Source = Arc<dyn std::error::Error + Send + Sync>;

/// How many characters of a reply a message quotes. [`Error::reply`] has all of it.
const QUOTED: usize = 2000;

/// What a run, or building a [`Runtime`](crate::Runtime), gives.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a run gave no output, with the outputs that it did finish.
///
/// It prints as the place, the cause and what to do about it, with `@secret` values left out.
#[derive(Clone)]
pub struct Error(Box<Details>);

struct Details {
    failure: Failure,
    file: Option<Cow<'static, str>>,
    line: Option<u32>,
    is_published: bool,
    outputs: Map<String, Value>,
    pending: Vec<Pending>,
    /// It is only ever read, so a panic cannot leave it half changed.
    source: Option<AssertUnwindSafe<Source>>,
}

impl Clone for Details {
    fn clone(&self) -> Self {
        let source = self.source.as_ref().map(|source| AssertUnwindSafe(Arc::clone(source)));
        Self {
            failure: self.failure.clone(),
            file: self.file.clone(),
            outputs: self.outputs.clone(),
            pending: self.pending.clone(),
            source,
            ..*self
        }
    }
}

impl Error {
    /// Its sort.
    pub fn kind(&self) -> ErrorKind {
        self.0.failure.kind
    }

    /// The cause alone, without the place or the hint.
    pub fn message(&self) -> &str {
        &self.0.failure.message
    }

    /// The session that failed.
    pub fn session(&self) -> Option<&str> {
        self.0.failure.session.as_deref()
    }

    /// The `index` of the item that failed, if the session iterates.
    pub fn item(&self) -> Option<usize> {
        self.0.failure.item
    }

    /// The model that was asked, as `provider/name`.
    pub fn model(&self) -> Option<&str> {
        self.0.failure.model.as_deref()
    }

    /// What can be done about it.
    pub fn hint(&self) -> Option<&str> {
        self.0.failure.hint.as_deref()
    }

    /// The model's last reply, if that is what was wrong.
    pub fn reply(&self) -> Option<&str> {
        self.0.failure.reply.as_deref()
    }

    /// The outputs of the sessions that finished, by key.
    pub fn outputs(&self) -> &Map<String, Value> {
        &self.0.outputs
    }

    /// What the run waits for, if this is [`ErrorKind::Waiting`]. Give each to
    /// [`Runtime::answer`](crate::Runtime::answer), and run the plan again.
    pub fn pending(&self) -> &[Pending] {
        &self.0.pending
    }

    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self::from_failure(Failure {
            kind,
            message: message.into(),
            session: None,
            item: None,
            path: Address::default(),
            model: None,
            hint: None,
            reply: None,
            severity: None,
            transient: false,
        })
    }

    pub(crate) fn configuration(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Configuration, message)
    }

    /// What work gives that did not start because the run is ending.
    pub(crate) fn interrupted() -> Self {
        Self::new(ErrorKind::Interrupted, "the run was interrupted")
    }

    /// What work gives whose answer is "not yet".
    pub(crate) fn waiting() -> Self {
        Self::new(ErrorKind::Waiting, "the run is waiting")
    }

    pub(crate) fn is_waiting(&self) -> bool {
        self.kind() == ErrorKind::Waiting
    }

    /// Says what a run that is waiting waits for.
    pub(crate) fn with_pending(mut self, pending: Vec<Pending>) -> Self {
        match pending.len() {
            0 => {}
            1 => self.0.failure.message += " for an answer",
            count => self.0.failure.message += &format!(" for {count} answers"),
        }
        self.0.pending = pending;
        self
    }

    pub(crate) fn from_failure(mut failure: Failure) -> Self {
        // A path that says no more than these two is not stored.
        if let Some(session) = failure.session.clone().filter(|_| failure.path.is_top()) {
            failure.path = Address::of(session, failure.item);
        }
        Self(Box::new(Details {
            failure,
            file: None,
            line: None,
            is_published: false,
            outputs: Map::new(),
            pending: Vec::new(),
            source: None,
        }))
    }

    /// The part of it that a journal holds.
    pub(crate) fn failure(&self) -> &Failure {
        &self.0.failure
    }

    pub(crate) fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.0.failure.hint = Some(hint.into());
        self
    }

    pub(crate) fn with_reply(mut self, model: Option<String>, reply: Option<String>) -> Self {
        (self.0.failure.model, self.0.failure.reply) = (model, reply);
        self
    }

    /// Cites a line of the plan.
    pub(crate) fn at_line(mut self, line: u32) -> Self {
        self.0.line = Some(line);
        self
    }

    /// The file and line that it cites.
    #[cfg(feature = "__durable")]
    pub(crate) fn citation(&self) -> Option<(String, u32)> {
        self.0.file.as_deref().map(str::to_owned).zip(self.0.line)
    }

    #[cfg(feature = "__durable")]
    pub(crate) fn citing(mut self, (file, line): (String, u32)) -> Self {
        self.0.file = Some(file.into());
        self.at_line(line)
    }

    pub(crate) fn with_severity(mut self, severity: Severity) -> Self {
        self.0.failure.severity = Some(severity);
        self
    }

    pub(crate) fn transient(mut self, transient: bool) -> Self {
        self.0.failure.transient = transient;
        self
    }

    /// Whether a provider or a tool's server is to blame, and not the plan.
    pub(crate) fn is_transient(&self) -> bool {
        let Failure { transient, kind, severity, .. } = self.0.failure;
        transient || kind == ErrorKind::Tool && severity == Some(Severity::Item)
    }

    /// Whether every other line of a batch, or case of a test, would meet it too.
    #[cfg(feature = "cli")]
    pub(crate) fn stops_other_runs(&self) -> bool {
        matches!(self.kind(), ErrorKind::Credentials | ErrorKind::Budget | ErrorKind::Journal)
    }

    pub(crate) fn shared_source(&self) -> Option<Source> {
        self.0.source.as_ref().map(|source| Arc::clone(source))
    }

    pub(crate) fn with_source(mut self, source: Source) -> Self {
        self.0.source = Some(AssertUnwindSafe(source));
        self
    }

    pub(crate) fn with_outputs(mut self, outputs: Map<String, Value>) -> Self {
        self.0.outputs = outputs;
        self
    }

    /// Puts what it led to ahead of the cause.
    pub(crate) fn after(mut self, outcome: &str) -> Self {
        self.0.failure.message = format!("{outcome}, this one first: {}", self.0.failure.message);
        self
    }

    /// Notes where it happened, unless that is known.
    pub(crate) fn at(mut self, path: Address) -> Self {
        let failure = &mut self.0.failure;
        if failure.session.is_none()
            && !matches!(failure.kind, ErrorKind::Interrupted | ErrorKind::Waiting)
        {
            (failure.session, failure.item) = (path.sessions().map(Into::into), path.item());
            failure.path = path;
        }
        self
    }

    /// For an error in setting up the plan of `file`, which runs under the name `outer`.
    pub(crate) fn inside(mut self, outer: &'static str, file: &'static str) -> Self {
        self.0.file.get_or_insert(file.into());
        self.0.failure.session = None;
        let path = Address::of(outer, None).0.into_iter().chain(self.0.failure.path.0.drain(..));
        let path = Address(path.collect());
        self.at(path)
    }

    /// Makes it fit to be shown, once: names the plan's file and takes out secrets.
    pub(crate) fn published(
        mut self,
        file: &'static str,
        secrets: &Secrets,
        audience: Audience,
    ) -> Self {
        if std::mem::replace(&mut self.0.is_published, true) {
            return self;
        }
        self.0.file.get_or_insert(file.into());
        // Programs print the whole chain, and another's error cannot be masked.
        let mut chain = std::iter::successors(std::error::Error::source(&self), |it| it.source());
        if chain.any(|cause| secrets.occur_in(&format!("{cause} {cause:?}"))) {
            self.0.source = None;
        }
        let failure = &mut self.0.failure;
        failure.hint = failure.hint.take().map(|hint| audience.reword(hint));
        let texts = [Some(&mut failure.message), failure.hint.as_mut(), failure.reply.as_mut()];
        for text in texts.into_iter().flatten() {
            *text = secrets.mask(text).into_owned();
        }
        self
    }

    /// Whether it is about one item or session alone, so that `@on_error = skip` applies.
    pub(crate) fn is_local(&self) -> bool {
        use ErrorKind::{
            Budget, Configuration, Credentials, Interrupted, Journal, Replay, Waiting,
        };
        let by_kind = !matches!(
            self.kind(),
            Configuration | Credentials | Budget | Journal | Replay | Interrupted | Waiting
        );
        self.0.failure.severity.map_or(by_kind, |severity| severity == Severity::Item)
    }

    /// Whether a model whose tool call ended so is told, and may go on.
    pub(crate) fn is_for_model(&self) -> bool {
        self.0.failure.severity.is_none()
            && matches!(self.kind(), ErrorKind::Tool | ErrorKind::Configuration)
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
            if !details.failure.path.is_top() {
                write!(f, "{:#}: ", details.failure.path)?;
            }
            if let (Some(file), Some(line)) = (&details.file, details.line) {
                write!(f, "{file}:{line}: ")?;
            }
            f.write_str(&details.failure.message)
        })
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
        write!(f, "{:?}: {self}", self.0.failure.kind)
    }
}

/// The source is a [`ModelError`](crate::model::ModelError), or the error of a Rust function that
/// was called as a tool. A function's error that holds a `@secret` value is left out, and a replay
/// has none.
impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(&*self.0.source.as_ref()?.0)
    }
}

/// An object of `kind`, `message` and, where known, `session`, `item`, `model`, `hint` and `reply`.
impl Serialize for Error {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Failure { severity: None, transient: false, ..self.0.failure.clone() }.serialize(serializer)
    }
}
