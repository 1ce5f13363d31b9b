//! A journal as a file: a header, and then a line for each entry.

use std::io::{self, BufRead, Read};

pub(crate) const VERSION: u64 = 2;
pub(crate) const HEADER: &str = "{\"fml_journal\":2}\n";
const FIRST_HEADER: &str = "{\"fml_journal\":1}\n";
/// A first line longer than this is not a header, and is not read to its end.
const MAX_HEADER: u64 = 4096;

/// Why a file cannot be read as a journal.
pub(crate) enum ReadError {
    Io(io::Error),
    Foreign,
    Newer(u64),
    Damaged { line: u64, why: String },
}

/// The part of a file that is whole.
#[derive(Default)]
pub(crate) struct Extent {
    /// The version, and the offset of its digit; `None` if not even the header is whole.
    pub version: Option<(u64, u64)>,
    pub length: u64,
    pub ends_in_newline: bool,
}

/// Shows each line after the header to `visit`, with its offset. A last line that `visit` refuses
/// is left out if it has no end, since its writer is, or was killed, in the middle of it.
pub(crate) fn read_lines(
    mut file: impl BufRead,
    mut visit: impl FnMut(&[u8], u64) -> Result<(), String>,
) -> Result<Extent, ReadError> {
    let (mut extent, mut line) = (Extent::default(), Vec::new());
    (&mut file).take(MAX_HEADER).read_until(b'\n', &mut line).map_err(ReadError::Io)?;
    let is_torn = |header: &str| header.trim_end().as_bytes().starts_with(&line);
    if is_torn(HEADER) || is_torn(FIRST_HEADER) {
        return Ok(extent);
    }
    extent.version = match version(&line) {
        Some((newer, _)) if newer > VERSION => return Err(ReadError::Newer(newer)),
        Some((0, _)) | None => return Err(ReadError::Foreign),
        known => known,
    };
    for number in 2.. {
        extent.length += line.len() as u64;
        extent.ends_in_newline = line.ends_with(b"\n");
        line.clear();
        if file.read_until(b'\n', &mut line).map_err(ReadError::Io)? == 0 {
            break;
        }
        match line.trim_ascii() {
            [] => {}
            entry => match visit(entry, extent.length) {
                Ok(()) => {}
                Err(_) if !line.ends_with(b"\n") => break,
                Err(why) => return Err(ReadError::Damaged { line: number, why }),
            },
        }
    }
    Ok(extent)
}

fn version(line: &[u8]) -> Option<(u64, u64)> {
    #[derive(serde::Deserialize)]
    struct Header<'a> {
        #[serde(borrow)]
        fml_journal: &'a serde_json::value::RawValue,
    }
    let json = str::from_utf8(line).ok()?.trim_start_matches('\u{feff}').trim_start();
    let header: Header<'_> = serde_json::from_str(json).ok().filter(|_| json.starts_with('{'))?;
    let digits = header.fml_journal.get();
    Some((digits.parse().ok()?, (digits.as_ptr().addr() - line.as_ptr().addr()) as u64))
}
