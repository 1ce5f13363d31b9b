//! Rows as text that a spreadsheet opens correctly, and in which no text is a formula.

use std::borrow::Cow;

use csv::{Terminator, WriterBuilder};
use serde_json::Value;

use super::Field;

/// The text of a cell, as it is to be written.
pub(crate) struct Cell<'a>(Cow<'a, str>);

impl<'a> Cell<'a> {
    pub(crate) fn text(text: &'a str) -> Self {
        Self(if needs_guard(text) { format!("'{text}").into() } else { text.into() })
    }

    /// One that was read from a table, and may have its guard already.
    pub(crate) fn carried(text: &'a str) -> Self {
        Self::text(unguarded(text))
    }

    /// Null is empty, and a list or an object is JSON.
    pub(crate) fn value(value: &'a Value) -> Self {
        match value {
            Value::Null => Self::text(""),
            Value::String(text) => Self::text(text),
            other => Self(other.to_string().into()),
        }
    }

    pub(crate) fn field(field: &Field<'_>, object: &'a Value) -> Self {
        Self::value(field.path.iter().fold(object, |value, name| &value[*name]))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Writer {
    pub delimiter: u8,
}

impl Writer {
    /// The start of the file. Without the byte-order mark, Excel does not take it for UTF-8.
    pub(crate) fn header(self, names: &[String]) -> String {
        format!("\u{feff}{}", self.row(names.iter().map(|name| Cell::text(name))))
    }

    pub(crate) fn row<'a>(self, cells: impl Iterator<Item = Cell<'a>>) -> String {
        let mut builder = WriterBuilder::new();
        builder.delimiter(self.delimiter).terminator(Terminator::CRLF).buffer_capacity(256);
        let mut writer = builder.from_writer(Vec::new());
        // Memory takes every write.
        drop(writer.write_record(cells.map(|cell| cell.0.into_owned())));
        String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned()
    }
}

/// Whether a spreadsheet could take this for a formula, or a reader take its `'` for a guard.
fn needs_guard(text: &str) -> bool {
    let is_in_number = |c: char| c.is_ascii_digit() || matches!(c, '.' | ',');
    let is_negative = text.strip_prefix('-').is_some_and(|rest| rest.chars().all(is_in_number));
    let start = text.trim_start_matches(|c: char| c == '\'' || c.is_whitespace() || c.is_control());
    !is_negative && start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
}

/// The text that was written as this cell.
pub(super) fn unguarded(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| needs_guard(text)).unwrap_or(cell)
}
