//! A request to a model.

use std::pin::pin;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::SystemTime;

use futures_util::future::{Either, select};
use serde_json::{Map, Value, json};
use tokio::sync::SetOnce;
use tokio::time::Instant;
use tracing::Instrument;

use super::sequence::Deadline;
use super::{Effect, Receipt, Site, perform};
use crate::error::{Error, Result};
use crate::journal::{Kind, hash};
use crate::model::{Message, Notice, Part, Request, Response, Turn};
use crate::plan::outline::Session;
use crate::runtime::SessionSetup;
use crate::schema::placeholder;
use crate::{EventKind, spans};

pub(super) struct Ask<'a> {
    pub session: &'a Session,
    pub setup: &'a SessionSetup,
    pub request: &'a Request,
    /// Put off by the time that the request waits for its turn.
    pub deadline: Option<&'a mut Deadline>,
}

/// A model's turn.
pub(crate) struct Answer {
    pub turn: Turn,
    pub model: String,
    /// Whether it came from the journal.
    pub reused: bool,
}

impl Ask<'_> {
    pub(super) async fn perform(self, site: Site<'_>, step: u32) -> Result<Answer> {
        let mut receipt = Receipt::default();
        let turn = perform(site, step, self, &mut receipt).await?;
        let (model, reused) = (receipt.model.unwrap_or_default(), receipt.reused);
        if reused {
            site.emit(EventKind::Reused);
        }
        site.emit(EventKind::Reply { model: &model, text: &turn.text, reused });
        Ok(Answer { turn, model, reused })
    }
}

impl Effect for Ask<'_> {
    type Outcome = Turn;

    fn kind(&self) -> Kind {
        Kind::Model
    }

    /// Only what is new since the model's last turn is spelt out, so that a conversation is in the
    /// journal once. The token limit is left out: a reply that was whole under one is whole.
    fn describe(&self, _: Site<'_>) -> Value {
        let Request { system, messages, tools, .. } = self.request;
        let last_turn = messages.iter().rposition(|it| matches!(it, Message::Assistant(_)));
        let (earlier, new) = messages.split_at(last_turn.map_or(0, |at| at + 1));
        // A server need not list its tools in the same order every time.
        let mut tools: Vec<_> = tools.iter().collect();
        tools.sort_by_key(|tool| &tool.name);
        let fields = [
            ("system", (earlier.is_empty() && !system.is_empty()).then(|| json!(&**system))),
            ("messages", Some(new.iter().map(without_files).collect())),
            ("final", (!self.request.may_call_tools()).then_some(true.into())),
            ("schema", self.request.schema().map(|schema| hash(schema).into())),
            ("tools", (!tools.is_empty()).then(|| hash(&tools).into())),
            ("search", self.session.search.then_some(true.into())),
            ("history", last_turn.map(|_| hash(&(&**system, earlier)).into())),
        ];
        let present = |(name, value): (&str, Option<Value>)| Some((name.to_owned(), value?));
        fields.into_iter().filter_map(present).collect::<Map<_, _>>().into()
    }

    fn accepts_model(&self, model: Option<&str>) -> bool {
        let both = self.setup.models.as_ref().zip(model);
        both.is_none_or(|(chosen, model)| chosen.split(',').any(|name| name.trim() == model))
    }

    async fn happen(self, site: Site<'_>, receipt: &mut Receipt) -> Result<Turn> {
        let route = self.setup.route.as_ref();
        let route = route.ok_or_else(|| Error::configuration("the session has no model"))?;
        let span = spans::request(self.setup.models.as_deref().unwrap_or_default(), self.request);
        let (queued, sent, retries) = (Instant::now(), SetOnce::new(), AtomicU32::new(0));
        let hear = |notice: Notice<'_>| {
            let message = &match notice {
                Notice::Sent => {
                    return drop(sent.set((queued.elapsed(), SystemTime::now())));
                }
                Notice::Retry { cause, wait } => format!("{cause}; trying again in {wait:.1?}"),
                Notice::Fallback { cause, next } => format!("{cause}; falling back to {next}"),
            };
            retries.fetch_add(1, Ordering::Relaxed);
            site.emit(EventKind::Retry { message });
        };
        let sending = site.run.runtime.0.client.send(route, self.request, &site.run.stop, &hear);
        let sending = pin!(sending.instrument(span.clone()));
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
        receipt.sent = sent.get().map(|(_, at)| *at);
        receipt.retries = retries.load(Ordering::Relaxed);
        let turn = answer.and_then(|answer| match answer {
            Ok(Response { turn, usage, model }) => {
                (receipt.model, receipt.usage) = (Some(model), Some(usage));
                Ok(turn)
            }
            Err(error) => {
                receipt.model = error.model().map(str::to_owned);
                receipt.usage = receipt.sent.map(|_| error.usage());
                Err(error.into())
            }
        });
        if let Some(usage) = receipt.usage {
            spans::answered(&span, receipt.model.as_deref(), usage);
            site.emit(EventKind::Spent { usage });
        }
        turn.inspect_err(|error| spans::failed(&span, error))
    }

    fn pretend(&self) -> Option<Turn> {
        let name = self.session.name;
        let text = match self.request.schema() {
            Some(schema) => placeholder(schema, name).to_string(),
            None => format!("<{name}>"),
        };
        Some(Response::text(text).turn)
    }
}

/// A message with the hash of each file in place of its bytes.
fn without_files(message: &Message) -> Value {
    let Message::User(parts) = message else { return json!(message) };
    let part = |part: &Part| {
        let (kind, file) = match part {
            Part::Text(_) => return json!(part),
            Part::Pdf(file) => ("pdf", file),
            Part::Image(file) => ("image", file),
        };
        json!({ kind: { "name": file.name, "media_type": file.media_type, "hash": hash(file) } })
    };
    json!({ "user": parts.iter().map(part).collect::<Value>() })
}
