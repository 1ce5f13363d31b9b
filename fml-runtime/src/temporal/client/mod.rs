//! Handing a run to the workers, and following it.

mod input;
mod store;

use std::cell::Cell;
use std::ops::Range;
use std::pin::pin;
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use futures_util::future::{Either, select};
use serde_json::{Map, Value};
use temporalio_client::errors::{
    WorkflowGetResultError, WorkflowInteractionError, WorkflowStartError,
};
use temporalio_client::tonic;
use temporalio_client::{
    UntypedQuery, UntypedSignal, UntypedWorkflow, UntypedWorkflowHandle, WorkflowExecutionStatus,
    WorkflowStartOptions,
};
use temporalio_common::MemoValues;
use temporalio_common::data_converters::RawValue;
use temporalio_common::error::IncomingError;
use temporalio_common::protos::temporal::api::history::v1::history_event::Attributes;

use self::store::MAX_WAIT;
use super::data::garbled;
use super::messages::{
    ANSWER, Fault, ForwardedOptions, OWN_KEY, Reference, STATUS, Status, payload, read,
};
use super::server::{Server, refused};
use super::store_proxy::{Results, StoreRequest};
use crate::effect::fingerprint;
use crate::error::{Error, ErrorKind, Result};
use crate::record::Pending;
use crate::runtime::JsonPlan;
use crate::store::{BACKOFF, Storage};

/// How often a batch's progress is told.
const REPORT: Duration = Duration::from_secs(10);

pub(crate) enum Job {
    One(Value),
    /// The number and the parameters of each line. One that is not valid keeps its place, so that
    /// correcting it moves no other to another slice.
    Batch(Vec<Option<(u64, Value)>>),
    /// The run that has this id, whatever its parameters.
    AsStarted,
}

/// For one run or batch.
pub(crate) struct Client {
    server: Server,
    plan: JsonPlan,
    storage: Option<Storage>,
    id: String,
    /// Known once it has been started or looked up. `None` outside a batch.
    slices: Cell<Option<usize>>,
    has_missed_workers: Cell<bool>,
}

/// The latest workflow with the run's id.
struct Execution {
    status: WorkflowExecutionStatus,
    input: Value,
    /// `None` if Temporal's own tools started it.
    forwarded: Option<ForwardedOptions>,
}

impl Client {
    pub(crate) fn new(server: Server, plan: &JsonPlan, storage: Option<Storage>, id: &str) -> Self {
        let (slices, has_missed_workers) = Default::default();
        Self { server, plan: plan.clone(), storage, id: id.to_owned(), slices, has_missed_workers }
    }

    /// Starts the job, or attaches to it, and gives it these answers. One that has failed or been
    /// cancelled starts again, over its journal. `begins` is called before any work can.
    pub(crate) async fn start(
        &self,
        job: Job,
        forwarded: ForwardedOptions,
        answers: Vec<(String, Value)>,
        begins: impl Fn(),
    ) -> Result<()> {
        let prepared = self.prepare(job, forwarded.defers).await?;
        begins();
        loop {
            let known = self.execution().await?;
            let input = match (&prepared, &known) {
                (Some(prepared), _) => &prepared.input,
                (None, None) => return Err(self.unknown()),
                (None, Some(_)) if self.slices().is_some() => {
                    let error = Error::configuration(format!("the run `{}` is a batch", self.id));
                    return Err(error.with_hint("give the same --batch with the answers"));
                }
                (None, Some(known)) => &known.input,
            };
            let own_options =
                known.as_ref().and_then(|it| it.forwarded.as_ref()).filter(|_| prepared.is_none());
            let forwarded = ForwardedOptions {
                types: forwarded.types,
                ..own_options.unwrap_or(&forwarded).clone()
            };
            let attaches = known
                .as_ref()
                .map_or(Ok(false), |known| self.attaches(known, input, &forwarded))?;
            let reference = Reference::of(input);
            self.slices.set(reference.as_ref().and_then(Reference::slices));
            self.answer(answers.clone()).await?;
            if attaches {
                return Ok(());
            }
            if let Some((reference, prepared)) = reference.zip(prepared.as_ref()) {
                self.upload(&reference.data, &prepared.text).await?;
            }
            let mut memo = MemoValues::new();
            memo.insert(OWN_KEY, forwarded);
            let options =
                WorkflowStartOptions::new(&self.server.queue, &self.id).memo(memo).build();
            // If another has been quicker, its input is looked at.
            if self.start_workflow(self.plan.outline().name, input.clone(), options).await? {
                return Ok(());
            }
        }
    }

