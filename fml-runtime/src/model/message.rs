//! What a conversation is made of. These types are also the journal's record of it.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// One step of a conversation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Message {
    /// A prompt, after whatever the plan shows with it.
    User(Vec<Part>),
    /// What the model said.
    Assistant(Turn),
    /// A result for each call of the turn before, in the order of the calls.
    ToolResults(Vec<ToolResult>),
}

/// A piece of a prompt.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Part {
    /// Text.
    Text(String),
    /// A PDF document.
    Pdf(File),
    /// A PNG, JPEG, GIF or WebP image.
    Image(File),
}

impl Part {
    /// The text, if this part is text.
    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            Self::Pdf(_) | Self::Image(_) => None,
        }
    }
}

/// A file that is shown to a model as it is.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct File {
    /// Its name, without a folder.
    pub name: String,
    /// Such as `image/png`.
    pub media_type: String,
    /// Its content.
    #[serde(with = "as_base64")]
    pub data: Arc<[u8]>,
}

impl fmt::Debug for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "File({:?}, {}, {} bytes)", self.name, self.media_type, self.data.len())
    }
}

/// What a model said in one turn: text, calls or both.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Turn {
    /// The answer, without the model's reasoning.
    #[serde(default)]
    pub text: String,
    /// The tools that it wants run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ToolCall>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) native: Option<Native>,
}

/// A turn as its provider sent it. Reasoning is signed, so the same model must get it back unchanged.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Native {
    /// As `provider/name`.
    pub(crate) model: String,
    pub(crate) content: Value,
}

/// A model's request to run a tool.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolCall {
    /// Pairs the call with its result. An empty one is filled in.
    pub id: String,
    /// The tool's name, as it was offered.
    pub name: String,
    /// JSON text as the model wrote it, which may not parse.
    pub arguments: String,
}

impl ToolCall {
    /// A call of the tool `name` with `arguments`, a JSON object as text.
    pub fn new(name: impl Into<String>, arguments: impl Into<String>) -> Self {
        Self { id: String::new(), name: name.into(), arguments: arguments.into() }
    }

    /// The arguments, or what to tell the model about them.
    pub(crate) fn parse_arguments(&self) -> Result<Value, String> {
        if self.arguments.trim().is_empty() {
            return Ok(Value::Object(serde_json::Map::new()));
        }
        super::read::read_arguments(&self.arguments)
    }
}

/// The answer to one [`ToolCall`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolResult {
    /// The call's `id`.
    pub id: String,
    /// The call's `name`.
    pub name: String,
    /// What the tool gave, or why it failed.
    pub content: String,
    /// Whether it failed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_error: bool,
    /// The images that the tool gave beside its text.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<File>,
}

mod as_base64 {
    use std::sync::Arc;

    use base64::display::Base64Display;
    use base64::prelude::{BASE64_STANDARD, Engine};
    use serde::{Deserialize, Deserializer, Serializer, de};

    pub(super) fn serialize<S: Serializer>(data: &[u8], to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(&Base64Display::new(data, &BASE64_STANDARD))
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Arc<[u8]>, D::Error> {
        BASE64_STANDARD.decode(String::deserialize(from)?).map(Arc::from).map_err(de::Error::custom)
    }
}
