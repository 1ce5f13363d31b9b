//! One callable thing, whatever is behind it.

use std::error::Error;
use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Output, ToolContext};
use crate::schema::document;

/// What a failed function gives.
pub(super) type Failure = Box<dyn Error + Send + Sync>;

type Handler =
    dyn Fn(ToolContext, Value) -> BoxFuture<'static, Result<Output, Failure>> + Send + Sync;

/// A Rust function, a function of a collection, or a tool of an MCP server.
#[derive(Clone)]
pub(crate) struct Function {
    pub(super) name: String,
    pub(super) description: String,
    /// The JSON Schema of its arguments.
    pub(super) schema: Value,
    /// The schema of its result, if its server gives one.
    pub(super) result_schema: Option<Value>,
    /// Whether a second call with these arguments, which may be unknown, does no harm.
    pub(super) is_repeatable: fn(Option<&Value>) -> bool,
    /// Whether a test has made it up.
    #[cfg(feature = "test")]
    pub(super) is_stand_in: bool,
    handler: Arc<Handler>,
}

impl Function {
    /// A function whose schema is that of its argument: a struct, a JSON value, or `()`.
    pub(crate) fn new<A, R, Fut>(
        name: impl Into<String>,
        description: impl Into<String>,
        function: impl Fn(A) -> Fut + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema,
        R: Serialize,
        Fut: Future<Output = Result<R, Failure>> + Send + 'static,
    {
        Self::with_context(name, description, move |_, arguments| function(arguments))
    }

    /// The same for a function that is told of its caller.
    pub(crate) fn with_context<A, R, Fut>(
        name: impl Into<String>,
        description: impl Into<String>,
        function: impl Fn(ToolContext, A) -> Fut + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema,
        R: Serialize,
        Fut: Future<Output = Result<R, Failure>> + Send + 'static,
    {
        let schema = document(|generator| generator.subschema_for::<A>());
        let is_unit = schema["type"] == "null";
        let handler = move |context, arguments| {
            let arguments = if is_unit { Value::Null } else { arguments };
            let running = serde_json::from_value(arguments).map(|it| function(context, it));
            async move { Ok(serde_json::to_value(running?.await?)?.into()) }.boxed()
        };
        let schema = if is_unit { json!({}) } else { schema };
        Self::untyped(name.into(), description.into(), schema, Arc::new(handler))
    }

    pub(super) fn untyped(
        name: String,
        description: String,
        mut schema: Value,
        handler: Arc<Handler>,
    ) -> Self {
        // Providers refuse a tool whose schema does not spell these out.
        if let Some(keywords) = schema.as_object_mut() {
            keywords.entry("type").or_insert(json!("object"));
            keywords.entry("properties").or_insert(json!({}));
        }
        Self {
            name,
            description,
            schema,
            result_schema: None,
            is_repeatable: |_| false,
            #[cfg(feature = "test")]
            is_stand_in: false,
            handler,
        }
    }

    #[cfg(any(feature = "fs", feature = "http", feature = "mcp", feature = "postgres"))]
    pub(super) fn repeatable(self, is_repeatable: fn(Option<&Value>) -> bool) -> Self {
        Self { is_repeatable, ..self }
    }

    /// A panic is a failure like any other, so that the rest of the run keeps its answers.
    pub(super) async fn call(
        &self,
        context: ToolContext,
        arguments: Value,
    ) -> Result<Output, Failure> {
        let calling = AssertUnwindSafe(async { (self.handler)(context, arguments).await });
        calling.catch_unwind().await.unwrap_or_else(|_| Err("it panicked".into()))
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Function").field("name", &self.name).finish_non_exhaustive()
    }
}
