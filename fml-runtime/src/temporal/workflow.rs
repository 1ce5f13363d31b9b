//! The workflow of a run or a batch. Running workflows are replayed against this code, so what it
//! asks of Temporal, and in which order, may change only under `patched`.

use std::collections::{BTreeMap, BTreeSet};
use std::pin::pin;
use std::time::Duration;

use futures_util::future::select;
use serde_json::{Value, json};
use temporalio_common::Priority;
use temporalio_sdk::workflows::join_all;
use temporalio_sdk::{
    ActivityExecutionError, ActivityOptions, ApplicationFailure, CancellableFuture,
    ContinueAsNewOptions, WorkflowContext, WorkflowResult, WorkflowTermination,
};
use temporalio_workflow::RetryPolicy;

use super::messages::{
    ForwardedOptions, Input, MAX_PAYLOAD, OWN_KEY, Outcome, Pass, Reference, Status, UNBOUNDED,
    payload, split_id,
};
use super::store_proxy::{self, StoreRequest};
use super::worker::{Activities, failure};
use crate::error::{Error, ErrorKind};
use crate::record::Pending;

/// After this, the activity of a silent worker goes to another.
const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(10);
const FIRST_POLL: Duration = Duration::from_secs(1);
const LONGEST_POLL: Duration = Duration::from_secs(300);
/// A batch that continues as new replays every slice, so it waits longer than Temporal suggests.
const BATCH_HISTORY: u32 = 10_000;
/// In bytes of questions, at which it does so sooner. Temporal ends a history of 50 MB.
const BATCH_HISTORY_BYTES: usize = 16 * MAX_PAYLOAD;
/// One step behind Temporal's default, so that a single run does not queue behind a long batch.
const BATCH_PRIORITY: u32 = 4;

type Context = WorkflowContext<Run>;

/// A run outside a batch is the one slice 0.
#[derive(Default)]
pub(super) struct Run {
    lines: Option<u64>,
    /// The slices that are to be run, and have not begun.
    due: BTreeSet<usize>,
    outcomes: BTreeMap<usize, Outcome>,
    failure: Option<ActivityExecutionError>,
    /// Whether the slices that were due are over.
    is_idle: bool,
    /// How many signals and updates are being handled.
    answering: usize,
    refused: Option<String>,
    /// At most this much of the history is questions.
    question_bytes: usize,
}

/// What a workflow was started with.
struct Work {
    input: Value,
    reference: Option<Reference>,
    forwarded: ForwardedOptions,
    /// `None` outside a batch.
    slices: Option<usize>,
}

impl Run {
    pub(super) async fn run(context: Context, input: Value) -> WorkflowResult<Value> {
        let (reference, forwarded) =
            (Reference::of(&input), context.memo().get(OWN_KEY)?.unwrap_or_default());
        let work = Work {
            slices: reference.as_ref().and_then(Reference::slices),
            input,
            reference,
            forwarded,
        };
        context.state_mut(|run| {
            run.lines = work.reference.as_ref().and_then(|it| it.lines);
            run.due.extend(0..work.slices.unwrap_or(1));
        });
        let mut continues = context.info().continued_from_run_id().is_some();
        let mut pause = FIRST_POLL;
        loop {
            run_due(&context, &work, continues).await?;
            if let Some(result) = context.state(Self::result) {
                return result;
            }
            wait(&context, pause).await?;
            (continues, pause) = (true, pause.mul_f64(1.5).min(LONGEST_POLL));
            let is_long = work.slices.is_none()
                || context.history_length() > BATCH_HISTORY
                || context.state(|run| run.question_bytes) > BATCH_HISTORY_BYTES;
            if context.continue_as_new_suggested() && is_long {
                context.continue_as_new(
                    payload(work.input.clone()),
                    ContinueAsNewOptions::default(),
                )?;
            }
        }
    }

    /// Journals answers, or gives why not. One that comes early waits for its question. With no
    /// answers, everything that waits is run again.
    pub(super) async fn answer(
        context: &Context,
        answers: Result<Value, String>,
    ) -> Result<(), String> {
        let Ok(Value::Object(answers)) = answers else {
            return Err(
                "the input must be a JSON object of answers by the ids of questions".to_owned()
            );
        };
        context.state_mut(|run| run.answering += 1);
        let slices: BTreeSet<_> = answers.keys().map(|id| split_id(id).0.unwrap_or(0)).collect();
        let taken = async {
            context.wait_condition(|run| run.is_idle).await.map_err(|error| error.to_string())?;
            let call = store_proxy::Call {
                id: context.workflow_id().to_owned(),
                request: StoreRequest::Answer(answers),
            };
            let reply = context
                .execute_local_activity(Activities::store_request, call, store_proxy::options())
                .await;
            reply.map_err(|error| error.to_string())?.0.map(drop).map_err(|failure| failure.message)
        };
        let taken = taken.await;
        context.state_mut(|run| {
            run.answering -= 1;
            let is_meant = |slice: &usize| slices.is_empty() || slices.contains(slice);
            let waiting =
                run.outcomes.iter().filter(|(_, it)| matches!(it, Outcome::Waiting { .. }));
            run.due.extend(
                waiting.map(|(slice, _)| *slice).filter(|it| taken.is_ok() && is_meant(it)),
            );
        });
        taken
    }

    /// A signal has nobody to tell that it was refused.
    pub(super) async fn answer_silently(context: &Context, answers: Result<Value, String>) {
        let refused = Self::answer(context, answers).await.err();
        context.state_mut(|run| run.refused = refused);
    }

