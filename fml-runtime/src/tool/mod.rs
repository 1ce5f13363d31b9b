//! Tools: finding what a plan names, and calling it.
//!
//! A [`Toolbox`] owns the connections of a process. It resolves a plan into [`PlanTools`], from
//! which each run takes its [`RunTools`].

mod catalog;
mod collection;
mod config;
mod error;
mod function;
#[cfg(feature = "mcp")]
mod mcp;
mod offer;
mod plan;
mod run;
#[cfg(feature = "js")]
mod script;
mod source;
mod toolbox;
mod transform;

pub(crate) use self::error::ToolError;
pub(crate) use self::function::Function;
pub(crate) use self::offer::MAX_NAME;
pub(crate) use self::plan::{Need, PlanTools};
pub(crate) use self::run::RunTools;
pub(crate) use self::toolbox::{ToolSettings, Toolbox};

/// The largest result of a tool, a script or a transformer, as JSON.
const MAX_RESULT_BYTES: usize = 32 << 20;

/// Says that `what` is past [`MAX_RESULT_BYTES`].
fn too_large(what: &str) -> String {
    format!("{what} is larger than the limit of {} MiB", MAX_RESULT_BYTES >> 20)
}
