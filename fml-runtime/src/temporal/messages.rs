//! What passes through Temporal. Running workflows have it in their histories, so a later release
//! must still read each form.

use std::ops::Range;
use std::time::Duration;

use schemars::Schema;
use schemars::transform::{RecursiveTransform, Transform};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use temporalio_common::data_converters::{PayloadConverter, RawValue};
use temporalio_common::protos::temporal::api::common::v1::Payload;

use crate::journal::digest;
use crate::record::{Digest, Failure, Pending};
use crate::runtime::JsonPlan;

/// The signal and the update that take `{ID: value}`.
pub(super) const ANSWER: &str = "answer";
/// The query that gives a [`Status`].
pub(super) const STATUS: &str = "status";
/// The query that gives the questions.
pub(super) const PENDING: &str = "pending";
/// The memo that holds the [`ForwardedOptions`], and the one field of a [`Reference`].
pub(super) const OWN_KEY: &str = "$fml";
/// In bytes of JSON. Temporal refuses 2 MB, so anything longer than this goes by reference.
pub(super) const MAX_PAYLOAD: usize = 1 << 20;
/// For a time-out that Temporal wants and we do not.
pub(super) const UNBOUNDED: Duration = Duration::from_secs(365 * 24 * 3600);

/// What a client asks besides the parameters. A run that Temporal's own tools start has none.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ForwardedOptions {
    pub types: Option<Digest>,
    pub flags: Vec<String>,
    pub defers: bool,
    pub concurrency: Option<usize>,
}

/// Stands for JSON that is in the store.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Reference {
    /// The hash of that JSON.
    pub data: String,
    /// The offset at which each slice ends. Anything but a batch is one.
    pub ends: Vec<u64>,
    /// How many a batch has. Each slice is a list of `[line, parameters]`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lines: Option<u64>,
}

/// The input of the activity.
#[derive(Clone, Serialize, Deserialize)]
pub struct Pass {
    pub(super) input: Input,
    pub(super) slice: Option<usize>,
    pub(super) forwarded: ForwardedOptions,
    /// Whether the run has waited, as opposed to being started.
    pub(super) continues: bool,
    /// How many bytes of questions the workflow keeps.
    pub(super) room: usize,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Input {
    Params(Value),
    Stored { data: String, bytes: Range<u64> },
}

/// The result of the activity.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Output(Value),
    Lines {
        finished: u64,
        failed: u64,
    },
    /// With `polls`, a provider has a batch of its requests.
    Waiting {
        pending: Vec<Pending>,
        polls: bool,
    },
}

/// The details of a failed activity or workflow.
#[derive(Serialize, Deserialize)]
pub(super) struct Fault {
    pub error: Failure,
    /// Whether the store has the run's results, which say more.
    pub is_recorded: bool,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Status {
    /// Whether nothing will happen without an answer.
    pub waiting: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lines: Option<u64>,
    pub finished: u64,
    pub failed: u64,
    /// Why the last answer that came as a signal was not taken.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refused: Option<String>,
}

impl Reference {
    pub(super) fn of(json: &Value) -> Option<Self> {
        Self::deserialize(json.get(OWN_KEY)?).ok()
    }

    pub(super) fn json(&self) -> Value {
        json!({ OWN_KEY: self })
    }

    /// `None` unless it is a batch.
    pub(super) fn slices(&self) -> Option<usize> {
        self.lines.map(|_| self.ends.len())
    }

    pub(super) fn bytes(&self, slice: usize) -> Range<u64> {
        let end = |slice| self.ends.get(slice).copied().unwrap_or(0);
        slice.checked_sub(1).map_or(0, end)..end(slice)
    }
}

/// The slices of a batch ask their questions apart, so an id says whose it is.
pub(super) fn question_of(slice: Option<usize>, mut question: Pending) -> Pending {
    slice.inspect(|slice| question.id = format!("{slice}-{}", question.id));
    question
}

/// The slice of a question, and its id there.
pub(super) fn split_id(id: &str) -> (Option<usize>, &str) {
    let split = id.split_once('-').and_then(|(slice, own)| Some((Some(slice.parse().ok()?), own)));
    split.unwrap_or((None, id))
}

/// What tells a plan's parameter and output types from others. Comments, defaults and the order of
/// keys do not. Waiting runs hold it, so an unchanged plan must give the same in every release.
pub(crate) fn types_of(plan: &JsonPlan) -> Digest {
    let bare = |schema: Value| {
        let mut schema = Schema::try_from(schema).unwrap_or_default();
        let strip = |part: &mut Schema| {
            for key in ["$schema", "description", "title", "default"] {
                part.remove(key);
            }
        };
        RecursiveTransform(strip).transform(&mut schema);
        let mut schema = schema.to_value();
        schema.sort_all_objects();
        schema
    };
    digest(&[plan.params_schema().clone(), plan.output_schema()].map(bare))
}

pub(super) fn payload(json: Value) -> RawValue {
    RawValue::from_value(&json, &PayloadConverter::default())
}

/// Any client may have written it. Nothing at all reads as null.
pub(super) fn read<T: DeserializeOwned>(payloads: &[Payload]) -> Result<T, String> {
    let data = payloads.first().map(|it| &it.data[..]).filter(|data| !data.is_empty());
    serde_json::from_slice(data.unwrap_or(b"null")).map_err(|error| error.to_string())
}
