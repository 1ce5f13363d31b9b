//! One exchange with a provider's model, from the request's body to a turn or an error.

#[cfg(feature = "cli")]
mod batched;

use std::mem;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use reqwest::{Method, RequestBuilder, Url};
use serde_json::Value;
use tokio::time::Instant;

use super::Provider;
use super::completion::{Completion, StopReason};
use super::endpoint::{Endpoint, shown};
use super::exchange::{Exchange, Received, Streaming};
use super::failure::known::{Feature, Meaning};
use super::failure::quirks::{KnownQuirks, Quirks};
use super::failure::{Failure, context_hint};
use super::generation::{self, Setting};
use super::outgoing::Outgoing;
use super::rate_limits;
use super::stream::StreamState;
use crate::model::ModelErrorKind::{Malformed, Refused, Rejected, Truncated};
use crate::model::message::Native;
use crate::model::pace::Readings;
use crate::model::read::{is_json, without_reasoning};
use crate::model::schema::Dialect;
use crate::model::{Message, ModelError, Request, Response, TextSink, Turn, Usage};
use crate::secret::excerpt;

/// Requests that may continue one turn.
const MAX_CONTINUATIONS: u32 = 10;

pub(in crate::model) struct Remote {
    endpoint: Arc<Endpoint>,
    model: String,
    full_name: String,
    /// For a whole reply, and for a stream.
    urls: [Url; 2],
    quirks: Mutex<KnownQuirks>,
}

/// What the attempts at one turn have come to so far.
#[derive(Default)]
pub(in crate::model) struct Progress<'a> {
    /// Hears the answer as it is written.
    pub(in crate::model) sink: Option<&'a TextSink>,
    /// How long a reply may go without growing.
    pub(in crate::model) max_wait: Option<Duration>,
    /// The latest attempt's stream, unless it came to its end.
    stream: Option<StreamState>,
    pub(in crate::model) usage: Usage,
    /// What the latest reply said of the rate limits.
    pub(in crate::model) readings: Option<Box<Readings>>,
    unfinished: Option<Box<Completion>>,
    continuations: u32,
    /// See [`Ticket::refused`](super::failure::key::Ticket::refused).
    refused_at: Option<u64>,
    drops_reasoning: bool,
    drops_images: bool,
    /// How the attempt that waits in a batch was written.
    #[cfg(feature = "cli")]
    batched_as: Option<Quirks>,
}

impl<'a> Progress<'a> {
    pub(in crate::model) fn new(sink: Option<&'a TextSink>, max_wait: Option<Duration>) -> Self {
        Self { sink, max_wait, ..Self::default() }
    }

    /// What has been used since this was last called.
    pub(in crate::model) fn take_usage(&mut self, request: &Request) -> Usage {
        self.count_stream(request);
        mem::take(&mut self.usage)
    }

    fn count_stream(&mut self, request: &Request) {
        self.usage += self.stream.take().map(|it| it.into_usage(request)).unwrap_or_default();
    }
}

