//! What a run waits for, and the answers that people give.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Address;

/// A question that a run cannot go on without. Its texts have `@secret` values left out.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Pending {
    /// What its answer is given under. It is the same in every run that asks it.
    pub id: String,
    /// What is asked.
    pub kind: PendingKind,
    /// The session that asks; `None` for a top-level call.
    pub session: Option<String>,
    /// The item's `index`, in a session that iterates.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub item: Option<usize>,
    /// The line of the batch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) line: Option<u64>,
    /// The JSON Schema that its answer must fit.
    pub schema: Value,
    /// What a person is asked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    /// The tool of a call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    /// Its arguments, as they are after input transformers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments: Option<Value>,
    /// How a call whose outcome is unknown failed, unless the process died.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// The sorts of `Pending`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PendingKind {
    /// Whether a call may be made: `true` or `false`.
    Approval,
    /// The answer of a session with `by="person"`.
    Person,
    /// What came of a `once` call that was sent and gave no result: `"retry"` or `{"result": …}`.
    Outcome,
}

/// A run has stopped at a question. With no id, earlier runs' questions are no longer waited for.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Wait {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
    #[serde(skip_serializing_if = "Address::is_top")]
    pub at: Address,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Answer {
    pub id: String,
    pub ended: u64,
    pub value: Value,
}

impl Pending {
    pub(crate) fn new(kind: PendingKind, schema: Value) -> Self {
        let (id, session, item, line, prompt, tool, arguments, error) = Default::default();
        Self { id, kind, session, item, line, schema, prompt, tool, arguments, error }
    }

    pub(crate) fn asked_at(self, line: Option<u64>, at: &Address) -> Self {
        Self { session: at.sessions().map(Into::into), item: at.item(), line, ..self }
    }
}
