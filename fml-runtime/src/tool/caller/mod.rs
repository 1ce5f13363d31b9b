//! Calling tools: transformers, argument checks and limits.

mod resources;

use std::io;
use std::sync::Arc;
use std::time::SystemTime;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::Value;

use super::declaration::{Transformer, Trigger};
use super::function::Failure;
use super::outage::Outage;
use super::source::Tool;
use super::{Abort, MAX_RESULT_BYTES, Output, ToolError, Toolset, too_large, transform};
use crate::error::tool::with_causes;
use crate::schema::{Rules, conform};

/// Scripts within one another: a transformer's script may call the tool that set it off.
const MAX_NESTED_SCRIPTS: usize = 8;

/// Makes the calls of a script.
type RunFunction<'f, 'a> =
    &'f (dyn Fn(String, Value) -> BoxFuture<'a, Result<Value, ToolError>> + Sync);

/// Calls the tools of a [`Toolset`].
#[derive(Clone, Copy)]
pub(crate) struct Caller<'a> {
    tools: &'a Toolset,
    /// What `now()` gives in a script.
    #[cfg_attr(not(feature = "js"), allow(dead_code))]
    now: SystemTime,
    /// How many scripts are waiting for this.
    depth: usize,
    #[cfg(feature = "test")]
    pub(super) stubs: Option<&'a super::Stubs>,
}

/// A call that only remains to be sent.
pub(crate) struct ReadyCall {
    pub tool: Arc<Tool>,
    pub arguments: Value,
}

impl<'a> Caller<'a> {
    pub(super) fn new(tools: &'a Toolset, now: SystemTime) -> Self {
        Self {
            tools,
            now,
            depth: 0,
            #[cfg(feature = "test")]
            stubs: None,
        }
    }

    /// Runs a call that nothing stands in the way of.
    async fn call(self, name: &str, arguments: Value) -> Result<Output, ToolError> {
        let call = self.prepare(None, name, arguments).await?;
        let output = self.send(&call.tool, name, call.arguments).await?;
        self.finish(&call.tool, name, output).await
    }

    /// Finds the tool, and transforms and checks the arguments. A model's call names the `offer`
    /// that it chose from.
    pub(crate) async fn prepare(
        self,
        offer: Option<usize>,
        name: &str,
        arguments: Value,
    ) -> Result<ReadyCall, ToolError> {
        let tool = match offer {
            Some(offer) => {
                let none = || ToolError::failed(format!("there is no tool `{name}`"));
                Arc::clone(self.tools.offers.get(offer).ok_or_else(none)?.get(name)?)
            }
            None => self.tools.find(name).await?,
        };
        let fires =
            |trigger| matches!(trigger, Trigger::FunctionInput(it) if tool.matches_trigger(it));
        let mut arguments =
            self.transform(fires, arguments).await.map_err(|it| of_tool(it, name))?;
        let refuse = |fault| ToolError::failed(format!("bad arguments for `{name}`: {fault}"));
        conform(&tool.function.schema, &mut arguments, Rules::Arguments).map_err(refuse)?;
        Ok(ReadyCall { tool, arguments })
    }

    /// Applies the transformers of a tool's result.
    pub(crate) async fn finish(
        self,
        tool: &Tool,
        name: &str,
        output: Output,
    ) -> Result<Output, ToolError> {
        if !self.reshapes(tool) {
            return Ok(output);
        }
        // A transformer may be there to keep something from the model, which so sees only its result.
        let transformed =
            self.transform(|trigger| fires_on_output(trigger, tool), output.value).await;
        transformed.map(Output::from).map_err(|error| of_tool(error, name))
    }

    /// Whether a transformer changes the tool's results.
    pub(crate) fn reshapes(self, tool: &Tool) -> bool {
        self.tools.transformers.iter().any(|it| fires_on_output(it.trigger, tool))
    }

