//! A batch of requests at a provider.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Written before the provider is asked to create it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct BatchIntent {
    /// Ours, and random. The provider knows each request as this, a dash and its position.
    pub name: String,
    pub started: u64,
    /// For each model, the ids of its requests.
    pub requests: BTreeMap<String, Vec<String>>,
}

/// What came of that.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct BatchOutcome {
    pub name: String,
    /// The provider's; `None` if it has no such batch.
    pub id: Option<String>,
}

impl BatchIntent {
    /// Each request's model and id, in the order of their positions.
    pub(crate) fn requests(&self) -> impl Iterator<Item = (&str, &str)> {
        self.requests.iter().flat_map(|(model, ids)| ids.iter().map(move |id| (&**model, &**id)))
    }
}
