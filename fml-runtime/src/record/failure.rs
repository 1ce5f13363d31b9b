//! An error as a journal holds it.

use serde::{Deserialize, Serialize};

use super::Address;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Failure {
    pub kind: ErrorKind,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub item: Option<usize>,
    /// Written only where it says more than `session` and `item`.
    #[serde(default, skip_serializing_if = "Address::is_flat")]
    pub path: Address,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reply: Option<String>,
    /// Overrides what the kind says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub severity: Option<Severity>,
    /// Whether a provider was to blame, and may do better later.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub transient: bool,
}

/// What a failure ends, where no model may be told of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Severity {
    /// Its item or session, which `@on_error = skip` may pass over.
    Item,
    Run,
}

/// The sorts of `Error`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// A parameter is missing or does not fit its type.
    Parameters,
    /// A setting, model name, tool or file that the plan needs is wrong or missing.
    Configuration,
    /// A provider refused the key.
    Credentials,
    /// The token budget, or the account's quota, is spent.
    Budget,
    /// A provider could not be reached or would not take the request, retries included.
    Model,
    /// A reply was cut off at a token limit.
    Truncated,
    /// The model declined to answer.
    Refused,
    /// No reply fitted the schema and passed each `@assert`, re-asks included.
    InvalidReply,
    /// The model was still calling tools after `@max_turns`.
    TurnLimit,
    /// A request, or a session's `@timeout`, ran out of time.
    Timeout,
    /// A call, script or resource failed.
    Tool,
    /// A template or expression could not be evaluated.
    Evaluation,
    /// The journal could not be read or written.
    Journal,
    /// A replay made a request that its journal does not hold.
    Replay,
    /// The output, or a batch's input, could not be written or read.
    Io,
    /// The run was told to stop.
    Interrupted,
    /// Nothing failed: the run has done all that it can without an answer, and can be resumed.
    Waiting,
}
