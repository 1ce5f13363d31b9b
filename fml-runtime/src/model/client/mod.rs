//! What surrounds every request to every model: limits, time-outs, retries and fallbacks.

#[cfg(feature = "cli")]
pub(super) mod deferred;

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::ModelErrorKind::{
    Budget, Configuration, RateLimited, Refused, Stopped, Timeout, Truncated,
};
use super::account::{Account, Budgets};
use super::pace::{Pace, Ticket};
use super::pool::Pool;
use super::price::{OwnPrice, Prices};
use super::provider::{Progress, Setting};
use super::queue::{Claim, Permit};
use super::route::{Backend, Target};
use super::{
    ModelError, ModelNames, OwnModel, ProviderModel, Request, Response, Route, Spending, TextSink,
    Usage,
};
use crate::env::Env;
use crate::lock;

const DEFAULT_CONCURRENCY: usize = 16;
/// With no time-out set: how long a reply may go without growing, and may take if it does grow.
pub(crate) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
const LONGEST_STREAM: Duration = Duration::from_secs(2 * 3600);
const FIRST_BACK_OFF: Duration = Duration::from_millis(500);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(30);
/// A server that asks for a longer wait is not having a transient fault.
const LONGEST_HINT: Duration = Duration::from_secs(120);

#[derive(Debug, Clone, Copy)]
pub(crate) struct Settings {
    /// Requests in flight, over all providers.
    pub(crate) concurrency: Option<usize>,
    /// For the whole of one attempt.
    pub(crate) timeout: Option<Duration>,
    /// For each model of a route.
    pub(crate) retries: u32,
    pub(crate) budgets: Budgets,
}

/// What happens to a request before it has its answer.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Notice<'a> {
    /// An attempt has left the queue.
    Sent,
    /// An attempt has answered, or has used tokens.
    Spent {
        model: &'a str,
        usage: Usage,
        cost: Option<f64>,
        answered: bool,
    },
    Retry {
        cause: &'a ModelError,
        /// `None` if it goes into the next batch.
        wait: Option<Duration>,
    },
    Fallback {
        cause: &'a ModelError,
        next: &'a str,
    },
    Warning(&'a str),
}

/// Who sends a request, for sharing the limits.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Asker {
    /// Runs take turns.
    pub(crate) run: u64,
    /// The lines of a batch count as one run, in which the earliest goes first.
    pub(crate) line: Option<u64>,
    /// The size of its fan-out.
    pub(crate) items: usize,
}

