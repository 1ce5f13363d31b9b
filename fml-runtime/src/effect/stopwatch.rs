//! How long the requests of an inner plan have stood in a queue, which no `@timeout` counts.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::Instant;

use crate::lock;

/// Runs while anything waits.
#[derive(Default)]
pub(crate) struct Stopwatch(Mutex<State>);

#[derive(Default)]
struct State {
    /// How many are waiting, and since when any has been.
    waiting: Option<(usize, Instant)>,
    total: Duration,
}

/// Keeps stopwatches running until it is dropped.
pub(super) struct Waiting<'a>(&'a [Arc<Stopwatch>]);

impl Stopwatch {
    pub(super) fn elapsed(&self) -> Duration {
        let state = lock(&self.0);
        state.total + state.waiting.map(|(_, since)| since.elapsed()).unwrap_or_default()
    }
}

impl<'a> Waiting<'a> {
    pub(super) fn new(watches: &'a [Arc<Stopwatch>]) -> Self {
        for watch in watches {
            lock(&watch.0).waiting.get_or_insert_with(|| (0, Instant::now())).0 += 1;
        }
        Self(watches)
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        for watch in self.0 {
            let state = &mut *lock(&watch.0);
            match &mut state.waiting {
                Some((count @ 2.., _)) => *count -= 1,
                last => state.total += last.take().map(|it| it.1.elapsed()).unwrap_or_default(),
            }
        }
    }
}
