//! What a model is asked, and what it gives back.

use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::cache::Caching;
use super::provider::Setting;
use super::{Generation, Message, Part, ReplySchema, ToolCall, Turn, Usage};

/// A conversation so far, for a model to add one turn to.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Request {
    /// The plan's `system` text; empty if it has none.
    pub system: Arc<str>,
    /// Oldest first. The last is a prompt or tool results.
    pub messages: Vec<Message>,
    /// The session's tools. They stay listed after [`may_call_tools`](Self::may_call_tools) ends.
    pub tools: Arc<[ToolSpec]>,
    /// Whether the session wants the provider's own web search.
    pub search: bool,
    /// The most tokens that the reply may take.
    pub max_tokens: Option<u32>,
    /// Its temperature, reasoning effort and the like.
    pub generation: Generation,
    pub(crate) session: &'static str,
    /// Whether other items probably start with the same parts, which makes them worth caching.
    pub(crate) fan_out: bool,
    /// Unset if the request is too short for a provider to cache.
    pub(super) caching: OnceLock<Caching>,
    /// The model that gave the latest turn.
    pub(super) speaker: String,
    pub(super) conclusion: Option<Conclusion>,
}

/// The part of a conversation from its `-` prompt on.
#[derive(Debug, Clone)]
pub(super) struct Conclusion {
    /// The position of that prompt among the messages.
    pub(super) prompt: usize,
    pub(super) schema: Option<Arc<ReplySchema>>,
}

impl Request {
    /// The name of the session that asks.
    pub fn session(&self) -> &str {
        self.session
    }

    /// The text of the latest prompt, without what is shown ahead of it.
    pub fn prompt(&self) -> &str {
        let latest = self.messages.iter().rev().find_map(|message| match message {
            Message::User(parts) => parts.last().and_then(Part::as_text),
            Message::Assistant(_) | Message::ToolResults(_) => None,
        });
        latest.unwrap_or_default()
    }

    /// True for a `+` prompt, false for the final one.
    pub fn may_call_tools(&self) -> bool {
        self.conclusion.is_none()
    }

    /// The JSON Schema that the reply must fit, if JSON is wanted.
    pub fn schema(&self) -> Option<&Value> {
        self.reply_schema().map(ReplySchema::whole)
    }

    pub(crate) fn add_turn(&mut self, turn: Turn, model: String) {
        self.messages.push(Message::Assistant(turn));
        self.speaker = model;
    }

    /// Makes the last message the final prompt: from here on, no tool may be called.
    pub(crate) fn conclude(&mut self, schema: Option<Arc<ReplySchema>>) {
        let prompt = self.messages.len().saturating_sub(1);
        self.conclusion = Some(Conclusion { prompt, schema });
    }

    pub(super) fn reply_schema(&self) -> Option<&ReplySchema> {
        self.conclusion.as_ref()?.schema.as_deref()
    }
}

/// A tool that a model is offered.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolSpec {
    /// A letter, then up to 63 letters, digits, `_` or `-`.
    pub name: String,
    /// What it does.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub schema: Value,
}

/// A model's answer to one [`Request`].
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Response {
    /// What it said.
    pub turn: Turn,
    /// What that cost.
    pub usage: Usage,
    /// Which model of a fallback list answered.
    pub(crate) model: String,
    /// The generation settings that the model does not take.
    pub(super) dropped: Vec<Setting>,
}

impl Response {
    /// An answer in text, which is JSON text if the request has a schema.
    pub fn text(text: impl Into<String>) -> Self {
        Self { turn: Turn { text: text.into(), ..Turn::default() }, ..Self::default() }
    }

    /// A request to run tools.
    pub fn calls(calls: impl IntoIterator<Item = ToolCall>) -> Self {
        let turn = Turn { calls: calls.into_iter().collect(), ..Turn::default() };
        Self { turn, ..Self::default() }
    }

    /// The same answer with its cost.
    #[must_use]
    pub fn with_usage(self, usage: Usage) -> Self {
        Self { usage, ..self }
    }
}
