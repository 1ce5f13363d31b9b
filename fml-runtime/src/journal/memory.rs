//! A store that lasts as long as the process, for a run that asks its questions on a terminal.

use std::io;

use super::store::{Position, Store};
use crate::error::Result;
use crate::record::Entry;

#[derive(Default)]
pub(super) struct MemoryStore(Vec<Vec<u8>>);

impl Store for MemoryStore {
    fn load(&mut self, _: &mut dyn FnMut(Entry, Position)) -> Result<()> {
        Ok(())
    }

    fn read(&mut self, Position(number): Position) -> io::Result<Entry> {
        Ok(Entry::parse(self.0.get(number as usize).ok_or(io::ErrorKind::NotFound)?)?)
    }

    fn append(&mut self, entry: &Entry) -> io::Result<Position> {
        self.0.push(serde_json::to_vec(entry)?);
        Ok(Position(self.0.len() as u64 - 1))
    }

    fn sync(&mut self) -> io::Result<()> {
        Ok(())
    }
}