    /// Waits until the store has the results, or the run waits for an answer, and says if it waits.
    pub(crate) async fn follow(&self) -> Result<bool> {
        let error = match select(pin!(self.result(&self.id)), pin!(self.until_waiting())).await {
            Either::Left((Ok(_), _)) => return Ok(false),
            Either::Left((Err(error), _)) => error,
            Either::Right(_) => return Ok(true),
        };
        let ended = |how: &str| {
            Error::new(ErrorKind::Interrupted, format!("the run `{}` was {how}", self.id))
                .with_hint("the same command starts it again, and pays for no answer twice")
        };
        match &error {
            WorkflowGetResultError::Failed(cause) => match fault(cause) {
                Some(Fault { is_recorded: true, .. }) => Ok(false),
                Some(Fault { error, .. }) => Err(Error::from_failure(error)),
                None => Err(Error::new(ErrorKind::Io, format!("the workflow failed: {cause}"))),
            },
            WorkflowGetResultError::Cancelled { .. } => Err(ended("cancelled")),
            WorkflowGetResultError::Terminated { .. } => Err(ended("terminated")),
            WorkflowGetResultError::TimedOut => Err(ended("timed out")),
            _ => Err(refused(error)),
        }
    }

    pub(crate) async fn pending(&self) -> Result<Vec<Pending>> {
        self.execution().await?.ok_or_else(|| self.unknown())?;
        self.ask_store(StoreRequest::Pending(self.slices().map(|slices| 0..slices))).await
    }

    /// Journals the answers, or if one is wrong, none. Then it wakes the workflow, if there is one.
    pub(crate) async fn answer(&self, answers: Vec<(String, Value)>) -> Result<()> {
        let mut by_id = Map::new();
        for (id, value) in answers {
            if by_id.insert(id.clone(), value.clone()).is_some_and(|other| other != value) {
                return Err(Error::new(
                    ErrorKind::Parameters,
                    format!("`{id}` is given two answers"),
                ));
            }
        }
        if by_id.is_empty() {
            return Ok(());
        }
        self.ask_store::<()>(StoreRequest::Answer(by_id.clone())).await?;
        self.wake(by_id).await
    }

    /// With no answers, it has all that waits look at the store again.
    pub(crate) async fn wake(&self, by_id: Map<String, Value>) -> Result<()> {
        let (run, input) = (self.handle(&self.id), || payload(by_id.clone().into()));
        let signal =
            async || run.signal(UntypedSignal::new(ANSWER), input(), Default::default()).await;
        match self.server.call(signal, interaction_status).await {
            Ok(()) | Err(WorkflowInteractionError::NotFound(_)) => Ok(()),
            Err(error) => Err(refused(error)),
        }
    }

    pub(crate) async fn results(&self, slices: Option<Range<usize>>) -> Result<Results> {
        self.ask_store(StoreRequest::Results(slices)).await
    }

    pub(crate) fn slices(&self) -> Option<usize> {
        self.slices.get()
    }

    pub(crate) fn lacks_results(&self) -> Error {
        Error::new(ErrorKind::Journal, format!("the store lacks results of the run `{}`", self.id))
    }

    /// Whether the workflow is, or was, the very run that is asked for.
    fn attaches(
        &self,
        known: &Execution,
        input: &Value,
        forwarded: &ForwardedOptions,
    ) -> Result<bool> {
        let digest = |input| fingerprint::of_params(self.plan.params_schema(), input);
        let (is_same, known_options) =
            (digest(&known.input) == digest(input), known.forwarded.as_ref());
        let refuse = |why: &str| {
            let error = Error::new(
                ErrorKind::Parameters,
                format!("the run `{}` was started with {why}", self.id),
            );
            Err(error.with_hint("give a new run a new id"))
        };
        let has_same_options =
            known_options.map_or(forwarded.flags.is_empty(), |known| known == forwarded);
        let cuts = |input| Reference::of(input).and_then(|it| it.lines.zip(it.slices()));
        match known.status {
            // Its lines would meet the journals of others, and be paid for again.
            _ if cuts(&known.input) != cuts(input) => {
                refuse("another number of lines, or differed in --batch or --deferred")
            }
            _ if known_options.is_some_and(|known| known.types != forwarded.types)
                && is_open(known.status) =>
            {
                refuse("a plan of other parameter or output types")
            }
            status if is_open(status) && !is_same => refuse("other parameters"),
            status if is_open(status) => {
                if !has_same_options {
                    (self.server.notes)("the run keeps the flags that it was started with", true);
                }
                Ok(true)
            }
            WorkflowExecutionStatus::Completed if !is_same && self.slices().is_none() => {
                refuse("other parameters")
            }
            WorkflowExecutionStatus::Completed => Ok(is_same && has_same_options),
            _ => Ok(false),
        }
    }

