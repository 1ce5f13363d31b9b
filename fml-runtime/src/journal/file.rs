//! A journal that is one file.
//!
//! A line is written with one blocking call: that takes microseconds, and the line then outlives
//! the process however it ends.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::backing::{Backing, Position};
use super::line::{decode, encode, unreadable};
use super::{Indexed, Mode};
use crate::error::{Error, ErrorKind, Result};
use crate::lock;
use crate::record::{Entry, Extent, HEADER, VERSION, read_lines};

/// The files that this process has locked, so that a refusal can say who holds one.
static LOCKED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

pub(super) struct FileBacking {
    file: File,
    path: PathBuf,
    /// As it is in [`LOCKED`].
    canonical: PathBuf,
    mode: Mode,
    length: u64,
}

impl FileBacking {
    /// Opens and locks the file. Replays share their lock.
    pub(super) fn open(path: &Path, mode: Mode) -> Result<Self> {
        if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
            return Err(refusal(path, "is not a regular file, so it cannot be a journal"));
        }
        let writes = mode == Mode::Record;
        let mut options = OpenOptions::new();
        options.read(true).write(writes).create(writes);
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let file = options.open(path).map_err(|error| unusable(path, &error))?;
        let canonical = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let mut locked = lock(&LOCKED);
        match if writes { file.try_lock() } else { file.try_lock_shared() } {
            Ok(()) => locked.push(canonical.clone()),
            Err(TryLockError::Error(error)) => return Err(unusable(path, &error)),
            Err(TryLockError::WouldBlock) if locked.contains(&canonical) => {
                return Err(refusal(path, "is in use by another runtime or scope of this program")
                    .with_hint("run on a clone of that one, or drop all its clones first"));
            }
            Err(TryLockError::WouldBlock) => {
                return Err(refusal(path, "is in use by another process")
                    .with_hint("wait for that run to end, or give this one another journal"));
            }
        }
        Ok(Self { file, path: path.to_owned(), canonical, mode, length: 0 })
    }

    /// Cuts off a torn end, and brings the header up to date.
    fn prepare_to_append(&mut self, extent: &Extent) -> io::Result<()> {
        if self.file.metadata()?.len() != self.length {
            self.file.set_len(self.length)?;
        }
        let Some((version, digit)) = extent.version else {
            // The file may have been made by someone else, with `touch` say.
            #[cfg(unix)]
            self.file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
            return self.write(HEADER.as_bytes()).map(drop);
        };
        if version < VERSION {
            // An older entry is still a valid one, so the whole upgrade is this one byte.
            self.file.seek(SeekFrom::Start(digit))?;
            write!(self.file, "{VERSION}")?;
            self.file.sync_data()?;
        }
        if extent.ends_in_newline { Ok(()) } else { self.write(b"\n").map(drop) }
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<Position> {
        let start = self.file.seek(SeekFrom::Start(self.length))?;
        if let Err(error) = self.file.write_all(bytes) {
            // A later, shorter line may still fit, and must not be followed by a piece of this one.
            self.file.set_len(start)?;
            return Err(error);
        }
        self.length += bytes.len() as u64;
        Ok(Position(start))
    }
}

impl Backing for FileBacking {
    fn load(&mut self, visit: &mut dyn FnMut(Entry, Position)) -> Result<()> {
        let each = |line: &[u8], offset| decode(line).map(|entry| visit(entry, Position(offset)));
        let extent = read_lines(BufReader::new(&self.file), each);
        let extent = extent.map_err(|error| unreadable(self.path.display(), error))?;
        self.length = extent.length;
        match self.mode {
            Mode::Record => self.prepare_to_append(&extent).map_err(|it| unusable(&self.path, &it)),
            Mode::Replay => Ok(()),
        }
    }

    fn read(&mut self, Position(offset): Position) -> io::Result<Entry> {
        let mut line = Vec::new();
        self.file.seek(SeekFrom::Start(offset))?;
        BufReader::new(&self.file).read_until(b'\n', &mut line)?;
        decode(line.trim_ascii()).map_err(io::Error::other)
    }

    fn append(&mut self, entry: &Entry, _: Indexed) -> io::Result<Position> {
        self.write(&encode(entry)?)
    }

    fn sync(&mut self) -> io::Result<()> {
        if self.mode == Mode::Record { self.file.sync_data() } else { Ok(()) }
    }
}

impl Drop for FileBacking {
    /// Closing is not enough: a child that another thread is starting shares the lock for a moment.
    fn drop(&mut self) {
        let mut locked = lock(&LOCKED);
        let _ = self.file.unlock();
        if let Some(index) = locked.iter().position(|path| *path == self.canonical) {
            locked.swap_remove(index);
        }
    }
}

fn refusal(path: &Path, why: &str) -> Error {
    Error::new(ErrorKind::Journal, format!("{} {why}", path.display()))
}

fn unusable(path: &Path, error: &io::Error) -> Error {
    refusal(path, &format!("cannot be used as a journal: {error}"))
}
