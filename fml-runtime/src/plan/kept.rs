//! The results of calls that later sessions or the output read.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock};

use serde_json::Value;

use super::Run;
use crate::effect::EventKind;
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
    warned: AtomicBool,
}

impl Kept {
    pub(super) fn put(&self, key: &str, value: Value) {
        lock(&self.open).insert(key.to_owned(), value);
    }

    pub(super) fn put_item(&self, key: &str, value: Value, item: usize, items: usize) {
        let mut open = lock(&self.open);
        let list = open.entry(key.to_owned()).or_insert_with(|| vec![Value::Null; items].into());
        if let Some(place) = list.get_mut(item) {
            *place = value;
        }
    }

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
            None => self.top.get(&key).cloned(),
        }
    }

    fn find_kept(&self, number: usize, key: &str) -> Option<&Value> {
        let session = self.sessions.get(number)?;
        match session.state.get()? {
            SessionState::Finished => session.kept.get(key).or_else(|| {
                let items = *session.items.get()?;
                Some(session.kept.nulls.get_or_init(|| vec![Value::Null; items].into()))
            }),
            SessionState::Given => match key.split_once(':')? {
                ("context", name) => self.given.get(name),
                (_, name) => {
                    if !session.kept.warned.swap(true, Ordering::Relaxed) {
                        let message =
                            &format!("`vars.{name}` is null, because this session is given");
                        self.site(number).emit(EventKind::Warning { message });
                    }
                    None
                }
            },
            _ => None,
        }
    }
}
