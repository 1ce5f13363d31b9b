//! The one writer of a log. A task of its own writes and renews the lease, so that no write is
//! left half done when a run is dropped, and what is pushed meanwhile goes into one part.

use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::select;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::{BACKOFF, LEASE_TERM, Storage, unique_name};
use crate::lock;

const RENEWAL: Duration = Duration::from_millis(2500);

/// The right to be a log's writer, which lasts until it is given up or not renewed.
pub(crate) struct Lease {
    storage: Storage,
    log: String,
    /// Empty once it has been given up.
    pub holder: String,
    until: Instant,
}

/// Dropping it writes what is left, and then gives the lease up.
pub(crate) struct Writer(Arc<Shared>);

struct Shared {
    queue: Mutex<Queue>,
    wake: Notify,
    status: watch::Sender<Status>,
}

struct Queue {
    /// Goes ahead of the first part, so that a writer with nothing to add leaves no trace.
    preamble: Vec<u8>,
    bytes: Vec<u8>,
    /// How many bytes have ever been pushed.
    pushed: u64,
    is_closing: bool,
}

struct Status {
    written: u64,
    leased_until: Instant,
    /// Whether another writer has taken the log.
    is_lost: bool,
    is_closed: bool,
}

impl Lease {
    /// `None` if another still has it after `max_wait`.
    pub(crate) async fn take(storage: &Storage, log: &str, max_wait: Duration) -> Option<Self> {
        let (began, mut backoff) = (Instant::now(), BACKOFF);
        let (storage, log) = (storage.clone(), log.to_owned());
        let mut lease = Self { storage, log, holder: unique_name(), until: began };
        loop {
            lease.until = Instant::now() + LEASE_TERM;
            if lease.storage.lease(&lease.log, &lease.holder).await {
                return Some(lease);
            }
            if began.elapsed() >= max_wait {
                lease.holder.clear();
                return None;
            }
            backoff.wait().await;
        }
    }

    /// It is tried once, since the lease runs out anyway.
    pub(crate) async fn release(mut self) {
        let holder = std::mem::take(&mut self.holder);
        drop(timeout(RENEWAL, self.storage.store.lease(&self.log, &holder, Duration::ZERO)).await);
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let (holder, log) = (std::mem::take(&mut self.holder), std::mem::take(&mut self.log));
        if let Some(threads) =
            tokio::runtime::Handle::try_current().ok().filter(|_| !holder.is_empty())
        {
            let store = Arc::clone(&self.storage.store);
            threads.spawn(async move { store.lease(&log, &holder, Duration::ZERO).await });
        }
    }
}

impl Writer {
    /// The log has `parts` parts, which were read under the lease. `preamble` must be its own.
    pub(crate) fn start(lease: Lease, parts: u64, preamble: Vec<u8>) -> Self {
        let status =
            Status { written: 0, leased_until: lease.until, is_lost: false, is_closed: false };
        let shared = Arc::new(Shared {
            queue: Mutex::new(Queue { preamble, bytes: Vec::new(), pushed: 0, is_closing: false }),
            wake: Notify::new(),
            status: watch::Sender::new(status),
        });
        let own = Arc::clone(&shared);
        tokio::spawn(async move {
            select(pin!(own.write(&lease, parts)), pin!(own.renew(&lease))).await;
            lease.release().await;
            own.status.send_modify(|status| status.is_closed = true);
        });
        Self(shared)
    }

    pub(crate) fn push(&self, bytes: &[u8]) {
        self.0.push(bytes);
    }

    /// Starts writing what has been pushed.
    pub(crate) fn flush(&self) {
        self.0.wake.notify_one();
    }

    /// Waits until the store has all that was pushed. False if it never will.
    pub(crate) async fn commit(&self) -> bool {
        let pushed = lock(&self.0.queue).pushed;
        self.flush();
        self.wait_until(|status| status.written >= pushed).await
    }

    /// The same, and makes sure that no other writer can have begun.
    pub(crate) async fn confirm(&self) -> bool {
        self.wait_until(|status| status.is_lost || status.leased_until > Instant::now()).await;
        let is_writer = |status: &Status| !status.is_lost && !status.is_closed;
        is_writer(&self.0.status.borrow())
            && self.commit().await
            && is_writer(&self.0.status.borrow())
    }

    /// Cancels `stop` when another writer has taken the log.
    pub(crate) fn cancel_when_lost(&self, stop: CancellationToken) {
        let mut statuses = self.0.status.subscribe();
        tokio::spawn(async move {
            let last = statuses.wait_for(|status| status.is_lost || status.is_closed).await;
            last.iter().filter(|status| status.is_lost).for_each(|_| stop.cancel());
        });
    }

    /// Writes what is left, and gives the lease up.
    pub(crate) async fn close(&self) {
        self.begin_closing();
        self.wait_until(|status| status.is_closed).await;
    }

    fn begin_closing(&self) {
        lock(&self.0.queue).is_closing = true;
        self.flush();
    }

    async fn wait_until(&self, holds: impl Fn(&Status) -> bool) -> bool {
        let mut statuses = self.0.status.subscribe();
        let last = statuses.wait_for(|status| status.is_closed || holds(status)).await;
        last.is_ok_and(|status| holds(&status))
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.begin_closing();
    }
}

impl Shared {
    fn push(&self, bytes: &[u8]) {
        let queue = &mut *lock(&self.queue);
        queue.bytes.append(&mut queue.preamble);
        queue.bytes.extend(bytes);
        queue.pushed += bytes.len() as u64;
    }

    /// It goes on without the lease: a paid answer is kept for as long as nobody else has written.
    async fn write(&self, Lease { storage, log, .. }: &Lease, mut number: u64) {
        loop {
            self.wake.notified().await;
            let (part, pushed, is_last) = {
                let queue = &mut *lock(&self.queue);
                (std::mem::take(&mut queue.bytes), queue.pushed, queue.is_closing)
            };
            if !part.is_empty() {
                if !storage.append(log, number, &part).await {
                    return self.status.send_modify(|status| status.is_lost = true);
                }
                number += 1;
                self.status.send_modify(|status| status.written = pushed);
            }
            if is_last {
                return;
            }
        }
    }

    async fn renew(&self, Lease { storage, log, holder, .. }: &Lease) {
        loop {
            sleep(RENEWAL).await;
            let asked = Instant::now();
            if !storage.lease(log, holder).await {
                self.status.send_modify(|status| status.is_lost = true);
                return std::future::pending().await;
            }
            // Another writer may have come and gone, which only a write can tell.
            if Instant::now() >= self.status.borrow().leased_until {
                self.push(b"\n");
            }
            self.status.send_modify(|status| status.leased_until = asked + LEASE_TERM);
        }
    }
}
