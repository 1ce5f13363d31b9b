//! The two loops of a conversation: tool calls after a `+` prompt, and re-asks after the `-`.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde_json::Value;

use super::block::{block, result_text};
use super::{Step, person};
use crate::effect::{Answer, Effects, EventKind, SessionSetup, Site};
use crate::error::{Error, ErrorKind, Result};
use crate::model::{
    Generation, Message, Part, ReplySchema, Request, ToolCall, ToolResult, read_json,
};
use crate::outline::Session;
use crate::tool::{Output, Shown};
use crate::value::Fault;

const DEFAULT_MAX_TURNS: u32 = 20;

/// Gives the source of the first `@assert` that an answer fails.
pub(super) type Check<'a> =
    Box<dyn Fn(Value) -> Result<Result<Option<&'static str>, Fault>> + Send + Sync + 'a>;

pub(super) struct Conversation<'a> {
    pub effects: Effects<'a>,
    site: Site<'a>,
    session: &'a Session,
    setup: &'a SessionSetup,
    schema: Option<&'a Arc<ReplySchema>>,
    request: Request,
    /// What goes ahead of the next prompt.
    shown: Vec<Part>,
    /// What the plan's latest call has for a model, if that is not just its value.
    latest_call: Option<Shown>,
}

impl<'a> Conversation<'a> {
    pub(super) fn new(Step { run, number }: Step<'a>, site: Site<'a>) -> Self {
        let (session, setup) =
            (&run.outline().sessions[number], &run.context.setup.sessions[number]);
        let mut request = Request::default();
        request.system = run.system.get().cloned().unwrap_or_default();
        request.tools = setup.tools.clone();
        request.search = setup.search;
        request.max_tokens = session.max_tokens.or(run.context.scope.settings.max_tokens);
        let defaults = run.context.scope.settings.generation;
        request.generation = Generation {
            temperature: session.temperature.or(defaults.temperature),
            top_p: session.top_p,
            seed: session.seed.or(defaults.seed),
            reasoning: session.reasoning.or(defaults.reasoning),
        };
        request.fan_out = site.item.is_some();
        request.session = session.name;
        let (effects, schema) =
            (Effects::new(site, session.timeout), run.plan.reply_schema(number));
        Self {
            effects,
            site,
            session,
            setup,
            schema,
            request,
            shown: Vec::new(),
            latest_call: None,
        }
    }

    pub(super) fn show(&mut self, part: Part) {
        self.shown.push(part);
    }

