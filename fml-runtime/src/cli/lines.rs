//! The input of a batch, line by line.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::sync::mpsc;

use super::input;
use crate::error::Result;

/// How many lines are read ahead of the runs.
const READ_AHEAD: usize = 16;
/// How much of a pipe a preview holds in memory.
const MAX_PREVIEW_BYTES: usize = 64 << 20;
/// A pipe that is silent for this long may be waiting for our output, so the preview ends.
const PREVIEW_PATIENCE: Duration = Duration::from_secs(1);

/// A line that is not blank, with its number.
type Line = io::Result<(u64, Vec<u8>)>;

pub(super) struct Lines {
    /// `None` if the input can be read only once.
    file: Option<PathBuf>,
    previewed: VecDeque<Line>,
    rest: mpsc::Receiver<Line>,
}

impl Lines {
    /// Starts reading. It takes a thread, because the input may be a pipe that is slow to fill.
    pub(super) fn open(file: &Path) -> Result<Self> {
        let mut reader = BufReader::new(input::open("--batch", file)?);
        let (sender, rest) = mpsc::channel(READ_AHEAD);
        std::thread::spawn(move || {
            for number in 1.. {
                let line = match read_line(&mut reader) {
                    Ok(line) if line.is_empty() => return,
                    Ok(line) if is_blank(&line) => continue,
                    line => line.map(|line| (number, line)),
                };
                let is_last = line.is_err();
                if sender.blocking_send(line).is_err() || is_last {
                    return;
                }
            }
        });
        let file = (!input::is_standard(file) && file.is_file()).then(|| file.to_owned());
        Ok(Self { file, previewed: VecDeque::new(), rest })
    }

    /// Shows the lines that are to come, without using them up: all of a file's, and of a pipe's as
    /// many as are at hand.
    pub(super) async fn preview(&mut self, mut see: impl FnMut(Vec<u8>)) {
        if let Some(mut again) = self.file.as_deref().and_then(|file| Self::open(file).ok()) {
            while let Some(Ok((_, line))) = again.rest.recv().await {
                see(line);
            }
            return;
        }
        let (mut next, mut held) = (self.rest.recv().await, 0);
        while let Some(line) = next.take() {
            if let Ok((_, text)) = &line {
                held += text.capacity() + size_of::<Line>();
                see(text.clone());
            }
            self.previewed.push_back(line);
            if held < MAX_PREVIEW_BYTES {
                next =
                    tokio::time::timeout(PREVIEW_PATIENCE, self.rest.recv()).await.ok().flatten();
            }
        }
    }

    pub(super) fn poll_next(&mut self, context: &mut Context<'_>) -> Poll<Option<Line>> {
        match self.previewed.pop_front() {
            Some(line) => Poll::Ready(Some(line)),
            None => self.rest.poll_recv(context),
        }
    }
}

fn read_line(reader: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    reader.take(input::MAX_BYTES + 1).read_until(b'\n', &mut line)?;
    if line.len() as u64 > input::MAX_BYTES && !line.ends_with(b"\n") {
        let limit = input::MAX_BYTES >> 20;
        return Err(io::Error::other(format!("a line is longer than the limit of {limit} MiB")));
    }
    if line.starts_with(b"\xff\xfe") || line.starts_with(b"\xfe\xff") {
        return Err(io::Error::other("it is UTF-16 text; save the file as UTF-8"));
    }
    Ok(line)
}

fn is_blank(line: &[u8]) -> bool {
    line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii().is_empty()
}
