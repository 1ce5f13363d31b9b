//! The append-only record of effects, for resuming and replay. Only an index is kept in memory.
//!
//! A [`Journal`] is a [`Backing`] and its index. Whoever reads and writes effects does so through a
//! [`Ledger`], which knows whose they are.

mod backing;
#[cfg_attr(not(feature = "cli"), allow(dead_code))]
mod batches;
mod claims;
mod file;
mod hash;
mod index;
mod ledger;
mod line;
mod memory;
mod questions;
mod runs;
mod sharing;
mod stored;

use std::collections::HashSet;
use std::io;
use std::path::Path;
use std::sync::Mutex;
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::value::RawValue;

use self::backing::Backing;
pub(crate) use self::backing::Position;
#[cfg(feature = "cli")]
pub(crate) use self::batches::{SentBatch, attempt_id};
use self::file::FileBacking;
pub(crate) use self::hash::{digest, hash};
use self::index::Index;
#[cfg(feature = "cli")]
pub(crate) use self::ledger::Batch;
pub(crate) use self::ledger::{Ledger, Origin, Sharers};
use self::sharing::{LONG_PAYLOAD, Sharing};
pub(crate) use self::stored::Place;
#[cfg(feature = "cli")]
pub(crate) use self::stored::check_run_id;
use crate::error::{Error, ErrorKind, Result};
use crate::lock;
use crate::record::{Address, Effect, Entry, Piece, Text};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    /// Reuse what is there, and add the rest.
    Record,
    /// Answer from what is there alone.
    Replay,
}

pub(crate) struct Journal {
    /// For messages.
    pub name: String,
    pub mode: Mode,
    /// Whether it outlives the process.
    pub is_durable: bool,
    /// Where the last entry of an earlier process is.
    loaded: Option<Position>,
    /// The entries that `--refresh` has found to be still right.
    unchanged: Mutex<HashSet<Position>>,
    state: Mutex<State>,
    link: Option<stored::Link>,
}

struct State {
    backing: Box<dyn Backing>,
    index: Index,
    sharing: Sharing,
    /// Whether a run has begun since it was opened.
    has_run: bool,
}

/// Whether an entry that is written will be looked for by this process.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Indexed {
    Yes,
    /// A batch never comes back to a line, and its memory must not grow with its length.
    No,
}

impl Journal {
    pub(crate) fn open(path: &Path, mode: Mode) -> Result<Self> {
        Self::load(path.display().to_string(), Box::new(FileBacking::open(path, mode)?), mode)
    }

    #[cfg(feature = "cli")]
    pub(crate) fn in_memory() -> Result<Self> {
        let journal = Self::load(
            "in memory".to_owned(),
            Box::<memory::MemoryBacking>::default(),
            Mode::Record,
        )?;
        Ok(Self { is_durable: false, ..journal })
    }

    fn load(name: String, mut backing: Box<dyn Backing>, mode: Mode) -> Result<Self> {
        let (mut index, mut loaded) = (Index::new(mode), None);
        backing.load(&mut |entry, position| {
            index.add(&entry, position);
            loaded = Some(position);
        })?;
        let state =
            Mutex::new(State { backing, index, sharing: Sharing::default(), has_run: false });
        Ok(Self {
            name,
            mode,
            is_durable: true,
            loaded,
            unchanged: Mutex::default(),
            state,
            link: None,
        })
    }

    /// Whether the entry was written since the journal was opened, or found to be unchanged.
    pub(crate) fn is_recent(&self, position: Position) -> bool {
        Some(position) > self.loaded || lock(&self.unchanged).contains(&position)
    }

    pub(crate) fn note_unchanged(&self, position: Position) {
        lock(&self.unchanged).insert(position);
    }

    /// Adds an entry that has no owner, unless this is a replay.
    pub(crate) fn note(&self, entry: &Entry) -> Result<()> {
        self.writing(&mut lock(&self.state), |state| state.append(entry, Indexed::Yes)).map(drop)
    }

    /// The tools that were last offered at this address, for the `use` lines with this hash.
    pub(crate) fn offer(&self, at: &Address, hash: &str) -> Result<Option<Box<RawValue>>> {
        match self.entry(|index| index.offer(at, hash))? {
            Some(Entry::Offer(offer)) => Ok(Some(offer.result)),
            _ => Ok(None),
        }
    }

    /// The latest entry with the request of `wanted`, whoever's it is.
    pub(crate) fn with_request(&self, wanted: &Effect) -> Result<Option<Effect>> {
        self.look_up(|index| {
            let rows = index.of_run(index.request(wanted.kind, &wanted.at, &wanted.hash), None);
            rows.max_by_key(|(_, order, _)| *order).map(|(.., answer)| answer.position)
        })
    }

