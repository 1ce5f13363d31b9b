//! Ctrl-C, and on Unix the SIGTERM that service managers send.

use std::future::poll_fn;
use std::task::Poll;

#[cfg(unix)]
use tokio::signal::unix::{Signal, SignalKind, signal};
#[cfg(windows)]
use tokio::signal::windows::{CtrlC as Signal, ctrl_c};

pub(super) struct Signals(Vec<Signal>);

impl Signals {
    /// A signal that cannot be caught keeps its default, which ends the process.
    pub(super) fn listen() -> Self {
        #[cfg(unix)]
        let signals = [SignalKind::interrupt(), SignalKind::terminate()].map(signal);
        #[cfg(windows)]
        let signals = [ctrl_c()];
        Self(signals.into_iter().flatten().collect())
    }

    pub(super) async fn next(&mut self) {
        poll_fn(|context| {
            match self.0.iter_mut().any(|signal| signal.poll_recv(context).is_ready()) {
                true => Poll::Ready(()),
                false => Poll::Pending,
            }
        })
        .await;
    }
}
