//! The FML compiler.

#[doc(hidden)]
pub mod compile;
#[doc(hidden)]
pub mod diagnostic;
mod stack;
#[doc(hidden)]
pub mod syntax;
#[doc(hidden)]
pub mod typed;

use stack::{on_large_stack, with_more_stack};
