//! The entry of a request, call, file or reading of the clock.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{Address, Usage};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum EffectKind {
    #[default]
    Model,
    /// A `call` of the plan's.
    Call,
    /// A call that a model made.
    Tool,
    Script,
    /// A call that a script made.
    ScriptCall,
    Clock,
    File,
    /// Something that a person is asked. Its request is a `Pending`, and its `ticket` the id.
    Question,
    /// A `once` call is about to be sent.
    Intent,
    /// What that call gave, before transformers.
    Outcome,
    /// A model request is put off for a batch, where its `ticket` stands for it.
    Deferred,
}

/// Its payloads stay JSON text, because secrets are masked anywhere in them and long ones are
/// stored apart. Their types are in [`payload`](super::payload).
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Effect {
    #[serde(rename = "type")]
    pub kind: EffectKind,
    /// Of a batch's input.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
    #[serde(skip_serializing_if = "Address::is_top")]
    pub at: Address,
    /// How many of its kind came before it in the same run of the body.
    pub step: u32,
    /// Of the request.
    pub hash: String,
    /// Version 1 has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<Owner>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// In dollars, if the model had a price.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retries: Option<u32>,
    /// The id of a question or a deferred request, or of the one whose answer this has used up.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ticket: Option<String>,
    /// The hash of a call's `once` key. That of an intent or an outcome covers the tool too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub once: Option<String>,
    /// Whether a script made a call that `--refresh` makes again.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub repeatable: bool,
    /// Those that a script finished.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<InnerCall>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub request_pieces: Vec<Piece>,
    /// Null reads back as `None`, so it is `error` that tells a failure from a result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub result_pieces: Vec<Piece>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Box<RawValue>>,
    /// The hash of the result or error as it was before secrets were taken out, if any were.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unmasked: Option<String>,
}

/// What finds the entry of a script's call.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct InnerCall {
    pub hash: String,
    /// Whether its arguments say nothing of whose it is.
    pub constant: bool,
}

/// Whose answer an entry is, where requests are equal. No position is part of it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Owner {
    /// The number of a `run` entry.
    pub run: u64,
    /// One for each item or round on its path, outermost first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub elements: Vec<Digest>,
    /// How many equal requests the same run of the body made before.
    #[serde(skip_serializing_if = "is_zero")]
    pub repeat: u32,
}

fn is_zero(count: &u32) -> bool {
    *count == 0
}

/// Eight bytes of a hash, in hexadecimal.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
#[serde(into = "String", try_from = "String")]
pub(crate) struct Digest(pub u64);

impl From<Digest> for String {
    fn from(digest: Digest) -> Self {
        format!("{:016x}", digest.0)
    }
}

impl TryFrom<String> for Digest {
    type Error = std::num::ParseIntError;

    fn try_from(digits: String) -> Result<Self, Self::Error> {
        u64::from_str_radix(&digits, 16).map(Self)
    }
}

/// A part of a payload's JSON text.
#[derive(Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Piece {
    Inline(String),
    /// The id of a `text` entry, and a range of its bytes.
    Shared(String, usize, usize),
}

impl Effect {
    /// Puts the request together from its pieces. `None` if a text is missing.
    pub(crate) fn join_request<T: AsRef<str>>(
        &mut self,
        text: impl FnMut(&str) -> Option<T>,
    ) -> Option<()> {
        join(&mut self.request, &mut self.request_pieces, text)
    }

    /// The same for the result.
    pub(crate) fn join_result<T: AsRef<str>>(
        &mut self,
        text: impl FnMut(&str) -> Option<T>,
    ) -> Option<()> {
        join(&mut self.result, &mut self.result_pieces, text)
    }

    /// `None` if it is not of this type, as when a secret's marker stands for a key.
    pub(crate) fn request<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_str(self.request.as_ref()?.get()).ok()
    }
}

fn join<T: AsRef<str>>(
    whole: &mut Option<Box<RawValue>>,
    pieces: &mut Vec<Piece>,
    mut text: impl FnMut(&str) -> Option<T>,
) -> Option<()> {
    if whole.is_some() || pieces.is_empty() {
        return Some(());
    }
    let mut json = String::new();
    for piece in std::mem::take(pieces) {
        match piece {
            Piece::Inline(inline) => json += &inline,
            Piece::Shared(id, start, end) => json += text(&id)?.as_ref().get(start..end)?,
        }
    }
    *whole = Some(RawValue::from_string(json).ok()?);
    Some(())
}
