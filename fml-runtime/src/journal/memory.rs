//! A journal that is held in memory: for a run that asks its questions on a terminal, or as the
//! working copy of one in a store.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use super::Indexed;
use super::backing::{Backing, Position};
use super::line::{decode, encode, unreadable};
use crate::error::Result;
use crate::record::{Entry, read_lines};
use crate::store::Writer;

#[derive(Default)]
pub(super) struct MemoryBacking {
    name: String,
    /// What the store held when it was opened. An entry's position is its offset.
    loaded: Vec<u8>,
    /// Those since then that may be read again.
    added: HashMap<Position, Vec<u8>>,
    length: u64,
    writer: Option<Arc<Writer>>,
}

impl MemoryBacking {
    pub(super) fn new(name: String, loaded: Vec<u8>, writer: Option<Arc<Writer>>) -> Self {
        Self { name, length: loaded.len() as u64, loaded, added: HashMap::new(), writer }
    }
}

impl Backing for MemoryBacking {
    fn load(&mut self, visit: &mut dyn FnMut(Entry, Position)) -> Result<()> {
        let each = |line: &[u8], offset| decode(line).map(|entry| visit(entry, Position(offset)));
        read_lines(&self.loaded[..], each).map(drop).map_err(|error| unreadable(&self.name, error))
    }

    fn read(&mut self, position: Position) -> io::Result<Entry> {
        let added = self.added.get(&position).map(Vec::as_slice);
        let rest = added.or_else(|| self.loaded.get(position.0 as usize..)).unwrap_or_default();
        let line = rest.split(|byte| *byte == b'\n').next().unwrap_or_default();
        decode(line.trim_ascii()).map_err(io::Error::other)
    }

    fn append(&mut self, entry: &Entry, indexed: Indexed) -> io::Result<Position> {
        let (line, position) = (encode(entry)?, Position(self.length));
        self.length += line.len() as u64;
        self.writer.iter().for_each(|writer| writer.push(&line));
        if indexed == Indexed::Yes && !matches!(entry, Entry::Session(_) | Entry::Item(_)) {
            self.added.insert(position, line);
        }
        Ok(position)
    }

    fn sync(&mut self) -> io::Result<()> {
        self.writer.iter().for_each(|writer| writer.flush());
        Ok(())
    }
}
