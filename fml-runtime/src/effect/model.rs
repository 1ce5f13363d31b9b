//! A request to a model.

use std::pin::pin;
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use futures_util::future::{Either, OptionFuture, select};
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::SetOnce;
use tokio::time::Instant;
use tracing::Instrument;

use super::partial::Publisher;
use super::sequence::Deadline;
use super::stopwatch::Waiting;
use super::{Effect, EventKind, Receipt, SessionSetup, Site, journaled, perform, spans};
use crate::error::{Error, Result};
use crate::journal::{Origin, Position, hash};
use crate::lock;
use crate::model::{
    Asker, File, Generation, Message, Native, Notice, Part, Peers, Request, Response, Route,
    TextSink, ToolCall, ToolResult, Turn, Usage,
};
use crate::outline;
use crate::record::EffectKind;
use crate::record::payload::{self, FileHash, ModelRequest, Reply, ReplyCall};
use crate::schema::placeholder;
use crate::sort::sort_by;

pub(super) struct Ask<'a> {
    pub setup: &'a SessionSetup,
    pub request: &'a Request,
    /// Put off by the time that the request waits for its turn.
    pub deadline: Option<&'a mut Deadline>,
    /// If the answer is to be shown as it grows.
    pub publisher: Option<&'a mut Publisher>,
    /// Where the last rejected answer is. An entry before it is of an older conversation.
    pub after: Option<Position>,
}

/// A model's turn.
pub(crate) struct Answer {
    pub turn: Turn,
    pub model: String,
    /// Whether it cost nothing, because an earlier run had paid for it.
    pub reused: bool,
    /// The value of its text, if that is not to be checked.
    pub accepted: Option<Value>,
    pub(super) position: Option<Position>,
}

/// What the attempts at one request have come to.
#[derive(Default)]
struct Attempts {
    retries: u32,
    total: Usage,
    /// The tokens of the attempt that answered.
    usage: Option<Usage>,
    cost: Option<f64>,
    /// Whether any has been reported.
    is_told: bool,
}