    async fn execution(&self) -> Result<Option<Execution>> {
        let run = self.handle(&self.id);
        let describe = async || run.describe(Default::default()).await;
        let description = match self.server.call(describe, interaction_status).await {
            Err(WorkflowInteractionError::NotFound(_)) => return Ok(None),
            description => description.map_err(refused)?,
        };
        if description.workflow_type() != self.plan.outline().name {
            let (id, other) = (&self.id, description.workflow_type());
            let error = Error::configuration(format!(
                "`{id}` is the id of a workflow of the type `{other}`"
            ));
            return Err(error.with_hint("give a new run a new id"));
        }
        let first = async || run.fetch_history(Default::default()).next().await.transpose();
        let first = self.server.call(first, interaction_status).await.map_err(refused)?;
        let Some(Attributes::WorkflowExecutionStartedEventAttributes(start)) =
            first.and_then(|it| it.attributes)
        else {
            return Err(garbled("its history has no start"));
        };
        let input: Option<Value> =
            read(&start.input.unwrap_or_default().payloads).unwrap_or_default();
        let input = input.unwrap_or_else(|| Map::new().into());
        self.slices.set(Reference::of(&input).as_ref().and_then(Reference::slices));
        let forwarded = description.memo().get(OWN_KEY).map_err(garbled)?;
        Ok(Some(Execution { status: description.status(), input, forwarded }))
    }

    /// A query needs a worker, so one that fails only means that there is no news.
    async fn until_waiting(&self) {
        let (run, mut backoff, mut told) = (self.handle(&self.id), BACKOFF, Instant::now());
        loop {
            backoff.wait().await;
            let query = run.query(UntypedQuery::new(STATUS), RawValue::empty(), Default::default());
            let reply =
                tokio::time::timeout(MAX_WAIT, query).await.inspect_err(|_| self.note_no_worker());
            match reply.ok().and_then(|reply| read(&reply.ok()?.payloads).ok()) {
                Some(Status { waiting: true, .. }) => return,
                Some(Status { lines: Some(lines), finished, failed, .. })
                    if told.elapsed() >= REPORT =>
                {
                    (self.server.notes)(
                        &format!("{} of {lines} done, {failed} failed", finished + failed),
                        false,
                    );
                    told = Instant::now();
                }
                _ => {}
            }
        }
    }

    /// False if one with its id is running.
    async fn start_workflow(
        &self,
        name: &str,
        input: Value,
        options: WorkflowStartOptions,
    ) -> Result<bool> {
        let (client, input) = (&self.server.client, payload(input));
        let start = async || {
            client.start_workflow(UntypedWorkflow::new(name), input.clone(), options.clone()).await
        };
        let status: fn(&_) -> Option<&_> =
            |error| if let WorkflowStartError::Rpc(it) = error { Some(it) } else { None };
        match self.server.call(start, status).await {
            Err(WorkflowStartError::AlreadyStarted { .. }) => Ok(false),
            started => started.map(|_| true).map_err(refused),
        }
    }

    async fn result(&self, id: &str) -> Result<RawValue, WorkflowGetResultError> {
        let status: fn(&_) -> Option<&_> =
            |error| if let WorkflowGetResultError::Rpc(it) = error { Some(it) } else { None };
        self.server
            .call(async || self.handle(id).get_result(Default::default()).await, status)
            .await
    }

    fn handle(&self, id: &str) -> UntypedWorkflowHandle<temporalio_client::Client> {
        self.server.client.get_workflow_handle(id)
    }

    fn note_no_worker(&self) {
        if !self.has_missed_workers.replace(true) {
            let queue = &self.server.queue;
            (self.server.notes)(
                &format!("no worker on the task queue `{queue}` has answered yet"),
                true,
            );
        }
    }

    fn unknown(&self) -> Error {
        Error::configuration(format!("Temporal has no run `{}`", self.id))
    }
}

fn is_open(status: WorkflowExecutionStatus) -> bool {
    matches!(status, WorkflowExecutionStatus::Running | WorkflowExecutionStatus::ContinuedAsNew)
}

/// The details that a worker has left, under whatever Temporal has wrapped them in.
fn fault(error: &IncomingError) -> Option<Fault> {
    std::iter::successors(Some(error), |error| error.cause()).find_map(|error| match error {
        IncomingError::Application(failure) => failure.details().ok()?,
        _ => None,
    })
}

fn interaction_status(error: &WorkflowInteractionError) -> Option<&tonic::Status> {
    if let WorkflowInteractionError::Rpc(status) = error { Some(status) } else { None }
}