    /// In a replay, the latest entry at the place of `wanted`, whatever its request.
    pub(crate) fn at_place(&self, wanted: &Effect) -> Result<Option<Effect>> {
        self.look_up(|index| index.at_place(wanted))
    }

    fn entry(&self, find: impl FnOnce(&Index) -> Option<Position>) -> Result<Option<Entry>> {
        let State { backing, index, .. } = &mut *lock(&self.state);
        let entry = find(index).map(|position| backing.read(position));
        entry.transpose().map_err(|error| self.unreadable(&error))
    }

    fn look_up(&self, find: impl FnOnce(&Index) -> Option<Position>) -> Result<Option<Effect>> {
        let State { backing, index, .. } = &mut *lock(&self.state);
        let Some(position) = find(index) else { return Ok(None) };
        let mut effect = self.effect(&mut **backing, index, position)?;
        if let Some(effect) = &mut effect {
            effect.join_request(|id| text(&mut **backing, index, id).ok()?);
        }
        Ok(effect)
    }

    /// An effect with its result; `None` if the line of one of its texts has been deleted.
    fn effect(
        &self,
        backing: &mut dyn Backing,
        index: &Index,
        position: Position,
    ) -> Result<Option<Effect>> {
        let entry = backing.read(position).map_err(|error| self.unreadable(&error))?;
        let Entry::Effect(mut effect) = entry else { return Ok(None) };
        let mut failure = None;
        let joined = effect
            .join_result(|id| text(backing, index, id).map_err(|it| failure = Some(it)).ok()?);
        failure.map_or(Ok(joined.map(|()| effect)), |error| Err(self.unreadable(&error)))
    }

    /// `None` in a replay, which writes nothing.
    fn writing<T>(
        &self,
        state: &mut State,
        write: impl FnOnce(&mut State) -> io::Result<T>,
    ) -> Result<Option<T>> {
        (self.mode == Mode::Record).then(|| write(state)).transpose().map_err(|error| {
            self.failure("write", &error)
                .with_hint("make room and run again with the same journal; what it holds is kept")
        })
    }

    /// Waits until the disk has every entry.
    pub(crate) fn sync(&self) -> Result<()> {
        lock(&self.state).backing.sync().map_err(|error| self.failure("write", &error))
    }

    pub(crate) fn unreadable(&self, error: &dyn std::error::Error) -> Error {
        self.failure("read", error)
    }

    fn failure(&self, verb: &str, error: &dyn std::error::Error) -> Error {
        Error::new(ErrorKind::Journal, format!("cannot {verb} the journal {}: {error}", self.name))
    }
}

impl State {
    fn append(&mut self, entry: &Entry, indexed: Indexed) -> io::Result<Position> {
        let position = self.backing.append(entry, indexed)?;
        if indexed == Indexed::Yes {
            self.index.add(entry, position);
        }
        Ok(position)
    }

    /// Its texts go first, so that an entry which is there is whole.
    fn append_effect(&mut self, mut effect: Effect, indexed: Indexed) -> io::Result<Position> {
        effect.request_pieces = self.share(&mut effect.request, indexed)?;
        effect.result_pieces = self.share(&mut effect.result, indexed)?;
        self.append(&Entry::Effect(effect), indexed)
    }

    /// Takes a payload that is long, and gives the pieces that stand for it.
    fn share(
        &mut self,
        payload: &mut Option<Box<RawValue>>,
        indexed: Indexed,
    ) -> io::Result<Vec<Piece>> {
        let Some(long) = payload.take_if(|json| json.get().len() >= LONG_PAYLOAD) else {
            return Ok(Vec::new());
        };
        let mut sharing = std::mem::take(&mut self.sharing);
        let pieces = sharing.split(long.get(), |text| {
            let id = hash(&text);
            if self.index.text(&id).is_none() {
                self.append(&Entry::Text(Text { id: id.clone(), text: text.to_owned() }), indexed)?;
            }
            Ok(id)
        });
        self.sharing = sharing;
        pieces
    }
}

fn text(backing: &mut dyn Backing, index: &Index, id: &str) -> io::Result<Option<String>> {
    match index.text(id).map(|position| backing.read(position)).transpose()? {
        Some(Entry::Text(text)) if text.id == id => Ok(Some(text.text)),
        _ => Ok(None),
    }
}

/// Milliseconds since the Unix epoch.
pub(crate) fn timestamp(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as u64)
}
