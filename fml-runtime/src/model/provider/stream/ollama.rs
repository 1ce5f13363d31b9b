//! Ollama's lines, each of which is a small reply.

use std::mem;

use serde_json::{Map, Value};

use super::{Assembler, Pieces, Step, append, extend, into_fields};

#[derive(Default)]
pub(in crate::model::provider) struct Lines {
    last: Map<String, Value>,
    message: Map<String, Value>,
}

impl Assembler for Lines {
    fn add(&mut self, mut line: Map<String, Value>, pieces: &mut Pieces<'_>) -> Step {
        for (name, value) in into_fields(line.remove("message")) {
            match (name.as_str(), value) {
                ("content", Value::String(piece)) => {
                    pieces.of_answer(&piece);
                    append(&mut self.message, &name, &piece);
                }
                ("thinking", Value::String(piece)) => {
                    pieces.of_other(&piece);
                    append(&mut self.message, &name, &piece);
                }
                (_, Value::Array(items)) => extend(&mut self.message, &name, items),
                (_, Value::Null) => {}
                (_, value) => drop(self.message.insert(name, value)),
            }
        }
        self.last = line;
        if self.last.get("done") == Some(&Value::Bool(true)) { Step::Ended } else { Step::Kept }
    }

    fn take_reply(&mut self) -> Value {
        let Self { mut last, message } = mem::take(self);
        last.insert("message".to_owned(), message.into());
        last.into()
    }
}
