//! What a Rust function is told of its caller, and how it ends a run.

use std::any::Any;
use std::error::Error;
use std::fmt;
use std::sync::Arc;

/// The values that were given to [`Builder::context`](crate::Builder::context), by the scope that
/// makes the call and by those around it. No model sees them, and no journal holds them.
#[derive(Clone, Default)]
pub struct ToolContext(Arc<[Arc<dyn Any + Send + Sync>]>);

impl ToolContext {
    /// The value of this type. Of several, it is the one that was given last.
    pub fn get<T: Any>(&self) -> Option<&T> {
        self.0.iter().rev().find_map(|value| value.downcast_ref())
    }

    pub(crate) fn with(&self, value: impl Any + Send + Sync) -> Self {
        Self(self.0.iter().cloned().chain([Arc::new(value) as _]).collect())
    }
}

impl fmt::Debug for ToolContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ToolContext").finish_non_exhaustive()
    }
}

/// A tool's error that fails the run. No model is told of it, no script can catch it, and
/// `@on_error = skip` does not apply. What it wraps is the [`source`](Error::source) of the run's
/// error.
///
/// ```
/// use fml_runtime::{Abort, Runtime};
///
/// let builder = Runtime::builder().tool("refund", "Pays an order back", |cents: u64| async move {
///     if cents > 10_000 {
///         return Err(Abort::new("this caller may not refund so much").into());
///     }
///     Ok("refunded")
/// });
/// ```
#[derive(Debug)]
pub struct Abort(pub(super) Box<dyn Error + Send + Sync>);

impl Abort {
    /// Wraps an error or a message.
    pub fn new(cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self(cause.into())
    }
}

impl fmt::Display for Abort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Error for Abort {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.0.source()
    }
}
