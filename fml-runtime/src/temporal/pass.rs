//! The activity: takes a run, or a slice of a batch, as far as it can go.

use std::sync::{Arc, Mutex};

use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::messages::{Input, Outcome, Pass, question_of};
use super::server::Notes;
use super::{data, store_proxy};
use crate::durable::{Seal, StoredRun, check_plan, check_request, request_for};
use crate::effect::{Event, EventKind, Exchange, Listener, RunOptions};
use crate::error::{Error, ErrorKind, Result};
use crate::journal::{Batch, Origin, Place, digest};
use crate::lock;
use crate::outline::Outline;
use crate::record::Digest;
use crate::record::stored::{RunRequest, RunResult, RunState};
use crate::runtime::{Builder, JsonPlan};
use crate::store::Storage;

/// Applies the flags that a client has forwarded.
pub(super) type Tune = fn(Builder, &'static Outline, &[String]) -> Result<Builder>;

/// What a worker's passes share.
pub(super) struct Runner {
    pub plan: JsonPlan,
    pub types: Digest,
    pub storage: Storage,
    pub seal: Arc<Seal>,
    pub tune: Tune,
    pub notes: Notes,
    /// For the lines that run at once, over all slices.
    pub places: Semaphore,
}

/// One attempt at a pass.
pub(super) struct Attempt {
    pub id: String,
    pub workflow_type: String,
    pub pass: Pass,
    /// Whether an earlier attempt has been made.
    pub is_retry: bool,
    /// Whether a transient failure is final.
    pub is_last: bool,
    pub stop: CancellationToken,
    pub progress: Arc<Mutex<Progress>>,
}

/// What a heartbeat carries.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Progress {
    /// Transient failures so far. Temporal's count of attempts has lost workers in it too.
    pub transient_failures: u32,
    pub lines: usize,
    pub lines_done: usize,
    pub sessions_done: usize,
    pub items_done: usize,
    pub requests: usize,
}

/// Why a pass has no outcome.
pub(super) enum PassError {
    /// Another worker can go on at once.
    CutOff(Error),
    /// It may go better later.
    Transient(Error),
    /// The plan has failed, and the store has how.
    Recorded(Error),
    Refused(Error),
}

impl Attempt {
    /// Whether what has failed so far stands, unless it is transient and this is a retry.
    fn continues(&self) -> bool {
        self.pass.continues || self.is_retry
    }
}

type Line = (Option<u64>, Value);

impl PassError {
    fn from_service(error: Error) -> Self {
        if error.is_transient() { Self::Transient(error) } else { error.into() }
    }
}

impl From<Error> for PassError {
    fn from(error: Error) -> Self {
        match error.kind() {
            ErrorKind::Interrupted => Self::CutOff(error),
            ErrorKind::Journal => Self::Transient(error),
            _ => Self::Refused(error),
        }
    }
}

impl Runner {
    pub(super) async fn run(&self, attempt: &Attempt) -> Result<Outcome, PassError> {
        let Attempt { id, pass, stop, .. } = attempt;
        if attempt.workflow_type != self.plan.outline().name {
            let error = Error::configuration("a worker of another plan is on the run's task queue");
            return Err(PassError::Transient(
                error.with_hint("give each plan its own --task-queue"),
            ));
        }
        self.check_types(pass.forwarded.types)?;
        let own = Place::of_run(&self.storage, id)?;
        let scope = self.plan.runtime.scope();
        let scope = (self.tune)(scope, self.plan.outline(), &pass.forwarded.flags)?;
        let scope = scope.deferred(pass.forwarded.defers || self.plan.scope().settings.defers);
        // A batch keeps to its limit by running that many slices, each with one request at a time.
        let limit =
            pass.forwarded.concurrency.map(|limit| if pass.slice.is_some() { 1 } else { limit });
        let scope = limit.into_iter().fold(scope, Builder::concurrency);
        let opening = async {
            let lines = self.lines(&own, pass).await?;
            Ok::<_, Error>((
                lines,
                store_proxy::place(&own, pass.slice).open_in_turn(attempt.continues()).await?,
            ))
        };
        let (lines, journal) =
            stop.run_until_cancelled(opening).await.ok_or_else(Error::interrupted)??;
        let run = StoredRun::new(&self.plan, scope, journal)?;
        let outcome = run.until(stop, self.write(&run, &lines, attempt)).await;
        run.plan.runtime.shutdown().await;
        match outcome? {
            Outcome::Output(output) => Ok(Outcome::Output(data::fit(&own, output).await?)),
            outcome => Ok(outcome),
        }
    }

    /// During a deploy the next worker may be the right one, so this is tried again.
    fn check_types(&self, types: Option<Digest>) -> Result<(), PassError> {
        if types.is_none_or(|types| types == self.types) {
            return Ok(());
        }
        let name = self.plan.outline().name;
        let message =
            format!("the worker's plan `{name}` has other parameter or output types than the run");
        let hint =
            "build both from the same plan, or give each version a --task-queue and new run ids";
        Err(PassError::Transient(Error::configuration(message).with_hint(hint)))
    }

    async fn lines(&self, run: &Place, pass: &Pass) -> Result<Vec<Line>> {
        let input = match &pass.input {
            Input::Params(params) => params.clone(),
            Input::Stored { data, bytes } => {
                serde_json::from_slice(&data::get(run, data, bytes.clone()).await?)
                    .map_err(data::garbled)?
            }
        };
        let lines: Vec<Line> = match pass.slice {
            Some(_) => serde_json::from_value(input).map_err(data::garbled)?,
            None => vec![(None, input)],
        };
        lines
            .into_iter()
            .map(|(line, params)| Ok((line, self.seal.open_all(&run.id, params)?)))
            .collect()
    }

