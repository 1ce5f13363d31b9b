//! The results of calls: checked against their types, and gathered over a session's items.

use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock};

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Chat, decode};
use crate::error::{Error, ErrorKind, Result};
use crate::lock;
use crate::outline::SchemaFn;
use crate::schema::{Rules, conform, document, placeholder};

/// The type of one call's result, as a static.
pub struct ResultSchema {
    make: SchemaFn,
    document: OnceLock<Value>,
}

impl ResultSchema {
    /// For a static.
    pub const fn new(make: SchemaFn) -> Self {
        Self { make, document: OnceLock::new() }
    }

    /// The result of the call of `tool` on this line of the plan, without the fields that its type lacks.
    pub fn decode<T: DeserializeOwned>(&self, tool: &str, result: Value, line: u32) -> Result<T> {
        decode(self.check(tool, result, line)?)
    }

    pub(super) fn document(&self) -> &Value {
        self.document.get_or_init(|| document(self.make))
    }

    fn check(&self, tool: &str, mut result: Value, line: u32) -> Result<Value> {
        let schema = self.document();
        match conform(schema, &mut result, Rules::Result) {
            // A dry run's placeholder has the right shape, and cannot know a pattern or a length.
            Err(mismatch) if result != placeholder(schema, tool) => {
                let message = format!("the result of `{tool}` does not fit its type: {mismatch}");
                let hint = "fix its `schema`, or run `fmlc lock`; with a journal, the call is not made again";
                Err(Error::new(ErrorKind::Tool, message).at_line(line).with_hint(hint))
            }
            _ => Ok(result),
        }
    }
}

/// One call's result for each item of a session that has succeeded.
pub struct PerItem<T>(Mutex<BTreeMap<i64, T>>);

impl<T> Default for PerItem<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> PerItem<T> {
    /// Stores the result for the item of `chat`.
    pub fn put(&self, chat: &Chat<'_>, result: T) {
        lock(&self.0).insert(chat.index(), result);
    }

    /// In the order of the items.
    pub fn take(&self) -> Vec<T> {
        std::mem::take(&mut *lock(&self.0)).into_values().collect()
    }

    /// The same for `count` items, with null for each that was skipped.
    pub fn take_padded(&self, count: usize) -> Vec<T>
    where
        T: Default,
    {
        let mut results = lock(&self.0);
        (0..).take(count).map(|index| results.remove(&index).unwrap_or_default()).collect()
    }
}
