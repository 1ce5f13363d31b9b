//! What keeps a template or an expression from using up memory, stack or time.
//!
//! A value is measured as if it were written out, with shared parts counted each time, so that
//! printing or comparing it is bounded too. Time is counted in steps and not by the clock, so that
//! a plan fails or passes alike on every machine.

use std::cell::Cell;
use std::fmt;

use super::{Fault, Result, Value};

const BYTES: usize = 256 << 20;
const DEPTH: usize = 100;
const STEPS: u64 = 50_000_000;
const INCLUDE_DEPTH: usize = 200;

/// What each value counts for, beside its text. Reading this much text is one step.
const VALUE_BYTES: usize = 32;

thread_local! {
    /// Only ever grows. Evaluation never awaits, so a loop's cost is the rise since it began.
    static STEPS_TAKEN: Cell<u64> = const { Cell::new(0) };
}

pub(super) fn charge(steps: usize) {
    STEPS_TAKEN.set(STEPS_TAKEN.get().wrapping_add(steps as u64));
}

pub(super) fn charge_bytes(bytes: usize) {
    charge(bytes / VALUE_BYTES);
}

/// Refuses a value of this many bytes before it is made.
pub(super) fn check_size(bytes: usize) -> Result<()> {
    if bytes > BYTES { Err(too_large()) } else { Ok(()) }
}

/// Refuses this many values before they are made.
pub(super) fn check_count(count: usize) -> Result<()> {
    Size::of_numbers(count).map(drop)
}

/// Refuses a loop of this many turns before it starts.
pub(super) fn check_iterations(turns: u64) -> Result<()> {
    if turns > STEPS {
        return Err(Fault::new(format!(
            "too much work: this takes more than the limit of {} million steps",
            STEPS / 1_000_000
        )));
    }
    Ok(())
}

fn too_large() -> Fault {
    Fault::new(format!(
        "the result is too large: the limit is {} MiB, or about {} million elements",
        BYTES >> 20,
        BYTES / VALUE_BYTES / 1_000_000
    ))
}

/// The allowance of one loop, with everything inside it.
#[derive(Debug)]
pub struct Budget {
    start: u64,
}

impl Budget {
    /// Starts counting.
    #[allow(clippy::new_without_default)]
    pub fn new() -> Self {
        Self { start: STEPS_TAKEN.get() }
    }

    /// Counts a turn of a template that has written `text` so far.
    pub fn spend(&self, text: &str) -> Result<()> {
        charge(1);
        check_size(text.len())?;
        self.check()
    }

    /// Adds to the text of a `set`. Each `set` may repeat others, so a few can outgrow any memory.
    pub fn append(&self, text: &mut String, more: &str) -> Result<()> {
        check_size(text.len().saturating_add(more.len()))?;
        text.push_str(more);
        Ok(())
    }

    /// Refuses to run a `define` that is this far inside others.
    pub fn enter(&self, depth: usize) -> Result<()> {
        if depth > INCLUDE_DEPTH {
            return Err(Fault::new(format!(
                "templates include each other more than {INCLUDE_DEPTH} levels deep"
            )));
        }
        self.spend("")
    }

    pub(super) fn check(&self) -> Result<()> {
        check_iterations(STEPS_TAKEN.get().wrapping_sub(self.start))
    }
}

/// The size of a list or an object.
#[derive(Clone, Copy)]
pub(super) struct Size {
    bytes: usize,
    depth: usize,
}

impl Size {
    pub const EMPTY: Self = Self { bytes: VALUE_BYTES, depth: 1 };

    /// Of a list of this many numbers.
    pub fn of_numbers(count: usize) -> Result<Self> {
        let bytes = count.saturating_add(1).saturating_mul(VALUE_BYTES);
        check_size(bytes).map(|()| Self { bytes, depth: 1 })
    }

    /// Counts one more element, or with a key one more field.
    pub fn add(&mut self, key: &str, value: &Value<'_>) -> Result<()> {
        self.add_at(1, key, value)
    }

    fn add_at(&mut self, level: usize, key: &str, value: &Value<'_>) -> Result<()> {
        let known = match value {
            Value::Text(text) => Some(Self { bytes: VALUE_BYTES + text.len(), depth: 0 }),
            Value::List(list) => list.size(),
            Value::Object(object) => object.size(),
            _ => Some(Self { bytes: VALUE_BYTES, depth: 0 }),
        };
        let own = known.unwrap_or(Self::EMPTY);
        self.bytes += key.len() + own.bytes;
        self.depth = self.depth.max(level + own.depth);
        check_size(self.bytes)?;
        if self.depth > DEPTH {
            return Err(Fault::new(format!("the result nests more than {DEPTH} levels deep")));
        }
        match (known, value) {
            (None, Value::List(list)) => {
                list.iter().try_for_each(|element| self.add_at(level + 1, "", &element))
            }
            (None, Value::Object(object)) => {
                object.iter().try_for_each(|(key, field)| self.add_at(level + 1, &key, &field))
            }
            _ => Ok(()),
        }
    }
}

/// A string that refuses to grow past the limit.
#[derive(Default)]
pub(super) struct Bounded(String);

impl Bounded {
    /// The string that `write` makes.
    pub fn build<'a>(write: impl FnOnce(&mut Self) -> fmt::Result) -> Result<Value<'a>> {
        let mut text = Self::default();
        write(&mut text).map_err(|fmt::Error| too_large())?;
        Ok(text.0.into())
    }
}

impl fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.0.len() + text.len() > BYTES {
            return Err(fmt::Error);
        }
        self.0.push_str(text);
        Ok(())
    }
}
