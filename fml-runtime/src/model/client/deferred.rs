//! Requests that go through a batch API. An attempt is left in an outbox, and its result is taken
//! from an inbox when the same request is made again; retries and fallbacks go on from there.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::retry::given_up;
use super::{Client, Listener, Notice, after};
use crate::lock;
use crate::model::ModelErrorKind::{Budget, Configuration, Refused, Truncated};
use crate::model::provider::batch::{BatchApi, Outcome};
use crate::model::provider::{Progress, Remote};
use crate::model::route::{Backend, Target, without_stray_calls};
use crate::model::{ModelError, Request, Response, Route, Usage};
use crate::record::Cost;
use crate::sort::sort_by;

/// Of the price of a request by itself, at every provider.
const BATCH_SHARE: f64 = 0.5;
/// More than an entry, or a whole batch, adds to the bodies.
const WRAPPING_BYTES: usize = 256;

#[derive(Default)]
pub(super) struct Mailbox {
    outbox: IndexMap<String, Unsent>,
    inbox: HashMap<String, Delivery>,
    /// By ticket.
    turns: HashMap<String, Box<Turn>>,
}

/// An attempt that has no result yet.
pub(crate) struct Unsent {
    pub id: String,
    pub model: String,
    pub body: String,
    version: Option<(&'static str, &'static str)>,
    input_tokens: u64,
}

pub(crate) struct Delivery {
    pub model: String,
    pub outcome: Outcome,
    /// Whether an earlier process sent it. What failed then is tried again, as in any rerun.
    pub is_earlier: bool,
}

/// What the attempts at one request have come to.
#[derive(Default)]
struct Turn {
    attempts: u32,
    /// Its position in the route, and its retries so far.
    target: usize,
    retries: u32,
    progress: Progress<'static>,
    usage: Usage,
    /// The error of the earlier models in the list of fallbacks.
    failure: Option<ModelError>,
}

impl Route {
    /// Fails unless each of its models has a batch API.
    pub(crate) fn check_batches(&self) -> Result<(), ModelError> {
        self.0.iter().try_for_each(|target| batch_api(target).map(drop))
    }
}

impl Client {
    pub(crate) fn batch_api(&self, model: &str) -> Result<BatchApi, ModelError> {
        batch_api(&self.target(model)?)
    }

    pub(crate) fn retries(&self) -> u32 {
        self.settings.retries
    }

    /// As [`send`](Self::send), but `None` means "not yet". `attempt_id` names each attempt.
    pub(crate) fn send_deferred(
        &self,
        route: &Route,
        request: &Request,
        attempt_id: &dyn Fn(u32) -> String,
        listener: Listener<'_>,
    ) -> Result<Option<Response>, ModelError> {
        let (targets, ticket) = (route.order(request).collect::<Vec<_>>(), attempt_id(0));
        let mut turn = lock(&self.mailbox).turns.remove(&ticket).unwrap_or_default();
        loop {
            let id = attempt_id(turn.attempts);
            let delivery = lock(&self.mailbox).inbox.remove(&id);
            let Some(Delivery { model, outcome, is_earlier }) = delivery else {
                let target = targets[turn.target];
                let (body, version) = remote(target)?.write_batched(request, &mut turn.progress)?;
                let (model, input_tokens) = (target.name.clone(), request.estimated_tokens());
                let mailbox = &mut *lock(&self.mailbox);
                mailbox
                    .outbox
                    .insert(id.clone(), Unsent { id, model, body, version, input_tokens });
                mailbox.turns.insert(ticket, turn);
                return Ok(None);
            };
            turn.attempts += 1;
            turn.target = targets.iter().position(|it| it.name == model).unwrap_or(turn.target);
            let target = targets[turn.target];
            let error = match self.receive(target, request, outcome, &mut turn, listener) {
                Ok(None) => continue,
                Ok(Some(response)) => {
                    listener(Notice::Sent);
                    self.warn_of_dropped(&target.name, request, &response.dropped, listener);
                    return Ok(Some(Response { usage: turn.usage, model, ..response }));
                }
                Err(error) => error.with_model(&target.name),
            };
            let has_answered = matches!(error.kind(), Truncated | Refused);
            if is_earlier && !has_answered {
                continue;
            }
            if error.is_transient() && turn.retries < self.settings.retries {
                turn.retries += 1;
                listener(Notice::Retry { cause: &error, wait: None });
                continue;
            }
            let error = after(turn.failure.take(), given_up(error, turn.retries));
            let Some(next) = targets.get(turn.target + 1).filter(|_| !has_answered) else {
                listener(Notice::Sent);
                return Err(error.with_usage(turn.usage));
            };
            listener(Notice::Fallback { cause: &error, next: &next.name });
            (turn.target, turn.retries) = (turn.target + 1, 0);
            (turn.progress, turn.failure) = (Progress::default(), Some(error));
        }
    }

