//! Gemini's chunks, each of which is a small reply.

use std::mem;

use serde_json::{Map, Value, json};

use super::{Assembler, Pieces, Step, append, into_fields, into_items, overwrite, text_of};

#[derive(Default)]
pub(in crate::model::provider) struct Chunks {
    reply: Map<String, Value>,
    candidate: Map<String, Value>,
    parts: Vec<Map<String, Value>>,
    usage: Map<String, Value>,
}

impl Assembler for Chunks {
    fn add(&mut self, mut chunk: Map<String, Value>, pieces: &mut Pieces<'_>) -> Step {
        // These are running totals, of which a chunk may leave some out.
        let counts = into_fields(chunk.remove("usageMetadata")).into_iter();
        self.usage.extend(counts.filter(|(_, count)| !count.is_null() && *count != 0));
        let mut candidate = into_fields(into_items(chunk.remove("candidates")).into_iter().next());
        for part in into_items(into_fields(candidate.remove("content")).remove("parts")) {
            self.add_part(into_fields(Some(part)), pieces);
        }
        // Before the end, a token only marks how far the stream had come.
        if !has_finished(&candidate) {
            candidate.remove("continuationToken");
            candidate.remove("finishReason");
        }
        overwrite(&mut self.candidate, candidate);
        overwrite(&mut self.reply, chunk);
        Step::Kept
    }

    fn is_whole(&self, _: bool) -> bool {
        let feedback = self.reply.get("promptFeedback");
        has_finished(&self.candidate) || feedback.is_some_and(|it| it["blockReason"].is_string())
    }

    fn take_reply(&mut self) -> Value {
        let Self { mut reply, mut candidate, parts, usage } = mem::take(self);
        let mut content = json!({"role": "model"});
        content["parts"] = parts.into();
        candidate.insert("content".to_owned(), content);
        reply.insert("candidates".to_owned(), vec![candidate].into());
        reply.insert("usageMetadata".to_owned(), usage.into());
        reply.into()
    }
}

impl Chunks {
    /// Pieces of one text are joined. A part with a signature must go back as it came.
    fn add_part(&mut self, part: Map<String, Value>, pieces: &mut Pieces<'_>) {
        let is_thought = |part: &Map<_, _>| part.get("thought") == Some(&Value::Bool(true));
        let is_plain =
            |part: &Map<String, _>| part.keys().all(|it| it == "text" || it == "thought");
        let text = text_of(&part, "text");
        if is_thought(&part) {
            pieces.of_other(text)
        } else {
            pieces.of_answer(text)
        }
        match self.parts.last_mut() {
            _ if is_plain(&part) && text.is_empty() => {}
            Some(last)
                if is_plain(last) && is_plain(&part) && is_thought(last) == is_thought(&part) =>
            {
                append(last, "text", text);
            }
            _ => self.parts.push(part),
        }
    }
}

fn has_finished(candidate: &Map<String, Value>) -> bool {
    !matches!(text_of(candidate, "finishReason"), "" | "FINISH_REASON_UNSPECIFIED")
}
