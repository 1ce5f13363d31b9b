//! Between two passes of a deferred run: sends what the pass has put off, and waits for the results.
//!
//! Creating a batch cannot be repeated safely, so the journal has the intent first. Results stay with
//! the provider until a pass has journaled them, and a later process fetches them again.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::Scope;
use crate::error::{Error, ErrorKind, Result};
use crate::journal::{Journal, SentBatch, timestamp};
use crate::model::ModelErrorKind::{Malformed, Timeout, Unavailable};
use crate::model::{BatchApi, Delivery, ModelError, Results, Unsent, wait_before_retry};
use crate::record::{BatchIntent, BatchOutcome, Entry};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// How many more retries a poll gets than a request: the run has hours, and loses nothing.
const POLL_RETRIES: u32 = 20;

struct BatchSubmitter<'a> {
    scope: &'a Scope,
    journal: &'a Journal,
    tell: Teller<'a>,
    warn: Teller<'a>,
}

type Teller<'a> = &'a (dyn Fn(&str) + Sync);

/// What an exchange with the providers has come to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Exchange {
    /// The last pass has put nothing off.
    Nothing,
    /// There are results for the next pass.
    Delivered,
    /// No batch has ended yet.
    Outstanding,
}

/// A batch that the provider has.
struct Awaited {
    api: BatchApi,
    intent: Arc<BatchIntent>,
    id: String,
    is_earlier: bool,
}

impl Scope {
    /// Unless it `waits` for them, it asks after each batch once. `tell` hears what is sent and
    /// what has ended.
    pub(crate) async fn exchange_batches(
        &self,
        waits: bool,
        tell: Teller<'_>,
        warn: Teller<'_>,
    ) -> Result<Exchange> {
        let unsent = self.client.take_outbox();
        match self.responder.journal() {
            Some(journal) if !unsent.is_empty() => {
                BatchSubmitter { scope: self, journal, tell, warn }.exchange(unsent, waits).await
            }
            _ => Ok(Exchange::Nothing),
        }
    }

    /// Whether a run that is not deferred may pay again for what a batch holds.
    pub(crate) fn ignores_open_batches(&self) -> bool {
        let journal = self.responder.journal().filter(|_| self.responder.is_live());
        !self.settings.defers && journal.is_some_and(|journal| journal.has_open_batches())
    }
}

