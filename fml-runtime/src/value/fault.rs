//! Why a template or an expression could not be evaluated.

use std::fmt;

use super::Value;

pub type Result<T> = std::result::Result<T, Fault>;

/// A failure of a template or an expression. Its message names kinds and sizes and never quotes
/// a text, which may be long or secret.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fault(Box<Details>);

#[derive(Debug, Clone, PartialEq, Eq)]
struct Details {
    message: String,
    line: Option<u32>,
}

impl Fault {
    #[cold]
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Details { message: message.into(), line: None }))
    }

    /// `operation`, an operator or a function, was given a value of the wrong kind.
    #[cold]
    pub(super) fn needs(operation: &str, wanted: &str, found: &Value<'_>) -> Self {
        Self::new(format!("`{operation}` needs {wanted}, but got {}", found.kind()))
    }

    #[cold]
    pub(super) fn operands(operator: &str, left: &Value<'_>, right: &Value<'_>) -> Self {
        Self::new(format!("`{operator}` cannot be used on {} and {}", left.kind(), right.kind()))
    }

    #[cold]
    pub(super) fn overflow(operation: &str) -> Self {
        Self::new(format!("overflow: the result of `{operation}` does not fit in 64 bits"))
    }

    #[cold]
    pub(super) fn out_of_range(index: &Value<'_>, of: &Value<'_>) -> Self {
        let length = of.positions_for("index").unwrap_or(0);
        Self::new(format!("index {index} is out of range for {} of length {length}", of.kind()))
    }

    /// What went wrong, without the line.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The plan's line, from 1.
    pub fn line(&self) -> Option<u32> {
        self.0.line
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(line) = self.line() {
            write!(f, "line {line}: ")?;
        }
        f.write_str(self.message())
    }
}

impl std::error::Error for Fault {}

/// Ties a fault to the plan.
pub trait At {
    /// Notes the plan's line, unless an inner expression already has.
    #[must_use]
    fn at(self, line: u32) -> Self;
}

impl<T> At for Result<T> {
    fn at(mut self, line: u32) -> Self {
        if let Err(fault) = &mut self {
            fault.0.line.get_or_insert(line);
        }
        self
    }
}
