//! The chunks of Chat Completions, in the many ways that servers write them.

use std::borrow::Cow;
use std::mem;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};

use super::{Assembler, Pieces, Step, append, into_fields, into_items, overwrite, text_of};
use crate::model::provider::completion::text;

/// How many calls may be written side by side.
const MAX_OPEN_CALLS: usize = 128;

#[derive(Default)]
pub(in crate::model::provider) struct Chunks {
    /// `None` until a chunk has a choice.
    message: Option<Map<String, Value>>,
    calls: Vec<Call>,
    details: Vec<Map<String, Value>>,
    finish_reason: Value,
    usage: Value,
}

#[derive(Default)]
struct Call {
    index: Option<u64>,
    fields: Map<String, Value>,
    function: Map<String, Value>,
}

/// A chunk of text alone. A field of type `()` must be null or absent.
#[derive(Deserialize)]
struct Plain<'a> {
    #[serde(borrow)]
    choices: [PlainChoice<'a>; 1],
    #[serde(default, rename = "usage", alias = "error")]
    _nothing: (),
}

#[derive(Deserialize)]
struct PlainChoice<'a> {
    #[serde(borrow)]
    delta: PlainDelta<'a>,
    #[serde(default, rename = "finish_reason", alias = "error")]
    _nothing: (),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PlainDelta<'a> {
    #[serde(borrow)]
    content: Cow<'a, str>,
}

impl Assembler for Chunks {
    fn add_plain(&mut self, data: &str, pieces: &mut Pieces<'_>) -> Option<()> {
        let Plain { choices: [choice], .. } = serde_json::from_str(data).ok()?;
        pieces.of_answer(&choice.delta.content);
        append(self.message.get_or_insert_default(), "content", &choice.delta.content);
        Some(())
    }

    fn add(&mut self, mut chunk: Map<String, Value>, pieces: &mut Pieces<'_>) -> Step {
        // Some servers repeat it, as a running total.
        if let Some(usage) = chunk.remove("usage").filter(Value::is_object) {
            self.usage = usage;
        }
        let Some(Value::Object(mut choice)) =
            into_items(chunk.remove("choices")).into_iter().next()
        else {
            return Step::Skipped;
        };
        if let Some(reason) = choice.remove("finish_reason").filter(|it| !text(it).is_empty()) {
            self.finish_reason = reason;
        }
        // A server that cannot stream may send its whole message as the only chunk.
        let whole = choice.remove("message").filter(|_| self.message.is_none());
        let delta = choice.remove("delta").filter(Value::is_object).or(whole);
        self.add_delta(into_fields(delta), pieces);
        Step::Kept
    }

    fn is_whole(&self, is_marked: bool) -> bool {
        is_marked && self.message.is_some()
    }

    fn take_reply(&mut self) -> Value {
        let Self { message, calls, details, finish_reason, usage } = mem::take(self);
        let mut message = message.unwrap_or_default();
        let call = |Call { mut fields, function, .. }| {
            fields.insert("function".to_owned(), function.into());
            Value::from(fields)
        };
        let calls: Vec<_> = calls.into_iter().map(call).collect();
        message.extend((!calls.is_empty()).then(|| ("tool_calls".into(), calls.into())));
        message.extend((!details.is_empty()).then(|| ("reasoning_details".into(), details.into())));
        let mut reply = json!({"choices": [{"finish_reason": finish_reason}], "usage": usage});
        reply["choices"][0]["message"] = message.into();
        reply
    }
}

impl Chunks {
    fn add_delta(&mut self, delta: Map<String, Value>, pieces: &mut Pieces<'_>) {
        let mut message = self.message.take().unwrap_or_default();
        for (name, value) in delta {
            match (name.as_str(), value) {
                (_, Value::Null) => {}
                ("content", Value::String(piece)) => {
                    pieces.of_answer(&piece);
                    append(&mut message, &name, &piece);
                }
                ("content", Value::Array(parts)) => {
                    for part in parts.iter().filter(|part| part["type"] == "text") {
                        pieces.of_answer(text(&part["text"]));
                        append(&mut message, &name, text(&part["text"]));
                    }
                }
                ("refusal" | "reasoning" | "reasoning_content", Value::String(piece)) => {
                    pieces.of_other(&piece);
                    append(&mut message, &name, &piece);
                }
                ("tool_calls", Value::Array(calls)) => {
                    calls.into_iter().for_each(|it| self.add_call(into_fields(Some(it)), pieces));
                }
                ("reasoning_details", Value::Array(details)) => {
                    details.into_iter().for_each(|it| self.add_detail(into_fields(Some(it))));
                }
                (_, value) => drop(message.insert(name, value)),
            }
        }
        self.message = Some(message);
    }

    fn add_call(&mut self, mut piece: Map<String, Value>, pieces: &mut Pieces<'_>) {
        let index = piece.remove("index").as_ref().and_then(Value::as_u64);
        let mut function = into_fields(piece.remove("function"));
        let (id, name) = (text_of(&piece, "id"), text_of(&function, "name"));
        let recent = self.calls.len().saturating_sub(MAX_OPEN_CALLS);
        let mut earlier = self.calls.iter().enumerate().skip(recent).rev();
        let known = earlier.find(|(_, call)| call.has_place(index, id));
        let at =
            known.filter(|(_, call)| !call.is_over(id, name)).map_or(self.calls.len(), |it| it.0);
        if at == self.calls.len() {
            self.calls.push(Call { index, ..Call::default() });
        }
        let call = &mut self.calls[at];
        if let Some(Value::String(arguments)) = function.get("arguments") {
            pieces.of_other(arguments);
            append(&mut call.function, "arguments", arguments);
            function.remove("arguments");
        }
        for (fields, mut newer) in [(&mut call.fields, piece), (&mut call.function, function)] {
            newer.retain(|_, value| *value != "");
            overwrite(fields, newer);
        }
    }

    /// OpenRouter's blocks of reasoning, whose text comes in pieces and whose signature comes last.
    fn add_detail(&mut self, mut piece: Map<String, Value>) {
        let is_same = |last: &&mut Map<_, _>| {
            let is_sealed = piece.contains_key("data") || !text_of(last, "signature").is_empty();
            !is_sealed && ["type", "index"].iter().all(|key| last.get(*key) == piece.get(*key))
        };
        let Some(last) = self.details.last_mut().filter(is_same) else {
            return self.details.push(piece);
        };
        for name in ["text", "summary"] {
            piece.remove(name).inspect(|more| append(last, name, text(more)));
        }
        overwrite(last, piece);
    }
}

impl Call {
    /// The index may be missing or always 0, so another id means another call.
    fn has_place(&self, index: Option<u64>, id: &str) -> bool {
        let own = text_of(&self.fields, "id");
        (index.is_none() || index == self.index) && (id.is_empty() || own.is_empty() || id == own)
    }

    /// Where there are no ids either, a name after whole arguments starts the next call.
    fn is_over(&self, id: &str, name: &str) -> bool {
        let is_whole = |it: &Value| {
            it.is_object()
                || text(it).ends_with('}') && serde_json::from_str::<IgnoredAny>(text(it)).is_ok()
        };
        id.is_empty() && !name.is_empty() && self.function.get("arguments").is_some_and(is_whole)
    }
}
