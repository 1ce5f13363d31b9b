//! Where a model puts its answer while it writes it.

use std::sync::Mutex;

use tokio::sync::Notify;

use super::provider::MAX_REPLY_BYTES;
use crate::lock;

/// Takes the pieces of an answer's text, from [`Model::respond_streaming`](super::Model::respond_streaming).
#[derive(Debug, Default)]
pub struct TextSink {
    draft: Mutex<Draft>,
    grown: Notify,
}

/// The text of the attempt that is under way.
#[derive(Debug, Default)]
pub(crate) struct Draft {
    pub text: String,
    /// Changes whenever the text starts again.
    pub attempt: u64,
}

impl TextSink {
    /// Adds the next piece. It never waits, and a piece may end anywhere in the answer's JSON.
    pub fn push(&self, piece: &str) {
        let mut draft = lock(&self.draft);
        if !piece.is_empty() && draft.text.len() < MAX_REPLY_BYTES {
            draft.text.push_str(piece);
            self.grown.notify_one();
        }
    }

    pub(super) fn restart(&self) {
        let mut draft = lock(&self.draft);
        draft.text.clear();
        draft.attempt += 1;
    }

    /// Waits until there is text that has not been [read](Self::read).
    pub(crate) async fn grown(&self) {
        self.grown.notified().await;
    }

    pub(crate) fn read<T>(&self, read: impl FnOnce(&Draft) -> T) -> T {
        read(&lock(&self.draft))
    }
}
