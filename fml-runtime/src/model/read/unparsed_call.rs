//! Tool calls that a server left in the text, for want of a parser for its model's format.

use super::{read_exactly, without_fence};
use crate::model::{Request, Turn};

/// How models' own formats start a call.
const MARKERS: [&str; 12] = [
    "<tool_call>",
    "<tool_calls>",
    ":tool_call>",
    "<|tool_call",
    "<｜tool▁call",
    "[TOOL_CALLS]",
    "<|python_tag|>",
    "<function=",
    "<function_call",
    "<invoke name=",
    "to=functions.",
    "```tool_code",
];

impl Request {
    /// A warning, if this turn has no calls and its text seems to hold one.
    pub(crate) fn unparsed_call_warning(&self, turn: &Turn) -> Option<&'static str> {
        let is_call = !self.tools.is_empty()
            && turn.calls.is_empty()
            && (MARKERS.iter().any(|marker| turn.text.contains(marker))
                || self.is_bare_call(&turn.text));
        is_call.then_some(
            "the model wrote a tool call as text, so no tool was run: the server does not parse \
             tool calls. Start llama.cpp with --jinja, or vLLM with --enable-auto-tool-choice and \
             the model's --tool-call-parser",
        )
    }

    /// Whether the text is only JSON that names one of the tools, and gives it arguments.
    fn is_bare_call(&self, text: &str) -> bool {
        let Ok(value) = read_exactly(without_fence(text.trim())) else { return false };
        let call = value.get(0).unwrap_or(&value);
        let call = call.get("function").unwrap_or(call);
        self.tools.iter().any(|tool| call["name"] == tool.name)
            && call.get("arguments").or(call.get("parameters")).is_some()
    }
}
