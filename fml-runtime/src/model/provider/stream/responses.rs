//! The Responses API's events. The last holds the whole reply, so the pieces are only shown.

use serde_json::{Map, Value};

use super::{Assembler, Pieces, Step, into_fields, text_of};
use crate::model::provider::completion::items;

#[derive(Default)]
pub(in crate::model::provider) struct Events {
    reply: Map<String, Value>,
    /// Some back ends leave these out of the last event.
    finished_items: Vec<Value>,
    /// Of the item that is being written.
    is_commentary: bool,
    has_pieces: bool,
}

impl Assembler for Events {
    fn add(&mut self, mut event: Map<String, Value>, pieces: &mut Pieces<'_>) -> Step {
        match text_of(&event, "type").trim_start_matches("response.") {
            "output_item.added" => {
                self.is_commentary =
                    event.get("item").is_some_and(|it| it["phase"] == "commentary");
            }
            "output_text.delta" if !self.is_commentary => {
                pieces.of_answer(text_of(&event, "delta"))
            }
            "output_item.done" => {
                let item = event.remove("item");
                // Its text was measured as it was written.
                let is_measured = std::mem::take(&mut self.has_pieces);
                self.finished_items.extend(item);
                return if is_measured { Step::Skipped } else { Step::Kept };
            }
            status @ ("completed" | "incomplete" | "failed") => {
                let status = Value::from(status);
                self.reply = into_fields(event.remove("response"));
                self.reply.entry("status").or_insert(status);
                return Step::Ended;
            }
            _ => pieces.of_other(text_of(&event, "delta")),
        }
        self.has_pieces |= pieces.bytes > 0;
        Step::Skipped
    }

    fn take_reply(&mut self) -> Value {
        let mut reply = std::mem::take(&mut self.reply);
        let has_output = reply.get("output").is_some_and(|output| !items(output).is_empty());
        if !has_output && !self.finished_items.is_empty() {
            reply.insert("output".to_owned(), std::mem::take(&mut self.finished_items).into());
        }
        reply.into()
    }
}
