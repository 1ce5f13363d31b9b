//! An entry as a line of JSON with a checksum.

use std::{fmt, io};

use super::hash::checksum;
use crate::error::{Error, ErrorKind};
use crate::record::{Entry, ReadError, VERSION};

/// What comes before the checksum that ends a line.
const SUM: &[u8] = br#","sum":""#;
const SUM_DIGITS: usize = 8;

/// With its line ending.
pub(super) fn encode(entry: &Entry) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(entry)?;
    line.pop();
    let sum = checksum(&line);
    line.extend([SUM, sum.as_bytes(), b"\"}\n"].concat());
    Ok(line)
}

/// The entry, or what is wrong with the line. One that has no checksum is taken on trust.
pub(super) fn decode(line: &[u8]) -> Result<Entry, String> {
    let (body, end) = line.split_at(line.len().saturating_sub(SUM.len() + SUM_DIGITS + 2));
    let sum = end.strip_prefix(SUM).and_then(|rest| rest.strip_suffix(b"\"}"));
    if sum.is_some_and(|sum| sum != checksum(body).as_bytes()) {
        return Err("it does not match its checksum".to_owned());
    }
    Entry::parse(line).map_err(|error| format!("it is not an entry ({error})"))
}

pub(super) fn unreadable(name: impl fmt::Display, error: ReadError) -> Error {
    let refusal = |why: &str| Error::new(ErrorKind::Journal, format!("{name} {why}"));
    match error {
        ReadError::Io(error) => refusal(&format!("cannot be used as a journal: {error}")),
        ReadError::Foreign => refusal("is not a journal")
            .with_hint("name a journal, or a file that does not exist yet"),
        ReadError::Newer(newer) => refusal(&format!(
            "is a version {newer} journal; this program reads up to version {VERSION}"
        ))
        .with_hint("rebuild the plan with a newer fmlc"),
        ReadError::Damaged { line, why } => refusal(&format!("is damaged at line {line}: {why}"))
            .with_hint("delete that line to have its work done again, or use a new journal"),
    }
}
