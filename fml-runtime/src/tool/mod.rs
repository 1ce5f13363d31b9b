//! Tools: finding a tool by its name, and calling it.
//!
//! A [`Toolbox`] owns a scope's connections. It resolves a list of [`Needs`] into a [`Toolset`],
//! whose tools a [`Caller`] calls.

mod caller;
mod catalog;
mod collection;
mod config;
mod context;
pub(crate) mod declaration;
mod function;
mod json;
#[cfg(any(feature = "cli", feature = "tools"))]
pub(crate) mod listing;
#[cfg(feature = "mcp")]
mod mcp;
mod offer;
#[cfg_attr(not(feature = "tools"), allow(dead_code))]
mod outage;
mod output;
#[cfg(feature = "js")]
mod script;
mod signature;
mod source;
#[cfg(feature = "test")]
mod stand_in;
#[cfg(feature = "test")]
mod stub;
mod toolbox;
mod toolset;
mod transform;
mod typed;

pub(crate) use self::caller::{Caller, ReadyCall};
pub use self::context::{Abort, ToolContext};
pub(crate) use self::function::Function;
pub(crate) use self::offer::MAX_NAME;
pub(crate) use self::output::{Output, Shown};
pub(crate) use self::signature::Signature;
#[cfg(feature = "test")]
pub use self::stand_in::KnownTool;
#[cfg(feature = "test")]
pub(crate) use self::stub::{Stubbing, Stubs};
pub(crate) use self::toolbox::{ToolSettings, Toolbox};
pub(crate) use self::toolset::{Needs, OfferNeeds, Toolset};
pub use self::typed::{Tool, ToolFuture, ToolOutput, typed_tool};
pub(crate) use crate::error::tool::ToolError;

/// The largest result of a tool, a script or a transformer, as JSON.
const MAX_RESULT_BYTES: usize = 32 << 20;

/// Says that `what` is past [`MAX_RESULT_BYTES`].
fn too_large(what: &str) -> String {
    format!("{what} is larger than the limit of {} MiB", MAX_RESULT_BYTES >> 20)
}
