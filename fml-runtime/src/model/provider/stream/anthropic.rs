//! The Messages API's events.

use std::collections::BTreeMap;
use std::mem;

use serde_json::{Map, Value};

use super::{Assembler, Pieces, Step, append, extend, into_fields, overwrite, text_of};
use crate::value::quote_big_integers;

#[derive(Default)]
pub(in crate::model::provider) struct Events {
    message: Map<String, Value>,
    usage: Map<String, Value>,
    blocks: BTreeMap<u64, Block>,
}

struct Block {
    fields: Map<String, Value>,
    /// A call's input, as JSON text.
    input: String,
}

impl Assembler for Events {
    fn add(&mut self, mut event: Map<String, Value>, pieces: &mut Pieces<'_>) -> Step {
        let index = event.get("index").and_then(Value::as_u64).unwrap_or(0);
        match text_of(&event, "type") {
            "message_start" if !self.blocks.is_empty() => return Step::Invalid("it starts again"),
            "message_start" => {
                self.message = into_fields(event.remove("message"));
                self.usage = into_fields(self.message.remove("usage"));
            }
            "content_block_start" => {
                let fields = into_fields(event.remove("content_block"));
                pieces.of_answer(text_of(&fields, "text"));
                if self.blocks.insert(index, Block { fields, input: String::new() }).is_some() {
                    return Step::Invalid("a block starts twice");
                }
            }
            "content_block_delta" => match self.blocks.get_mut(&index) {
                Some(block) => block.add(into_fields(event.remove("delta")), pieces),
                None => return Step::Invalid("a piece belongs to no block"),
            },
            "message_delta" => {
                overwrite(&mut self.message, into_fields(event.remove("delta")));
                overwrite(&mut self.usage, into_fields(event.remove("usage")));
            }
            "message_stop" => return self.stop(),
            _ => return Step::Skipped,
        }
        Step::Kept
    }

    fn take_reply(&mut self) -> Value {
        let Self { mut message, usage, blocks } = mem::take(self);
        extend(&mut message, "content", blocks.into_values().map(|it| it.fields.into()).collect());
        message.insert("usage".to_owned(), usage.into());
        message.into()
    }
}

impl Events {
    fn stop(&mut self) -> Step {
        // A turn that was cut off or refused may end inside a call, and is reported as what it is.
        let is_finished = matches!(
            text_of(&self.message, "stop_reason"),
            "tool_use" | "end_turn" | "pause_turn" | ""
        );
        for block in self.blocks.values_mut().filter(|it| !it.input.trim().is_empty()) {
            match serde_json::from_str(&quote_big_integers(&block.input)) {
                Ok(input) => drop(block.fields.insert("input".to_owned(), input)),
                Err(_) if is_finished => return Step::Invalid("a call's input is not JSON"),
                Err(_) => {}
            }
        }
        Step::Ended
    }
}

impl Block {
    fn add(&mut self, mut delta: Map<String, Value>, pieces: &mut Pieces<'_>) {
        match text_of(&delta, "type") {
            "text_delta" => {
                pieces.of_answer(text_of(&delta, "text"));
                append(&mut self.fields, "text", text_of(&delta, "text"));
            }
            "thinking_delta" => {
                pieces.of_other(text_of(&delta, "thinking"));
                append(&mut self.fields, "thinking", text_of(&delta, "thinking"));
            }
            "input_json_delta" => {
                pieces.of_other(text_of(&delta, "partial_json"));
                self.input += text_of(&delta, "partial_json");
            }
            "signature_delta" => self.fields.extend(delta.remove_entry("signature")),
            "citations_delta" => {
                extend(&mut self.fields, "citations", Vec::from_iter(delta.remove("citation")));
            }
            _ => {}
        }
    }
}
