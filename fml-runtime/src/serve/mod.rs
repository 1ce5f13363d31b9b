//! A plan as a service: over HTTP, or as an MCP tool.

mod http;
mod mcp;

use std::io::Write;
use std::sync::Arc;

use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

pub(crate) use self::http::serve as http;
pub(crate) use self::mcp::serve as mcp;
use crate::effect::{Listener, RunOptions};
use crate::error::{Error, ErrorKind, Result};
use crate::runtime::JsonPlan;

const MAX_RUNS_VARIABLE: &str = "FML_SERVE_MAX_RUNS";
const DEFAULT_MAX_RUNS: u16 = 128;
/// The largest request, as JSON.
const MAX_REQUEST_BYTES: usize = 16 << 20;

/// A plan, and places for a limited number of its runs.
#[derive(Clone)]
struct Service {
    plan: JsonPlan,
    places: Arc<Semaphore>,
    max_runs: u16,
}

impl Service {
    fn new(plan: JsonPlan) -> Result<Self> {
        let max_runs = match plan.env().get(MAX_RUNS_VARIABLE).filter(|text| !text.is_empty()) {
            None => DEFAULT_MAX_RUNS,
            Some(text) => text.trim().parse().ok().filter(|runs| *runs > 0).ok_or_else(|| {
                Error::configuration(format!("{MAX_RUNS_VARIABLE} must be from 1 to {}", u16::MAX))
            })?,
        };
        Ok(Self { plan, places: Arc::new(Semaphore::new(max_runs.into())), max_runs })
    }

    /// Dropping the future cancels the run and frees its place.
    async fn run(
        self,
        _place: OwnedSemaphorePermit,
        params: Value,
        listener: Option<Listener>,
    ) -> Result<Box<RawValue>> {
        let result = self.plan.run(params, RunOptions { listener, ..RunOptions::default() }).await;
        if let Some(error) = result.as_ref().err().filter(|it| it.kind() != ErrorKind::Parameters) {
            note(format_args!("a run failed: {}", error.headline()));
        }
        result
    }

    /// Waits for the runs that have begun or are waiting to, and lets no other begin.
    async fn finish_runs(&self) {
        let _all = self.places.acquire_many(self.max_runs.into()).await;
        self.places.close();
    }
}

/// A service goes on when nobody reads its stderr.
fn note(line: std::fmt::Arguments<'_>) {
    drop(writeln!(std::io::stderr(), "{line}"));
}
