//! One exchange with a provider's model, from the request's body to a turn or an error.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use reqwest::Url;
use serde_json::Value;

use super::ask::{Ask, Habits};
use super::endpoint::{Endpoint, Received, shown};
use super::failure::{Failure, hint};
use super::reading::{End, Reading};
use crate::model::ModelErrorKind::{ContextOverflow, Malformed, Refused, Rejected, Truncated};
use crate::model::message::Native;
use crate::model::read::without_reasoning;
use crate::model::schema::Dialect;
use crate::model::{ModelError, ReplySchema, Request, Response, Turn, Usage};
use crate::secret::excerpt;

/// Requests that may continue one turn.
const MAX_CONTINUATIONS: u32 = 10;

pub(in crate::model) struct Remote {
    endpoint: Arc<Endpoint>,
    model: String,
    full_name: String,
    url: Url,
    learnt: Mutex<Learnt>,
}

/// What the server's refusals have shown, so that no later request meets the same one.
struct Learnt {
    habits: Habits,
    refused_schemas: HashSet<u64>,
}

/// What the attempts at one turn have come to so far.
#[derive(Default)]
pub(in crate::model) struct Progress {
    pub(in crate::model) usage: Usage,
    unfinished: Option<Box<Reading>>,
    continuations: u32,
}

impl Remote {
    pub(in crate::model) fn new(endpoint: Arc<Endpoint>, model: &str) -> Self {
        let is_openai = endpoint.is_under("openai.com") || endpoint.is_under("azure.com");
        let keeps_tools = is_openai || endpoint.is_under("openrouter.ai");
        let habits = Habits { new_token_limit: is_openai, keeps_tools, refuses_schema: false };
        Self {
            model: model.to_owned(),
            full_name: format!("{}/{model}", endpoint.provider.name),
            url: endpoint.url(model),
            learnt: Mutex::new(Learnt { habits, refused_schemas: HashSet::new() }),
            endpoint,
        }
    }

    pub(in crate::model) fn searches(&self, beside_tools: bool) -> bool {
        (self.endpoint.provider.searches)(&self.model, beside_tools)
    }

    pub(in crate::model) fn reads_pdfs(&self) -> bool {
        self.endpoint.provider.reads_pdfs
    }

    /// One HTTP request. `None` means that a different one must follow.
    pub(in crate::model) async fn attempt(
        &self,
        request: &Request,
        progress: &mut Progress,
    ) -> Result<Option<Response>, ModelError> {
        let provider = self.endpoint.provider;
        let (body, habits) = {
            let ask = self.ask(request, progress);
            let body = serde_json::to_vec(&(provider.write)(&ask)?);
            (body.map_err(|error| ModelError::new(Rejected, error.to_string()))?, ask.habits)
        };
        let Received { status, headers, body } = self.endpoint.post(&self.url, body).await?;
        let mut reply: Value = serde_json::from_slice(&body).unwrap_or_default();
        progress.usage += (provider.usage)(&reply);
        if let Some(failure) = Failure::find(status.as_u16(), &headers, &reply, &body) {
            if self.learn(&failure, request, habits) {
                return Ok(None);
            }
            let message = self.quote(&failure.message);
            return Err(failure.into_error(provider, &shown(&self.url), &message));
        }
        let Some(reading) = (provider.read)(&mut reply) else {
            let (name, said) = (provider.name, self.quote(&String::from_utf8_lossy(&body)));
            let message = format!("the response is not a reply of the {name} API: `{said}`");
            return Err(ModelError::new(Malformed, message)
                .with_hint(format!("check {}", provider.url_variable)));
        };
        self.conclude(reading, request, progress)
    }