type Listener<'a> = &'a (dyn Fn(Notice<'_>) + Sync);

/// Sends the requests of one scope.
pub(crate) struct Client {
    settings: Settings,
    env: Env,
    /// The lowest limit of this scope and those around it.
    concurrency: usize,
    /// The program's own models; the last of a name counts.
    own: Vec<Target>,
    prices: Prices,
    account: Arc<Account>,
    pool: Arc<Pool>,
    /// The settings that each model has been said not to take.
    dropped: Mutex<HashSet<(String, Setting)>>,
    #[cfg(feature = "cli")]
    mailbox: Mutex<deferred::Mailbox>,
}

impl Client {
    /// One that has a `parent` shares its pool, knows its models and spends within its limits.
    pub(crate) fn new(
        settings: Settings,
        env: Env,
        models: Vec<(String, OwnModel)>,
        prices: Vec<OwnPrice>,
        parent: Option<&Self>,
    ) -> Self {
        let limit = settings.concurrency.map(|limit| limit.max(1));
        let (pool, limit, ceiling) = match parent {
            Some(parent) => (Arc::clone(&parent.pool), limit, parent.concurrency),
            None => {
                let limit = limit.unwrap_or(DEFAULT_CONCURRENCY);
                (Arc::new(Pool::new(limit)), None, limit)
            }
        };
        let outer = parent.map(|parent| Arc::clone(&parent.account));
        let account = Arc::new(Account::new(outer, limit, settings.budgets));
        let target = |(name, model)| Target {
            name,
            pace: Arc::new(Pace::new(false)),
            backend: Backend::Own(model),
        };
        let inherited = parent.into_iter().flat_map(|parent| parent.own.iter().cloned());
        let own = inherited.chain(models.into_iter().map(target)).collect();
        let concurrency = limit.map_or(ceiling, |limit| limit.min(ceiling));
        let prices = Prices::new(prices);
        Self {
            settings,
            env,
            concurrency,
            own,
            prices,
            account,
            pool,
            dropped: Mutex::default(),
            #[cfg(feature = "cli")]
            mailbox: Mutex::default(),
        }
    }

    /// The most requests that this scope can have in flight.
    pub(crate) fn concurrency(&self) -> usize {
        self.concurrency
    }

    /// What this scope and those within it have spent.
    pub(crate) fn spending(&self) -> Spending {
        self.account.spending()
    }

    /// In dollars; `None` if the model has no price.
    pub(crate) fn cost(&self, model: &str, usage: Usage) -> Option<f64> {
        self.prices.cost(model, usage, &self.env)
    }

    pub(crate) fn note_saving(&self, dollars: Option<f64>) {
        self.account.note_saving(dollars.into());
    }

    /// Finds the models. It checks their settings and sends nothing.
    pub(crate) fn route(&self, names: &ModelNames) -> Result<Route, ModelError> {
        let route =
            names.iter().map(|name| self.target(name)).collect::<Result<_, _>>().map(Route)?;
        let lacks_price = |name: &&str| self.cost(name, Usage::default()).is_none();
        if self.account.limits_cost()
            && let Some(name) = names.iter().find(lacks_price)
        {
            let message = format!("the price of {name} is unknown, so its cost cannot be limited");
            let hint = "give its dollars for a million tokens in and out with --price MODEL=IN/OUT, or use --token-budget";
            return Err(ModelError::new(Configuration, message).with_hint(hint));
        }
        Ok(route)
    }

    pub(crate) fn provider(&self, name: &str) -> Result<ProviderModel, ModelError> {
        Ok(ProviderModel(self.pool.remote(name.trim(), &self.env)?.0))
    }

    fn target(&self, name: &str) -> Result<Target, ModelError> {
        if let Some(own) = self.own.iter().rfind(|own| own.name == name) {
            return Ok(own.clone());
        }
        let (remote, pace) = self.pool.remote(name, &self.env)?;
        Ok(Target { name: name.to_owned(), pace, backend: Backend::Remote(remote) })
    }

    /// Fails once a budget is spent.
    pub(crate) fn check_budget(&self) -> Result<(), ModelError> {
        self.account.check_budget()
    }

    /// The next turn of the conversation. `stop` ends a wait, but never a request in flight. The
    /// usage, of an error too, covers every attempt.
    pub(crate) async fn send(
        &self,
        route: &Route,
        request: &Request,
        asker: Asker,
        sink: Option<&TextSink>,
        stop: &CancellationToken,
        listener: Listener<'_>,
    ) -> Result<Response, ModelError> {
        let mut usage = Usage::default();
        let mut failure: Option<ModelError> = None;
        for target in route.order(request) {
            if let Some(cause) = &failure {
                listener(Notice::Fallback { cause, next: &target.name });
            }
            let is_remote = matches!(target.backend, Backend::Remote(_));
            let patience =
                (is_remote && self.settings.timeout.is_none()).then_some(DEFAULT_TIMEOUT);
            let progress = Progress::new(sink, patience);
            let mut attempts = Attempts { client: self, target, request, listener, progress };
            let answer = self.send_with_retries(&mut attempts, asker, &mut usage, stop).await;
            let error = match answer {
                Ok(response) => {
                    self.warn_of_dropped(&target.name, request, &response.dropped, listener);
                    return Ok(Response { usage, model: target.name.clone(), ..response });
                }
                Err(error) if matches!(error.kind(), Budget | Stopped) => {
                    return Err(error.with_usage(usage));
                }
                Err(error) => error.with_model(&target.name),
            };
            // A model that was cut off or declined has answered, and another is not asked instead.
            let answered = matches!(error.kind(), Truncated | Refused);
            failure = Some(after(failure, error));
            if answered {
                break;
            }
        }
        Err(failure.unwrap_or_else(stopped).with_usage(usage))
    }

    /// Counts what an attempt used, at this share of its price.
    fn charge(
        &self,
        model: &str,
        (usage, share): (Usage, f64),
        answered: bool,
        listener: Listener<'_>,
    ) {
        if answered || usage.total() > 0 {
            // An answer that came with no counts was not free.
            let cost = self.cost(model, usage).filter(|_| usage.total() > 0).map(|it| it * share);
            self.account.charge(usage, cost.into());
            listener(Notice::Spent { model, usage, cost, answered });
        }
    }

    fn warn_of_dropped(
        &self,
        model: &str,
        request: &Request,
        dropped: &[Setting],
        listener: Listener<'_>,
    ) {
        let is_news =
            |setting: &&Setting| lock(&self.dropped).insert((model.to_owned(), **setting));
        for shown in dropped.iter().filter(is_news).filter_map(|it| it.shown(&request.generation)) {
            listener(Notice::Warning(&format!(
                "{model} does not take `{shown}` here, so it was left out"
            )));
        }
    }

    /// Asks one model until it answers, its fault is not transient, or the retries run out.
    async fn send_with_retries(
        &self,
        attempts: &mut Attempts<'_>,
        asker: Asker,
        total: &mut Usage,
        stop: &CancellationToken,
    ) -> Result<Response, ModelError> {
        let Attempts { target, request, listener, .. } = *attempts;
        target.pace.expect(asker.items / self.concurrency);
        let mut retries = 0;
        loop {
            self.check_budget()?;
            let admission = self.admit(&target.pace, self.claim(asker, retries), request.size());
            let (ticket, permits) = unless_stopped(stop, admission).await?;
            self.check_budget()?;
            listener(Notice::Sent);
            let answer = self.attempt(target, request, &mut attempts.progress).await;
            let usage = attempts.charge(matches!(answer, Ok(Some(_))));
            *total += usage;
            let readings = attempts.progress.readings.take();
            let error = match answer {
                Ok(response) => {
                    ticket.accepted(readings.as_deref(), usage);
                    match response {
                        Some(response) => return Ok(response),
                        None => continue,
                    }
                }
                Err(error) => error,
            };
            let wait = wait_before_retry(&error, retries);
            match wait {
                Some(wait) if error.kind() == RateLimited => {
                    ticket.refused(readings.as_deref(), error.retry_after(), wait);
                }
                _ => drop(ticket),
            }
            drop(permits);
            let Some(wait) = wait.filter(|_| retries < self.settings.retries) else {
                return Err(given_up(error, retries));
            };
            retries += 1;
            listener(Notice::Retry { cause: &error.with_model(&target.name), wait: Some(wait) });
            unless_stopped(stop, tokio::time::sleep(wait)).await?;
        }
    }

    fn claim(&self, asker: Asker, retries: u32) -> Claim {
        let scope = Arc::as_ptr(&self.account).addr() as u64;
        match asker.line {
            None => Claim { scope, run: asker.run, rank: 0 },
            Some(line) => {
                // Or the earliest line would spend all its retries on a window that is shut.
                let setback = u64::from(retries.saturating_sub(1));
                let rank = line.saturating_add(setback.saturating_mul(self.concurrency as u64));
                Claim { scope, run: 0, rank }
            }
        }
    }

    /// Waits for room. A model that is paused holds no place that another could use.
    async fn admit<'a>(
        &'a self,
        pace: &'a Pace,
        claim: Claim,
        size: usize,
    ) -> (Ticket<'a>, Vec<Permit<'a>>) {
        loop {
            pace.resumed().await;
            let mut permits = self.account.enter(claim).await;
            let _turn = pace.turn(claim, size).await;
            if pace.is_paused() {
                continue;
            }
            permits.push(self.pool.in_flight.acquire(claim).await);
            if let Some(ticket) = pace.start(size) {
                return (ticket, permits);
            }
        }
    }

    async fn attempt(
        &self,
        target: &Target,
        request: &Request,
        progress: &mut Progress<'_>,
    ) -> Result<Option<Response>, ModelError> {
        let default = if progress.patience.is_some() { LONGEST_STREAM } else { DEFAULT_TIMEOUT };
        let limit = self.settings.timeout.unwrap_or(default);
        // Boxed here, so that the many requests that are only waiting stay small.
        let answer = Box::pin(tokio::time::timeout(limit, target.attempt(request, progress))).await;
        answer.unwrap_or_else(|_| {
            let message = format!("timed out with no whole reply after {limit:?}");
            Err(ModelError::new(Timeout, message).with_hint("raise --timeout"))
        })
    }
}

/// The attempts at one request of one model.
struct Attempts<'a> {
    client: &'a Client,
    target: &'a Target,
    request: &'a Request,
    listener: Listener<'a>,
    progress: Progress<'a>,
}

