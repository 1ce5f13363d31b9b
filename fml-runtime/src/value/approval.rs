//! The value of an `approve`, which fails safe.

use std::sync::atomic::{AtomicBool, Ordering};

use super::Value;

/// Notes whether a condition has met a null, which would otherwise count as false.
#[derive(Default)]
pub struct Approval {
    met_null: AtomicBool,
}

impl Approval {
    /// For a value that is about to be ordered, or taken as a condition.
    pub fn watch<'a>(&self, value: Value<'a>) -> Value<'a> {
        self.met_null.fetch_or(value.is_null(), Ordering::Relaxed);
        value
    }

    /// Whether the call must be approved, given what the condition came to.
    pub fn is_needed(&self, holds: bool) -> bool {
        holds || self.met_null.load(Ordering::Relaxed)
    }
}
