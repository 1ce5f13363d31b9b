//! Why a tool or a resource could not be had.

use std::fmt;

use super::{Error, ErrorKind, Severity, Source};
use crate::suggest::nearest;

/// How many names a hint lists.
const MAX_LISTED: usize = 40;

/// A failure to find, reach or run a tool, or to read a resource.
#[derive(Debug, Clone)]
pub(crate) struct ToolError {
    blame: Blame,
    message: String,
    hint: Option<String>,
    source: Option<Source>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Blame {
    Call,
    /// The tool's server died, hangs or is out of reach.
    Outage,
    /// The same, but found while connecting, when the settings are the likelier cause.
    Unreachable,
    Configuration,
    /// The file of tools cannot be used at all.
    File,
    /// The tool asks for the run to end.
    Abort,
}

impl ToolError {
    /// A fault in the set-up, which every run would meet.
    pub(crate) fn configuration(message: impl Into<String>) -> Self {
        Self { blame: Blame::Configuration, message: message.into(), hint: None, source: None }
    }

    #[cfg_attr(not(feature = "tools"), allow(dead_code))]
    pub(crate) fn unreachable(message: String) -> Self {
        Self { blame: Blame::Unreachable, ..Self::configuration(message) }
    }

    /// A fault of one call.
    pub(crate) fn failed(message: impl Into<String>) -> Self {
        Self { blame: Blame::Call, message: message.into(), hint: None, source: None }
    }

    pub(crate) fn feature_off(what: &str, feature: &str) -> Self {
        Self::configuration(format!("{what} needs the `{feature}` feature, which is off"))
            .with_hint(format!("add \"{feature}\" to the features of fml-runtime in Cargo.toml"))
    }

    pub(crate) fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// Hints at the choice that `name` nearly is. With none, keeps the hint.
    pub(crate) fn with_near_miss(self, name: &str, choices: &[impl AsRef<str>]) -> Self {
        match nearest(name, choices.iter().map(AsRef::as_ref)) {
            Some(near) => self.with_hint(format!("did you mean `{near}`?")),
            None => self,
        }
    }

    /// Hints at the near miss for `name`, else at what is on offer. With neither, keeps the hint.
    pub(crate) fn with_choices(self, name: &str, choices: &[impl AsRef<str>]) -> Self {
        if choices.is_empty() {
            return self;
        }
        let offer = listing(choices.iter().map(AsRef::as_ref));
        self.with_hint(format!("on offer: {offer}")).with_near_miss(name, choices)
    }

    pub(crate) fn into_configuration(self) -> Self {
        Self { blame: Blame::Configuration, ..self }
    }

    pub(crate) fn into_outage(self) -> Self {
        Self { blame: Blame::Outage, ..self }
    }

    /// For a server that is first needed when the run is under way.
    pub(crate) fn midway(self) -> Self {
        if self.blame == Blame::Unreachable { self.into_outage() } else { self }
    }

    pub(crate) fn of_the_file(self) -> Self {
        Self { blame: Blame::File, ..self }
    }

    pub(crate) fn into_abort(self) -> Self {
        Self { blame: Blame::Abort, ..self }
    }

    pub(crate) fn with_source(self, source: Source) -> Self {
        Self { source: Some(source), ..self }
    }

    /// Puts what was being done ahead of the message.
    pub(crate) fn within(self, doing: impl fmt::Display) -> Self {
        Self { message: format!("{doing}: {}", self.message), ..self }
    }

    /// How much it ends, if no model may be told of it and no script may catch it.
    pub(crate) fn severity(&self) -> Option<Severity> {
        match self.blame {
            Blame::Outage => Some(Severity::Item),
            Blame::File | Blame::Abort => Some(Severity::Run),
            Blame::Call | Blame::Unreachable | Blame::Configuration => None,
        }
    }

    #[cfg(feature = "js")]
    pub(crate) fn message(&self) -> &str {
        &self.message
    }
}

impl fmt::Display for ToolError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for ToolError {}

impl From<ToolError> for Error {
    fn from(cause: ToolError) -> Self {
        let kind = match cause.blame {
            Blame::Unreachable | Blame::Configuration | Blame::File => ErrorKind::Configuration,
            Blame::Call | Blame::Outage | Blame::Abort => ErrorKind::Tool,
        };
        let severity = cause.severity();
        let error = cause.hint.into_iter().fold(Self::new(kind, cause.message), Self::with_hint);
        let error = severity.into_iter().fold(error, Self::with_severity);
        cause.source.into_iter().fold(error, Self::with_source)
    }
}

/// Names in backticks, cut short if there are very many.
pub(crate) fn listing(names: impl ExactSizeIterator<Item = impl fmt::Display>) -> String {
    let more = names.len().saturating_sub(MAX_LISTED);
    let listed = names.take(MAX_LISTED).map(|name| format!("`{name}`")).collect::<Vec<_>>();
    match more {
        0 => listed.join(", "),
        _ => format!("{} and {more} more", listed.join(", ")),
    }
}

/// An error with its causes, which is where network errors keep what happened.
pub(crate) fn with_causes(error: &(dyn std::error::Error + 'static)) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| cause.source()) {
        let cause = cause.to_string();
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}
