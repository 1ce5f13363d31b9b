//! Ctrl-C, and on Unix the SIGTERM that service managers send.

use std::future::poll_fn;
use std::task::Poll;
use std::time::Duration;
use std::{process, thread};

#[cfg(unix)]
use tokio::signal::unix::{Signal, SignalKind, signal};
#[cfg(windows)]
use tokio::signal::windows::{CtrlC as Signal, ctrl_c};

/// How long the program has to end in good order after a second signal.
const GRACE: Duration = Duration::from_secs(2);

/// Makes a second signal end the program even while its own thread is stuck on a full pipe.
pub(super) fn start_backstop() {
    let watch = || {
        let Ok(threads) = tokio::runtime::Builder::new_current_thread().enable_io().build() else {
            return;
        };
        threads.block_on(async {
            let mut signals = Signals::listen();
            signals.next().await;
            signals.next().await;
        });
        thread::sleep(GRACE);
        process::exit(super::INTERRUPTED.into());
    };
    drop(thread::Builder::new().spawn(watch));
}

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