    /// Reads one attempt's result, and counts what it used.
    fn receive(
        &self,
        target: &Target,
        request: &Request,
        outcome: Outcome,
        turn: &mut Turn,
        listener: Listener<'_>,
    ) -> Result<Option<Response>, ModelError> {
        let answer = remote(target)?.read_batched(outcome, request, &mut turn.progress);
        let answer = answer.and_then(|response| without_stray_calls(request, response));
        let (usage, answered) = (turn.progress.take_usage(request), matches!(answer, Ok(Some(_))));
        self.charge(&target.name, (usage, BATCH_SHARE), answered, listener);
        turn.usage += usage;
        answer
    }

    pub(crate) fn take_outbox(&self) -> Vec<Unsent> {
        lock(&self.mailbox).outbox.drain(..).map(|(_, unsent)| unsent).collect()
    }

    pub(crate) fn deliver(&self, id: &str, delivery: Delivery) {
        lock(&self.mailbox).inbox.insert(id.to_owned(), delivery);
    }

    /// A batch cannot be stopped halfway, so it is not sent if its input alone would pass a budget.
    pub(crate) fn check_budget_for(&self, requests: &[Unsent]) -> Result<(), ModelError> {
        self.check_budget()?;
        let tokens = requests.iter().map(|it| it.input_tokens).sum();
        let cost = |it: &Unsent| self.cost(&it.model, Usage::new(it.input_tokens, 0));
        let priced = requests.iter().filter(|_| self.account.limits_cost());
        let dollars = priced.filter_map(cost).sum::<f64>() * BATCH_SHARE;
        if self.account.affords(tokens, dollars) {
            return Ok(());
        }
        let cost = if dollars > 0.0 {
            format!(" or {}", Cost::from(Some(dollars)))
        } else {
            String::new()
        };
        let message = format!(
            "the budget has no room for the next batch, whose input alone is about {tokens} tokens{cost}"
        );
        Err(ModelError::new(Budget, message).with_hint("raise --token-budget or --max-cost"))
    }

    /// As few batches as the providers' limits allow. The requests of each are sorted by model.
    pub(crate) fn split(
        &self,
        mut requests: Vec<Unsent>,
    ) -> Result<Vec<(BatchApi, Vec<Unsent>)>, ModelError> {
        sort_by(&mut requests, |a, b| (a.version, &a.model).cmp(&(b.version, &b.model)));
        let (mut batches, mut bytes) = (Vec::<(BatchApi, Vec<Unsent>)>::new(), 0);
        for request in requests {
            let size = request.body.len() + WRAPPING_BYTES;
            match batches.last_mut() {
                Some((api, batch))
                    if takes(api, batch, &request) && bytes + size <= api.limits().bytes =>
                {
                    bytes += size;
                    batch.push(request);
                }
                _ => {
                    let mut api = self.batch_api(&request.model)?;
                    (api.version, bytes) = (request.version, size);
                    batches.push((api, vec![request]));
                }
            }
        }
        Ok(batches)
    }
}

/// Whether the request may join the batch, its size aside.
fn takes(api: &BatchApi, batch: &[Unsent], request: &Unsent) -> bool {
    let provider = |it: &Unsent| it.model.split('/').next().map(str::to_owned);
    let is_alike = |last: &Unsent| {
        last.model == request.model
            || api.limits().mixes_models && provider(last) == provider(request)
    };
    batch.len() < api.limits().requests
        && api.version == request.version
        && batch.last().is_some_and(is_alike)
}

fn remote(target: &Target) -> Result<&Remote, ModelError> {
    match &target.backend {
        Backend::Remote(remote) => Ok(remote),
        Backend::Own(_) => Err(no_batches(target)),
    }
}

fn batch_api(target: &Target) -> Result<BatchApi, ModelError> {
    remote(target)?.batch_api().ok_or_else(|| no_batches(target))
}

fn no_batches(target: &Target) -> ModelError {
    ModelError::new(
        Configuration,
        format!("{} has no batch API for --deferred to use", target.name),
    )
    .with_hint("choose a model of openai, anthropic or gemini that is not on Vertex")
}
