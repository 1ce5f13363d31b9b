//! What surrounds every request to every model: limits, time-outs, retries and fallbacks.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Semaphore, SemaphorePermit};
use tokio_util::sync::CancellationToken;

use super::ModelErrorKind::{
    Budget, Configuration, RateLimited, Refused, Stopped, Timeout, Truncated,
};
use super::account::{Account, Budgets};
use super::pace::{Pace, Slot};
use super::pool::Pool;
use super::price::{OwnPrice, Prices};
use super::provider::Progress;
use super::route::{Backend, Target};
use super::{
    ModelError, ModelNames, OwnModel, ProviderModel, Request, Response, Route, Spending, Usage,
};
use crate::env::Env;

const DEFAULT_CONCURRENCY: usize = 16;
const FIRST_BACK_OFF: Duration = Duration::from_millis(500);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(30);
/// A server that asks for a longer wait is not having a transient fault.
const LONGEST_HINT: Duration = Duration::from_secs(120);

#[derive(Debug, Clone, Copy)]
pub(crate) struct Settings {
    /// Requests in flight, over all providers.
    pub(crate) concurrency: Option<usize>,
    /// For the whole of one attempt.
    pub(crate) timeout: Duration,
    /// For each model of a route.
    pub(crate) retries: u32,
    pub(crate) budgets: Budgets,
}

/// What happens to a request before it has its answer.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Notice<'a> {
    /// An attempt has left the queue.
    Sent,
    /// An attempt is over.
    Spent {
        model: &'a str,
        usage: Usage,
        cost: Option<f64>,
        answered: bool,
    },
    Retry {
        cause: &'a ModelError,
        wait: Duration,
    },
    Fallback {
        cause: &'a ModelError,
        next: &'a str,
    },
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
        let limit = settings.concurrency.map(|limit| limit.clamp(1, Semaphore::MAX_PERMITS));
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
            pace: Arc::new(Pace::new(pool.concurrency)),
            backend: Backend::Own(model),
        };
        let inherited = parent.into_iter().flat_map(|parent| parent.own.iter().cloned());
        let own = inherited.chain(models.into_iter().map(target)).collect();
        let concurrency = limit.map_or(ceiling, |limit| limit.min(ceiling));
        let prices = Prices::new(prices);
        Self { settings, env, concurrency, own, prices, account, pool }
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
        stop: &CancellationToken,
        listener: Listener<'_>,
    ) -> Result<Response, ModelError> {
        let mut usage = Usage::default();
        let mut failure: Option<ModelError> = None;
        for target in route.order(request) {
            if let Some(cause) = &failure {
                listener(Notice::Fallback { cause, next: &target.name });
            }
            let answer = self.send_with_retries(target, request, &mut usage, stop, listener).await;
            let error = match answer {
                Ok(response) => {
                    return Ok(Response { usage, model: target.name.clone(), ..response });
                }
                Err(error) if matches!(error.kind(), Budget | Stopped) => {
                    return Err(error.with_usage(usage));
                }
                Err(error) => error.with_model(&target.name),
            };
            // A model that was cut off or declined has answered, and another is not asked instead.
            let answered = matches!(error.kind(), Truncated | Refused);
            failure = Some(match failure {
                Some(earlier) => error.map_message(|now| format!("{now}\nbefore that, {earlier}")),
                None => error,
            });
            if answered {
                break;
            }
        }
        Err(failure.unwrap_or_else(stopped).with_usage(usage))
    }

    /// Asks one model until it answers, its fault is not transient, or the retries run out.
    async fn send_with_retries(
        &self,
        target: &Target,
        request: &Request,
        total: &mut Usage,
        stop: &CancellationToken,
        listener: Listener<'_>,
    ) -> Result<Response, ModelError> {
        let (mut retries, mut progress) = (0, Progress::default());
        loop {
            self.check_budget()?;
            let (slot, permits) = unless_stopped(stop, self.admit(target)).await?;
            self.check_budget()?;
            listener(Notice::Sent);
            let answer = self.attempt(target, request, &mut progress).await;
            let usage = std::mem::take(&mut progress.usage);
            let answered = matches!(answer, Ok(Some(_)));
            // An answer that came with no counts was not free.
            let cost = self.cost(&target.name, usage).filter(|_| usage.total() > 0);
            if answered || usage.total() > 0 {
                self.account.charge(usage, cost.into());
            }
            *total += usage;
            listener(Notice::Spent { model: &target.name, usage, cost, answered });
            let error = match answer {
                Ok(response) => {
                    slot.succeeded();
                    match response {
                        Some(response) => return Ok(response),
                        None => continue,
                    }
                }
                Err(error) => error,
            };
            let wait = wait_before_retry(&error, retries);
            match wait {
                Some(wait) if error.kind() == RateLimited => slot.was_limited(wait),
                _ => drop(slot),
            }
            drop(permits);
            let Some(wait) = wait.filter(|_| retries < self.settings.retries) else {
                return Err(given_up(error, retries));
            };
            retries += 1;
            listener(Notice::Retry { cause: &error.with_model(&target.name), wait });
            unless_stopped(stop, tokio::time::sleep(wait)).await?;
        }
    }

    /// Waits for room. A credential that is paused holds no place that another could use.
    async fn admit<'a>(&'a self, target: &'a Target) -> (Slot<'a>, Vec<SemaphorePermit<'a>>) {
        loop {
            target.pace.resumed().await;
            let mut permits = self.account.enter().await;
            let slot = target.pace.slot().await;
            if target.pace.is_paused() {
                continue;
            }
            permits.extend(self.pool.in_flight.acquire().await.ok());
            if !target.pace.is_paused() {
                return (slot, permits);
            }
        }
    }

    async fn attempt(
        &self,
        target: &Target,
        request: &Request,
        progress: &mut Progress,
    ) -> Result<Option<Response>, ModelError> {
        let limit = self.settings.timeout;
        // Boxed here, so that the many requests that are only waiting stay small.
        let answer = Box::pin(tokio::time::timeout(limit, target.attempt(request, progress))).await;
        answer.unwrap_or_else(|_| {
            let message = format!("timed out with no whole reply after {limit:?}");
            Err(ModelError::new(Timeout, message).with_hint("raise --timeout"))
        })
    }
}

/// `None` if trying again is of no use. A server's hint can only lengthen the wait.
fn wait_before_retry(error: &ModelError, retries: u32) -> Option<Duration> {
    let hint = error.retry_after().unwrap_or_default();
    if !error.is_transient() || hint > LONGEST_HINT {
        return None;
    }
    let ceiling = FIRST_BACK_OFF.saturating_mul(1 << retries.min(16)).min(LONGEST_BACK_OFF);
    let back_off = ceiling.mul_f64(0.5 + fastrand::f64() / 2.0);
    Some(back_off.max(hint.mul_f64(1.0 + fastrand::f64() / 10.0)))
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