    pub(super) fn status(&self) -> Status {
        let is_busy = !self.is_idle || self.answering > 0 || !self.due.is_empty();
        let waiting = !is_busy && self.polled().next().is_none() && self.any_waits();
        let mut status =
            Status { waiting, lines: self.lines, refused: self.refused.clone(), ..<_>::default() };
        for outcome in self.outcomes.values() {
            if let Outcome::Lines { finished, failed } = outcome {
                (status.finished, status.failed) =
                    (status.finished + finished, status.failed + failed);
            }
        }
        status
    }

    pub(super) fn pending(&self) -> Vec<&Pending> {
        let lists = self.outcomes.values().filter_map(|outcome| match outcome {
            Outcome::Waiting { pending, .. } => Some(pending),
            _ => None,
        });
        lists.flatten().collect()
    }

    fn any_waits(&self) -> bool {
        self.outcomes.values().any(|outcome| matches!(outcome, Outcome::Waiting { .. }))
    }

    /// The slices that wait for a provider.
    fn polled(&self) -> impl Iterator<Item = usize> {
        let polls = |outcome: &Outcome| matches!(outcome, Outcome::Waiting { polls: true, .. });
        self.outcomes.iter().filter(move |(_, outcome)| polls(outcome)).map(|(slice, _)| *slice)
    }

    /// `None` while a slice waits.
    fn result(&self) -> Option<WorkflowResult<Value>> {
        let Status { finished, failed, .. } = self.status();
        match self.outcomes.get(&0) {
            _ if self.any_waits() => None,
            Some(Outcome::Output(output)) => Some(Ok(output.clone())),
            _ if failed == 0 => Some(Ok(json!({ "lines": finished }))),
            _ => {
                let message = format!("{failed} of {} lines failed", finished + failed);
                Some(Err(failure(&Error::new(ErrorKind::Io, message), true).into()))
            }
        }
    }
}

/// Runs the slices that are due, side by side and the earlier first, until one fails for good.
async fn run_due(context: &Context, work: &Work, continues: bool) -> WorkflowResult<()> {
    let due = context.state_mut(|run| {
        run.is_idle = false;
        run.due.len()
    });
    let lane = |_| async move {
        while let Some(slice) = context.state_mut(|run| run.due.pop_first()) {
            context.state_mut(|run| run.outcomes.remove(&slice));
            match context
                .execute_activity(Activities::pass, work.pass(slice, continues), options(work))
                .await
            {
                Ok(outcome) => context.state_mut(|run| {
                    if matches!(&outcome, Outcome::Waiting { pending, .. } if !pending.is_empty()) {
                        run.question_bytes += work.room();
                    }
                    run.outcomes.insert(slice, outcome);
                }),
                Err(error) => {
                    return context
                        .state_mut(|run| run.failure = run.failure.take().or(Some(error)));
                }
            }
        }
    };
    let lanes = join_all((0..due.min(work.forwarded.concurrency.unwrap_or(due).max(1))).map(lane));
    select(pin!(lanes), pin!(context.wait_condition(|run| run.failure.is_some()))).await;
    match context.state_mut(|run| run.failure.take()) {
        _ if context.cancellation_token().is_cancelled() => Err(WorkflowTermination::cancelled()),
        Some(error) => Err(error.into()),
        None => Ok(()),
    }
}

/// Waits until a slice is due: for an answer, or for `pause` if a provider has a batch.
async fn wait(context: &Context, pause: Duration) -> WorkflowResult<()> {
    context.state_mut(|run| run.is_idle = true);
    if context.state(|run| run.polled().next().is_some()) {
        let mut timer = pin!(context.timer(pause));
        select(timer.as_mut(), pin!(context.wait_condition(|run| !run.due.is_empty()))).await;
        timer.cancel();
        context.state_mut(|run| run.due.extend(run.polled().collect::<Vec<_>>()));
    }
    context.wait_condition(|run| run.answering == 0 && !run.due.is_empty()).await?;
    // A condition that holds already hides a cancellation, and continuing as new would forget it.
    match context.cancellation_token().is_cancelled() {
        true => Err(WorkflowTermination::cancelled()),
        false => Ok(()),
    }
}

impl Work {
    fn pass(&self, slice: usize, continues: bool) -> Pass {
        let input = match &self.reference {
            Some(it) => Input::Stored { data: it.data.clone(), bytes: it.bytes(slice) },
            None => Input::Params(self.input.clone()),
        };
        Pass {
            input,
            slice: self.slices.map(|_| slice),
            forwarded: self.forwarded.clone(),
            continues,
            room: self.room(),
        }
    }

    /// In bytes, for the questions of one slice.
    fn room(&self) -> usize {
        MAX_PAYLOAD / self.slices.unwrap_or(1).max(1)
    }
}

/// It is tried for as long as workers are lost. The activity itself ends other retries.
fn options(work: &Work) -> ActivityOptions {
    let retries = RetryPolicy::builder().maximum_interval(Duration::from_secs(2)).build();
    ActivityOptions::with_start_to_close_timeout(UNBOUNDED)
        .heartbeat_timeout(HEARTBEAT_TIMEOUT)
        .retry_policy(retries)
        .maybe_priority(
            work.slices.map(|_| Priority::builder().priority_key(BATCH_PRIORITY).build()),
        )
        // Eager execution would favour the worker that runs the workflow.
        .do_not_eagerly_execute(true)
        .build()
}

pub(super) fn bad_input(why: &str) -> ApplicationFailure {
    failure(&Error::new(ErrorKind::Parameters, format!("the input is not JSON: {why}")), false)
}
