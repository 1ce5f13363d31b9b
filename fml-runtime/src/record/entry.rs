//! One line of a journal. Times are in milliseconds since the Unix epoch.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::stored::{Opening, RunEnd, RunRequest};
use super::{
    Address, Answer, BatchIntent, BatchOutcome, Digest, Effect, EffectKind, Failure, Owner, Usage,
    Wait,
};

#[derive(Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Entry {
    Plan(PlanNote),
    Run(RunNote),
    #[serde(rename = "tools")]
    Offer(Offer),
    Text(Text),
    Reuse(Reuse),
    Attempt(Attempt),
    Session(SessionEnd),
    Item(FailedItem),
    Wait(Wait),
    Answer(Answer),
    BatchIntent(BatchIntent),
    BatchOutcome(BatchOutcome),
    Open(Opening),
    Request(RunRequest),
    End(RunEnd),
    /// Written by a later release, and of no use to this one.
    Unknown,
    #[serde(untagged)]
    Effect(Effect),
}

/// A process has set a plan up.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct PlanNote {
    pub started: Option<u64>,
    pub name: String,
    pub sessions: Vec<SessionNote>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct SessionNote {
    pub name: String,
    pub after: Vec<String>,
    pub iterates: bool,
}

/// A run, or a line of a batch, begins. A later one with the same parameters has the same number.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct RunNote {
    pub run: u64,
    pub params: Digest,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
    /// Whether it goes on from the last run outside a batch, whatever that one's parameters.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub continues: bool,
}

/// The tools that a session shows its model.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Offer {
    #[serde(default)]
    pub at: Address,
    /// Of its `use` lines.
    pub hash: String,
    pub result: Box<RawValue>,
}

/// A stretch of JSON text that payloads refer to.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Text {
    /// The hash of its content.
    pub id: String,
    pub text: String,
}

/// An earlier effect has served another owner, and from now on is that one's too.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Reuse {
    pub of: EffectKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
    #[serde(default, skip_serializing_if = "Address::is_top")]
    pub at: Address,
    pub hash: String,
    pub owner: Owner,
    pub from: Owner,
    /// Which of the entries of `from` for this request, counting from 0.
    pub nth: usize,
}

/// A request that was paid for, and gave no answer.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Attempt {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
    #[serde(default)]
    pub at: Address,
    pub ended: u64,
    pub model: String,
    pub usage: Usage,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct SessionEnd {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
    #[serde(default)]
    pub at: Address,
    pub started: Option<u64>,
    pub ended: Option<u64>,
    pub state: SessionState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub items: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Failure>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct FailedItem {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
    #[serde(default)]
    pub at: Address,
    pub ended: Option<u64>,
    pub error: Failure,
}

impl Entry {
    /// From a line of any version.
    pub(crate) fn parse(line: &[u8]) -> serde_json::Result<Self> {
        /// What tells the type, and what version 1 has in place of `at`.
        #[derive(Deserialize)]
        struct Head<'a> {
            #[serde(rename = "type", borrow)]
            kind: Cow<'a, str>,
            session: Option<String>,
            item: Option<usize>,
        }
        // A second reader, for bytes, would enlarge every program.
        use serde_json::from_str as read;
        let line = str::from_utf8(line).map_err(serde::de::Error::custom)?;
        let Head { kind, session, item } = read(line)?;
        let mut entry = match &*kind {
            "plan" => Self::Plan(read(line)?),
            "run" => Self::Run(read(line)?),
            "tools" => Self::Offer(read(line)?),
            "text" => Self::Text(read(line)?),
            "reuse" => Self::Reuse(read(line)?),
            "attempt" => Self::Attempt(read(line)?),
            "session" => Self::Session(read(line)?),
            "item" => Self::Item(read(line)?),
            "wait" => Self::Wait(read(line)?),
            "answer" => Self::Answer(read(line)?),
            "batch_intent" => Self::BatchIntent(read(line)?),
            "batch_outcome" => Self::BatchOutcome(read(line)?),
            "open" => Self::Open(read(line)?),
            "request" => Self::Request(read(line)?),
            "end" => Self::End(read(line)?),
            other if serde_json::from_value::<EffectKind>(other.into()).is_ok() => {
                Self::Effect(read(line)?)
            }
            _ => Self::Unknown,
        };
        if let Some(session) = session
            && let Self::Effect(Effect { at, .. })
            | Self::Offer(Offer { at, .. })
            | Self::Session(SessionEnd { at, .. })
            | Self::Item(FailedItem { at, .. }) = &mut entry
        {
            *at = Address::of(session, item);
        }
        Ok(entry)
    }
}

/// How a session ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SessionState {
    /// It ran and gave its output.
    Finished,
    /// Its `expect` was false, or it failed under `@on_error = skip`.
    Skipped,
    /// Its output came from `--given`.
    Given,
    /// It failed, and so does the run.
    Failed,
    /// The run ended before it could finish.
    Stopped,
    /// It, or one that it comes after, waits for an answer.
    Waiting,
}
