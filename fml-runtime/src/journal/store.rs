//! Where a journal's entries are kept.

use std::io;

use crate::error::Result;
use crate::record::Entry;

/// Finds an entry again in the store that gave it. A later entry has a greater one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Position(pub u64);

/// A list of entries that only grows, and has one writer. What they mean is not its business.
pub(crate) trait Store: Send {
    /// Shows every entry to `visit`, oldest first. It comes before anything else, and leaves a
    /// store that it refuses as it was.
    fn load(&mut self, visit: &mut dyn FnMut(Entry, Position)) -> Result<()>;

    fn read(&mut self, position: Position) -> io::Result<Entry>;

    /// Once this returns, the entry outlives the process. If it fails, no part of it is kept.
    fn append(&mut self, entry: &Entry) -> io::Result<Position>;

    /// Once this returns, every entry outlives a power cut.
    fn sync(&mut self) -> io::Result<()>;
}
