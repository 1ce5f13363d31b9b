//! A semaphore that shares its permits fairly: between scopes, and then between a scope's runs.

use std::cmp::{Ordering, Reverse};
use std::collections::{BinaryHeap, HashMap};
use std::sync::Mutex;

use tokio::sync::oneshot;

use crate::lock;

/// What one permit costs a flow, in virtual time.
const TURN: u64 = 1 << 20;
/// A flow that asks for little has this many permits ahead of those that always have a backlog.
const HEAD_START: u64 = 8 * TURN;
/// With fewer flows than this, none is forgotten.
const FEW_FLOWS: usize = 64;

/// Whose request it is.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Claim {
    pub(super) scope: u64,
    pub(super) run: u64,
    /// Within a run the lowest goes first, and among equals the one that has waited longest.
    pub(super) rank: u64,
}

pub(super) struct FairSemaphore(Mutex<State>);

struct State {
    free: usize,
    arrivals: u64,
    queue: Queue,
}

pub(super) struct Permit<'a>(&'a FairSemaphore);

impl FairSemaphore {
    pub(super) fn new(permits: usize) -> Self {
        Self(Mutex::new(State { free: permits, arrivals: 0, queue: Queue::default() }))
    }

    pub(super) fn has_room(&self) -> bool {
        lock(&self.0).free > 0
    }

    pub(super) async fn acquire(&self, claim: Claim) -> Permit<'_> {
        if let Some(grant) = self.take_or_queue(claim) {
            let mut waiting = Waiting { semaphore: self, grant };
            // A sender leaves the queue only to be used.
            let _ = (&mut waiting.grant).await;
        }
        Permit(self)
    }

    fn take_or_queue(&self, claim: Claim) -> Option<oneshot::Receiver<()>> {
        let mut state = lock(&self.0);
        if let Some(fewer) = state.free.checked_sub(1) {
            state.free = fewer;
            return None;
        }
        let (grant, granted) = oneshot::channel();
        state.arrivals += 1;
        let waiter = Waiter { order: (claim.rank, state.arrivals), grant };
        state.queue.push(&[claim.scope, claim.run], waiter);
        Some(granted)
    }

    fn release(&self) {
        loop {
            let mut state = lock(&self.0);
            let Some(waiter) = state.queue.pop() else { return state.free += 1 };
            drop(state);
            if waiter.grant.send(()).is_ok() {
                return;
            }
        }
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        self.0.release();
    }
}

/// Passes on a permit that was granted to a request which is then dropped.
struct Waiting<'a> {
    semaphore: &'a FairSemaphore,
    grant: oneshot::Receiver<()>,
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.grant.close();
        if self.grant.try_recv().is_ok() {
            self.semaphore.release();
        }
    }
}

/// One level of start-time fair queuing. The last level has waiters, and the others have flows.
#[derive(Default)]
struct Queue {
    waiters: BinaryHeap<Waiter>,
    flows: HashMap<u64, Flow>,
    /// The start and the key of each flow that has a waiter.
    backlog: BinaryHeap<Reverse<(u64, u64)>>,
    clock: u64,
}

#[derive(Default)]
struct Flow {
    /// The virtual time of its next turn.
    start: u64,
    queue: Queue,
}

impl Queue {
    fn is_empty(&self) -> bool {
        self.waiters.is_empty() && self.backlog.is_empty()
    }

    fn push(&mut self, path: &[u64], waiter: Waiter) {
        let Some((&key, rest)) = path.split_first() else { return self.waiters.push(waiter) };
        let earliest = self.clock.saturating_sub(HEAD_START);
        if self.flows.len() >= self.flows.capacity().max(FEW_FLOWS) {
            self.flows.retain(|_, flow| !flow.queue.is_empty());
        }
        let flow = self.flows.entry(key).or_default();
        if flow.queue.is_empty() {
            flow.start = flow.start.max(earliest);
            self.backlog.push(Reverse((flow.start, key)));
        }
        flow.queue.push(rest, waiter);
    }

    fn pop(&mut self) -> Option<Waiter> {
        let Some(Reverse((start, key))) = self.backlog.pop() else { return self.waiters.pop() };
        // It moves on even while newcomers are served, so that a stream of them starves nobody.
        self.clock = (self.clock + TURN / (self.backlog.len() as u64 + 1)).max(start);
        let flow = self.flows.get_mut(&key)?;
        let waiter = flow.queue.pop();
        flow.start += TURN;
        if !flow.queue.is_empty() {
            flow.start = flow.start.max(self.clock);
            self.backlog.push(Reverse((flow.start, key)));
        }
        waiter
    }
}

struct Waiter {
    /// Its rank, and the number of its arrival.
    order: (u64, u64),
    grant: oneshot::Sender<()>,
}

/// The first in order is the greatest, which a heap gives first.
impl Ord for Waiter {
    fn cmp(&self, other: &Self) -> Ordering {
        other.order.cmp(&self.order)
    }
}

impl PartialOrd for Waiter {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Waiter {
    fn eq(&self, other: &Self) -> bool {
        self.order == other.order
    }
}

impl Eq for Waiter {}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn a_waiter_that_is_dropped_loses_no_permit() {
        let semaphore = FairSemaphore::new(1);
        let acquire = || Box::pin(semaphore.acquire(Claim::default()));
        let held = acquire().now_or_never().unwrap();
        let [mut before_its_turn, mut in_its_turn, mut last] = [(); 3].map(|()| acquire());
        for waiter in [&mut before_its_turn, &mut in_its_turn, &mut last] {
            assert!(waiter.now_or_never().is_none());
        }
        drop(before_its_turn);
        drop(held);
        drop(in_its_turn);
        let held = last.now_or_never().unwrap();
        assert!(!semaphore.has_room());
        drop(held);
        assert!(semaphore.has_room());
    }
}
