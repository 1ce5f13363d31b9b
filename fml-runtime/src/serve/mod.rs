//! A plan as a service: over HTTP, or as an MCP tool.

mod http;
mod mcp;
mod runs;

use std::io::Write;
use std::sync::Arc;

use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

pub(crate) use self::http::serve as http;
pub(crate) use self::mcp::serve as mcp;
use self::runs::Runs;
use crate::effect::{Listener, RunOptions};
use crate::error::{Error, ErrorKind, Result};
use crate::runtime::JsonPlan;
use crate::store::Storage;

const MAX_RUNS_VARIABLE: &str = "FML_SERVE_MAX_RUNS";
const DEFAULT_MAX_RUNS: u16 = 128;
/// The largest request, as JSON.
const MAX_REQUEST_BYTES: usize = 16 << 20;

/// A plan, and places for a limited number of its runs.
#[derive(Clone)]
pub(crate) struct Service {
    plan: JsonPlan,
    /// If they are kept in a store.
    runs: Option<Arc<Runs>>,
    places: Arc<Semaphore>,
    max_runs: u16,
}

impl Service {
    /// Finds the plan's models and tools now, so that a fault in them is not met by every run.
    pub(crate) async fn start(plan: &JsonPlan, storage: Option<&Storage>) -> Result<Self> {
        let runs = match storage {
            Some(storage) => Some(Arc::new(Runs::new(plan, storage).await?)),
            None => plan.prepare().await.map(|()| None)?,
        };
        let max_runs = match plan.env().get(MAX_RUNS_VARIABLE).filter(|text| !text.is_empty()) {
            None => DEFAULT_MAX_RUNS,
            Some(text) => text.trim().parse().ok().filter(|runs| *runs > 0).ok_or_else(|| {
                Error::configuration(format!("{MAX_RUNS_VARIABLE} must be from 1 to {}", u16::MAX))
            })?,
        };
        Ok(Self {
            plan: plan.clone(),
            runs,
            places: Arc::new(Semaphore::new(max_runs.into())),
            max_runs,
        })
    }

    /// Dropping the future cancels the run and frees its place.
    async fn run(
        self,
        _place: OwnedSemaphorePermit,
        params: Value,
        listener: Option<Listener>,
    ) -> Result<Box<RawValue>> {
        let result = self.plan.run(params, RunOptions { listener, ..RunOptions::default() }).await;
        result.inspect_err(note_failure)
    }

    /// Waits for the runs that have begun or are waiting to, and lets no other begin.
    async fn finish_runs(&self) {
        let _all = self.places.acquire_many(self.max_runs.into()).await;
        self.places.close();
    }
}

fn note_failure(error: &Error) {
    if !matches!(error.kind(), ErrorKind::Parameters | ErrorKind::Waiting) {
        note(format_args!("a run failed: {}", error.headline()));
    }
}

/// A service goes on when nobody reads its stderr.
fn note(line: std::fmt::Arguments<'_>) {
    drop(writeln!(std::io::stderr(), "{line}"));
}