    fn ask<'a>(&'a self, request: &'a Request, progress: &'a Progress) -> Ask<'a> {
        let learnt = self.learnt();
        let schema = request.reply_schema().map(ReplySchema::id);
        let refuses_schema = schema.is_some_and(|id| learnt.refused_schemas.contains(&id));
        Ask {
            request,
            full_name: &self.full_name,
            model: &self.model,
            dialect: self.endpoint.provider.dialect,
            habits: Habits { refuses_schema, ..learnt.habits },
            unfinished: progress.unfinished.as_deref(),
        }
    }

    /// Whether the refusal is of something that the next request will do differently.
    fn learn(&self, failure: &Failure, request: &Request, sent: Habits) -> bool {
        if !matches!(failure.status, 400 | 422 | 500) {
            return false;
        }
        let dialect = self.endpoint.provider.dialect;
        let is_compatible = dialect == Dialect::Compatible;
        let withheld_tools = !request.may_call_tools() && !request.tools.is_empty();
        let schema = request.reply_schema().filter(|schema| schema.form(dialect).wire.is_some());
        let mut learnt = self.learnt();
        if is_compatible && !sent.new_token_limit && wants_new_token_limit(failure, request) {
            learnt.habits.new_token_limit = true;
        } else if is_compatible && !sent.keeps_tools && withheld_tools && wants_tools(failure) {
            learnt.habits.keeps_tools = true;
        } else if let Some(schema) =
            schema.filter(|_| !sent.refuses_schema && blames_schema(failure))
        {
            learnt.refused_schemas.insert(schema.id());
        } else {
            return false;
        }
        true
    }

    fn conclude(
        &self,
        mut reading: Reading,
        request: &Request,
        progress: &mut Progress,
    ) -> Result<Option<Response>, ModelError> {
        if let Some(start) = progress.unfinished.take_if(|_| !matches!(reading.end, End::Failed(_)))
        {
            reading = start.followed_by(reading);
        }
        let error = match &reading.end {
            End::Finished => return Ok(Some(self.response(reading, request))),
            End::Paused(_) if progress.continuations < MAX_CONTINUATIONS => {
                progress.continuations += 1;
                progress.unfinished = Some(Box::new(reading));
                return Ok(None);
            }
            End::Paused(_) => {
                let message =
                    format!("the turn is unfinished after {MAX_CONTINUATIONS} continuations");
                ModelError::new(Truncated, message).with_hint("ask for less in one prompt")
            }
            End::Truncated => self.truncated(request),
            End::OutOfContext => {
                let message = "the reply was truncated at the end of the model's context window";
                let hint = hint(ContextOverflow, self.endpoint.provider).unwrap_or_default();
                ModelError::new(Truncated, message).with_hint(hint)
            }
            End::Refused(why) => ModelError::new(
                Refused,
                format!("the model refused to answer: {}", self.quote(why)),
            ),
            End::Failed(why) | End::Rejected(why) => {
                let kind = if matches!(reading.end, End::Failed(_)) { Malformed } else { Rejected };
                ModelError::new(kind, format!("the provider ended the reply: {}", self.quote(why)))
            }
        };
        Err(error.with_reply(self.endpoint.without_secrets(&reading.text)))
    }

    fn response(&self, reading: Reading, request: &Request) -> Response {
        let Reading { mut text, mut calls, native, .. } = reading;
        // A provider that gives ids needs them back as they were.
        if matches!(
            self.endpoint.provider.dialect,
            Dialect::Compatible | Dialect::Ollama | Dialect::Gemini
        ) {
            super::fill_in_ids(&mut calls, request);
        }
        text.drain(..text.len() - without_reasoning(&text).len());
        let native =
            (!native.is_null()).then(|| Native { model: self.full_name.clone(), content: native });
        Response { turn: Turn { text, calls, native }, ..Response::default() }
    }

    fn truncated(&self, request: &Request) -> ModelError {
        let dialect = self.endpoint.provider.dialect;
        let default =
            (dialect == Dialect::Anthropic).then_some(super::anthropic::DEFAULT_MAX_TOKENS);
        let limit = match request.max_tokens.or(default) {
            Some(limit) => format!("the limit of {limit} tokens (max_tokens)"),
            None => "the server's own token limit (max_tokens, or the context length)".to_owned(),
        };
        let also = if dialect == Dialect::Ollama { ", or the model's num_ctx" } else { "" };
        ModelError::new(Truncated, format!("the reply was truncated at {limit}"))
            .with_hint(format!("raise --max-tokens or @max_tokens{also}"))
    }

    /// A server's words on one line, without a key and with nothing that drives a terminal.
    fn quote(&self, said: &str) -> String {
        excerpt(&self.endpoint.without_secrets(said))
    }

    fn learnt(&self) -> MutexGuard<'_, Learnt> {
        self.learnt.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn wants_new_token_limit(failure: &Failure, request: &Request) -> bool {
    request.max_tokens.is_some()
        && failure.mentions(&["max_completion_tokens"])
        && failure.mentions(&["unsupported", "not supported"])
}

fn wants_tools(failure: &Failure) -> bool {
    failure.mentions(&["without `tools", "without tools", "toolconfig field must be defined"])
        || (failure.mentions(&["tools"])
            && failure.mentions(&["required", "must be", "must define"]))
}

/// Whether the server cannot enforce this schema, or any.
fn blames_schema(failure: &Failure) -> bool {
    let unsupported = ["not support", "unsupported", "unavailable", "cannot be", "too complex"];
    failure.mentions(&["grammar", "too many states", "schema conversion failed"])
        || (failure.mentions(&["response_format", "schema", "output_config", "text.format"])
            && failure.mentions(&unsupported))
}
