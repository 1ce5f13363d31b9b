//! What a run reports as it goes.

use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

use crate::error::Error;
use crate::record::{Address, Pending, SessionState, Usage};

/// Called on the task that runs the plan, so it should return quickly.
#[derive(Clone)]
pub(crate) struct Listener {
    pub hear: Arc<dyn Fn(&Event<'_>) + Send + Sync>,
    pub hears_content: bool,
    pub hears_partials: bool,
}

impl Listener {
    pub(crate) fn everything(hear: impl Fn(&Event<'_>) + Send + Sync + 'static) -> Self {
        Self { hear: Arc::new(hear), hears_content: true, hears_partials: true }
    }

    /// One that is not told of prompts, replies, partial answers or calls.
    #[cfg(any(feature = "serve", feature = "temporal"))]
    pub(crate) fn progress(hear: impl Fn(&Event<'_>) + Send + Sync + 'static) -> Self {
        Self { hear: Arc::new(hear), hears_content: false, hears_partials: false }
    }
}

/// Something that happened in a run. Its texts have `@secret` values left out.
///
/// As JSON it is one flat object, with the kind's name in snake case under `event`, and without
/// `plan` and `run`. In a loop or an inner plan it has a `path` of `session`, `item` and `round`.
#[derive(Debug, Clone, Copy, Serialize)]
#[non_exhaustive]
pub struct Event<'a> {
    /// The plan's name; empty for a warning about a store.
    #[serde(skip)]
    pub plan: &'a str,
    /// A number that no other run of the process has; `None` for a warning about a plan's set-up.
    #[serde(skip)]
    pub run: Option<u64>,
    #[serde(rename = "path", skip_serializing_if = "Address::is_flat")]
    pub(crate) address: &'a Address,
    /// The run's line of a `--batch`.
    #[serde(skip)]
    pub(crate) line: Option<u64>,
    /// The session, as `findings/read` inside a plan that is `run`; `None` for a top-level call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<&'a str>,
    /// The item's `index`, in a session that iterates.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub item: Option<usize>,
    /// What happened.
    #[serde(flatten)]
    pub kind: EventKind<'a>,
}

impl Event<'_> {
    /// Where it happened, with each item and round on the way, as in `findings[2]/read(round 1)`.
    pub fn path(&self) -> impl std::fmt::Display {
        self.address
    }
}

/// The sorts of [`Event`].
#[derive(Debug, Clone, Copy, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
#[non_exhaustive]
pub enum EventKind<'a> {
    /// The sessions that this one comes after are over.
    #[non_exhaustive]
    SessionStarted {},
    /// The session is over.
    #[non_exhaustive]
    SessionEnded {
        /// How it ended.
        state: SessionState,
        /// Why, if it failed.
        #[serde(skip_serializing_if = "Option::is_none")]
        error: Option<&'a Error>,
    },
    /// The session's `iterate` has been evaluated.
    #[non_exhaustive]
    ItemsListed {
        /// How many items there are.
        count: usize,
    },
    /// An item is over.
    #[non_exhaustive]
    ItemEnded {
        /// Why, if it failed.
        #[serde(skip_serializing_if = "Option::is_none")]
        error: Option<&'a Error>,
        /// Whether it failed under `@on_error = skip`, so that the session goes on.
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        skipped: bool,
    },
    /// A conversation begins with the plan's `system` text.
    #[non_exhaustive]
    System {
        /// That text.
        text: &'a str,
    },
    /// A prompt is about to be sent.
    #[non_exhaustive]
    Prompt {
        /// Its text, after whatever is shown ahead of it.
        text: &'a str,
    },
    /// The answer of a `@stream` session has grown, or has started again. The last is all of it.
    #[non_exhaustive]
    Partial {
        /// All of it so far. It has not been checked.
        value: &'a Value,
    },
    /// A model answered.
    #[non_exhaustive]
    Reply {
        /// Which, as `provider/name`.
        model: &'a str,
        /// What it said; often empty when it calls tools.
        text: &'a str,
        /// Whether the answer came from the journal, at no cost.
        reused: bool,
    },
    /// An attempt at a request was paid for, whether or not it gave an answer.
    #[non_exhaustive]
    Spent {
        /// Which model was asked, as `provider/name`.
        model: &'a str,
        /// Its tokens.
        usage: Usage,
        /// An estimate in dollars; `None` if the model has no price.
        #[serde(skip_serializing_if = "Option::is_none")]
        cost: Option<f64>,
    },
    /// A request was answered from the journal, at no cost.
    #[doc(hidden)]
    #[non_exhaustive]
    Reused {
        /// Which model had answered, as `provider/name`.
        #[serde(skip)]
        model: &'a str,
        /// What asking again would have cost.
        #[serde(skip_serializing_if = "Option::is_none")]
        saved: Option<f64>,
    },
    /// A dry run has passed over a request.
    #[doc(hidden)]
    #[non_exhaustive]
    Estimated {
        /// The model that would be asked first, if one is chosen.
        #[serde(skip_serializing_if = "Option::is_none")]
        model: Option<&'a str>,
        /// A rough count, from the request's size.
        input_tokens: u64,
        /// Of that input alone, in dollars; `None` if the model has no price.
        #[serde(skip_serializing_if = "Option::is_none")]
        cost: Option<f64>,
    },
    /// A request failed and will be made again, of the same model or a fallback.
    #[non_exhaustive]
    Retry {
        /// Why it failed, and what happens next.
        message: &'a str,
    },
    /// A reply was not valid, and the model will be asked again.
    #[non_exhaustive]
    Reask {
        /// What was wrong with it.
        problem: &'a str,
    },
    /// A tool or script is called, by the plan or by a model.
    #[non_exhaustive]
    ToolCall {
        /// Its name.
        name: &'a str,
        /// Its arguments, as JSON.
        arguments: &'a str,
    },
    /// A tool or script answered.
    #[non_exhaustive]
    ToolResult {
        /// Its name.
        name: &'a str,
        /// Its result as JSON, or why it failed.
        text: &'a str,
        /// Whether it failed.
        failed: bool,
    },
    /// A call was not made, because the journal has its result.
    #[non_exhaustive]
    CallReused {
        /// The name of the tool or script.
        name: &'a str,
    },
    /// A session or item cannot go on without an answer. The rest of the run does.
    #[non_exhaustive]
    Waiting {
        /// The question.
        pending: &'a Pending,
    },
    /// Something is probably not as the user meant it, and the run goes on.
    #[non_exhaustive]
    Warning {
        /// The warning's text.
        message: &'a str,
    },
}

impl<'a> EventKind<'a> {
    /// The text that may hold a secret.
    pub(crate) fn text_mut(&mut self) -> Option<&mut &'a str> {
        match self {
            Self::System { text }
            | Self::Prompt { text }
            | Self::Reply { text, .. }
            | Self::Retry { message: text }
            | Self::Reask { problem: text }
            | Self::ToolCall { arguments: text, .. }
            | Self::ToolResult { text, .. }
            | Self::Warning { message: text } => Some(text),
            Self::SessionStarted {}
            | Self::SessionEnded { .. }
            | Self::ItemsListed { .. }
            | Self::ItemEnded { .. }
            | Self::Partial { .. }
            | Self::Spent { .. }
            | Self::CallReused { .. }
            | Self::Waiting { .. }
            | Self::Estimated { .. }
            | Self::Reused { .. } => None,
        }
    }

    /// Whether it holds the text of a conversation, as opposed to progress.
    pub(crate) fn is_content(&self) -> bool {
        matches!(
            self,
            Self::System { .. }
                | Self::Prompt { .. }
                | Self::Reply { .. }
                | Self::ToolCall { .. }
                | Self::ToolResult { .. }
        )
    }
}
