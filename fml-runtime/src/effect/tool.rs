//! A call of a tool or a script.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::{Map, Value, json};
use tracing::Instrument;

use super::guarded::{Guard, GuardedCall};
use super::sequence::{Deadline, before};
use super::{Effect, EventKind, Receipt, Site, perform, script, spans};
use crate::error::{Error, ErrorKind, Result};
use crate::journal::{Sharers, hash};
use crate::outline::{Parser, Transformer, Trigger};
use crate::record::payload::CallRequest;
use crate::record::{self, EffectKind};
use crate::schema::placeholder;
use crate::tool::{MAX_NAME, Output};

/// The arguments of a call.
pub struct Arguments {
    pub(crate) value: Value,
    /// Whether they hold no run-time data, and so say nothing of whose call it is.
    pub(crate) is_constant: bool,
    pub(super) guard: Guard,
}

/// Arguments that the plan spells out.
pub fn constant(value: Value) -> Arguments {
    Arguments { value, is_constant: true, guard: Guard::default() }
}

/// Arguments for a call with `approve` or `once`, and the values of those.
pub fn guarded(arguments: impl Into<Arguments>, approve: bool, once: Option<Value>) -> Arguments {
    Arguments { guard: Guard { needs_approval: approve, once }, ..arguments.into() }
}

impl Arguments {
    /// Whatever is made of constants alone is constant too.
    pub(super) fn or_constant(self, is_made_of_constants: bool) -> Self {
        Self { is_constant: self.is_constant || is_made_of_constants, ..self }
    }
}

impl From<Value> for Arguments {
    fn from(value: Value) -> Self {
        Self {
            is_constant: value.as_object().is_some_and(Map::is_empty),
            value,
            guard: Guard::default(),
        }
    }
}

pub(super) struct Call<'a> {
    pub callee: Callee,
    pub name: &'a str,
    pub arguments: Arguments,
    /// The schema of a typed result, for a dry run's placeholder. It is no part of the request.
    pub expected: Option<&'a Value>,
    pub step: u32,
    pub deadline: Option<Deadline>,
}

#[derive(Clone, Copy)]
pub(super) enum Callee {
    /// A tool that the plan names.
    Tool,
    /// A tool that a model chose from those it was offered.
    Offered,
    Script(&'static str),
    /// A tool that a script calls, after this many others. It has the script's step.
    Scripted(u32),
}

impl Call<'_> {
    pub(super) async fn perform(self, site: Site<'_>) -> Result<Output> {
        let (name, tells) = (self.name, site.tells_content());
        if tells {
            site.emit(EventKind::ToolCall { name, arguments: &self.arguments.value.to_string() });
        }
        let mut receipt = Receipt::default();
        let result = match () {
            #[cfg(feature = "test")]
            () if let Some(trial) = &site.run.options.trial => {
                Box::pin(trial.call(site, self, &mut receipt)).await
            }
            () => perform(site, self.step, self, &mut receipt).await,
        };
        if receipt.reused && !receipt.repeated {
            site.emit(EventKind::CallReused { name });
        }
        if tells && !result.as_ref().is_err_and(Error::is_waiting) {
            let text = &result
                .as_ref()
                .map_or_else(|it| it.message().to_owned(), |it| it.value.to_string());
            site.emit(EventKind::ToolResult { name, text, failed: result.is_err() });
        }
        result
    }

    pub(super) async fn make(self, site: Site<'_>, receipt: &mut Receipt) -> Result<Output> {
        let (sharers, tools) = (site.sharers(self.sharers()), site.tools());
        let Self { callee, name, arguments, expected, step, deadline } = self;
        let offer = match callee {
            Callee::Script(code) => {
                let script = script::run(site, step, name, code, arguments, receipt);
                return before(deadline, script).await.map(Output::from);
            }
            Callee::Offered => site.session,
            Callee::Tool | Callee::Scripted(_) => None,
        };
        let Arguments { value, guard, .. } = arguments;
        if guard.once == Some(Value::Null) {
            let error =
                Error::new(ErrorKind::Evaluation, format!("the `once` key of `{name}` is null"));
            return Err(error.with_hint("give every call a key; without one, the call is not made"));
        }
        let call = before(deadline, tools.prepare(offer, name, value)).await?;
        if guard.is_open() {
            let output = before(deadline, tools.send(&call.tool, name, call.arguments)).await?;
            return before(deadline, tools.finish(&call.tool, name, output)).await;
        }
        let ledger = site.run.ledger.as_deref();
        let ledger =
            ledger.ok_or_else(|| Error::configuration(format!("`{name}` needs a journal")))?;
        let call = GuardedCall { ledger, site, name, call, guard, sharers, expected, deadline };
        Box::pin(call.make(receipt)).await
    }

