//! The FML compiler.

#[doc(hidden)]
pub mod check;
#[doc(hidden)]
pub mod compile;
#[doc(hidden)]
pub mod diagnostic;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod editor;
mod embed;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod format;
mod generate;
#[doc(hidden)]
pub mod loader;
#[doc(hidden)]
pub mod lock;
#[doc(hidden)]
pub mod plan_file;
#[doc(hidden)]
pub mod render;
#[doc(hidden)]
pub mod sources;
mod span;
mod stack;
#[doc(hidden)]
pub mod syntax;
#[doc(hidden)]
pub mod typed;

pub use embed::{BuildError, build_plan};
#[doc(hidden)]
pub use generate::names::module_name;
use stack::{on_large_stack, with_more_stack};
