//! The append-only record of a run's effects, for resuming and replaying it.
//!
//! Only an index is kept in memory. A line is written with one blocking call before its result is
//! used: that takes microseconds, and the line then outlives the process however it ends.

mod entry;
mod file;

use std::collections::BTreeMap;
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

pub(crate) use self::entry::{Entry, Kind, hash, timestamp};
use crate::error::{Error, ErrorKind, Result};
use crate::lock;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    /// Reuse what is there, and add the rest.
    Record,
    /// Answer from what is there alone.
    Replay,
}

pub(crate) struct Journal {
    path: PathBuf,
    pub mode: Mode,
    state: Mutex<State>,
}

struct State {
    file: File,
    length: u64,
    index: Index,
}

/// The length of each line, by digests of its place and hash, then by its offset.
#[derive(Default)]
struct Index {
    lines: BTreeMap<(u64, u64, u64), usize>,
    hasher: RandomState,
}

impl Index {
    fn add(&mut self, entry: &Entry, offset: u64, length: usize) {
        if let Some(hash) = &entry.hash {
            let (place, hash) = (self.hasher.hash_one(entry.place()), self.hasher.hash_one(hash));
            self.lines.insert((place, hash, offset), length);
        }
    }

    /// The lines that may be at the place of `wanted`, with its hash if it has one; latest first.
    fn candidates(&self, wanted: &Entry) -> Vec<(u64, usize)> {
        let place = self.hasher.hash_one(wanted.place());
        let hash = wanted.hash.as_ref().map(|hash| self.hasher.hash_one(hash));
        let range = (place, hash.unwrap_or(0), 0)..=(place, hash.unwrap_or(u64::MAX), u64::MAX);
        let mut lines: Vec<_> =
            self.lines.range(range).map(|(key, length)| (key.2, *length)).collect();
        lines.sort_unstable_by(|a, b| b.cmp(a));
        lines
    }
}

impl Journal {
    pub(crate) fn open(path: &Path, mode: Mode) -> Result<Self> {
        let mut index = Index::default();
        let (file, length) = file::open(path, mode, &mut |e, at, length| index.add(e, at, length))?;
        Ok(Self { path: path.to_owned(), mode, state: Mutex::new(State { file, length, index }) })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// What `accept` makes of the latest entry that it takes, among those at the place of `wanted`
    /// and with its hash if it has one.
    pub(crate) fn find<T>(
        &self,
        wanted: &Entry,
        accept: &mut dyn FnMut(&Entry) -> Option<T>,
    ) -> Result<Option<T>> {
        let mut state = lock(&self.state);
        for (offset, length) in state.index.candidates(wanted) {
            let entry = state.read(offset, length).map_err(|error| self.failure("read", &error))?;
            let same_hash = wanted.hash.is_none() || entry.hash == wanted.hash;
            if entry.place() == wanted.place()
                && same_hash
                && let Some(found) = accept(&entry)
            {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// Adds a line, unless this is a replay.
    pub(crate) fn append(&self, entry: &Entry) -> Result<()> {
        if self.mode == Mode::Replay {
            return Ok(());
        }
        let written = entry.to_line().and_then(|line| lock(&self.state).write(entry, &line));
        written.map_err(|error| {
            self.failure("write", &error)
                .with_hint("make room and run again with the same journal; what it holds is kept")
        })
    }

    /// Waits until the disk has every line.
    #[cfg(feature = "cli")]
    pub(crate) fn sync(&self) -> Result<()> {
        match self.mode {
            Mode::Record => {
                lock(&self.state).file.sync_data().map_err(|e| self.failure("write", &e))
            }
            Mode::Replay => Ok(()),
        }
    }

    pub(crate) fn unreadable(&self, error: &serde_json::Error) -> Error {
        self.failure("read", error)
    }

    fn failure(&self, verb: &str, error: &dyn std::error::Error) -> Error {
        let message = format!("cannot {verb} the journal {}: {error}", self.path.display());
        Error::new(ErrorKind::Journal, message)
    }
}

impl State {
    fn read(&mut self, offset: u64, length: usize) -> io::Result<Entry> {
        let mut line = vec![0; length];
        self.file.seek(SeekFrom::Start(offset))?;
        self.file.read_exact(&mut line)?;
        Entry::from_line(&line).map_err(io::Error::other)
    }

    fn write(&mut self, entry: &Entry, line: &[u8]) -> io::Result<()> {
        if let Err(error) = self.file.write_all(line) {
            // A later, shorter line may still fit, and must not follow a piece of this one.
            self.file.set_len(self.length)?;
            return Err(error);
        }
        // A batch never comes back to a line, and its memory must not grow with its length.
        if entry.line.is_none() {
            self.index.add(entry, self.length, line.len());
        }
        self.length += line.len() as u64;
        Ok(())
    }
}

impl Drop for State {
    /// Closing is not enough: a child that another thread is starting shares the lock for a moment.
    fn drop(&mut self) {
        let _ = self.file.unlock();
    }
}
