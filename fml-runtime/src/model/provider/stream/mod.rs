//! Streamed replies. Each provider's events are put together as the reply that it would have sent
//! whole, so that one reader serves both.

pub(super) mod anthropic;
pub(super) mod chat;
mod framing;
pub(super) mod gemini;
pub(super) mod ollama;
pub(super) mod responses;

use serde_json::{Map, Value, json};

pub(super) use self::framing::{Framing, TooLarge};
use super::Provider;
use super::completion::text;
use crate::model::{Request, TextSink, Usage, size};
use crate::value::quote_big_integers;

/// Puts one provider's events together.
pub(super) trait Assembler: Send + Sync {
    fn add(&mut self, event: Map<String, Value>, pieces: &mut Pieces<'_>) -> Step;

    /// Takes in an event that is only a piece of the answer, as nearly all are, without the cost of
    /// building its JSON. `None` leaves it to [`add`](Self::add).
    fn add_plain(&mut self, _data: &str, _pieces: &mut Pieces<'_>) -> Option<()> {
        None
    }

    /// Whether the reply is whole if the stream ends here, or with `is_marked` at a `[DONE]`.
    fn is_whole(&self, _is_marked: bool) -> bool {
        false
    }

    /// The reply so far.
    fn take_reply(&mut self) -> Value;
}

/// What an event came to.
pub(super) enum Step {
    Kept,
    /// Nothing of it is held.
    Skipped,
    Ended,
    Invalid(&'static str),
}

/// Hears what the model writes.
pub(super) struct Pieces<'a> {
    sink: Option<&'a TextSink>,
    bytes: usize,
}

impl Pieces<'_> {
    fn of_answer(&mut self, piece: &str) {
        self.bytes += piece.len();
        self.sink.inspect(|sink| sink.push(piece));
    }

    /// Of reasoning, a refusal or a call.
    fn of_other(&mut self, piece: &str) {
        self.bytes += piece.len();
    }
}

/// How a stream ended.
pub(super) enum End {
    Whole,
    /// With an error, in the shape of a reply.
    Reported(Value),
    /// With something that the protocol does not describe: what, and the event.
    Invalid(&'static str, String),
    Early,
}

/// A stream that is being read.
pub(super) struct StreamState {
    provider: &'static Provider,
    assembler: Box<dyn Assembler>,
    /// Bytes that the model wrote.
    written: usize,
    /// Roughly the bytes that the reply would have had, whole.
    pub(super) size: usize,
}

impl StreamState {
    pub(super) fn new(provider: &'static Provider) -> Self {
        Self { provider, assembler: (provider.assembler)(), written: 0, size: 0 }
    }

    /// Takes in an event of this name. `None` while the stream goes on.
    pub(super) fn add(&mut self, name: &str, data: &str, sink: Option<&TextSink>) -> Option<End> {
        let data = data.trim();
        if data == "[DONE]" {
            return Some(self.close(true));
        }
        let mut pieces = Pieces { sink, bytes: 0 };
        if name == "message" && self.assembler.add_plain(data, &mut pieces).is_some() {
            (self.written, self.size) = (self.written + pieces.bytes, self.size + pieces.bytes);
            return None;
        }
        // A call's arguments may be in it as an object.
        let event = match serde_json::from_str(&quote_big_integers(data)) {
            Ok(Value::Object(event)) => event,
            _ if name == "error" => {
                return Some(End::Reported(json!({"error": {"message": data}})));
            }
            // Gateways keep a connection alive with events of their own.
            _ if data.is_empty() || name != "message" && !data.starts_with('{') => return None,
            _ => return Some(End::Invalid("an event is not a JSON object", data.to_owned())),
        };
        let error = reported_error(name, &event);
        let step = self.assembler.add(event, &mut pieces);
        self.written += pieces.bytes;
        self.size += match step {
            Step::Kept if pieces.bytes == 0 => data.len(),
            _ => pieces.bytes,
        };
        match step {
            _ if error.is_some() => Some(End::Reported(json!({ "error": error }))),
            Step::Kept | Step::Skipped => None,
            Step::Ended => Some(End::Whole),
            Step::Invalid(what) => Some(End::Invalid(what, data.to_owned())),
        }
    }

    /// What it comes to if no more events follow.
    pub(super) fn close(&self, is_marked: bool) -> End {
        if self.assembler.is_whole(is_marked) { End::Whole } else { End::Early }
    }

    pub(super) fn into_reply(mut self) -> Value {
        self.assembler.take_reply()
    }

    /// What a stream that failed has used. Providers count at the end, so where the model had begun
    /// to write, a count that is missing is estimated.
    pub(super) fn into_usage(mut self, request: &Request) -> Usage {
        let mut usage = (self.provider.usage)(&self.assembler.take_reply());
        if self.written > 0 && usage.input_tokens == 0 {
            usage.input_tokens = request.estimated_tokens();
        }
        let written = size::of_bytes(self.written) as u64;
        Usage { output_tokens: usage.output_tokens.max(written), ..usage }
    }
}

fn reported_error(name: &str, event: &Map<String, Value>) -> Option<Value> {
    let field = |name| event.get(name).unwrap_or(&Value::Null);
    let is_error = |it: &&Value| it.is_object() || !text(it).is_empty();
    let inner = [field("error"), &field("choices")[0]["error"]].into_iter().find(is_error);
    let is_whole_event = name == "error" || field("type") == "error" || field("object") == "error";
    inner.cloned().or_else(|| is_whole_event.then(|| event.clone().into()))
}

/// Adds a piece to the text under `name`.
fn append(fields: &mut Map<String, Value>, name: &str, piece: &str) {
    match fields.get_mut(name) {
        Some(Value::String(text)) => text.push_str(piece),
        _ => drop(fields.insert(name.to_owned(), piece.into())),
    }
}

/// Adds items to the list under `name`.
fn extend(fields: &mut Map<String, Value>, name: &str, more: Vec<Value>) {
    match fields.get_mut(name) {
        Some(Value::Array(items)) => items.extend(more),
        _ => drop(fields.insert(name.to_owned(), more.into())),
    }
}

/// Sets each field that is not null.
fn overwrite(fields: &mut Map<String, Value>, newer: Map<String, Value>) {
    fields.extend(newer.into_iter().filter(|(_, value)| !value.is_null()));
}

/// The fields of what should be an object.
fn into_fields(value: Option<Value>) -> Map<String, Value> {
    if let Some(Value::Object(fields)) = value { fields } else { Map::new() }
}

/// The items of what should be a list.
fn into_items(value: Option<Value>) -> Vec<Value> {
    if let Some(Value::Array(items)) = value { items } else { Vec::new() }
}

/// The text under `name`; empty if there is none.
fn text_of<'a>(fields: &'a Map<String, Value>, name: &str) -> &'a str {
    fields.get(name).map_or("", text)
}
