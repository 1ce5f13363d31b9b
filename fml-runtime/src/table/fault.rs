//! What is wrong with a table, and where.

use std::io;
use std::path::Path;

use crate::error::{Error, ErrorKind};

pub(super) const SAVE_AS: &str = "in the spreadsheet, choose Save As and then \"CSV UTF-8\"";
/// More faults than this are counted and not listed.
const LISTED: usize = 10;

pub(crate) struct Fault {
    /// As in `row 3`; empty for the whole file.
    place: String,
    complaint: String,
    hint: Option<String>,
}

impl Fault {
    pub(crate) fn new(complaint: impl Into<String>) -> Self {
        Self { place: String::new(), complaint: complaint.into(), hint: None }
    }

    pub(crate) fn in_row(number: u64, complaint: impl Into<String>) -> Self {
        Self::new(complaint).at(format!("row {number}"))
    }

    pub(super) fn in_cell(self, row: u64, column: usize, header: &str) -> Self {
        self.at(format!("row {row}, column {} (`{header}`)", column_letters(column)))
    }

    pub(super) fn at(self, place: String) -> Self {
        Self { place, ..self }
    }

    pub(crate) fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    pub(crate) fn into_error(self, file: &Path) -> Error {
        Faults { listed: vec![self], unlisted: 0 }.into_error(file)
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self::new(format!("cannot be read: {error}"))
    }
}

/// All that is wrong with one file, so that it can be put right in one go.
#[derive(Default)]
pub(crate) struct Faults {
    listed: Vec<Fault>,
    unlisted: u64,
}

impl Faults {
    /// The value, if there is one. A fault is kept.
    pub(crate) fn keep<T>(&mut self, result: Result<T, Fault>) -> Option<T> {
        match result {
            Ok(value) => return Some(value),
            Err(fault) if self.listed.len() < LISTED => self.listed.push(fault),
            Err(_) => self.unlisted += 1,
        }
        None
    }

    pub(crate) fn finish(self, file: &Path) -> Result<(), Error> {
        if self.listed.is_empty() { Ok(()) } else { Err(self.into_error(file)) }
    }

    fn into_error(self, file: &Path) -> Error {
        let (mut lines, mut hints) = (Vec::new(), Vec::new());
        for Fault { place, complaint, hint } in self.listed {
            lines.push(match place.as_str() {
                "" => format!("{} {complaint}", file.display()),
                place => format!("{}: {place} {complaint}", file.display()),
            });
            hints.extend(hint.filter(|hint| !hints.contains(hint)));
        }
        lines.extend((self.unlisted > 0).then(|| format!("and {} more", self.unlisted)));
        let error = Error::new(ErrorKind::Parameters, lines.join("\n  "));
        if hints.is_empty() { error } else { error.with_hint(hints.join("; ")) }
    }
}

/// `A` for 0, and `AA` for 26.
pub(crate) fn column_letters(column: usize) -> String {
    let letter = char::from(b'A' + (column % 26) as u8);
    match (column / 26).checked_sub(1) {
        Some(before) => format!("{}{letter}", column_letters(before)),
        None => letter.to_string(),
    }
}
