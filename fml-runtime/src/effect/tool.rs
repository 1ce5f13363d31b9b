//! A call of a tool or a script.

use serde_json::{Value, json};
use tracing::Instrument;

use super::sequence::{Deadline, before};
use super::{Effect, Receipt, Site, perform, script};
use crate::error::Result;
use crate::journal::{Kind, hash};
use crate::plan::outline::{Parser, Transformer, Trigger};
use crate::tool::MAX_NAME;
use crate::{EventKind, spans};

pub(super) struct Call<'a> {
    pub callee: Callee,
    pub name: &'a str,
    pub arguments: Value,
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
    pub(super) async fn perform(self, site: Site<'_>) -> Result<Value> {
        let (name, tells) = (self.name, site.tells_content() && !site.run.stop.is_set());
        if tells {
            site.emit(EventKind::ToolCall { name, arguments: &self.arguments.to_string() });
        }
        let result = perform(site, self.step, self, &mut Receipt::default()).await;
        if tells {
            let text = &result.as_ref().map_or_else(|it| it.message().to_owned(), Value::to_string);
            site.emit(EventKind::ToolResult { name, text, failed: result.is_err() });
        }
        result
    }

    /// Whether a transformer may fire during the call. A script can call anything. The spellings
    /// of a name share its last word, unless a model is shown it cut short.
    fn may_fire(&self, transformer: &Transformer) -> bool {
        let (Trigger::FunctionInput(subject) | Trigger::FunctionOutput(subject)) =
            transformer.trigger
        else {
            return false;
        };
        let words = |name| str::split(name, |c: char| !c.is_ascii_alphanumeric());
        let last_word = words(subject).next_back();
        matches!(self.callee, Callee::Script(_))
            || self.name.len() >= MAX_NAME
            || words(self.name).any(|word| Some(word) == last_word)
    }
}

impl Effect for Call<'_> {
    type Outcome = Value;

    fn kind(&self) -> Kind {
        match self.callee {
            Callee::Tool => Kind::Call,
            Callee::Offered => Kind::Tool,
            Callee::Script(_) => Kind::Script,
            Callee::Scripted(_) => Kind::ScriptCall,
        }
    }

    fn describe(&self, site: Site<'_>) -> Value {
        let mut request = json!({ "name": self.name, "arguments": self.arguments });
        match self.callee {
            Callee::Script(code) => request["code"] = hash(&code).into(),
            Callee::Scripted(number) => request["number"] = number.into(),
            Callee::Tool | Callee::Offered => {}
        }
        with_transformers(
            request,
            site.run.outline.transformers.iter().filter(|it| self.may_fire(it)),
        )
    }

    async fn happen(self, site: Site<'_>, _: &mut Receipt) -> Result<Value> {
        site.run.runtime.0.client.check_budget()?;
        let Self { callee, name, arguments, step, deadline } = self;
        let calling = Box::pin(async move {
            match (callee, site.session) {
                (Callee::Script(code), _) => script::run(site, step, name, code, arguments).await,
                (Callee::Offered, Some(session)) => {
                    let result = site.tools().call_offered(session, name, arguments).await;
                    // The model reads the failure and goes on, so nobody else would hear of it.
                    if let Some(outage) = result.as_ref().err().filter(|it| it.is_outage()) {
                        site.emit(EventKind::Warning { message: &outage.to_string() });
                    }
                    Ok(result?)
                }
                _ => Ok(site.tools().call(name, arguments).await?),
            }
        });
        let span = spans::call(name);
        let result = before(deadline, calling).instrument(span.clone()).await;
        result.inspect_err(|error| spans::failed(&span, error))
    }

    fn pretend(&self) -> Option<Value> {
        Some(Value::Null)
    }
}

/// A request with the hash of the transformers that shape its outcome.
pub(super) fn with_transformers<'a>(
    mut request: Value,
    transformers: impl Iterator<Item = &'a Transformer>,
) -> Value {
    let transformers: Vec<_> = transformers.map(steps).collect();
    if !transformers.is_empty() {
        request["transformers"] = hash(&transformers).into();
    }
    request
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
