//! What a script has the server do.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::response::Response;
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::sync::Notify;

use super::{Api, Seen, anthropic, chat, events, gemini, ollama, responses};

type Condition = Arc<dyn Fn(&[Seen]) -> bool + Send + Sync>;
type Edit = Arc<dyn Fn(&mut Vec<String>) + Send + Sync>;

/// An answer, which is put in the protocol of the request. Each costs 10 tokens in and 5 out.
#[derive(Clone)]
pub struct Reply {
    content: Content,
    headers: Vec<(&'static str, String)>,
    delivery: Delivery,
    /// In characters; `None` for a reply that is whole even if a stream is asked for.
    piece_size: Option<usize>,
    edit: Option<Edit>,
    gate: Option<(char, Arc<Notify>)>,
    pace: Duration,
    pub(super) delay: Duration,
    pub(super) until: Option<Condition>,
}

#[derive(Clone)]
enum Content {
    Turn(Turn),
    Json(Value),
    Raw(u16, String),
}

#[derive(Clone, Copy)]
enum Delivery {
    Whole,
    ByteByByte,
    Broken,
    Silent,
    Stalled,
    Endless,
}

#[derive(Clone, Default)]
pub(super) struct Turn {
    pub(super) text: String,
    pub(super) calls: Vec<(String, Value)>,
    pub(super) end: End,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum End {
    #[default]
    Finished,
    Truncated,
    Filtered,
}

impl Reply {
    fn new(content: Content) -> Self {
        let (delivery, delay) = (Delivery::Whole, Duration::ZERO);
        let (piece_size, edit, gate, pace) = (Some(7), None, None, Duration::ZERO);
        Self {
            content,
            headers: Vec::new(),
            delivery,
            piece_size,
            edit,
            gate,
            pace,
            delay,
            until: None,
        }
    }

    /// The model says this.
    pub fn text(text: impl Into<String>) -> Self {
        Self::new(Content::Turn(Turn { text: text.into(), ..Turn::default() }))
    }

    /// The model answers with this value, wrapped if the schema was.
    pub fn json(value: Value) -> Self {
        Self::new(Content::Json(value))
    }

    /// The model calls one tool.
    pub fn call(name: &str, arguments: Value) -> Self {
        Self::calls([(name, arguments)])
    }

    /// The model calls these tools at once. Arguments that are a string are sent as that very text.
    pub fn calls<'a>(calls: impl IntoIterator<Item = (&'a str, Value)>) -> Self {
        let calls = calls.into_iter().map(|(name, arguments)| (name.to_owned(), arguments));
        Self::new(Content::Turn(Turn { calls: calls.collect(), ..Turn::default() }))
    }

    /// An error with this status and message.
    pub fn error(status: u16, message: &str) -> Self {
        Self::raw(status, json!({"error": {"message": message}}))
    }

    /// This very response.
    pub fn raw(status: u16, body: impl ToString) -> Self {
        Self::new(Content::Raw(status, body.to_string()))
    }

    /// The connection breaks part of the way through.
    pub fn dropped() -> Self {
        Self { delivery: Delivery::Broken, ..Self::text("lost") }
    }

    /// The connection breaks before any of the reply.
    pub fn cut_while_idle() -> Self {
        Self { delivery: Delivery::Silent, ..Self::text("lost") }
    }

    /// The response begins and never ends.
    pub fn stalled() -> Self {
        Self { delivery: Delivery::Stalled, ..Self::text("late") }
    }

    /// No response comes, and the request stays in flight until its client leaves.
    pub fn never() -> Self {
        Self::text("late").after(Duration::from_secs(86_400))
    }

    /// The text or calls end at the token limit.
    pub fn truncated(self) -> Self {
        self.ending(End::Truncated)
    }

    /// A content filter ends the text or calls.
    pub fn filtered(self) -> Self {
        self.ending(End::Filtered)
    }

    fn ending(mut self, end: End) -> Self {
        let Content::Turn(turn) = &mut self.content else { panic!("only text and calls end so") };
        turn.end = end;
        self
    }

    /// With this header.
    pub fn header(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }

    /// Each byte is a chunk of its own.
    pub fn byte_by_byte(self) -> Self {
        Self { delivery: Delivery::ByteByByte, ..self }
    }

    /// Whole, though a stream was asked for.
    pub fn unstreamed(self) -> Self {
        Self { piece_size: None, ..self }
    }

    /// A stream has its texts in pieces of this many characters, and not of 7.
    pub fn in_pieces(self, size: usize) -> Self {
        Self { piece_size: Some(size), ..self }
    }

