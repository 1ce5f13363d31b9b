//! What surrounds every request to every model: routes, budgets and fallbacks.

#[cfg(feature = "cli")]
pub(super) mod deferred;
pub(super) mod retry;

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use self::retry::Attempts;
use super::ModelErrorKind::{Budget, Configuration, Refused, Stopped, Truncated};
use super::account::{Account, Budgets};
use super::pace::Pace;
use super::pool::Pool;
use super::price::{OwnPrice, Prices};
use super::provider::{Progress, Setting};
use super::route::{Backend, Target};
use super::{
    ModelError, ModelNames, OwnModel, ProviderModel, Request, Response, Route, Spending, TextSink,
    Usage,
};
use crate::env::Env;
use crate::lock;

const DEFAULT_CONCURRENCY: usize = 16;
/// With no time-out set: how long a reply may go without growing.
pub(crate) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);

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
            let max_wait =
                (is_remote && self.settings.timeout.is_none()).then_some(DEFAULT_TIMEOUT);
            let progress = Progress::new(sink, max_wait);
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
}

/// The error of a fallback, with that of the models before it.
fn after(earlier: Option<ModelError>, error: ModelError) -> ModelError {
    match earlier {
        Some(earlier) => error.map_message(|now| format!("{now}\nbefore that, {earlier}")),
        None => error,
    }
}

fn stopped() -> ModelError {
    ModelError::new(Stopped, "the run ended before the request was made")
}