impl Attempts<'_> {
    /// Counts what the latest one used.
    fn charge(&mut self, answered: bool) -> Usage {
        let usage = self.progress.take_usage(self.request);
        self.client.charge(&self.target.name, (usage, 1.0), answered, self.listener);
        usage
    }
}

/// A stream that is dropped part of the way, as by a `@timeout`, has been paid for too.
impl Drop for Attempts<'_> {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.charge(false);
        }
    }
}

/// `None` if trying again is of no use. A server's hint can only lengthen the wait.
pub(crate) fn wait_before_retry(error: &ModelError, retries: u32) -> Option<Duration> {
    let hint = error.retry_after().unwrap_or_default();
    if !error.is_transient() || hint > LONGEST_HINT {
        return None;
    }
    let ceiling = FIRST_BACK_OFF.saturating_mul(1 << retries.min(16)).min(LONGEST_BACK_OFF);
    let back_off = ceiling.mul_f64(0.5 + fastrand::f64() / 2.0);
    Some(back_off.max(hint.mul_f64(1.0 + fastrand::f64() / 10.0)))
}

/// The error of a fallback, with that of the models before it.
fn after(earlier: Option<ModelError>, error: ModelError) -> ModelError {
    match earlier {
        Some(earlier) => error.map_message(|now| format!("{now}\nbefore that, {earlier}")),
        None => error,
    }
}

fn given_up(error: ModelError, retries: u32) -> ModelError {
    match error.retry_after() {
        Some(hint) if hint > LONGEST_HINT => {
            error.map_message(|why| format!("{why} (it asks for a wait of {} s)", hint.as_secs()))
        }
        _ if retries == 0 => error,
        _ => error.map_message(|why| format!("{why} (after {} attempts)", u64::from(retries) + 1)),
    }
}

async fn unless_stopped<T>(
    stop: &CancellationToken,
    wait: impl Future<Output = T>,
) -> Result<T, ModelError> {
    stop.run_until_cancelled(wait).await.filter(|_| !stop.is_cancelled()).ok_or_else(stopped)
}

fn stopped() -> ModelError {
    ModelError::new(Stopped, "the run ended before the request was made")
}