    /// A stream's events, as they go on the wire, are changed so.
    pub fn edited(self, edit: impl Fn(&mut Vec<String>) + Send + Sync + 'static) -> Self {
        Self { edit: Some(Arc::new(edit)), ..self }
    }

    /// The first event that holds `mark` waits for the gate.
    pub fn held_at(self, mark: char, gate: &Arc<Notify>) -> Self {
        Self { gate: Some((mark, Arc::clone(gate))), ..self }
    }

    /// Each event waits this long.
    pub fn paced(self, pace: Duration) -> Self {
        Self { pace, ..self }
    }

    /// The last event is repeated for ever.
    pub fn endless(self) -> Self {
        Self { delivery: Delivery::Endless, ..self }
    }

    /// Sent after this long.
    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    /// Held back until `condition` holds of the requests so far. It is looked at whenever one
    /// arrives or ends. This shows overlap with no reliance on timing.
    pub fn until(self, condition: impl Fn(&[Seen]) -> bool + Send + Sync + 'static) -> Self {
        Self { until: Some(Arc::new(condition)), ..self }
    }

    pub(super) fn into_response(self, seen: &Seen) -> Response {
        let write = match seen.api {
            Api::Chat => chat::write,
            Api::Responses => responses::write,
            Api::Anthropic => anthropic::write,
            Api::Gemini => gemini::write,
            Api::Ollama => ollama::write,
        };
        let turn = match &self.content {
            Content::Raw(status, text) => return self.send(*status, vec![text.clone()]),
            Content::Turn(turn) => turn.clone(),
            Content::Json(value) => {
                Turn { text: wrapped(value.clone(), seen).to_string(), ..Turn::default() }
            }
        };
        let reply = write(&turn, seen);
        let Some(size) = self.piece_size.filter(|_| seen.streams) else {
            return self.send(200, vec![reply.to_string()]);
        };
        let mut events = events::of(&reply, seen, size);
        self.edit.iter().for_each(|edit| edit(&mut events));
        let media_type =
            if seen.api == Api::Ollama { "application/x-ndjson" } else { "text/event-stream" };
        let mut response = self.send(200, events);
        response.headers_mut().insert("content-type", media_type.parse().unwrap());
        response
    }

    fn send(&self, status: u16, events: Vec<String>) -> Response {
        let text = events.concat();
        let half = || stream::iter([Ok(text.as_bytes()[..text.len() / 2].to_vec())]);
        let body = match self.delivery {
            Delivery::Whole if self.gate.is_none() && self.pace.is_zero() => text.into(),
            Delivery::Whole => {
                let (mut gate, pace) = (self.gate.clone(), self.pace);
                Body::from_stream(stream::iter(events).then(move |event| {
                    let gate = gate.take_if(|(mark, _)| event.contains(*mark));
                    async move {
                        if let Some((_, gate)) = gate {
                            gate.notified().await;
                        }
                        if !pace.is_zero() {
                            tokio::time::sleep(pace).await;
                        }
                        io::Result::Ok(event)
                    }
                }))
            }
            Delivery::ByteByByte => {
                let bytes = stream::iter(text.into_bytes());
                Body::from_stream(bytes.map(|byte| io::Result::Ok(vec![byte])))
            }
            Delivery::Broken => {
                Body::from_stream(half().chain(stream::iter([Err(io::Error::other("broken"))])))
            }
            Delivery::Silent => {
                Body::from_stream(stream::iter([Err::<String, _>(io::Error::other("cut"))]))
            }
            Delivery::Stalled => Body::from_stream(half().chain(stream::pending())),
            Delivery::Endless => {
                let last = events.last().cloned().unwrap_or_default();
                Body::from_stream(
                    stream::iter(events).chain(stream::repeat(last)).map(io::Result::Ok),
                )
            }
        };
        respond(status, &self.headers, body)
    }
}

fn wrapped(value: Value, seen: &Seen) -> Value {
    let fields = seen.schema.as_ref().and_then(|schema| schema["properties"].as_object());
    let is_wrapper = fields.is_some_and(|fields| fields.keys().eq(["value"]));
    if is_wrapper && value.get("value").is_none() { json!({"value": value}) } else { value }
}

/// Arguments as the protocols that carry them in a string do.
pub(super) fn as_text(arguments: &Value) -> String {
    arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned)
}

pub(super) fn respond(status: u16, headers: &[(&'static str, String)], body: Body) -> Response {
    let start = Response::builder().status(status).header("content-type", "application/json");
    headers.iter().fold(start, |all, (name, value)| all.header(*name, value)).body(body).unwrap()
}
