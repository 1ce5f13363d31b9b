//! The partial answers of one run, typed.

use std::fmt;
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_util::Stream;
use serde::de::DeserializeOwned;

use crate::effect::Feed;

/// The answers of a run's `@stream` sessions as they grow, from a plan's `stream`. It is a
/// [`Stream`], which ends with the run.
///
/// The run never waits for its reader. One that is slow misses some, and then gets the latest.
pub struct Partials<T> {
    feed: Closing,
    of: PhantomData<fn() -> T>,
}

/// Closes a feed when the run ends or its reader leaves.
pub(super) struct Closing(pub Feed);

impl Drop for Closing {
    fn drop(&mut self) {
        self.0.close();
    }
}

impl<T: DeserializeOwned> Partials<T> {
    pub(super) fn new(feed: Feed) -> Self {
        Self { feed: Closing(feed), of: PhantomData }
    }

    /// The next one; `None` once the run is over.
    pub async fn next(&mut self) -> Option<T> {
        std::future::poll_fn(|context| Pin::new(&mut *self).poll_next(context)).await
    }
}

impl<T: DeserializeOwned> Stream for Partials<T> {
    type Item = T;

    fn poll_next(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<T>> {
        while let Some(entry) = ready!(self.feed.0.poll_next(context)) {
            // Those of a plan that this one runs have no type here.
            if let Ok(partial) = serde_json::from_str(&entry.data) {
                return Poll::Ready(Some(partial));
            }
        }
        Poll::Ready(None)
    }
}

impl<T> fmt::Debug for Partials<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Partials").finish_non_exhaustive()
    }
}
