//! Expr's operators and built-ins. Templates have the built-ins too.

mod access;
mod convert;
mod lists;
mod numbers;
mod operators;
mod predicates;
mod strings;

pub use access::*;
pub use convert::*;
pub use lists::*;
pub use numbers::*;
pub use operators::*;
pub use predicates::*;
pub use strings::*;

pub use super::compare::{greater, greater_or_equal, less, less_or_equal};
#[cfg(feature = "regex")]
pub use super::pattern::matches;
#[cfg(feature = "dates")]
pub use super::time::functions::{date, date_add, date_format, duration, method, now, timezone};
