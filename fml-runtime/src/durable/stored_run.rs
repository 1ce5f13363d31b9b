//! A run whose journal this process is the writer of.

use std::sync::Arc;

use serde_json::Value;

use crate::effect::fingerprint;
use crate::error::{Error, ErrorKind, Result};
use crate::journal::Journal;
use crate::record::Entry;
use crate::record::stored::{RunEnd, RunRequest, RunResult, RunState};
use crate::runtime::{Builder, JsonPlan};

pub(crate) struct StoredRun {
    /// On a scope of its own.
    pub plan: JsonPlan,
    pub journal: Arc<Journal>,
}

impl StoredRun {
    pub(crate) fn new(plan: &JsonPlan, scope: Builder, journal: Journal) -> Result<Self> {
        let journal = Arc::new(journal);
        Ok(Self { plan: plan.on(scope.build_on(Arc::clone(&journal))?), journal })
    }

    /// Notes what the run is asked for, unless the journal says as much.
    pub(crate) async fn begin(&self, request: RunRequest) -> Result<()> {
        let says_as_much = |known: RunRequest| {
            known.digest == request.digest && (known.params.is_some() || request.params.is_none())
        };
        if !self.journal.request()?.is_some_and(says_as_much) {
            self.journal.note(&Entry::Request(request))?;
        }
        self.journal.commit().await
    }

    pub(crate) async fn end(&self, state: RunState, results: Vec<RunResult>) -> Result<()> {
        self.journal.note(&Entry::End(RunEnd { state, results }))?;
        self.journal.commit().await
    }

    /// The state that a result leaves the run in. One that was cut off has none, and gives why.
    pub(crate) async fn state_after<T>(&self, result: &Result<T>) -> Result<RunState> {
        match result {
            Ok(_) => Ok(RunState::Finished),
            Err(error) if error.is_waiting() => Ok(RunState::Waiting),
            Err(error) if matches!(error.kind(), ErrorKind::Interrupted | ErrorKind::Journal) => {
                // Being taken over stops a run too, and is the better thing to tell.
                self.journal.confirm().await.and(Err(error.clone()))
            }
            Err(_) => Ok(RunState::Failed),
        }
    }

    /// Does `work`. Once `stop` is cancelled, only what is in flight is finished.
    #[cfg(feature = "__durable")]
    pub(crate) async fn until<T>(
        &self,
        stop: &tokio_util::sync::CancellationToken,
        work: impl Future<Output = T>,
    ) -> T {
        let mut work = std::pin::pin!(work);
        if let Some(result) = stop.run_until_cancelled(&mut work).await {
            return result;
        }
        self.plan.runtime.stop();
        work.await
    }
}

pub(crate) fn request_for(plan: &JsonPlan, params: &Value) -> RunRequest {
    let digest = fingerprint::of_params(plan.params_schema(), params);
    RunRequest { plan: plan.outline().name.to_owned(), digest, types: None, params: None }
}

/// Refuses the run of another plan.
pub(crate) fn check_plan(journal: &Journal, plan: &str) -> Result<()> {
    match journal.request()?.filter(|known| known.plan != plan) {
        Some(other) => Err(taken(journal, &format!("belongs to the plan `{}`", other.plan))),
        None => Ok(()),
    }
}

/// Refuses a run that was asked for something else.
pub(crate) fn check_request(journal: &Journal, request: &RunRequest) -> Result<()> {
    check_plan(journal, &request.plan)?;
    match journal.request()?.is_some_and(|known| known.digest != request.digest) {
        true => Err(taken(journal, "was started with other parameters")),
        false => Ok(()),
    }
}

fn taken(journal: &Journal, why: &str) -> Error {
    Error::new(ErrorKind::Parameters, format!("{} {why}", journal.name))
        .with_hint("give a new run a new id")
}
