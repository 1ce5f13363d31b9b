//! The input of a batch, read a little ahead of its runs.

use std::collections::VecDeque;
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::sync::mpsc;

use super::source::{Line, Source};
use crate::error::Result;

/// How many lines are read ahead of the runs.
const READ_AHEAD: usize = 16;
/// How much of a pipe a preview holds in memory.
const MAX_PREVIEW_BYTES: usize = 64 << 20;
/// A pipe that is silent for this long may be waiting for our output, so the preview ends.
const PREVIEW_PATIENCE: Duration = Duration::from_secs(1);

pub(super) struct Lines<'a> {
    source: &'a Source,
    previewed: VecDeque<Result<Line>>,
    rest: mpsc::Receiver<Result<Line>>,
}

impl<'a> Lines<'a> {
    /// Starts reading. It takes a thread, because the input may be a pipe that is slow to fill.
    pub(super) fn open(source: &'a Source) -> Result<Self> {
        let (reader, (sender, rest)) = (source.read()?, mpsc::channel(READ_AHEAD));
        std::thread::spawn(move || {
            for line in reader {
                let is_last = line.is_err();
                if sender.blocking_send(line).is_err() || is_last {
                    return;
                }
            }
        });
        Ok(Self { source, previewed: VecDeque::new(), rest })
    }

    /// Shows the lines that are to come, without using them up: all of a file's, and of a pipe's as
    /// many as are at hand.
    pub(super) async fn preview(&mut self, mut see: impl FnMut(Line)) {
        if let Some(Ok(mut again)) = self.source.is_file().then(|| Self::open(self.source)) {
            while let Some(Ok(line)) = again.rest.recv().await {
                see(line);
            }
            return;
        }
        let (mut next, mut held) = (self.rest.recv().await, 0);
        while let Some(line) = next.take() {
            if let Ok(line @ Line::Json(_, text)) = &line {
                held += text.capacity() + size_of::<Line>();
                see(line.clone());
            }
            self.previewed.push_back(line);
            if held < MAX_PREVIEW_BYTES {
                next =
                    tokio::time::timeout(PREVIEW_PATIENCE, self.rest.recv()).await.ok().flatten();
            }
        }
    }

    pub(super) fn poll_next(&mut self, context: &mut Context<'_>) -> Poll<Option<Result<Line>>> {
        match self.previewed.pop_front() {
            Some(line) => Poll::Ready(Some(line)),
            None => self.rest.poll_recv(context),
        }
    }
}
