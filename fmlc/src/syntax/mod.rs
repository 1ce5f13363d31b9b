//! From text to syntax trees: plans, and the templates and expressions inside them.

pub mod ast;
pub mod expr;
mod span;
mod text;

pub use span::{Span, Spanned};
pub use text::Text;