impl Remote {
    pub(in crate::model) fn new(endpoint: Arc<Endpoint>, model: &str) -> Self {
        let is_openai = endpoint.is_under("openai.com") || endpoint.is_under("azure.com");
        let keeps_tools = is_openai || endpoint.is_under("openrouter.ai");
        let quirks = Quirks { max_completion_tokens: is_openai, keeps_tools, ..Quirks::default() };
        Self {
            model: model.to_owned(),
            full_name: format!("{}/{model}", endpoint.provider.name),
            urls: [false, true].map(|streams| endpoint.url(model, streams)),
            quirks: Mutex::new(KnownQuirks::new(quirks)),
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
        progress: &mut Progress<'_>,
    ) -> Result<Option<Response>, ModelError> {
        let provider = self.endpoint.provider;
        let (post, quirks) = self.prepare(request, progress)?;
        let url = &self.urls[usize::from(quirks.streams)];
        if let Some(sink) = progress.sink {
            sink.restart();
            sink.push(progress.unfinished.as_ref().map_or("", |start| &start.text));
        }
        let ticket = self.endpoint.key_record.ticket();
        let mut exchange = Exchange::new(&self.endpoint, url, progress.max_wait);
        let streaming = Streaming { sink: progress.sink, unfinished: &mut progress.stream };
        let began = Instant::now();
        let received = exchange.send(post, quirks.streams.then_some(streaming)).await;
        if exchange.was_cut_while_idle {
            self.quirks().stream_from_now_on();
        }
        progress.count_stream(request);
        let Received { status, headers, mut reply, body } = received?;
        progress.usage += (provider.usage)(&reply);
        progress.readings = rate_limits::read(&headers, began.elapsed());
        if let Some(failure) = Failure::find(status, &headers, &reply, &body) {
            if self.adapt(&failure, request, quirks, progress) {
                return Ok(None);
            }
            let blame = match failure.refusal() {
                Some(refusal) => Some(ticket.refused(refusal, &mut progress.refused_at).await),
                None => None,
            };
            let message = self.quote(&failure.message);
            return Err(failure.into_error(provider, &shown(url), &message, blame));
        }
        ticket.accepted();
        self.read(&mut reply, &body, (request, quirks), progress)
    }

    /// A reply that is no error, to a request that was written with these quirks.
    fn read(
        &self,
        reply: &mut Value,
        body: &[u8],
        (request, quirks): (&Request, Quirks),
        progress: &mut Progress<'_>,
    ) -> Result<Option<Response>, ModelError> {
        let provider = self.endpoint.provider;
        let Some(completion) = (provider.read)(reply) else {
            let (name, said) = (provider.name, self.quote(&String::from_utf8_lossy(body)));
            let message = format!("the response is not a reply of the {name} API: `{said}`");
            return Err(ModelError::new(Malformed, message)
                .with_hint(format!("check {}", provider.url_variable)));
        };
        let is_dropped =
            |it: &Setting| it.shown(&request.generation) != it.shown(&quirks.generation);
        let dropped = || Setting::ALL.into_iter().filter(is_dropped).collect();
        let response = self.finish(completion, request, progress)?;
        Ok(response.map(|response| Response { dropped: dropped(), ..response }))
    }

    /// The HTTP request, and how it was written.
    fn prepare(
        &self,
        request: &Request,
        progress: &Progress<'_>,
    ) -> Result<(RequestBuilder, Quirks), ModelError> {
        let provider = self.endpoint.provider;
        let outgoing = self.outgoing(request, progress);
        let body = self.body(&outgoing)?;
        let url = &self.urls[usize::from(outgoing.quirks.streams)];
        let post = self.endpoint.request(Method::POST, url)?.body(body);
        let version = (provider.version_header)(&outgoing);
        Ok((
            version.into_iter().fold(post, |post, (name, value)| post.header(name, value)),
            outgoing.quirks,
        ))
    }

    fn body(&self, outgoing: &Outgoing<'_>) -> Result<String, ModelError> {
        let body = serde_json::to_string(&(self.endpoint.provider.write)(outgoing)?);
        body.map_err(|error| ModelError::new(Rejected, error.to_string()))
    }

    fn outgoing<'a>(&'a self, request: &'a Request, progress: &'a Progress<'_>) -> Outgoing<'a> {
        let Provider { dialect, always_streams, .. } = *self.endpoint.provider;
        let generation = generation::accepted(request, dialect, &self.model);
        Outgoing {
            request,
            full_name: &self.full_name,
            model: &self.model,
            dialect,
            is_vertex: self.endpoint.is_vertex(),
            quirks: Quirks {
                no_earlier_reasoning: progress.drops_reasoning,
                no_tool_images: progress.drops_images,
                ..self.quirks().of(request, generation, always_streams || progress.sink.is_some())
            },
            unfinished: progress.unfinished.as_deref(),
        }
    }

    /// Whether the error is about something that the next attempt will do differently.
    fn adapt(
        &self,
        failure: &Failure,
        request: &Request,
        sent: Quirks,
        progress: &mut Progress<'_>,
    ) -> bool {
        let dialect = self.endpoint.provider.dialect;
        match failure.meaning() {
            Meaning::Unsupported(Feature::StaleReasoning) => {
                request.messages.len() > 1 && !mem::replace(&mut progress.drops_reasoning, true)
            }
            _ if self.quirks().learn_parameter(failure, request, sent) => true,
            _ if failure.features().any(|it| self.quirks().learn(it, request, sent, dialect)) => {
                true
            }
            // Servers refuse an image in many ways, and for its size or content too.
            Meaning::Rejected | Meaning::Unsupported(_) => {
                has_tool_images(request) && !mem::replace(&mut progress.drops_images, true)
            }
            _ => false,
        }
    }

    fn finish(
        &self,
        mut completion: Completion,
        request: &Request,
        progress: &mut Progress<'_>,
    ) -> Result<Option<Response>, ModelError> {
        if let Some(start) = progress
            .unfinished
            .take_if(|_| !matches!(completion.stop_reason, StopReason::Failed(_)))
        {
            completion = start.followed_by(completion);
        }
        let error = match &completion.stop_reason {
            StopReason::Finished => return Ok(Some(self.response(completion, request))),
            StopReason::Paused(_) if progress.continuations < MAX_CONTINUATIONS => {
                progress.continuations += 1;
                progress.unfinished = Some(Box::new(completion));
                return Ok(None);
            }
            StopReason::Paused(_) => {
                let message =
                    format!("the turn is unfinished after {MAX_CONTINUATIONS} continuations");
                ModelError::new(Truncated, message).with_hint("ask for less in one prompt")
            }
            StopReason::Truncated => self.truncated(request),
            StopReason::OutOfContext => {
                let message = "the reply was truncated at the end of the model's context window";
                ModelError::new(Truncated, message).with_hint(context_hint(self.endpoint.provider))
            }
            StopReason::Refused(why) => ModelError::new(
                Refused,
                format!("the model refused to answer: {}", self.quote(why)),
            ),
            StopReason::Failed(why) | StopReason::Rejected(why) => {
                let kind = if matches!(completion.stop_reason, StopReason::Failed(_)) {
                    Malformed
                } else {
                    Rejected
                };
                ModelError::new(kind, format!("the provider ended the reply: {}", self.quote(why)))
            }
        };
        Err(error.with_reply(self.endpoint.without_secrets(&completion.text)))
    }

    fn response(&self, completion: Completion, request: &Request) -> Response {
        let Completion { mut text, mut calls, reasoning, native, .. } = completion;
        // A provider that gives ids needs them back as they were.
        if matches!(
            self.endpoint.provider.dialect,
            Dialect::Compatible | Dialect::Ollama | Dialect::Gemini
        ) {
            super::fill_in_ids(&mut calls, request);
        }
        let answer = without_reasoning(&text, |tag| request.texts().any(|it| it.contains(tag)));
        text.drain(..text.len() - answer.len());
        // A schema keeps the model from ending its reasoning, so the server takes all for that.
        if text.trim().is_empty() && request.schema().is_some() && is_json(&reasoning) {
            text = reasoning;
        }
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

    fn quirks(&self) -> MutexGuard<'_, KnownQuirks> {
        self.quirks.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn has_tool_images(request: &Request) -> bool {
    request.messages.iter().any(|message| match message {
        Message::ToolResults(results) => results.iter().any(|result| !result.images.is_empty()),
        Message::User(_) | Message::Assistant(_) => false,
    })
}
