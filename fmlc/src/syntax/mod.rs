//! From text to syntax trees: plans, and the templates and expressions inside them.
//!
//! Each language has a pest grammar, which gives a concrete tree (`concrete.rs`); a lowering from that
//! to `ast` or `expr`; and an `errors` module, which turns a parse failure into a diagnostic.

pub mod ast;
pub(crate) mod concrete;
mod errors;
pub mod expr;
pub(crate) mod expression;
mod limits;
mod literal;
pub(crate) mod plan;
pub(crate) mod template;
mod text;

pub use crate::span::{Span, Spanned};
pub use expression::expression;
pub use limits::{MAX_FILE_BYTES, MAX_NESTING};
pub use plan::parse;
pub use template::template;
pub use text::Text;
