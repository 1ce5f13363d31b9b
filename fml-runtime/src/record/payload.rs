//! The requests and results of effects. A request's JSON is hashed, so its fields keep their order,
//! and a new one is left out where it has its default.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Generation;

/// What is new since the model's last turn, so that a conversation is in the journal once.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ModelRequest<'a> {
    /// In the first request alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub system: Option<Cow<'a, str>>,
    pub messages: Vec<Message<'a>>,
    /// Whether no tool may be called.
    #[serde(rename = "final", skip_serializing_if = "std::ops::Not::not")]
    pub is_final: bool,
    /// A hash, as `tools` and `history` are.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tools: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub search: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub history: Option<String>,
    #[serde(skip_serializing_if = "Generation::is_default")]
    pub settings: Generation,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Message<'a> {
    User(Vec<Part<'a>>),
    /// As the model was sent them. Each is the result of an entry of its own, too.
    ToolResults(Value),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Part<'a> {
    Text(Cow<'a, str>),
    Pdf(FileHash),
    Image(FileHash),
}

/// A file, with a hash in place of its bytes.
#[derive(Serialize, Deserialize)]
pub(crate) struct FileHash {
    pub name: String,
    pub media_type: String,
    pub hash: String,
}

/// A model's turn.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Reply {
    pub text: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ReplyCall>,
    /// The turn as its provider sent it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub native: Option<Native>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ReplyCall {
    pub id: String,
    pub name: String,
    pub arguments: String,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Native {
    pub model: String,
    pub content: Value,
}

/// Of a tool or a script.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct CallRequest<'a> {
    /// As it was written.
    pub name: Cow<'a, str>,
    pub arguments: Cow<'a, Value>,
    /// The hash of a script.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    /// How many calls its script made before it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub number: Option<u32>,
    /// The hash of those that may shape its outcome.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transformers: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct FileRequest<'a> {
    pub path: Cow<'a, str>,
    #[serde(rename = "for")]
    pub reader: Reader,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transformers: Option<String>,
}

/// Whom a file is read for.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Reader {
    Model,
    Vars,
}

#[derive(Serialize)]
pub(crate) struct ClockRequest {}