impl Ask<'_> {
    pub(super) async fn perform(self, site: Site<'_>, step: u32) -> Result<Answer> {
        let (mut receipt, has_schema) = (Receipt::default(), self.request.schema().is_some());
        let Self { setup, request, .. } = self;
        let reply = perform(site, step, self, &mut receipt).await?;
        if receipt.is_placeholder {
            let model = setup.models.as_ref().and_then(|names| names.iter().next());
            let input_tokens = request.estimated_tokens();
            let cost =
                model.and_then(|it| site.run.scope.client.cost(it, Usage::new(input_tokens, 0)));
            site.emit(EventKind::Estimated { model, input_tokens, cost });
        }
        // A placeholder has the right shape, and cannot know a pattern or an assertion.
        let accepted = receipt.is_placeholder.then(|| match has_schema {
            true => serde_json::from_str(&reply.text).unwrap_or_default(),
            false => reply.text.as_str().into(),
        });
        Ok(Answer { accepted, ..answer(site, reply, receipt) })
    }

    /// The token limit is left out: a reply that was whole under one is whole.
    fn recorded(&self, site: Site<'_>) -> ModelRequest<'_> {
        let Request { system, messages, tools, .. } = self.request;
        let last_turn = messages.iter().rposition(|it| matches!(it, Message::Assistant(_)));
        let (earlier, new) = messages.split_at(last_turn.map_or(0, |at| at + 1));
        // A server need not list its tools in the same order every time.
        let mut tools: Vec<_> = tools.iter().collect();
        sort_by(&mut tools, |a, b| a.name.cmp(&b.name));
        ModelRequest {
            system: (earlier.is_empty() && !system.is_empty()).then(|| (**system).into()),
            messages: new.iter().filter_map(recorded_message).collect(),
            is_final: !self.request.may_call_tools(),
            schema: self.request.schema().map(hash),
            tools: (!tools.is_empty()).then(|| hash(&tools)),
            search: site.outline().is_some_and(|session| session.search),
            history: last_turn.map(|_| hash(&(&**system, earlier))),
            settings: self.request.generation,
        }
    }

    /// `sent` is set when it leaves the queue, to how long it has waited there.
    async fn send(
        self,
        site: Site<'_>,
        route: &Route,
        sent: &SetOnce<(Duration, SystemTime)>,
        hear: &(dyn Fn(Notice<'_>) + Sync),
    ) -> Result<Response> {
        let sending = async {
            let joining = route
                .caches()
                .then(|| Box::pin(self.setup.openings.join(self.request, peers(site))));
            let _writing = site.run.stop.run_until_cancelled(OptionFuture::from(joining)).await;
            let sink = self.publisher.is_some().then(Box::<TextSink>::default);
            let sending = pin!(site.run.scope.client.send(
                route,
                self.request,
                Asker { run: site.run.id, line: site.run.line(), items: site.items },
                sink.as_deref(),
                &site.run.stop,
                hear
            ));
            let Some((publisher, sink)) = self.publisher.zip(sink.as_deref()) else {
                return sending.await;
            };
            let Either::Left((answer, _)) =
                select(sending, Box::pin(publisher.follow(site, self.request, sink))).await;
            answer
        };
        let sending = pin!(sending);
        let answer = match self.deadline {
            None => Ok(sending.await),
            Some(deadline) => {
                let expiry = Box::pin(async {
                    deadline.at += sent.wait().await.0;
                    tokio::time::sleep_until(deadline.at).await;
                    deadline.missed()
                });
                match select(expiry, sending).await {
                    Either::Left((missed, _)) => Err(missed),
                    Either::Right((answer, _)) => Ok(answer),
                }
            }
        };
        answer.and_then(|it| it.map_err(|error| error.into_error(&site.run.secrets)))
    }

    pub(super) fn recall(&self, site: Site<'_>, step: u32) -> Result<Option<Answer>> {
        let mut receipt = Receipt::default();
        let reply = journaled::recall(site, step, self, &mut receipt)?;
        Ok(reply.map(|reply| answer(site, reply, receipt)))
    }
}

fn answer(
    site: Site<'_>,
    reply: Reply,
    Receipt { model, reused, repeated, usage, cost, position, .. }: Receipt,
) -> Answer {
    let model = model.unwrap_or_default();
    // This run paid for it, in an earlier pass.
    let reused = reused && !repeated;
    if reused {
        let client = &site.run.scope.client;
        let saved = usage.and_then(|usage| client.cost(&model, usage)).or(cost);
        client.note_saving(saved);
        site.emit(EventKind::Reused { model: &model, saved });
    }
    if !repeated {
        site.emit(EventKind::Reply { model: &model, text: &reply.text, reused });
    }
    Answer { turn: to_turn(reply), model, reused, accepted: None, position }
}

impl Effect for Ask<'_> {
    type Outcome = Reply;

    fn kind(&self) -> EffectKind {
        EffectKind::Model
    }

    fn request(&self, site: Site<'_>) -> impl Serialize {
        self.recorded(site)
    }

    /// Settings were no part of a request then.
    fn version_1_hash(&self, site: Site<'_>) -> Option<String> {
        let without = || ModelRequest { settings: Generation::default(), ..self.recorded(site) };
        (!self.request.generation.is_default()).then(|| hash(&without()))
    }

    fn after(&self) -> Option<Position> {
        self.after
    }

    fn accepts_model(&self, model: Option<&str>) -> bool {
        let both = self.setup.models.as_ref().zip(model);
        both.is_none_or(|(chosen, model)| chosen.iter().any(|name| name == model))
    }

    async fn run_live(self, site: Site<'_>, receipt: &mut Receipt) -> Result<Reply> {
        let both = self.setup.route.as_ref().zip(self.setup.models.as_ref());
        let (route, names) =
            both.ok_or_else(|| Error::configuration("the session has no model"))?;
        let first = names.iter().next().unwrap_or_default();
        let span = spans::request(site, first, self.request);
        let (queued, sent, attempts) = (Instant::now(), SetOnce::new(), Mutex::default());
        let waiting = Mutex::new(Some(Waiting::new(&site.run.outer.stopwatches)));
        let hear = |notice: Notice<'_>| match notice {
            Notice::Sent => {
                lock(&waiting).take();
                let _ = sent.set((queued.elapsed(), SystemTime::now()));
            }
            notice => report(site, notice, &mut lock(&attempts)),
        };
        let answer = match () {
            #[cfg(feature = "cli")]
            () if site.run.scope.settings.defers => super::deferred::send(
                site,
                (route, self.request),
                &self.recorded(site),
                receipt,
                &hear,
            ),
            () => self.send(site, route, &sent, &hear).instrument(span.clone()).await,
        };
        let Attempts { retries, total, usage, cost, is_told } =
            std::mem::take(&mut *lock(&attempts));
        (receipt.sent, receipt.retries, receipt.usage) =
            (sent.get().map(|it| it.1), retries, usage);
        receipt.cost = cost;
        receipt.model = match &answer {
            Ok(response) => Some(response.model.clone()),
            Err(error) => error.model().map(str::to_owned),
        };
        if receipt.sent.is_some() {
            spans::answered(&span, receipt.model.as_deref(), total);
            if !is_told {
                let model = receipt.model.as_deref().unwrap_or(first);
                let cost = site.run.scope.client.cost(model, total).map(|_| 0.0);
                site.emit(EventKind::Spent { model, usage: total, cost });
            }
        }
        answer.map(|it| to_reply(it.turn)).inspect_err(|error| spans::failed(&span, error))
    }

    fn dry_outcome(&self) -> Option<Reply> {
        let name = self.request.session();
        let text = match self.request.schema() {
            Some(schema) => placeholder(schema, name).to_string(),
            None => format!("<{name}>"),
        };
        Some(Reply { text, ..Reply::default() })
    }
}

