//! The signal that nothing new may start.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::future::select;
use tokio::sync::Notify;

/// Set once, by a failure or an interrupt. Work in flight is left to finish.
#[derive(Debug, Clone, Default)]
pub(crate) struct Stop {
    own: Arc<Flag>,
    parent: Option<Arc<Flag>>,
}

impl Stop {
    /// A signal that is set with this one, and can also be set alone. Only one level is followed.
    pub(crate) fn child(&self) -> Self {
        Self { own: Arc::default(), parent: Some(Arc::clone(&self.own)) }
    }

    pub(crate) fn set(&self) {
        self.own.set.store(true, Ordering::Release);
        self.own.changed.notify_waiters();
    }

    pub(crate) fn is_set(&self) -> bool {
        self.own.is_set() || self.parent.as_deref().is_some_and(Flag::is_set)
    }

    /// Ends once the signal is set.
    pub(crate) async fn wait(&self) {
        match &self.parent {
            Some(parent) => _ = select(pin!(self.own.wait()), pin!(parent.wait())).await,
            None => self.own.wait().await,
        }
    }
}

#[derive(Debug, Default)]
struct Flag {
    set: AtomicBool,
    changed: Notify,
}

impl Flag {
    fn is_set(&self) -> bool {
        self.set.load(Ordering::Acquire)
    }

    async fn wait(&self) {
        // Made before the check, so that a signal between the two is not missed.
        let changed = self.changed.notified();
        if !self.is_set() {
            changed.await;
        }
    }
}
