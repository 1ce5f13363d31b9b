//! How fast requests go under one credential: at full speed, until the provider says that they are too many.

use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::time::Instant;

use crate::lock;

/// After a rate limit every request waits, and then half as many may be in flight. Each success
/// lets one more in.
#[derive(Debug)]
pub(super) struct Pace {
    slots: Semaphore,
    widest: usize,
    state: Mutex<State>,
}

#[derive(Debug)]
struct State {
    resume_at: Option<Instant>,
    width: usize,
    /// Slots beyond `width` that are still in use, and are not handed on.
    excess: usize,
    /// How often `width` was halved, so that one burst of refusals halves it once.
    cuts: u64,
}

/// The right to have one request in flight.
pub(super) struct Slot<'a> {
    pace: &'a Pace,
    cuts: u64,
}

impl Pace {
    pub(super) fn new(width: usize) -> Self {
        let state = Mutex::new(State { resume_at: None, width, excess: 0, cuts: 0 });
        Self { slots: Semaphore::new(width), widest: width, state }
    }

    pub(super) async fn slot(&self) -> Slot<'_> {
        // The semaphore is never closed.
        if let Ok(permit) = self.slots.acquire().await {
            permit.forget();
        }
        Slot { pace: self, cuts: self.state().cuts }
    }

    /// Waits out a pause.
    pub(super) async fn resumed(&self) {
        while let Some(resume_at) = self.paused_until() {
            tokio::time::sleep_until(resume_at).await;
        }
    }

    pub(super) fn is_paused(&self) -> bool {
        self.paused_until().is_some()
    }

    fn paused_until(&self) -> Option<Instant> {
        self.state().resume_at.filter(|resume_at| *resume_at > Instant::now())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    fn release(&self, state: &mut State) {
        match state.excess.checked_sub(1) {
            Some(fewer) => state.excess = fewer,
            None => self.slots.add_permits(1),
        }
    }
}

impl Slot<'_> {
    pub(super) fn succeeded(self) {
        let mut state = self.pace.state();
        if state.width < self.pace.widest && state.cuts == self.cuts {
            state.width += 1;
            self.pace.release(&mut state);
        }
    }

    pub(super) fn was_limited(self, wait: Duration) {
        let mut state = self.pace.state();
        state.resume_at = state.resume_at.max(Some(Instant::now() + wait));
        if state.cuts == self.cuts {
            let cut = state.width / 2;
            state.cuts += 1;
            state.width -= cut;
            state.excess += cut - self.pace.slots.forget_permits(cut);
        }
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        self.pace.release(&mut self.pace.state());
    }
}
