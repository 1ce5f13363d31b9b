//! From bytes to rows of text, numbered as a spreadsheet numbers them.
//!
//! The `csv` crate passes over blank lines and forgives broken quotes. So it is fed a line at a
//! time, and each record is held against the text that it came from.

use std::io::{self, BufRead, Read};

use csv::{ByteRecord, Reader, ReaderBuilder};

use super::Fault;
use super::fault::{SAVE_AS, column_letters};

const MAX_ROW_BYTES: usize = 64 << 20;
/// Four times what a spreadsheet holds.
const MAX_CELLS: usize = 1 << 16;
const QUOTE_HINT: &str = "put quotes around the whole cell, and write a quote within it twice";

pub(super) struct Record {
    pub number: u64,
    /// Those that were not in quotes have no space around them.
    pub cells: Vec<String>,
}

/// The rows that are not blank.
pub(super) struct Records<R> {
    reader: Reader<Lines<R>>,
    record: ByteRecord,
    rows: u64,
}

impl<R: BufRead> Records<R> {
    pub(super) fn new(input: R, delimiter: u8) -> Self {
        let lines = Lines { input, text: Vec::new(), given: 0, blanks: 0, has_ended: false };
        let mut builder = ReaderBuilder::new();
        builder.has_headers(false).flexible(true).delimiter(delimiter);
        Self { reader: builder.from_reader(lines), record: ByteRecord::new(), rows: 0 }
    }

    /// Passes over the rows up to this one, whatever is wrong with their text.
    pub(super) fn skip_to(&mut self, row: u64) -> Result<(), Fault> {
        while self.rows < row && self.advance()? {}
        Ok(())
    }

    fn advance(&mut self) -> Result<bool, Fault> {
        let lines = self.reader.get_mut();
        lines.text.clear();
        lines.given = 0;
        let read = self.reader.read_byte_record(&mut self.record);
        self.rows += 1 + std::mem::take(&mut self.reader.get_mut().blanks);
        read.map_err(|error| Fault::in_row(self.rows, format!("cannot be read: {error}")))
    }

    fn cells(&self) -> Result<Vec<String>, Fault> {
        let fault = |complaint: String, hint| Fault::in_row(self.rows, complaint).with_hint(hint);
        let Lines { text, has_ended, .. } = self.reader.get_ref();
        if *has_ended {
            return Err(fault("opens a quote that is never closed".into(), QUOTE_HINT));
        }
        if self.record.len() > MAX_CELLS {
            return Err(Fault::in_row(self.rows, format!("has more than {MAX_CELLS} cells")));
        }
        let (mut rest, mut cells) = (text.as_slice(), Vec::with_capacity(self.record.len()));
        for (column, bytes) in self.record.iter().enumerate() {
            let fault =
                |what, hint| fault(format!("{what} in column {}", column_letters(column)), hint);
            let cell = str::from_utf8(bytes).map_err(|_| fault("is not UTF-8 text", SAVE_AS))?;
            let (cell, length) =
                unquoted(cell, rest).ok_or_else(|| fault("has a stray quote", QUOTE_HINT))?;
            rest = rest.get(length + 1..).unwrap_or_default();
            cells.push(cell);
        }
        Ok(cells)
    }
}

impl<R: BufRead> Iterator for Records<R> {
    type Item = Result<Record, Fault>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            match self.advance().and_then(|found| found.then(|| self.cells()).transpose()) {
                Ok(Some(cells)) if cells.iter().all(|it| it.trim().is_empty()) => {}
                cells => {
                    let record = |cells| Record { number: self.rows, cells };
                    return cells.transpose().map(|cells| cells.map(record));
                }
            }
        }
    }
}

/// A cell's text, and how much of `written` it takes up; `None` if its quotes are broken.
fn unquoted(cell: &str, written: &[u8]) -> Option<(String, usize)> {
    let Some(inside) = written.strip_prefix(b"\"") else {
        // To the crate, a quote after a space is text.
        let text = match cell.trim().strip_prefix('"') {
            Some(rest) => match rest.strip_suffix('"') {
                Some(inside) => inside.replace("\"\"", "\""),
                None if rest.contains('"') => cell.trim().to_owned(),
                None => return None,
            },
            None => cell.trim().to_owned(),
        };
        return Some((text, cell.len()));
    };
    // What follows the closing quote is added to the cell, and may only be spaces.
    let (mut at, mut length) = (0, 0);
    while *inside.get(at)? != b'"' || inside.get(at + 1) == Some(&b'"') {
        at += if inside[at] == b'"' { 2 } else { 1 };
        length += 1;
    }
    let (text, after) = cell.split_at_checked(length)?;
    after.trim().is_empty().then(|| (text.to_owned(), at + 2 + after.len()))
}

/// Gives a reader one line at a time, and keeps those of the current record.
struct Lines<R> {
    input: R,
    text: Vec<u8>,
    given: usize,
    /// Empty lines ahead of the record.
    blanks: u64,
    has_ended: bool,
}

impl<R: BufRead> Read for Lines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.given == self.text.len() && !self.has_ended {
            self.has_ended = !read_line(&mut self.input, &mut self.text)?;
            if self.text == b"\n" {
                self.blanks += 1;
                self.text.clear();
            }
        }
        let count = (&self.text[self.given..]).read(buffer)?;
        self.given += count;
        Ok(count)
    }
}

/// Adds a line, ending in LF however it ended. False at the end of the input.
pub(super) fn read_line(input: &mut impl BufRead, text: &mut Vec<u8>) -> io::Result<bool> {
    let start = text.len();
    loop {
        let buffer = input.fill_buf()?;
        let end = buffer.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
        let (length, ending) = (end.unwrap_or(buffer.len()), end.map(|at| buffer[at]));
        text.extend_from_slice(&buffer[..length]);
        input.consume(length + usize::from(ending.is_some()));
        if text.len() > MAX_ROW_BYTES {
            let limit = MAX_ROW_BYTES >> 20;
            return Err(io::Error::other(format!(
                "a row is longer than the limit of {limit} MiB, or opens a quote and never closes it"
            )));
        }
        match ending {
            None if length > 0 => continue,
            None if text.len() == start => return Ok(false),
            Some(b'\r') if input.fill_buf()?.starts_with(b"\n") => input.consume(1),
            _ => {}
        }
        text.push(b'\n');
        return Ok(true);
    }
}

/// The first lines of a file.
pub(super) struct Sample<'a> {
    pub text: &'a [u8],
    /// What Excel's `sep=` line says. A spreadsheet shows that line as no row.
    pub delimiter: Option<u8>,
}

pub(super) fn without_preamble(text: &[u8]) -> Sample<'_> {
    match without_bom(text) {
        [b's', b'e', b'p', b'=', delimiter, b'\n', text @ ..]
        | [b'"', b's', b'e', b'p', b'=', delimiter, b'"', b'\n', text @ ..] => {
            Sample { text, delimiter: Some(*delimiter) }
        }
        text => Sample { text, delimiter: None },
    }
}

pub(super) fn without_bom(mut text: &[u8]) -> &[u8] {
    while let Some(rest) = text.strip_prefix("\u{feff}".as_bytes()) {
        text = rest;
    }
    text
}
