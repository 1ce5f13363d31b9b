//! A request as the server saw it, in the same terms for every protocol.

use std::time::Instant;

use axum::http::{HeaderMap, Uri};
use serde_json::Value;

use super::{KEY, anthropic, chat, gemini, ollama, responses};

/// How the runtime begins the schema's description, which it adds to a final prompt.
const INSTRUCTIONS: [&str; 2] =
    ["\n\nReply with nothing but JSON", "\n\nReply with one JSON value"];

/// A provider's protocol.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Api {
    Chat,
    Responses,
    Anthropic,
    Gemini,
    Ollama,
}

impl Api {
    /// Every one.
    pub const ALL: [Self; 5] =
        [Self::Chat, Self::Responses, Self::Anthropic, Self::Gemini, Self::Ollama];

    /// A value for `--model` that speaks it.
    pub fn model(self) -> &'static str {
        match self {
            Self::Chat => "openai-compat/test",
            Self::Responses => "openai/test",
            Self::Anthropic => "anthropic/test",
            Self::Gemini => "gemini/gemini-3-test",
            Self::Ollama => "ollama/test",
        }
    }
}

/// One request.
#[derive(Debug, Clone)]
pub struct Seen {
    /// How many arrived before it.
    pub number: usize,
    /// Its protocol.
    pub api: Api,
    /// Its headers.
    pub headers: HeaderMap,
    /// Its body.
    pub body: Value,
    /// The model's name, without its provider.
    pub model: String,
    /// Its path and query.
    pub target: String,
    /// Whether it asks for a stream.
    pub streams: bool,
    /// The system text; empty if there is none.
    pub system: String,
    /// The text of each message from the user, oldest first.
    pub user: Vec<String>,
    /// The last of those, with what is shown ahead of it but without the schema's description.
    pub prompt: String,
    /// How many turns the model has had.
    pub turns: usize,
    /// The results that it ends with; empty if it ends with a prompt.
    pub results: Vec<ToolOutput>,
    /// The names of the tools that the model may call now.
    pub tools: Vec<String>,
    /// The reply's schema, as it was sent.
    pub schema: Option<Value>,
    /// The media type of each image and document.
    pub files: Vec<String>,
    /// When it arrived.
    pub arrived: Instant,
    /// When it was answered or given up; `None` while it is in flight.
    pub ended: Option<Instant>,
}

/// What a model is told that a tool gave.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ToolOutput {
    /// The text.
    pub content: String,
    /// Whether it is marked as a failure.
    pub is_error: bool,
}

impl ToolOutput {
    /// For protocols that mark a failure only in the text.
    pub(super) fn unflagged(content: &str) -> Self {
        Self { content: content.to_owned(), is_error: content.starts_with("Error: ") }
    }
}

impl Seen {
    /// The request, or the rule that it breaks.
    pub(super) fn read(uri: &Uri, headers: HeaderMap, body: &[u8]) -> Result<Self, String> {
        let body: Value = serde_json::from_slice(body).map_err(|error| error.to_string())?;
        // Gemini, and every model on Vertex, is named in the path.
        let in_path = uri.path().rsplit_once("/models/").and_then(|(_, rest)| rest.split_once(':'));
        let (in_path, method) = (in_path.map(|it| it.0), in_path.map_or("", |it| it.1));
        let (api, read): (_, fn(&Value, &mut Self) -> _) = match uri.path() {
            "/v1/chat/completions" => (Api::Chat, chat::read),
            "/v1/responses" => (Api::Responses, responses::read),
            "/v1/messages" => (Api::Anthropic, anthropic::read),
            "/api/chat" => (Api::Ollama, ollama::read),
            _ if method == "generateContent" => (Api::Gemini, gemini::read),
            _ if method == "streamGenerateContent" && uri.query() == Some("alt=sse") => {
                (Api::Gemini, gemini::read)
            }
            _ if method == "streamRawPredict" => (Api::Anthropic, anthropic::read),
            path => return Err(format!("nothing is served at {path}")),
        };
        let mut seen = Self {
            number: 0,
            api,
            headers,
            body: Value::Null,
            model: in_path.or(body["model"].as_str()).ok_or("no model is named")?.to_owned(),
            target: uri.to_string(),
            streams: body["stream"] == true || method == "streamGenerateContent",
            system: String::new(),
            user: Vec::new(),
            prompt: String::new(),
            turns: 0,
            results: Vec::new(),
            tools: Vec::new(),
            schema: None,
            files: Vec::new(),
            arrived: Instant::now(),
            ended: None,
        };
        read(&body, &mut seen).map_err(|rule| format!("{api:?}: {rule}"))?;
        let last = seen.user.last().ok_or("there is no prompt")?;
        let end = INSTRUCTIONS.iter().find_map(|start| last.rfind(start)).unwrap_or(last.len());
        Ok(Self { prompt: last[..end].to_owned(), body, ..seen })
    }

    /// Whether `text` is anywhere in the conversation, the system text and tool results included.
    pub fn mentions(&self, text: &str) -> bool {
        fn holds(value: &Value, text: &str) -> bool {
            match value {
                Value::String(whole) => whole.contains(text),
                Value::Array(items) => items.iter().any(|item| holds(item, text)),
                Value::Object(fields) => fields.values().any(|field| holds(field, text)),
                _ => false,
            }
        }
        holds(&self.body, text)
    }

    /// Whether both were in flight at some moment.
    pub fn overlaps(&self, other: &Self) -> bool {
        !self.precedes(other) && !other.precedes(self)
    }

    /// Whether this one was over before `other` arrived.
    pub fn precedes(&self, other: &Self) -> bool {
        self.ended.is_some_and(|ended| ended <= other.arrived)
    }

    /// A header's value; empty if there is none.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    /// Whether it has the key, in this header or on Vertex as a bearer token.
    pub(super) fn has_key(&self, header: &str) -> bool {
        match self.is_for_vertex() {
            true => self.header("authorization") == format!("Bearer {KEY}"),
            false => self.header(header) == KEY,
        }
    }

    pub(super) fn is_for_vertex(&self) -> bool {
        self.target.starts_with("/v1/projects/")
    }

    pub(super) fn add_prompt(&mut self, texts: &[&str]) {
        self.user.push(texts.join("\n\n"));
        self.results.clear();
    }

    pub(super) fn add_turn(&mut self) {
        self.turns += 1;
        self.results.clear();
    }
}
