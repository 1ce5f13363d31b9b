//! A run's events as JSON, on their way to a reader that may be slow. Adding one never waits. A
//! partial answer replaces the unread one before it, and the oldest go if too many are unread.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use serde::Serialize;
use serde_json::Value;

use super::{Event, EventKind, Listener};
use crate::lock;
use crate::record::Address;

const MAX_UNREAD_PARTIAL_BYTES: usize = 4 << 20;

#[derive(Clone, Default)]
pub(crate) struct Feed(Arc<Mutex<Queue>>);

pub(crate) struct Entry {
    /// `progress`, `partial`, `output` or `error`.
    #[cfg_attr(not(feature = "cli"), allow(dead_code))]
    pub name: &'static str,
    pub data: String,
}

/// The line of a batch, and the place in its run.
type Source = (Option<u64>, Address);

#[derive(Default)]
struct Queue {
    /// By the order of arrival, as `partials` are.
    entries: BTreeMap<u64, Entry>,
    arrived: u64,
    bytes: usize,
    partials: BTreeMap<u64, Source>,
    latest: HashMap<Source, u64>,
    partial_bytes: usize,
    is_closed: bool,
    reader: Option<Waker>,
}

#[derive(Serialize)]
struct Progress<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u64>,
    #[serde(flatten)]
    event: &'a Event<'a>,
}

#[derive(Serialize)]
struct Partial<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u64>,
    #[serde(skip_serializing_if = "Address::is_flat")]
    path: &'a Address,
    session: Option<&'a str>,
    item: Option<usize>,
    value: &'a Value,
}

impl Feed {
    /// Adds partial answers to it, and progress if that is wanted.
    pub(crate) fn listener(&self, wants_progress: bool) -> Listener {
        let feed = self.clone();
        let hear = move |event: &Event<'_>| {
            let Event { line, address, session, item, .. } = *event;
            if let EventKind::Partial { value } = event.kind {
                let data = json(&Partial { line, path: address, session, item, value });
                feed.add(Entry { name: "partial", data }, Some((line, address.clone())));
            } else if wants_progress {
                feed.push("progress", json(&Progress { line, event }));
            }
        };
        Listener { hear: Arc::new(hear), hears_content: false, hears_partials: true }
    }

    pub(crate) fn push(&self, name: &'static str, data: String) {
        self.add(Entry { name, data }, None);
    }

    /// What is unread can still be read, and nothing more is added.
    pub(crate) fn close(&self) {
        let mut queue = lock(&self.0);
        queue.is_closed = true;
        queue.reader.take().inspect(|reader| reader.wake_by_ref());
    }

    /// `None` once it is closed and read to its end.
    pub(crate) fn poll_next(&self, context: &Context<'_>) -> Poll<Option<Entry>> {
        let mut queue = lock(&self.0);
        match queue.entries.keys().next().copied() {
            Some(first) => Poll::Ready(queue.remove(first)),
            None if queue.is_closed => Poll::Ready(None),
            None => {
                queue.reader = Some(context.waker().clone());
                Poll::Pending
            }
        }
    }

    /// The bytes that a reader has yet to take, unless it is closed.
    #[cfg(feature = "cli")]
    pub(crate) fn backlog(&self) -> usize {
        let queue = lock(&self.0);
        if queue.is_closed { 0 } else { queue.bytes - queue.partial_bytes }
    }

    fn add(&self, entry: Entry, source: Option<Source>) {
        let mut queue = lock(&self.0);
        if queue.is_closed {
            return;
        }
        let number = queue.arrived;
        if let Some(source) = source {
            queue.make_room(&source, entry.data.len());
            queue.partial_bytes += entry.data.len();
            queue.partials.insert(number, source.clone());
            queue.latest.insert(source, number);
        }
        (queue.arrived, queue.bytes) = (number + 1, queue.bytes + entry.data.len());
        queue.entries.insert(number, entry);
        let reader = queue.reader.take();
        drop(queue);
        reader.inspect(|reader| reader.wake_by_ref());
    }
}

impl Queue {
    fn make_room(&mut self, source: &Source, bytes: usize) {
        if let Some(&outdated) = self.latest.get(source) {
            self.remove(outdated);
        }
        while self.partial_bytes + bytes > MAX_UNREAD_PARTIAL_BYTES
            && let Some(&oldest) = self.partials.keys().next()
        {
            self.remove(oldest);
        }
    }

    fn remove(&mut self, number: u64) -> Option<Entry> {
        let entry = self.entries.remove(&number)?;
        self.bytes -= entry.data.len();
        if let Some(source) = self.partials.remove(&number) {
            self.latest.remove(&source);
            self.partial_bytes -= entry.data.len();
        }
        Some(entry)
    }
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}