    /// The transformers of the tool's arguments and results.
    fn transformers_of(self, tool: &Tool) -> impl Iterator<Item = &'static Transformer> {
        self.tools.transformers.iter().filter(|it| match it.trigger {
            Trigger::FunctionInput(name) | Trigger::FunctionOutput(name) => {
                tool.matches_trigger(name)
            }
            Trigger::Resource(_) => false,
        })
    }

    /// Whether one of them may call other tools.
    pub(crate) fn calls_others(self, tool: &Tool) -> bool {
        self.transformers_of(tool)
            .any(|it| it.code.is_some_and(|code| code.contains("runFunction")))
    }

    /// Whether a model's call of the tool that this offer shows as `name` must be approved.
    pub(crate) fn needs_approval(self, offer: usize, name: &str) -> bool {
        self.tools.offers.get(offer).is_some_and(|offer| offer.needs_approval(name))
    }

    /// The tool that a call would go to. A model's call names the `offer` that it chose from.
    pub(crate) async fn tool(self, offer: Option<usize>, name: &str) -> Option<Arc<Tool>> {
        match offer {
            Some(offer) => self.tools.offers.get(offer)?.get(name).ok().cloned(),
            None => self.tools.find(name).await.ok(),
        }
    }

    /// Whether making the call a second time does no harm. `offer` is as for a model's call.
    pub(crate) async fn is_repeatable(
        self,
        offer: Option<usize>,
        name: &str,
        arguments: &Value,
    ) -> bool {
        let Some(tool) = self.tool(offer, name).await else { return false };
        let changes_arguments = |it: &Transformer| matches!(it.trigger, Trigger::FunctionInput(_));
        let arguments = (!self.transformers_of(&tool).any(changes_arguments)).then_some(arguments);
        // The calls that a transformer makes would be repeated with this one.
        !self.calls_others(&tool) && (tool.function.is_repeatable)(arguments)
    }

    /// Runs the `code(…)` of a call, whose `runFunction` is `call`.
    pub(crate) async fn script(
        self,
        label: &str,
        source: &'static str,
        arguments: Value,
        call: RunFunction<'_, '_>,
    ) -> Result<Value, ToolError> {
        let result = self.run_script(source, arguments, call).await;
        result.map_err(|error| error.within(format_args!("the script `{label}` failed")))
    }

    pub(crate) async fn send(
        self,
        tool: &Tool,
        name: &str,
        arguments: Value,
    ) -> Result<Output, ToolError> {
        #[cfg(feature = "test")]
        if let Some(answer) = self.stubs.and_then(|stubs| stubs.answer(tool, name)) {
            return answer;
        }
        let (settings, source) = (self.tools.toolbox.settings(), tool.source.as_deref());
        let failure = |cause: String| {
            let cause = source.map_or(cause.clone(), |it| it.secrets.hide(&cause));
            ToolError::failed(format!("the tool `{name}` failed: {cause}"))
        };
        let (timeout, link) = (settings.timeout, source.and_then(|source| source.link.as_ref()));
        let calling = tool.function.call(settings.context.clone(), arguments);
        match tokio::time::timeout(timeout, calling).await {
            Ok(Ok(Output { value, shown })) => {
                Ok(Output { value: within_limit(value).map_err(failure)?, shown })
            }
            Ok(Err(cause)) => {
                let error = failure(with_causes(&*cause));
                Err(match source {
                    None => with_own_cause(error, cause),
                    Some(_) if cause.is::<Outage>() => error.into_outage(),
                    Some(_) => error,
                })
            }
            Err(_) => {
                let stderr_tail = link.map(|link| link.stderr_tail()).unwrap_or_default();
                Err(failure(format!("it timed out after {timeout:?}{stderr_tail}")).into_outage())
            }
        }
    }

    /// Applies the transformers that fire, in file order.
    async fn transform(
        self,
        fires: impl Fn(Trigger) -> bool,
        mut value: Value,
    ) -> Result<Value, ToolError> {
        for transformer in self.tools.transformers {
            if fires(transformer.trigger) {
                let name = transformer.name;
                let within = |it: ToolError| it.within(format!("the transformer `{name}` failed"));
                value = self.apply(transformer, value).await.map_err(within)?;
            }
        }
        Ok(value)
    }

    async fn apply(self, transformer: &Transformer, value: Value) -> Result<Value, ToolError> {
        let value = transform::parse_and_query(transformer, value).await?;
        match transformer.code {
            Some(source) => self.evaluate(source, value).await,
            None => within_limit(value).map_err(ToolError::failed),
        }
    }

    /// Boxed, because a script calls tools, whose transformers run scripts.
    fn evaluate(
        self,
        source: &'static str,
        input: Value,
    ) -> BoxFuture<'a, Result<Value, ToolError>> {
        let inner = Self { depth: self.depth + 1, ..self };
        async move {
            if inner.depth > MAX_NESTED_SCRIPTS {
                return Err(ToolError::failed(format!(
                    "scripts call one another more than {MAX_NESTED_SCRIPTS} deep"
                )));
            }
            let call = |name: String, arguments| {
                async move { Ok(inner.call(&name, arguments).await?.value) }.boxed()
            };
            inner.run_script(source, input, &call).await
        }
        .boxed()
    }

    #[cfg(feature = "js")]
    async fn run_script(
        self,
        source: &'static str,
        input: Value,
        call: RunFunction<'_, '_>,
    ) -> Result<Value, ToolError> {
        let timeout = self.tools.toolbox.settings().timeout;
        let script = super::script::Script { source, input, began: self.now, timeout };
        script.run(call).await
    }

    #[cfg(not(feature = "js"))]
    async fn run_script(
        self,
        _: &'static str,
        _: Value,
        _: RunFunction<'_, '_>,
    ) -> Result<Value, ToolError> {
        Err(ToolError::feature_off("`code(…)`", "js"))
    }
}

/// Keeps the error of a Rust function for the program. That of a back end may hold its keys.
fn with_own_cause(error: ToolError, cause: Failure) -> ToolError {
    match cause.downcast::<Abort>() {
        Ok(abort) => error.into_abort().with_source(Arc::from(abort.0)),
        Err(cause) => error.with_source(Arc::from(cause)),
    }
}

fn of_tool(error: ToolError, name: &str) -> ToolError {
    error.within(format_args!("the tool `{name}`"))
}

fn fires_on_output(trigger: Trigger, tool: &Tool) -> bool {
    matches!(trigger, Trigger::FunctionOutput(subject) if tool.matches_trigger(subject))
}

fn within_limit(result: Value) -> Result<Value, String> {
    /// Takes a number of bytes, and keeps none.
    struct Allowance(usize);

    impl io::Write for Allowance {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 = self.0.checked_sub(bytes.len()).ok_or(io::ErrorKind::FileTooLarge)?;
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    let written = serde_json::to_writer(Allowance(MAX_RESULT_BYTES), &result);
    written.map(|()| result).map_err(|_| too_large("its result"))
}
