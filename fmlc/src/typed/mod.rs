//! A plan with every name resolved and every expression typed: the checker's output.
#![allow(missing_docs)]

mod expr;
mod plan;
mod types;

pub use expr::*;
pub use plan::*;
pub use types::*;
