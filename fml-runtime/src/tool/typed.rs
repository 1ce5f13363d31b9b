//! A Rust function with the signature of a plan's `tool` block.

use futures_util::FutureExt;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Function;

type Failure = Box<dyn std::error::Error + Send + Sync>;

/// A function that implements one of a plan's `tool` blocks. The plan's module `tools` makes it,
/// and [`Builder::add_tool`](crate::Builder::add_tool) takes it.
#[derive(Debug, Clone)]
#[must_use]
pub struct Tool(pub(crate) Function);

/// What a function may give for a tool whose result is `R`.
#[diagnostic::on_unimplemented(
    message = "this tool's function must give `{R}`, and gives `{Self}`",
    note = "it may also give `Result<{R}, Box<dyn Error + Send + Sync>>`"
)]
pub trait ToolOutput<R> {
    /// As a result.
    fn into_result(self) -> Result<R, Failure>;
}

impl<R> ToolOutput<R> for R {
    fn into_result(self) -> Result<R, Failure> {
        Ok(self)
    }
}

impl<R> ToolOutput<R> for Result<R, Failure> {
    fn into_result(self) -> Self {
        self
    }
}

/// A call of such a function.
pub trait ToolFuture<R>: Future<Output: ToolOutput<R>> + Send + 'static {}

impl<R, F: Future<Output: ToolOutput<R>> + Send + 'static> ToolFuture<R> for F {}

/// The body of each function in a plan's module `tools`.
pub fn typed_tool<A: DeserializeOwned + JsonSchema, R: Serialize + 'static, F: ToolFuture<R>>(
    name: &str,
    description: &str,
    function: impl Fn(A) -> F + Send + Sync + 'static,
) -> Tool {
    Tool(Function::new(name, description, move |arguments| {
        function(arguments).map(ToolOutput::<R>::into_result)
    }))
}
