//! Where tools come from, and the names that they go by.

use std::fmt;
use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::Function;
use super::config::Secrets;
use crate::resource::matches_name;

/// The two kinds of entry in `tools.json`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Mcp,
    Collection,
}

impl Kind {
    /// The key of `tools.json` that holds these.
    pub(super) fn section(self) -> &'static str {
        match self {
            Self::Mcp => "mcpServers",
            Self::Collection => "collections",
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Mcp => "MCP server",
            Self::Collection => "collection",
        })
    }
}

/// Names an entry of `tools.json`.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct SourceId {
    pub(super) kind: Kind,
    pub(super) name: String,
}

impl SourceId {
    pub(super) fn new(kind: Kind, name: &str) -> Self {
        Self { kind, name: name.to_owned() }
    }

    /// The name under which this source offers `function`: a collection that has its type's name
    /// is not named twice.
    pub(super) fn qualify(&self, function: &str) -> String {
        match function.split_once('_') {
            Some((kind, _)) if self.kind == Kind::Collection && kind == self.name => {
                function.to_owned()
            }
            _ => format!("{}_{function}", self.name),
        }
    }

    /// How well `written` names this source's `function`, if at all.
    pub(super) fn fit(&self, function: &str, written: &str) -> Option<Fit> {
        let after = |glue| written.strip_prefix(self.name.as_str())?.strip_prefix(glue);
        if after(':') == Some(function) || written == self.qualify(function) {
            return Some(Fit::Full);
        }
        // `query` for `postgres_query`, but only where the collection is named too.
        let bare = function.split_once('_').filter(|_| self.kind == Kind::Collection);
        let names_it = |rest| rest == function || bare.is_some_and(|(_, bare)| rest == bare);
        (written == function || after(':').or(after('_')).is_some_and(names_it))
            .then_some(Fit::Short)
    }
}

impl fmt::Display for SourceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {} `{}`", self.kind, self.name)
    }
}

/// How a name fits a tool. A full name wins over another tool's short one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    Short,
    Full,
}

/// What a back end gives once it is connected.
#[derive(Default)]
pub(super) struct Connection {
    pub(super) functions: Vec<Function>,
    pub(super) link: Option<Arc<dyn Link>>,
}

/// The part of a connection that outlasts a call.
pub(super) trait Link: Send + Sync {
    /// What the other end has said for itself, to follow the message of a call that hung.
    fn stderr_tail(&self) -> String {
        String::new()
    }

    /// Whether calls cannot reach the other end now.
    #[cfg_attr(not(feature = "serve"), allow(dead_code))]
    fn is_down(&self) -> BoxFuture<'_, bool>;

    /// Ends the connection, and any process behind it.
    fn close(&self) -> BoxFuture<'_, ()>;
}

/// A connected server or collection.
pub(super) struct Source {
    pub(super) id: SourceId,
    pub(super) link: Option<Arc<dyn Link>>,
    pub(super) secrets: Secrets,
}

/// A function and where it is from.
pub(crate) struct Tool {
    /// `None` for a Rust function.
    pub(super) source: Option<Arc<Source>>,
    pub(super) function: Function,
}

impl Tool {
    /// `server_f`: what a model is shown, before it is cut to what providers allow.
    pub(super) fn full_name(&self) -> String {
        match &self.source {
            Some(source) => source.id.qualify(&self.function.name),
            None => self.function.name.clone(),
        }
    }

    /// Whether a trigger is for this tool. It may have a `*` in any of the tool's names.
    pub(super) fn matches_trigger(&self, subject: &str) -> bool {
        let names = || [self.to_string(), self.full_name(), self.function.name.clone()];
        self.fit(subject).is_some()
            || subject.contains('*') && names().iter().any(|name| matches_name(subject, name))
    }

    pub(super) fn fit(&self, written: &str) -> Option<Fit> {
        match &self.source {
            Some(source) => source.id.fit(&self.function.name, written),
            None => (written == self.function.name).then_some(Fit::Full),
        }
    }
}

/// `server:f`, which no other tool is called.
impl fmt::Display for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.source {
            Some(source) => write!(f, "{}:{}", source.id.name, self.function.name),
            None => f.write_str(&self.function.name),
        }
    }
}
