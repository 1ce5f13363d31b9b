//! Call results as the modules that 0.1.0 emitted pass them on: by key, where newer ones have slots.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock};

use serde_json::Value;

use super::{Chat, Run, Top};
use crate::lock;
use crate::record::SessionState;

static NULL: Value = Value::Null;

/// One session's results, by `vars:x` or `context:x`: lists by item if the session iterates.
#[derive(Default)]
pub(super) struct Kept {
    open: Mutex<HashMap<String, Value>>,
    /// Taken from `open` by the first reader, who comes after the last writer.
    closed: OnceLock<HashMap<String, Value>>,
    /// What stands for a result that no item gave.
    nulls: OnceLock<Value>,
    has_warned: AtomicBool,
}

impl Kept {
    /// Takes back what a failed item kept.
    pub(super) fn forget_item(&self, item: usize) {
        for place in lock(&self.open).values_mut().filter_map(|list| list.get_mut(item)) {
            place.take();
        }
    }

    fn get(&self, key: &str) -> Option<&Value> {
        self.closed.get_or_init(|| std::mem::take(&mut lock(&self.open))).get(key)
    }
}

impl Top<'_> {
    /// Keeps a call's result for the output.
    pub fn keep(&mut self, key: &str, result: &Value) {
        lock(&self.run.kept.open).insert(key.to_owned(), result.clone());
    }
}

impl Chat<'_> {
    /// Keeps a call's result for later sessions and the output.
    pub fn keep(&mut self, key: &str, result: &Value) {
        let session = &self.step.run.sessions[self.step.number];
        let mut open = lock(&session.kept.open);
        let Some((item, &items)) = self.item.zip(session.items.get()) else {
            open.insert(key.to_owned(), result.clone());
            return;
        };
        let list = open.entry(key.to_owned()).or_insert_with(|| vec![Value::Null; items].into());
        list.get_mut(item).into_iter().for_each(|place| *place = result.clone());
    }
}

impl Run {
    /// What a session that is over kept under `key`; null if it was skipped.
    pub fn kept(&self, session: usize, key: &str) -> &Value {
        self.find_kept(session, key).unwrap_or(&NULL)
    }

    /// The result of the call that ends in `-> context:key`.
    pub fn output(&self, key: &str) -> Value {
        self.output_if_kept(key).unwrap_or_default()
    }

    /// The same, or `None` if its session was skipped.
    pub fn output_if_kept(&self, key: &str) -> Option<Value> {
        let output = self.outline().outputs.iter().find(|it| it.from_call && it.key == key)?;
        let key = format!("context:{key}");
        match output.session {
            Some(session) => self.find_kept(session, &key).cloned(),
            None => self.kept.get(&key).cloned(),
        }
    }

    fn find_kept(&self, number: usize, key: &str) -> Option<&Value> {
        let session = self.sessions.get(number)?;
        match (session.state.get()?, key.split_once(':')?) {
            (SessionState::Finished, _) => session.kept.get(key).or_else(|| {
                let items = *session.items.get()?;
                Some(session.kept.nulls.get_or_init(|| vec![Value::Null; items].into()))
            }),
            (SessionState::Given, ("context", name)) => self.given.get(name),
            (SessionState::Given, (_, name)) => {
                if !session.kept.has_warned.swap(true, Ordering::Relaxed) {
                    self.warn_of_null_var(number, name);
                }
                None
            }
            _ => None,
        }
    }
}