    /// Whether a transformer may fire during the call. This goes by names alone, because a replay
    /// must find the same hash with no tools at hand. A script can call anything. The spellings of
    /// a name share its last word, unless a model is shown it cut short.
    fn may_fire(&self, transformer: &Transformer) -> bool {
        let (Trigger::FunctionInput(subject) | Trigger::FunctionOutput(subject)) =
            transformer.trigger
        else {
            return false;
        };
        let words = |name| str::split(name, |c: char| !c.is_ascii_alphanumeric());
        let last_word = words(subject).next_back();
        matches!(self.callee, Callee::Script(_))
            || subject.contains('*')
            || self.name.len() >= MAX_NAME
            || words(self.name).any(|word| Some(word) == last_word)
    }
}

impl Effect for Call<'_> {
    type Outcome = Output;

    fn kind(&self) -> EffectKind {
        match self.callee {
            Callee::Tool => EffectKind::Call,
            Callee::Offered => EffectKind::Tool,
            Callee::Script(_) => EffectKind::Script,
            Callee::Scripted(_) => EffectKind::ScriptCall,
        }
    }

    fn request(&self, site: Site<'_>) -> impl Serialize {
        let transformers = site.run.outline.transformers.iter().filter(|it| self.may_fire(it));
        CallRequest {
            name: self.name.into(),
            arguments: Cow::Borrowed(&self.arguments.value),
            code: if let Callee::Script(code) = self.callee { Some(hash(&code)) } else { None },
            number: if let Callee::Scripted(number) = self.callee { Some(number) } else { None },
            transformers: hash_of_transformers(transformers),
        }
    }

    fn sharers(&self) -> Sharers {
        if self.arguments.is_constant { Sharers::SameRun } else { Sharers::AnyRun }
    }

    fn once(&self) -> Option<String> {
        self.arguments.guard.key()
    }

    fn is_exclusive(&self) -> bool {
        !self.arguments.guard.is_open()
    }

    async fn is_repeatable(&self, site: Site<'_>, found: &record::Effect) -> bool {
        if !self.arguments.guard.is_open() || found.ticket.is_some() || found.once.is_some() {
            return false;
        }
        let offer = match self.callee {
            // It is run again for the sake of those calls, and reuses its others.
            Callee::Script(_) => return found.repeatable,
            Callee::Offered => site.session,
            Callee::Tool | Callee::Scripted(_) => None,
        };
        site.tools().is_repeatable(offer, self.name, &self.arguments.value).await
    }

    async fn run_live(self, site: Site<'_>, receipt: &mut Receipt) -> Result<Output> {
        site.run.scope.client.check_budget()?;
        let span = spans::call(site, self.name);
        let result = Box::pin(self.make(site, receipt)).instrument(span.clone()).await;
        result.inspect_err(|error| spans::failed(&span, error))
    }

    fn dry_outcome(&self) -> Option<Output> {
        Some(self.expected.map_or(Value::Null, |schema| placeholder(schema, self.name)).into())
    }
}

/// `None` if there are none.
pub(super) fn hash_of_transformers<'a>(
    transformers: impl Iterator<Item = &'a Transformer>,
) -> Option<String> {
    let transformers: Vec<_> = transformers.map(steps).collect();
    (!transformers.is_empty()).then(|| hash(&transformers))
}

/// What a transformer does, in a form that no release changes.
fn steps(transformer: &Transformer) -> Value {
    let on_input = matches!(transformer.trigger, Trigger::FunctionInput(_));
    let parser = transformer.parser.map(|parser| match parser {
        Parser::Json => "json",
        Parser::Csv => "csv",
    });
    json!([on_input, parser, transformer.jmespath, transformer.code])
}