impl BatchSubmitter<'_> {
    async fn exchange(&self, mut unsent: Vec<Unsent>, waits: bool) -> Result<Exchange> {
        let mut awaited = Vec::new();
        for batch in self.journal.batches_with(unsent.iter().map(|it| it.id.as_str())) {
            awaited.extend(self.resume_batch(batch).await?);
        }
        // What follows from those that have ended can join the next batch.
        if self.collect(&mut awaited).await? {
            return Ok(Exchange::Delivered);
        }
        unsent.retain(|it| !self.journal.is_batched(&it.id));
        match self.scope.client.check_budget_for(&unsent) {
            Ok(()) => {
                for (api, requests) in self.scope.client.split(unsent)? {
                    awaited.push(self.send(api, requests).await?);
                }
            }
            Err(error) if awaited.is_empty() => return Err(error.into()),
            Err(_) => {}
        }
        if !waits {
            return Ok(Exchange::Outstanding);
        }
        let mut pause = FIRST_PAUSE;
        while !awaited.is_empty() {
            self.pause(&mut pause).await?;
            self.collect(&mut awaited).await?;
        }
        Ok(Exchange::Delivered)
    }

    async fn send(&self, api: BatchApi, requests: Vec<Unsent>) -> Result<Awaited> {
        let (name, started) =
            (format!("fml{:016x}", fastrand::u64(..)), timestamp(SystemTime::now()));
        let mut intent = BatchIntent { name, started, ..BatchIntent::default() };
        for Unsent { model, id, .. } in &requests {
            intent.requests.entry(model.clone()).or_default().push(id.clone());
        }
        let bodies =
            || requests.iter().enumerate().map(|(at, it)| (wire_id(&intent, at), &*it.body));
        let prepared = self.retry(0, || api.prepare(bodies())).await??;
        drop(requests);
        let id = self.create(&api, &intent, &prepared).await?;
        (self.tell)(&format!("sent {}, as {id}; waiting for it", describe(&intent)));
        Ok(Awaited { api, intent: Arc::new(intent), id, is_earlier: false })
    }

    async fn create(&self, api: &BatchApi, intent: &BatchIntent, prepared: &str) -> Result<String> {
        let mut retries = 0;
        loop {
            if self.scope.stop.is_cancelled() {
                return Err(Error::interrupted());
            }
            self.journal.note(&Entry::BatchIntent(intent.clone()))?;
            self.journal.sync()?;
            self.journal.confirm().await?;
            let error = match api.create(&intent.name, prepared).await {
                Ok(id) => return self.settle(intent, Some(&id)).map(|()| id),
                Err(error) => error,
            };
            let is_refusal = !matches!(error.kind(), Unavailable | Timeout | Malformed);
            if is_refusal {
                self.settle(intent, None)?;
            }
            let wait = wait_before_retry(&error, retries);
            self.unless_stopped(tokio::time::sleep(wait.unwrap_or_default())).await?;
            if !is_refusal && let Some(id) = self.recover(api, intent).await? {
                return Ok(id);
            }
            if wait.is_none() || retries >= self.scope.client.retries() {
                return Err(error.into());
            }
            retries += 1;
            (self.warn)(&format!("{} was not created ({error}); trying again", describe(intent)));
        }
    }

    /// A batch of an earlier pass or process, unless it was never created.
    async fn resume_batch(
        &self,
        SentBatch { intent, position, id }: SentBatch,
    ) -> Result<Option<Awaited>> {
        let api = self.scope.client.batch_api(intent.requests().next().unwrap_or_default().0)?;
        let id = if id.is_some() { id } else { self.recover(&api, &intent).await? };
        match &id {
            Some(id) => (self.tell)(&format!("picking up {id}, {}", describe(&intent))),
            None => (self.warn)(&format!(
                "{} was being sent, and the provider does not have it; it is sent again",
                describe(&intent)
            )),
        }
        let is_earlier = !self.journal.is_recent(position);
        Ok(id.map(|id| Awaited { api, intent, id, is_earlier }))
    }

    /// Finds out whether the provider has a batch that it has not said it created.
    async fn recover(&self, api: &BatchApi, intent: &BatchIntent) -> Result<Option<String>> {
        let size = intent.requests().count();
        let (mut candidates, is_sure) = match self.retry(0, || api.find(&intent.name, size)).await?
        {
            Ok(found) => found,
            Err(error) if error.is_transient() => return Err(error.into()),
            Err(error) => {
                self.settle(intent, None)?;
                let message = format!(
                    "{} may have been created, and cannot be looked for: {error}",
                    describe(intent)
                );
                let hint = "cancel it in the provider's console if it is there; running the plan again sends it again";
                return Err(Error::new(ErrorKind::Model, message).with_hint(hint));
            }
        };
        candidates.retain(|id| !self.journal.has_batch(id));
        for id in candidates {
            if is_sure || self.holds(api, &id, intent).await? {
                return self.settle(intent, Some(&id)).map(|()| Some(id));
            }
        }
        self.settle(intent, None).map(|()| None)
    }

    /// Waits for a batch to end, and says whether its results are those of the intent.
    async fn holds(&self, api: &BatchApi, id: &str, intent: &BatchIntent) -> Result<bool> {
        (self.tell)(&format!("{id} may be {}; its results will tell", describe(intent)));
        let mut pause = FIRST_PAUSE;
        loop {
            if let Some(results) = self.retry(POLL_RETRIES, || api.results(id)).await?? {
                return Ok(results.by_id.keys().any(|id| id.starts_with(&intent.name)));
            }
            self.pause(&mut pause).await?;
        }
    }

    fn settle(&self, intent: &BatchIntent, id: Option<&str>) -> Result<()> {
        let (name, id) = (intent.name.clone(), id.map(str::to_owned));
        self.journal.note(&Entry::BatchOutcome(BatchOutcome { name, id }))?;
        self.journal.sync()
    }

    /// Delivers the results of those that have ended, and says whether any has.
    async fn collect(&self, awaited: &mut Vec<Awaited>) -> Result<bool> {
        let count = awaited.len();
        for batch in std::mem::take(awaited) {
            match self.retry(POLL_RETRIES, || batch.api.results(&batch.id)).await?? {
                Some(results) => self.deliver(&batch, results),
                None => awaited.push(batch),
            }
        }
        Ok(awaited.len() < count)
    }

    fn deliver(&self, Awaited { intent, id, is_earlier, .. }: &Awaited, mut results: Results) {
        (self.tell)(&format!("{id} has ended"));
        let mut missing = 0;
        for (position, (model, request)) in intent.requests().enumerate() {
            if !self.journal.is_settled(request) {
                let outcome = results.by_id.remove(&wire_id(intent, position));
                missing += usize::from(outcome.is_none());
                let outcome = outcome.unwrap_or_else(|| results.rest.clone());
                let delivery =
                    Delivery { model: model.to_owned(), outcome, is_earlier: *is_earlier };
                self.scope.client.deliver(request, delivery);
            }
        }
        if missing > 0 && *is_earlier {
            (self.warn)(&format!(
                "the provider has no result for {missing} of the requests of {id}; they are sent again"
            ));
        }
    }

    /// Retries a request that buys nothing. The outer error is an interruption.
    async fn retry<T, F>(
        &self,
        extra: u32,
        request: impl Fn() -> F,
    ) -> Result<Result<T, ModelError>>
    where
        F: Future<Output = Result<T, ModelError>>,
    {
        let (most, mut retries) = (self.scope.client.retries().saturating_add(extra), 0);
        loop {
            let error = match self.unless_stopped(Box::pin(request())).await? {
                Ok(value) => return Ok(Ok(value)),
                Err(error) => error,
            };
            let Some(wait) = wait_before_retry(&error, retries).filter(|_| retries < most) else {
                return Ok(Err(error));
            };
            retries += 1;
            (self.tell)(&format!("{error}; trying again in {wait:.1?}"));
            self.unless_stopped(tokio::time::sleep(wait)).await?;
        }
    }

    /// Each pause is longer than the last.
    async fn pause(&self, pause: &mut Duration) -> Result<()> {
        let longer = pause.mul_f64(1.25).min(LONGEST_PAUSE);
        self.unless_stopped(tokio::time::sleep(std::mem::replace(pause, longer))).await
    }

    async fn unless_stopped<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let hint = "batches that were sent go on, and the same command picks them up";
        self.scope
            .stop
            .run_until_cancelled(work)
            .await
            .ok_or_else(|| Error::interrupted().with_hint(hint))
    }
}

/// What the provider knows the request at this position as.
fn wire_id(intent: &BatchIntent, position: usize) -> String {
    format!("{}-{position}", intent.name)
}

fn describe(intent: &BatchIntent) -> String {
    let models = intent.requests.keys().map(String::as_str).collect::<Vec<_>>().join(" and ");
    match intent.requests().count() {
        1 => format!("a batch of 1 request to {models}"),
        count => format!("a batch of {count} requests to {models}"),
    }
}
