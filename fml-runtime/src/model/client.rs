//! What surrounds every request to every model: limits, time-outs, retries and fallbacks.

use std::pin::pin;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use futures_util::future::{Either, select};
use tokio::sync::{Semaphore, SemaphorePermit};

use super::ModelErrorKind::{Budget, RateLimited, Refused, Stopped, Timeout, Truncated};
use super::pace::Slot;
use super::provider::Progress;
use super::route::{Catalog, Target};
use super::{ModelError, OwnModel, Request, Response, Route, Usage};
use crate::env::Env;
use crate::stop::Stop;

const FIRST_BACK_OFF: Duration = Duration::from_millis(500);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(30);
/// A server that asks for a longer wait is not having a passing fault.
const LONGEST_HINT: Duration = Duration::from_secs(120);

#[derive(Debug, Clone, Copy)]
pub(crate) struct Settings {
    /// Requests in flight, over all providers.
    pub(crate) concurrency: usize,
    /// For the whole of one attempt.
    pub(crate) timeout: Duration,
    /// For each model of a route.
    pub(crate) retries: u32,
    pub(crate) token_budget: Option<u64>,
}

/// What happens to a request before it has its answer.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Notice<'a> {
    /// An attempt has left the queue.
    Sent,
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

/// Sends the requests of every run of one runtime.
pub(crate) struct Client {
    settings: Settings,
    catalog: Catalog,
    in_flight: Semaphore,
    spent: AtomicU64,
}

impl Client {
    pub(crate) fn new(settings: Settings, env: Env, own: Vec<(String, OwnModel)>) -> Self {
        let concurrency = settings.concurrency.clamp(1, Semaphore::MAX_PERMITS);
        let catalog = Catalog::new(env, own, concurrency);
        Self { settings, catalog, in_flight: Semaphore::new(concurrency), spent: AtomicU64::new(0) }
    }

    /// Resolves a comma-separated list of models. It checks their settings and sends nothing.
    pub(crate) fn route(&self, names: &str) -> Result<Route, ModelError> {
        self.catalog.route(names)
    }

    /// Fails once the token budget is spent.
    pub(crate) fn check_budget(&self) -> Result<(), ModelError> {
        let spent = self.spent.load(Ordering::Relaxed);
        let Some(budget) = self.settings.token_budget.filter(|budget| spent >= *budget) else {
            return Ok(());
        };
        let message = format!("the token budget of {budget} is spent: {spent} tokens were used");
        Err(ModelError::new(Budget, message).with_hint("raise --token-budget"))
    }

    /// The next turn of the conversation. `stop` ends a wait, but never a request in flight. The
    /// usage, of an error too, covers every attempt.
    pub(crate) async fn send(
        &self,
        route: &Route,
        request: &Request,
        stop: &Stop,
        listener: Listener<'_>,
    ) -> Result<Response, ModelError> {
        let mut usage = Usage::default();
        let mut failure: Option<ModelError> = None;
        for target in route.order(request) {
            if let Some(cause) = &failure {
                listener(Notice::Fallback { cause, next: &target.name });
            }
            let mut progress = Progress::default();
            let answer = self.persist(target, request, &mut progress, stop, listener).await;
            usage += progress.usage;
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

    /// Asks one model until it answers or a fault does not pass.
    async fn persist(
        &self,
        target: &Target,
        request: &Request,
        progress: &mut Progress,
        stop: &Stop,
        listener: Listener<'_>,
    ) -> Result<Response, ModelError> {
        let mut retries = 0;
        loop {
            self.check_budget()?;
            let (slot, permit) = unless_stopped(stop, self.admit(target)).await?;
            self.check_budget()?;
            listener(Notice::Sent);
            let error = match self.attempt(target, request, progress).await {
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
            drop(permit);
            let Some(wait) = wait.filter(|_| retries < self.settings.retries) else {
                return Err(given_up(error, retries));
            };
            retries += 1;
            listener(Notice::Retry { cause: &error.with_model(&target.name), wait });
            unless_stopped(stop, tokio::time::sleep(wait)).await?;
        }
    }

    /// Waits for room. A provider that is paused holds no place that another could use.
    async fn admit<'a>(&'a self, target: &'a Target) -> (Slot<'a>, Option<SemaphorePermit<'a>>) {
        loop {
            let slot = target.pace.slot().await;
            let permit = self.in_flight.acquire().await.ok();
            if target.pace.paused_until().is_none() {
                return (slot, permit);
            }
        }
    }

    async fn attempt(
        &self,
        target: &Target,
        request: &Request,
        progress: &mut Progress,
    ) -> Result<Option<Response>, ModelError> {
        let (limit, before) = (self.settings.timeout, progress.usage.total());
        // Boxed here, so that the many requests that are only waiting stay small.
        let attempt = Box::pin(tokio::time::timeout(limit, target.attempt(request, progress)));
        let answer = attempt.await;
        let cost = progress.usage.total() - before;
        let add = |spent: u64| Some(spent.saturating_add(cost));
        let _ = self.spent.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add);
        answer.unwrap_or_else(|_| {
            let message = format!("timed out with no whole reply after {limit:?}");
            Err(ModelError::new(Timeout, message).with_hint("raise --timeout"))
        })
    }
}

/// `None` if trying again is of no use.
fn wait_before_retry(error: &ModelError, retries: u32) -> Option<Duration> {
    match error.retry_after() {
        _ if !error.is_passing() => None,
        Some(hint) if hint > LONGEST_HINT => None,
        Some(hint) => Some(hint.mul_f64(1.0 + fastrand::f64() / 10.0)),
        None => {
            let ceiling = FIRST_BACK_OFF.saturating_mul(1 << retries.min(16)).min(LONGEST_BACK_OFF);
            Some(ceiling.mul_f64(0.5 + fastrand::f64() / 2.0))
        }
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

async fn unless_stopped<T>(stop: &Stop, wait: impl Future<Output = T>) -> Result<T, ModelError> {
    match select(pin!(wait), pin!(stop.wait())).await {
        Either::Left((value, _)) if !stop.is_set() => Ok(value),
        _ => Err(stopped()),
    }
}

fn stopped() -> ModelError {
    ModelError::new(Stopped, "the run ended before the request was made")
}
