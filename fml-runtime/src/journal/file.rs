//! Opening a journal: locking it, checking every line, and mending a torn end.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

use super::{Entry, Mode};
use crate::error::{Error, ErrorKind, Result};

const VERSION: u64 = 1;
const HEADER: &str = "{\"fml_journal\":1}\n";
/// A first line longer than this is not a header, and is not read to its end.
const MAX_HEADER: u64 = 4096;

/// Opens the journal, shows each entry to `found` with its offset and length, and gives the file
/// and its length. Nothing is written to a file that is refused.
pub(super) fn open(
    path: &Path,
    mode: Mode,
    found: &mut dyn FnMut(&Entry, u64, usize),
) -> Result<(File, u64)> {
    let refuse = |why: String| Error::new(ErrorKind::Journal, format!("{} {why}", path.display()));
    let unusable = |error: io::Error| refuse(format!("cannot be used as a journal: {error}"));
    if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return Err(refuse("is not a regular file, so it cannot be a journal".to_owned()));
    }
    let mut options = OpenOptions::new();
    options.read(true).append(mode == Mode::Record).create(mode == Mode::Record);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options.open(path).map_err(unusable)?;
    match if mode == Mode::Record { file.try_lock() } else { file.try_lock_shared() } {
        Ok(()) => {}
        Err(TryLockError::Error(error)) => return Err(unusable(error)),
        Err(TryLockError::WouldBlock) => {
            return Err(refuse("is in use by another process".to_owned())
                .with_hint("wait for that run to end, or give this one another journal"));
        }
    }

    let mut reader = BufReader::new(&file);
    let mut line = Vec::new();
    (&mut reader).take(MAX_HEADER).read_until(b'\n', &mut line).map_err(unusable)?;
    let mut sound = Sound { length: 0, missing: HEADER };
    if line.ends_with(b"\n") || !HEADER.as_bytes().starts_with(&line) {
        match version(&line) {
            Some(VERSION) => sound.extend(&line),
            Some(newer) if newer > VERSION => {
                let why =
                    format!("is a version {newer} journal; this program reads version {VERSION}");
                return Err(refuse(why).with_hint("rebuild the plan with a newer fmlc"));
            }
            _ => {
                return Err(refuse("is not a journal".to_owned())
                    .with_hint("name a journal, or a file that does not exist yet"));
            }
        }
    }
    for number in 2_u64.. {
        line.clear();
        if reader.read_until(b'\n', &mut line).map_err(unusable)? == 0 {
            break;
        }
        match Entry::from_line(&line) {
            Ok(entry) => found(&entry, sound.length, line.len()),
            Err(_) if line.trim_ascii().is_empty() => {}
            // The writer was killed in the middle of it.
            Err(_) if !line.ends_with(b"\n") => break,
            Err(why) => {
                return Err(refuse(format!("is damaged at line {number}: {why}")).with_hint(
                    "delete that line to have its work done again, or use a new journal",
                ));
            }
        }
        sound.extend(&line);
    }
    let length = match mode {
        Mode::Record => sound.make_ready(&file).map_err(unusable)?,
        Mode::Replay => sound.length,
    };
    Ok((file, length))
}

fn version(header: &[u8]) -> Option<u64> {
    let header = std::str::from_utf8(header).ok()?.trim_start_matches('\u{feff}');
    serde_json::from_str::<serde_json::Value>(header).ok()?.get("fml_journal")?.as_u64()
}

/// The part of the file that has been checked.
struct Sound {
    length: u64,
    /// What must be written before an entry can follow.
    missing: &'static str,
}

impl Sound {
    fn extend(&mut self, line: &[u8]) {
        self.length += line.len() as u64;
        self.missing = if line.ends_with(b"\n") { "" } else { "\n" };
    }

    /// Cuts off the rest, and gives the new length.
    fn make_ready(&self, mut file: &File) -> io::Result<u64> {
        #[cfg(unix)]
        if self.length == 0 {
            // The file may have been made by someone else, with `touch` say.
            file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
        }
        if file.metadata()?.len() != self.length {
            file.set_len(self.length)?;
        }
        file.write_all(self.missing.as_bytes())?;
        Ok(self.length + self.missing.len() as u64)
    }
}