    async fn write(
        &self,
        run: &StoredRun,
        lines: &[Line],
        attempt: &Attempt,
    ) -> Result<Outcome, PassError> {
        self.begin(run, lines).await?;
        if attempt.pass.slice.is_some() {
            // A fault in the set-up is the batch's, and not that of each line.
            run.plan.prepare().await.map_err(PassError::from_service)?;
        }
        let (tell, warn) = (|it: &str| (self.notes)(it, false), |it: &str| (self.notes)(it, true));
        let mut options = RunOptions {
            listener: Some(listener(Arc::clone(&attempt.progress))),
            is_later_pass: attempt.continues(),
            retries_transient: attempt.is_retry,
            ..RunOptions::default()
        };
        loop {
            let results = self.run_lines(run, lines, &attempt.progress, &options).await;
            let mut state = RunState::Finished;
            for result in &results {
                state = state.max(run.state_after(result).await?);
            }
            let mut errors = results.iter().filter_map(|result| result.as_ref().err());
            if let Some(error) = errors.clone().find(|it| !attempt.is_last && it.is_transient()) {
                return Err(PassError::Transient(error.clone()));
            }
            if let Some(error) =
                errors.find(|it| attempt.pass.slice.is_some() && it.stops_other_runs())
            {
                return Err(PassError::Refused(error.clone()));
            }
            if state != RunState::Waiting {
                return self.finish(run, state, lines, results).await;
            }
            let exchange = run.plan.scope().exchange_batches(false, &tell, &warn).await;
            match exchange.map_err(PassError::from_service)? {
                Exchange::Delivered => {
                    (options.is_later_pass, options.retries_transient) = (true, false)
                }
                exchange => {
                    return Ok(wait(run, &attempt.pass, exchange == Exchange::Outstanding).await?);
                }
            }
        }
    }

    /// A slice may be run again with other lines, and then pays for those alone.
    async fn begin(&self, run: &StoredRun, lines: &[Line]) -> Result<(), PassError> {
        let request = match lines {
            [(None, params)] => {
                self.plan.check(params.clone())?;
                let request = request_for(&self.plan, params);
                check_request(&run.journal, &request).map(|()| request)?
            }
            _ => RunRequest { digest: digest(&lines), ..request_for(&self.plan, &Value::Null) },
        };
        check_plan(&run.journal, &request.plan)?;
        self.check_types(run.journal.request()?.and_then(|known| known.types))?;
        Ok(run.begin(RunRequest { types: Some(self.types), ..request }).await?)
    }

    async fn run_lines(
        &self,
        run: &StoredRun,
        lines: &[Line],
        progress: &Mutex<Progress>,
        options: &RunOptions,
    ) -> Vec<Result<Box<RawValue>>> {
        let (batch, transient_failures) = (&Batch::new(true), lock(progress).transient_failures);
        *lock(progress) =
            Progress { lines: lines.len(), transient_failures, ..Progress::default() };
        if run.plan.scope().expects_lines() {
            let numbered = lines.iter().filter(|(line, _)| line.is_some());
            numbered.for_each(|(_, params)| run.plan.expect_line(batch, params.clone()));
        }
        let run_line = |(line, params): &Line| {
            let origin =
                line.map_or(Origin::Independent, |number| Origin::Line(number, batch.clone()));
            let options = RunOptions { origin, ..options.clone() };
            let params = params.clone();
            async move {
                let place = run.plan.scope().stop.run_until_cancelled(self.places.acquire()).await;
                let _place = place.ok_or_else(Error::interrupted)?;
                let result = run.plan.run(params, options).await;
                lock(progress).lines_done += 1;
                result
            }
        };
        join_all(lines.iter().map(run_line).collect::<Vec<_>>()).await
    }

    async fn finish(
        &self,
        run: &StoredRun,
        state: RunState,
        lines: &[Line],
        mut results: Vec<Result<Box<RawValue>>>,
    ) -> Result<Outcome, PassError> {
        let keep = |((line, params), result): (&Line, _)| {
            RunResult::new(*line, result, &self.plan.secrets(params))
        };
        let kept: Vec<_> = lines.iter().zip(&results).map(keep).collect();
        let failed = results.iter().filter(|result| result.is_err()).count() as u64;
        let outcome = match &kept[..] {
            [RunResult { line: None, output, .. }] => match results.pop() {
                Some(Err(error)) => Err(PassError::Recorded(error)),
                _ => Ok(Outcome::Output(json!(output))),
            },
            _ => Ok(Outcome::Lines { finished: kept.len() as u64 - failed, failed }),
        };
        run.end(state, kept).await?;
        outcome
    }
}

async fn wait(run: &StoredRun, pass: &Pass, polls: bool) -> Result<Outcome> {
    run.end(RunState::Waiting, Vec::new()).await?;
    let (mut pending, mut size) = (run.journal.pending()?, 0);
    pending.retain(|question| {
        size += json!(question).to_string().len();
        size <= pass.room
    });
    let pending = pending.into_iter().map(|question| question_of(pass.slice, question)).collect();
    Ok(Outcome::Waiting { pending, polls })
}

fn listener(progress: Arc<Mutex<Progress>>) -> Listener {
    Listener::progress(move |event: &Event<'_>| match event.kind {
        EventKind::SessionEnded { .. } => lock(&progress).sessions_done += 1,
        EventKind::ItemEnded { .. } => lock(&progress).items_done += 1,
        EventKind::Spent { .. } => lock(&progress).requests += 1,
        _ => {}
    })
}
