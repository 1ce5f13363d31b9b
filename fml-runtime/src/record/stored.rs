//! What a run's journal holds only in a store, and how a store's folder is laid out.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{Digest, Failure, HEADER};

/// Of a store's folder or tables.
pub(crate) const STORE_VERSION: u32 = 1;
/// The file that makes a folder a store, and holds `{"fml_store": VERSION}`.
pub(crate) const STORE_MARKER: &str = "fml-store.json";
/// It has a folder for each log, with a file for each part.
pub(crate) const LOGS_FOLDER: &str = "logs";
/// What the names of a run's logs start with. The hash of its id follows.
pub(crate) const RUN_PREFIX: &str = "run-";
/// What follows that for a slice of a batch, before its number.
pub(crate) const SLICE_INFIX: &str = "-slice-";

/// A process has become the journal's one writer.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Opening {
    /// The run's id.
    pub id: String,
    /// No other opening has it.
    pub writer: String,
    /// Whether it takes up a run that waited, so that what has failed is not tried again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub continues: bool,
}

/// What a run was asked for.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct RunRequest {
    pub plan: String,
    /// Of the parameters as they were given.
    pub digest: Digest,
    /// Of the plan's parameter and output types, on a worker.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub types: Option<Digest>,
    /// Those of a served run, with secrets sealed, so that any replica can go on with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub params: Option<Box<RawValue>>,
}

/// A run has gone as far as it can.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct RunEnd {
    pub state: RunState,
    /// The result of a served run, or one for each line on a worker.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub results: Vec<RunResult>,
}

/// A slice of a batch has the last of its lines' states.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum RunState {
    Finished,
    Failed,
    Waiting,
}

/// An output or a failure, with secrets taken out.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct RunResult {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
    /// After a failure, the outputs that were finished. Null reads back as `None`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<Box<RawValue>>,
    /// The hash of the output as it was before secrets were taken out, if any were.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unmasked: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Failure>,
    /// The file and line that the error cites.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cites: Option<(String, u32)>,
}

pub(crate) fn is_postgres_url(text: &str) -> bool {
    text.starts_with("postgres://") || text.starts_with("postgresql://")
}

pub(crate) fn part_file(number: u64) -> String {
    format!("{number:08}.jsonl")
}

/// The journals of a run as one. Each slice of a batch has its own, and they show as one run.
pub(crate) fn join_journals(mut journals: Vec<Vec<u8>>) -> Vec<u8> {
    if journals.len() == 1 {
        return journals.remove(0);
    }
    let (mut joined, mut has_plan) = (HEADER.as_bytes().to_vec(), false);
    for line in journals.iter().flat_map(|it| it.split_inclusive(|byte| *byte == b'\n').skip(1)) {
        let is_plan = line.starts_with(br#"{"type":"plan""#);
        if !is_plan || !std::mem::replace(&mut has_plan, true) {
            joined.extend(line);
        }
    }
    joined
}
