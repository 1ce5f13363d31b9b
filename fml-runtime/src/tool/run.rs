//! Calling tools for one run: transformers, argument checks and limits.

use std::io;
use std::time::SystemTime;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::Value;

use super::source::Tool;
use super::{MAX_RESULT_BYTES, PlanTools, ToolError, too_large, transform};
use crate::model::Part;
use crate::plan::outline::{Transformer, Trigger};
use crate::resource::{Content, Resource};
use crate::schema::{Rules, conform};

/// Scripts within one another: a transformer's script may call the tool that set it off.
const MAX_NESTED_SCRIPTS: usize = 8;

/// Makes the calls of a script.
type RunFunction<'f, 'a> =
    &'f (dyn Fn(String, Value) -> BoxFuture<'a, Result<Value, ToolError>> + Sync);

/// A plan's tools, as one run sees them.
#[derive(Clone, Copy)]
pub(crate) struct RunTools<'a> {
    plan: &'a PlanTools,
    /// What `now()` gives in a script.
    #[cfg_attr(not(feature = "js"), allow(dead_code))]
    began: SystemTime,
    /// How many scripts are waiting for this.
    depth: usize,
}

impl<'a> RunTools<'a> {
    pub(super) fn new(plan: &'a PlanTools, began: SystemTime) -> Self {
        Self { plan, began, depth: 0 }
    }

    /// Runs a `call` of the plan.
    pub(crate) async fn call(self, name: &str, arguments: Value) -> Result<Value, ToolError> {
        self.invoke(&*self.plan.find(name).await?, name, arguments).await
    }

    /// Runs a call of the session's model, if the session offers that tool.
    pub(crate) async fn call_offered(
        self,
        session: usize,
        name: &str,
        arguments: Value,
    ) -> Result<Value, ToolError> {
        let none = || ToolError::failed(format!("there is no tool `{name}`"));
        let tool = self.plan.offers.get(session).ok_or_else(none)?.get(name)?;
        self.invoke(tool, name, arguments).await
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

    /// Checks that a resource can be read. A `computed` path must stay in the resources' folder.
    pub(crate) async fn check_resource(self, path: &str, computed: bool) -> Result<(), ToolError> {
        self.locate(path, computed).check().await
    }

    /// A resource, as a model is shown it.
    pub(crate) async fn resource(self, path: &str, computed: bool) -> Result<Part, ToolError> {
        match self.locate(path, computed).load().await? {
            Content::Media(part) if self.transformers_on(path).next().is_none() => Ok(part),
            content => Ok(Part::Text(match self.transform_resource(path, content).await? {
                Value::String(text) => text,
                value => value.to_string(),
            })),
        }
    }

    /// A resource's text, or what its transformers make of it.
    pub(crate) async fn read(self, path: &str, computed: bool) -> Result<Value, ToolError> {
        self.transform_resource(path, self.locate(path, computed).load().await?).await
    }

    /// The transformers that a resource sets off.
    pub(crate) fn transformers_on(self, path: &str) -> impl Iterator<Item = &'static Transformer> {
        self.plan.outline.transformers.iter().filter(|it| fires_on_resource(it.trigger, path))
    }

    fn locate(self, path: &str, computed: bool) -> Resource {
        Resource::new(&self.plan.toolbox.settings().resources, path, computed)
    }

    async fn transform_resource(self, path: &str, content: Content) -> Result<Value, ToolError> {
        let Content::Text(text) = content else {
            return Err(ToolError::configuration(format!("the resource `{path}` is not text"))
                .with_hint(
                    "a PDF or an image goes only to a model: remove its `->` or transformer",
                ));
        };
        let fires = |trigger| fires_on_resource(trigger, path);
        let result = self.transform(fires, Value::String(text)).await;
        result.map_err(|error| error.within(format_args!("the resource `{path}`")))
    }

    async fn invoke(self, tool: &Tool, name: &str, arguments: Value) -> Result<Value, ToolError> {
        let is_this = |name| tool.fit(name).is_some();
        let on_input = |trigger| matches!(trigger, Trigger::FunctionInput(name) if is_this(name));
        let on_output = |trigger| matches!(trigger, Trigger::FunctionOutput(name) if is_this(name));
        let within = |error: ToolError| error.within(format_args!("the tool `{name}`"));

        let mut arguments = self.transform(on_input, arguments).await.map_err(within)?;
        let refuse = |fault| ToolError::failed(format!("bad arguments for `{name}`: {fault}"));
        conform(&tool.function.schema, &mut arguments, Rules::Arguments).map_err(refuse)?;
        let result = self.send(tool, name, arguments).await?;
        self.transform(on_output, result).await.map_err(within)
    }

    async fn send(self, tool: &Tool, name: &str, arguments: Value) -> Result<Value, ToolError> {
        let (timeout, source) = (self.plan.toolbox.settings().timeout, tool.source.as_deref());
        let failure = |cause: String| {
            let cause = source.map_or(cause.clone(), |it| it.secrets.hide(&cause));
            ToolError::failed(format!("the tool `{name}` failed: {cause}"))
        };
        let link = source.and_then(|source| source.link.as_ref());
        match tokio::time::timeout(timeout, tool.function.call(arguments)).await {
            Ok(Err(cause)) if link.is_some_and(|link| link.has_newly_ended()) => {
                Err(failure(cause).into_outage())
            }
            Ok(result) => result.and_then(within_limit).map_err(failure),
            Err(_) => {
                let last_words = link.map(|link| link.last_words()).unwrap_or_default();
                Err(failure(format!("it timed out after {timeout:?}{last_words}")).into_outage())
            }
        }
    }

    /// Applies the transformers that fire, in file order.
    async fn transform(
        self,
        fires: impl Fn(Trigger) -> bool,
        mut value: Value,
    ) -> Result<Value, ToolError> {
        for transformer in self.plan.outline.transformers {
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
            let call =
                |name: String, arguments| async move { inner.call(&name, arguments).await }.boxed();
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
        let timeout = self.plan.toolbox.settings().timeout;
        let script = super::script::Script { source, input, began: self.began, timeout };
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

fn fires_on_resource(trigger: Trigger, path: &str) -> bool {
    matches!(trigger, Trigger::Resource(subject) if Resource::same_path(subject, path))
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