/// Items start as those of their run do, and other conversations as those of other runs, if any.
fn peers(site: Site<'_>) -> Peers {
    let is_inner = site.run.outer.plan.is_some();
    let is_only_run = matches!(site.run.options.origin, Origin::Continuing) && !is_inner;
    let asks = |session: &&outline::Session| !matches!(session.reply, outline::Reply::Nothing);
    let is_only_session = site.run.outline.sessions.iter().filter(asks).count() == 1;
    let group = match site.address().0.iter().any(|segment| segment.item.is_some()) {
        true => Some(site.run.id),
        false => (!is_only_run).then_some(0),
    };
    Peers { group, share_system: !(is_only_run && is_only_session) }
}

/// Tokens are reported at once, since the run may be dropped before the request has its answer.
fn report(site: Site<'_>, notice: Notice<'_>, attempts: &mut Attempts) {
    let message = &match notice {
        Notice::Spent { model, usage, cost, answered } if answered || usage.total() > 0 => {
            (attempts.is_told, attempts.usage) = (true, answered.then_some(usage));
            attempts.cost = cost.filter(|_| answered);
            attempts.total += usage;
            if !answered {
                // A journal that cannot grow says so with the request's own entry.
                drop(site.note_attempt(model, usage, cost));
            }
            return site.emit(EventKind::Spent { model, usage, cost });
        }
        Notice::Sent | Notice::Spent { .. } => return,
        Notice::Warning(message) => return site.emit(EventKind::Warning { message }),
        Notice::Retry { cause, wait: Some(wait) } => format!("{cause}; trying again in {wait:.1?}"),
        Notice::Retry { cause, wait: None } => format!("{cause}; it goes into the next batch"),
        Notice::Fallback { cause, next } => format!("{cause}; falling back to {next}"),
    };
    attempts.retries += 1;
    site.emit(EventKind::Retry { message });
}

fn recorded_message(message: &Message) -> Option<payload::Message<'_>> {
    let hashed = |file: &File| FileHash {
        name: file.name.clone(),
        media_type: file.media_type.clone(),
        hash: hash(file),
    };
    match message {
        Message::User(parts) => {
            let parts = parts.iter().map(|part| match part {
                Part::Text(text) => payload::Part::Text(text.into()),
                Part::Pdf(file) => payload::Part::Pdf(hashed(file)),
                Part::Image(file) => payload::Part::Image(hashed(file)),
            });
            Some(payload::Message::User(parts.collect()))
        }
        Message::ToolResults(results) => {
            let recorded = results.iter().map(|result| {
                if result.images.is_empty() {
                    return json!(result);
                }
                let mut recorded = json!(ToolResult { images: Vec::new(), ..result.clone() });
                recorded["images"] = result.images.iter().map(|it| json!(hashed(it))).collect();
                recorded
            });
            Some(payload::Message::ToolResults(recorded.collect()))
        }
        Message::Assistant(_) => None,
    }
}

fn to_reply(Turn { text, calls, native }: Turn) -> Reply {
    let call = |ToolCall { id, name, arguments }| ReplyCall { id, name, arguments };
    let native = native.map(|Native { model, content }| payload::Native { model, content });
    Reply { text, calls: calls.into_iter().map(call).collect(), native }
}

fn to_turn(Reply { text, calls, native }: Reply) -> Turn {
    let call = |ReplyCall { id, name, arguments }| ToolCall { id, name, arguments };
    let native = native.map(|payload::Native { model, content }| Native { model, content });
    Turn { text, calls: calls.into_iter().map(call).collect(), native }
}
