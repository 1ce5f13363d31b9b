//! A call of a tool or a script.

use serde_json::{Value, json};
use tracing::Instrument;

use super::sequence::{Deadline, before};
use super::{Effect, Receipt, Site, perform};
use crate::error::Result;
use crate::journal::{Kind, hash};
use crate::plan::outline::{Parser, Transformer, Trigger};
use crate::{EventKind, spans};

pub(super) struct Call<'a> {
    pub callee: Callee,
    pub name: &'a str,
    pub arguments: Value,
    pub deadline: Option<Deadline>,
}

#[derive(Clone, Copy)]
pub(super) enum Callee {
    /// A tool that the plan names.
    Tool,
    /// A tool that a model chose from those it was offered.
    Offered,
    Script(&'static str),
}

impl Call<'_> {
    pub(super) async fn perform(self, site: Site<'_>, step: u32) -> Result<Value> {
        let (name, tells) = (self.name, site.tells_content() && !site.run.stop.is_set());
        if tells {
            site.emit(EventKind::ToolCall { name, arguments: &self.arguments.to_string() });
        }
        let result = perform(site, step, self, &mut Receipt::default()).await;
        if tells {
            let text = &result.as_ref().map_or_else(|it| it.message().to_owned(), Value::to_string);
            site.emit(EventKind::ToolResult { name, text, failed: result.is_err() });
        }
        result
    }

    /// Whether a transformer may fire during the call. A name has several spellings, and a script
    /// can call anything.
    fn may_fire(&self, transformer: &Transformer) -> bool {
        let (Trigger::FunctionInput(subject) | Trigger::FunctionOutput(subject)) =
            transformer.trigger
        else {
            return false;
        };
        let plain = |name: &str| name.replace(|c: char| !c.is_alphanumeric(), "_");
        let (subject, name) = (plain(subject), plain(self.name));
        matches!(self.callee, Callee::Script(_))
            || subject.ends_with(&name)
            || name.ends_with(&subject)
    }
}

impl Effect for Call<'_> {
    type Outcome = Value;

    fn kind(&self) -> Kind {
        match self.callee {
            Callee::Tool => Kind::Call,
            Callee::Offered => Kind::Tool,
            Callee::Script(_) => Kind::Script,
        }
    }

    fn describe(&self, site: Site<'_>) -> Value {
        let mut request = json!({ "name": self.name, "arguments": self.arguments });
        if let Callee::Script(code) = self.callee {
            request["code"] = hash(&code).into();
        }
        let transformers = site.run.outline.transformers.iter().filter(|it| self.may_fire(it));
        let transformers: Vec<_> = transformers.map(steps).collect();
        if !transformers.is_empty() {
            request["transformers"] = hash(&transformers).into();
        }
        request
    }

    async fn happen(self, site: Site<'_>, _: &mut Receipt) -> Result<Value> {
        site.run.runtime.0.client.check_budget()?;
        let Self { callee, name, arguments, deadline } = self;
        let calling = Box::pin(async move {
            match (callee, site.session) {
                (Callee::Script(code), _) => site.tools().script(name, code, arguments).await,
                (Callee::Offered, Some(session)) => {
                    site.tools().call_offered(session, name, arguments).await
                }
                _ => site.tools().call(name, arguments).await,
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

/// What a transformer does, in a form that no release changes.
fn steps(transformer: &Transformer) -> Value {
    let on_input = matches!(transformer.trigger, Trigger::FunctionInput(_));
    let parser = transformer.parser.map(|parser| match parser {
        Parser::Json => "json",
        Parser::Csv => "csv",
    });
    json!([on_input, parser, transformer.jmespath, transformer.code])
}
