//! What a reply says, in the same terms for every provider. Every field of a reply may be missing.

use serde_json::Value;

use crate::model::{ToolCall, Usage};

#[derive(Default)]
pub(super) struct Completion {
    pub(super) text: String,
    pub(super) calls: Vec<ToolCall>,
    /// Its reasoning, if the server gives that in the clear and apart from the text.
    pub(super) reasoning: String,
    /// What must be sent back as it came; null if the text and calls say it all.
    pub(super) native: Value,
    pub(super) stop_reason: StopReason,
}

/// Why the model stopped.
#[derive(Default)]
pub(super) enum StopReason {
    #[default]
    Finished,
    /// Another request continues the turn, and carries this value.
    Paused(Value),
    Truncated,
    OutOfContext,
    /// With the provider's reason.
    Refused(String),
    /// The provider discarded the turn, for this reason. Another try may do better.
    Failed(String),
    /// The same, where it would not.
    Rejected(String),
}

impl Completion {
    /// The whole turn, of which `self` is the start.
    pub(super) fn followed_by(mut self, mut rest: Self) -> Self {
        self.text += &rest.text;
        self.calls.append(&mut rest.calls);
        if let (Value::Array(start), Value::Array(rest)) = (&mut self.native, &mut rest.native) {
            start.append(rest);
        }
        Self { stop_reason: rest.stop_reason, ..self }
    }
}

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn count(value: &Value) -> u64 {
    value.as_u64().or_else(|| value.as_f64().map(|count| count as u64)).unwrap_or(0)
}

/// Some servers leave reasoning out of the output's count, and show it only in the total or in its
/// own count.
pub(super) fn reconciled(mut usage: Usage, total: &Value) -> Usage {
    let missing = match count(total) {
        0 if usage.reasoning_tokens > usage.output_tokens => usage.reasoning_tokens,
        total => total.saturating_sub(usage.total()),
    };
    usage.output_tokens = usage.output_tokens.saturating_add(missing);
    usage.reasoning_tokens = usage.reasoning_tokens.max(missing);
    usage
}

/// Arguments arrive as JSON text or as an object, whatever the protocol says.
pub(super) fn call(id: &Value, name: &Value, arguments: &Value) -> ToolCall {
    let arguments = match arguments {
        Value::String(text) if !text.trim().is_empty() => text.clone(),
        Value::String(_) | Value::Null => "{}".to_owned(),
        other => other.to_string(),
    };
    ToolCall { id: text(id).to_owned(), name: text(name).to_owned(), arguments }
}

/// The calls of a message in the shape of Chat Completions.
pub(super) fn chat_calls(message: &Value) -> Vec<ToolCall> {
    let read = |c: &Value| call(&c["id"], &c["function"]["name"], &c["function"]["arguments"]);
    items(&message["tool_calls"]).iter().map(read).collect()
}
