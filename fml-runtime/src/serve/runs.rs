//! A service's runs in a store, which any replica can answer for and go on with.

use std::time::Duration;

use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};
use tokio_util::sync::CancellationToken;

use super::note_failure;
use crate::durable::{Seal, StoredRun, check_request, request_for};
use crate::effect::question::add_answers;
use crate::effect::{Listener, RunOptions};
use crate::error::{Error, ErrorKind, Result};
use crate::journal::{Journal, Place};
use crate::record::Pending;
use crate::record::stored::{RunEnd, RunRequest, RunResult, RunState};
use crate::runtime::JsonPlan;
use crate::store::Storage;

pub(super) struct Runs {
    plan: JsonPlan,
    pub storage: Storage,
    seal: Seal,
}

/// What a caller is told of a run.
pub(super) enum Status {
    Finished(Box<RawValue>),
    /// With nothing pending, it is running.
    Open(Vec<Pending>),
}

/// Why a caller is told something else.
pub(super) enum Refusal {
    Unknown,
    /// The id is that of another request.
    Conflict(Error),
    Failed(Error),
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// A run that is to go on, and what with.
pub(super) struct Job {
    place: Place,
    request: RunRequest,
    params: Value,
    answers: Vec<(String, Value)>,
}

/// What a look at the store has found.
pub(super) enum Found {
    Settled(Status),
    Unsettled(Box<Job>),
}

impl Runs {
    pub(super) async fn new(plan: &JsonPlan, storage: &Storage) -> Result<Self> {
        let (plan, storage) = (plan.prepared_for_store().await?, storage.clone());
        Ok(Self { seal: Seal::load(&plan, &storage).await?, plan, storage })
    }

    /// The run `id`, as a caller asks for it.
    pub(super) async fn request(&self, id: &str, params: Value) -> Result<Found, Refusal> {
        let place = Place::of_run(&self.storage, id)?;
        self.plan.check(params.clone())?;
        let sealed = to_raw_value(&self.seal.seal_all(id, params.clone())).ok();
        let request = RunRequest { params: sealed, ..request_for(&self.plan, &params) };
        let job = Box::new(Job { place, request, params, answers: Vec::new() });
        match job.place.read().await?.map(|journal| self.settled(&journal, &job)).transpose()? {
            Some(Some(status)) => Ok(Found::Settled(status)),
            _ => Ok(Found::Unsettled(job)),
        }
    }

    /// The run `id` as it was asked for. A failure is told, and not tried again.
    pub(super) async fn look_up(&self, id: &str) -> Result<Found, Refusal> {
        let (journal, job) = self.find(id).await?;
        if let Some(RunEnd { state: RunState::Failed, mut results }) = journal.end()?
            && let Some(result) = results.pop()
        {
            self.restore(result, &job)?;
        }
        Ok(self.settled(&journal, &job)?.map_or(Found::Unsettled(job), Found::Settled))
    }

    pub(super) async fn answer(
        &self,
        id: &str,
        answers: Vec<(String, Value)>,
    ) -> Result<Found, Refusal> {
        Ok(Found::Unsettled(Box::new(Job { answers, ..*self.find(id).await?.1 })))
    }

    /// Takes the run as far as it can go.
    pub(super) async fn advance(&self, mut job: Box<Job>, turn: Turn) -> Result<Status, Refusal> {
        let (answers, continues) = (std::mem::take(&mut job.answers), turn.continues);
        let opening = turn.gives_up.run_until_cancelled(job.place.open(continues, turn.max_wait));
        let Some(journal) = opening.await.transpose()?.flatten() else {
            return Ok(Status::Open(Vec::new()));
        };
        let run = StoredRun::new(&self.plan, self.plan.runtime.scope(), journal)?;
        let options =
            RunOptions { listener: turn.listener, is_later_pass: continues, ..<_>::default() };
        let status = run.until(&turn.stop, self.write(&run, &job, answers, options)).await;
        run.plan.runtime.shutdown().await;
        status
    }

    async fn write(
        &self,
        run: &StoredRun,
        job: &Job,
        answers: Vec<(String, Value)>,
        options: RunOptions,
    ) -> Result<Status, Refusal> {
        let settled = self.settled(&run.journal, job)?;
        let has_news = answers.iter().any(|(id, _)| run.journal.answer_to(id).is_none());
        add_answers(&run.journal, answers)?;
        match settled {
            Some(status) if !has_news => return Ok(status),
            _ => run.begin(job.request.clone()).await?,
        }
        let result = run.plan.run(job.params.clone(), options).await.inspect_err(note_failure);
        let state = run.state_after(&result).await?;
        let kept = (state != RunState::Waiting)
            .then(|| RunResult::new(None, &result, &self.plan.secrets(&job.params)));
        run.end(state, kept.into_iter().collect()).await?;
        match result {
            Err(error) if error.is_waiting() => Ok(Status::Open(error.pending().to_vec())),
            result => Ok(Status::Finished(result?)),
        }
    }

    /// Only a run that a service of this plan has started has parameters to go on with.
    async fn find(&self, id: &str) -> Result<(Journal, Box<Job>), Refusal> {
        let place = Place::of_run(&self.storage, id).map_err(|_| Refusal::Unknown)?;
        let journal = place.read().await?.ok_or(Refusal::Unknown)?;
        let request = journal.request()?.filter(|it| it.plan == self.plan.outline().name);
        let request = request.ok_or(Refusal::Unknown)?;
        let sealed = request.params.as_ref().and_then(|it| serde_json::from_str(it.get()).ok());
        let params = self.seal.open_all(id, sealed.ok_or(Refusal::Unknown)?)?;
        Ok((journal, Box::new(Job { place, request, params, answers: Vec::new() })))
    }

    /// The status of a run that has finished, or waits; `None` if running it may change something.
    fn settled(&self, journal: &Journal, job: &Job) -> Result<Option<Status>, Refusal> {
        check_request(journal, &job.request).map_err(Refusal::Conflict)?;
        let Some(RunEnd { state, mut results }) = journal.end()? else { return Ok(None) };
        Ok(match (state, results.pop()) {
            (RunState::Finished, Some(result)) => {
                Some(Status::Finished(self.restore(result, job)?))
            }
            (RunState::Waiting, _) => {
                Some(journal.pending()?).filter(|it| !it.is_empty()).map(Status::Open)
            }
            _ => None,
        })
    }

    fn restore(&self, result: RunResult, job: &Job) -> Result<Box<RawValue>> {
        match result.restore(&self.plan.secrets(&job.params)) {
            (result, true) => result,
            (_, false) => Err(Error::new(
                ErrorKind::Journal,
                "the run's output holds a secret that this service no longer has",
            )),
        }
    }
}

/// On what terms a request advances a run.
#[derive(Default)]
pub(super) struct Turn {
    /// How long it waits while another writer has the run.
    pub max_wait: Duration,
    /// Ends that wait.
    pub gives_up: CancellationToken,
    /// Stops the run gently.
    pub stop: CancellationToken,
    /// Whether it takes up a run that waited.
    pub continues: bool,
    pub listener: Option<Listener>,
}