    /// The value of one of the plan's calls.
    pub(super) fn await_call(
        &mut self,
        calling: BoxFuture<'a, Result<Output>>,
    ) -> BoxFuture<'_, Result<Value>> {
        Box::pin(async move {
            let Output { value, shown } = calling.await?;
            self.latest_call = shown;
            Ok(value)
        })
    }

    pub(super) fn show_result(&mut self, name: &str, value: &Value) {
        let Shown { text, images } = self.latest_call.take().unwrap_or_else(|| plainly(value));
        self.show(Part::Text(block("result", Some(name), text)));
        self.shown.extend(images.into_iter().map(Part::Image));
    }

    pub(super) fn prepare(&mut self, prompt: String) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            self.say(prompt);
            let max_turns = self.session.max_turns.unwrap_or(DEFAULT_MAX_TURNS);
            for turns in 1.. {
                let Answer { turn, model, .. } =
                    self.effects.ask(self.setup, &self.request).await?;
                if let Some(message) = self.request.unparsed_call_warning(&turn) {
                    self.site.emit(EventKind::Warning { message });
                }
                if turn.calls.is_empty() {
                    self.request.add_turn(turn, model);
                    break;
                }
                if turns >= max_turns {
                    let message =
                        format!("the model was still calling tools after {max_turns} turns");
                    return Err(Error::new(ErrorKind::TurnLimit, message)
                        .with_hint("raise the session's `@max_turns`, or narrow its `+` prompt"));
                }
                let results = self.effects.run_calls(&turn.calls).await?;
                let results = turn.calls.iter().zip(results).map(tool_result).collect();
                self.request.add_turn(turn, model);
                self.request.messages.push(Message::ToolResults(results));
            }
            Ok(())
        })
    }

    /// The answer, which fits the session's schema and passes `check`.
    pub(super) fn conclude<'c>(
        &'c mut self,
        prompt: String,
        check: Option<Check<'c>>,
    ) -> BoxFuture<'c, Result<Value>> {
        Box::pin(async move {
            self.say(prompt);
            if self.session.by_person {
                return person::ask(self.site, &self.request, self.schema, check.as_ref());
            }
            self.request.conclude(self.schema.cloned());
            let reasks = self.site.run.scope.settings.reasks;
            let length = self.request.messages.len();
            let mut answer = self.effects.ask(self.setup, &self.request).await?;
            let mut invalid = 0;
            loop {
                let problem = match self.validate(&mut answer, check.as_ref())? {
                    Ok(value) => {
                        self.effects.publish(&value);
                        return Ok(value);
                    }
                    Err(problem) => problem,
                };
                invalid += 1;
                let failure = invalid_reply(&problem, invalid, &answer);
                if invalid > reasks && !answer.reused {
                    return Err(failure);
                }
                self.effects.reject(&answer);
                self.request.add_turn(answer.turn, answer.model);
                if invalid <= reasks {
                    self.site.emit(EventKind::Reask { problem: &problem });
                    self.say(self.correction(&problem));
                    answer = self.effects.ask(self.setup, &self.request).await?;
                    continue;
                }
                // An earlier run came this far. If it gave up here, this one begins the answer anew.
                let correction = Part::Text(self.correction(&problem));
                self.request.messages.push(Message::User(vec![correction]));
                answer = match self.effects.recall(self.setup, &self.request)? {
                    Some(next) => next,
                    None if self.effects.start_over(invalid + 1) => {
                        self.request.messages.truncate(length);
                        invalid = 0;
                        self.effects.ask(self.setup, &self.request).await?
                    }
                    None => return Err(failure),
                };
            }
        })
    }

    /// The value in a reply, or what is wrong with it.
    fn validate(
        &self,
        answer: &mut Answer,
        check: Option<&Check<'_>>,
    ) -> Result<Result<Value, String>> {
        if let Some(value) = answer.accepted.take() {
            return Ok(Ok(value));
        }
        let reply = answer.turn.text.as_str();
        let value = match self.schema {
            Some(schema) => read_json(reply, schema, &self.request),
            None if reply.trim().is_empty() => Err("the reply is empty".to_owned()),
            None => Ok(reply.into()),
        };
        let (Ok(answer), Some(check)) = (&value, check) else { return Ok(value) };
        Ok(unmet_assertion(check, answer)?.map_or(value, Err))
    }

    fn correction(&self, problem: &str) -> String {
        let form = if self.schema.is_some() { "JSON" } else { "answer" };
        format!(
            "Your reply was not accepted: {problem}.\nReply again with the whole corrected {form} and nothing else."
        )
    }

    /// Adds a prompt, after what is to be shown.
    fn say(&mut self, prompt: String) {
        let mut parts = std::mem::take(&mut self.shown);
        parts.reserve_exact(1);
        parts.push(Part::Text(prompt));
        if self.site.tells_content() {
            if self.request.messages.is_empty() && !self.request.system.is_empty() {
                self.site.emit(EventKind::System { text: &self.request.system });
            }
            let texts: Vec<_> = parts.iter().filter_map(Part::as_text).collect();
            self.site.emit(EventKind::Prompt { text: &texts.join("\n\n") });
        }
        self.request.messages.push(Message::User(parts));
    }
}

/// What is wrong with an answer that fails an `@assert`.
pub(super) fn unmet_assertion(check: &Check<'_>, answer: &Value) -> Result<Option<String>> {
    Ok(match check(answer.clone())? {
        Ok(unmet) => unmet.map(|assertion| format!("the reply does not satisfy `{assertion}`")),
        Err(fault) => Some(format!("an assertion cannot be evaluated on the reply ({fault})")),
    })
}

fn tool_result((call, result): (&ToolCall, Result<Output>)) -> ToolResult {
    let is_error = result.is_err();
    let Shown { text: content, images } = match result {
        Ok(Output { value, shown }) => shown.unwrap_or_else(|| plainly(&value)),
        Err(error) => Shown { text: error.for_model(), images: Vec::new() },
    };
    ToolResult { id: call.id.clone(), name: call.name.clone(), content, images, is_error }
}

fn plainly(value: &Value) -> Shown {
    Shown { text: result_text(value), images: Vec::new() }
}

fn invalid_reply(problem: &str, attempts: u32, answer: &Answer) -> Error {
    let Answer { model, turn, .. } = answer;
    let attempts =
        if attempts == 1 { "1 attempt".to_owned() } else { format!("{attempts} attempts") };
    Error::new(
        ErrorKind::InvalidReply,
        format!("{model} gave no valid reply in {attempts}: {problem}"),
    )
    .with_reply(Some(model.clone()), Some(turn.text.clone()))
    .with_hint(
        "make the prompt or the field descriptions clearer, raise --reasks, or try another model",
    )
}
