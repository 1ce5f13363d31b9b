//! Doing a program's work on one thread, until it is done or a second signal comes.

use std::pin::pin;

use futures_util::future::{Either, LocalBoxFuture, select};

use super::progress::Progress;
use super::signals::{self, Signals};
use crate::error::{Error, Result};

pub(super) struct Executor(tokio::runtime::Runtime);

impl Executor {
    pub(super) fn start() -> Result<Self> {
        let built = tokio::runtime::Builder::new_current_thread().enable_all().build();
        built.map(Self).map_err(|error| Error::configuration(format!("cannot start: {error}")))
    }

    /// For set-up, which a signal ends at once.
    pub(super) fn block_on<T>(&self, work: LocalBoxFuture<'_, T>) -> T {
        self.0.block_on(work)
    }

    /// Calls `stop` at the first signal, and gives `None` at the second.
    pub(super) fn run<T>(
        self,
        progress: &Progress,
        stop: &dyn Fn(),
        work: LocalBoxFuture<'_, T>,
    ) -> Option<T> {
        signals::start_backstop();
        let outcome = self.0.block_on(async {
            let (watch, animate) = (pin!(watch(progress, stop)), pin!(progress.animate()));
            match select(select(watch, animate), work).await {
                Either::Right((outcome, _)) => Some(outcome),
                Either::Left(_) => None,
            }
        });
        // A script or a read of stdin may still be blocking a thread.
        self.0.shutdown_background();
        outcome
    }
}

async fn watch(progress: &Progress, stop: &dyn Fn()) {
    let mut signals = Signals::listen();
    signals.next().await;
    stop();
    progress.say("stopping: waiting for what is in flight; press Ctrl-C again to end at once");
    signals.next().await;
}
