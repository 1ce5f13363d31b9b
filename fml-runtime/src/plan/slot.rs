//! Where a session leaves its answer, or a call's result, for the sessions after it.

use std::sync::OnceLock;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::SetOnce;

use super::{decode, encode};
use crate::error::{Error, Result};

/// A session's answer or a call's result, written once.
///
/// What one function calls for every slot is not inlined, so that large plans build quickly.
pub struct Slot<T> {
    value: OnceLock<T>,
    over: SetOnce<()>,
}

impl<T> Default for Slot<T> {
    #[inline(never)]
    fn default() -> Self {
        Self { value: OnceLock::new(), over: SetOnce::new() }
    }
}

impl<T> Slot<T> {
    /// The output. It is missing if the run is ending, or for a call whose session was skipped.
    pub fn get(&self) -> Result<&T> {
        match self.value.get() {
            Some(value) => Ok(value),
            None => Err(Error::interrupted()),
        }
    }

    /// Moves the output out.
    #[inline(never)]
    pub fn take(&mut self) -> Result<T> {
        match self.value.take() {
            Some(value) => Ok(value),
            None => Err(Error::interrupted()),
        }
    }

    /// Writes the value, unless there is one.
    pub fn fill(&self, value: T) {
        drop(self.value.set(value));
    }
}

/// A [`Slot`] of any type, as the scheduler sees it.
pub trait Awaited: Sync {
    /// Set when its session is over, however it ended.
    fn over(&self) -> &SetOnce<()>;
    /// The output as JSON.
    fn to_json(&self) -> Result<Box<RawValue>>;
    /// Fills it from JSON that fits its schema.
    fn fill_from(&self, value: Value) -> Result<()>;
}

impl<T: Serialize + DeserializeOwned + Send + Sync> Awaited for Slot<T> {
    fn over(&self) -> &SetOnce<()> {
        &self.over
    }

    fn to_json(&self) -> Result<Box<RawValue>> {
        encode(self.get()?)
    }

    fn fill_from(&self, value: Value) -> Result<()> {
        self.fill(decode(value)?);
        Ok(())
    }
}
