//! Where a journal's entries are kept.

use std::io;

use super::Indexed;
use crate::error::Result;
use crate::record::Entry;

/// Finds an entry again in the backing that gave it. A later entry has a greater one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Position(pub u64);

/// A list of entries that only grows, and has one writer. What they mean is not its business.
pub(super) trait Backing: Send {
    /// Shows every entry to `visit`, oldest first. It comes before anything else, and leaves a
    /// journal that it refuses as it was.
    fn load(&mut self, visit: &mut dyn FnMut(Entry, Position)) -> Result<()>;

    fn read(&mut self, position: Position) -> io::Result<Entry>;

    /// If it fails, no part of the entry is kept. One that is not `indexed` is never read.
    fn append(&mut self, entry: &Entry, indexed: Indexed) -> io::Result<Position>;

    /// A file then has every entry on the disk. A store begins to write them.
    fn sync(&mut self) -> io::Result<()>;
}
