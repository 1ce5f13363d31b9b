//! A plan with every name resolved and every expression typed: the checker's output.
#![allow(missing_docs)]

mod builtin;
mod expr;
mod plan;
mod project;
mod test;
mod types;

pub use builtin::*;
pub use expr::*;
pub use plan::*;
pub use project::*;
pub use test::*;
pub use types::*;
