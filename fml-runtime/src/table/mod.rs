//! Tables as people save them, read by a schema, and tables that a spreadsheet opens safely.
//!
//! Rows are read one at a time, so a table may be larger than memory.

#[cfg(feature = "test")]
mod cases;
mod cell;
mod fault;
mod fields;
mod header;
mod list;
mod number;
mod records;
mod write;

use std::fs::File;
use std::io::{BufRead, BufReader, Cursor, Read};
use std::path::Path;

use serde_json::{Map, Value};

#[cfg(feature = "test")]
pub(crate) use self::cases::{CaseRow, Wanted, read_cases};
pub(crate) use self::fault::{Fault, Faults, column_letters};
pub(crate) use self::fields::{Field, columns, fields, rows_of};
use self::header::Header;
pub(crate) use self::list::read_list;
use self::number::Marks;
use self::records::{Record, Records};
pub(crate) use self::write::{Cell, Writer};

/// The header is looked for in this many lines, which also show how numbers are written.
const SAMPLE_LINES: usize = 1000;
const SAMPLE_BYTES: usize = 1 << 20;

/// What a file's name says that it holds.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Format {
    Csv,
    Tsv,
    Json,
    JsonLines,
    Workbook,
}

impl Format {
    pub(crate) fn of(path: &Path) -> Option<Self> {
        Some(match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "csv" => Self::Csv,
            "tsv" => Self::Tsv,
            "json" => Self::Json,
            "jsonl" | "ndjson" => Self::JsonLines,
            "xlsx" | "xlsm" | "xlsb" | "xls" | "ods" | "numbers" => Self::Workbook,
            _ => return None,
        })
    }

    pub(crate) fn delimiter(self) -> Option<u8> {
        match self {
            Self::Csv => Some(b','),
            Self::Tsv => Some(b'\t'),
            Self::Json | Self::JsonLines | Self::Workbook => None,
        }
    }
}

/// The rows under a header. One that is wrong is an error, and the next can still be read.
pub(crate) struct Table<'a> {
    root: &'a Value,
    fields: Vec<Field<'a>>,
    header: Header,
    marks: Marks,
    records: Records<Box<dyn BufRead + Send>>,
}

/// A row that is not blank.
#[derive(Clone)]
pub(crate) struct Row {
    /// As a spreadsheet numbers it.
    pub number: u64,
    /// One for each column, as written.
    pub cells: Vec<String>,
    /// The fields whose cells are not empty.
    pub value: Map<String, Value>,
}

impl<'a> Table<'a> {
    /// Reads as far as the header. `fields` are of an object in the schema document `root`.
    pub(crate) fn open(
        path: &Path,
        root: &'a Value,
        fields: Vec<Field<'a>>,
    ) -> Result<Self, Fault> {
        Self::new(open(path)?, Format::of(path), root, fields)
    }

    fn new(
        mut input: BufReader<File>,
        format: Option<Format>,
        root: &'a Value,
        fields: Vec<Field<'a>>,
    ) -> Result<Self, Fault> {
        let mut sample = Vec::new();
        for _ in 0..SAMPLE_LINES {
            if sample.len() > SAMPLE_BYTES || !records::read_line(&mut input, &mut sample)? {
                break;
            }
        }
        let sample = records::without_preamble(&sample);
        let usual = format.and_then(Format::delimiter).unwrap_or(b',');
        let header = Header::find(&sample, usual, &fields)?;

        let mut marks = Marks::new(header.delimiter);
        let below = |it: &Record| it.number > header.row;
        for record in Records::new(sample.text, header.delimiter).flatten().filter(below) {
            let cells = record.cells.iter().zip(&header.fields);
            let is_number =
                |field: &Option<usize>| field.is_some_and(|it| fields[it].is_number(root));
            cells.filter(|(_, field)| is_number(field)).for_each(|(text, _)| marks.note(text));
        }

        let whole: Box<dyn BufRead + Send> =
            Box::new(Cursor::new(sample.text.to_vec()).chain(input));
        let mut records = Records::new(whole, header.delimiter);
        records.skip_to(header.row)?;
        Ok(Self { root, fields, header, marks, records })
    }

    /// Each column's header, and the field that it fills.
    pub(crate) fn columns(&self) -> impl Iterator<Item = (&str, Option<&Field<'a>>)> {
        let fields = self.header.fields.iter().map(|field| self.fields.get((*field)?));
        self.header.names.iter().map(String::as_str).zip(fields)
    }

    fn row(&mut self, Record { number, mut cells, .. }: Record) -> Result<Row, Fault> {
        let width = self.header.names.len();
        let filled = cells.iter().rposition(|it| !it.trim().is_empty()).map_or(0, |last| last + 1);
        if filled > width {
            let complaint = format!("has {filled} cells, and the header has {width}");
            let delimiter = char::from(self.header.delimiter);
            return Err(Fault::in_row(number, complaint)
                .with_hint(format!("put quotes around a cell that holds {delimiter:?}")));
        }
        cells.resize(width, String::new());
        let mut value = Value::Object(Map::new());
        for (column, text) in cells.iter().enumerate() {
            let Some(field) = self.header.fields[column].map(|it| &self.fields[it]) else {
                continue;
            };
            let place = |fault: Fault| fault.in_cell(number, column, &self.header.names[column]);
            if !text.trim().is_empty() {
                let slot = field.path.iter().fold(&mut value, |object, name| &mut object[*name]);
                *slot = cell::read(self.root, field, text, &mut self.marks).map_err(place)?;
            } else if field.is_required {
                let fault = Fault::new(format!("is empty, and `{}` needs a value", field.name()));
                return Err(place(fault.with_hint("fill it in, or make it optional in the plan")));
            }
        }
        let value = value.as_object_mut().map(std::mem::take).unwrap_or_default();
        Ok(Row { number, cells, value })
    }
}

impl Iterator for Table<'_> {
    type Item = Result<Row, Fault>;

    fn next(&mut self) -> Option<Self::Item> {
        self.records.next().map(|record| self.row(record?))
    }
}

/// Opens a file, unless it is plainly not UTF-8 text.
fn open(path: &Path) -> Result<BufReader<File>, Fault> {
    if path.is_dir() {
        return Err(Fault::new("is a folder"));
    }
    let mut input = BufReader::new(File::open(path)?);
    let fault = match input.fill_buf()? {
        [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => "is a workbook, not text",
        _ if Format::of(path) == Some(Format::Workbook) => "is a workbook, not text",
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [0, ..] | [_, 0, ..] => "is UTF-16 text, not UTF-8",
        _ => return Ok(input),
    };
    Err(Fault::new(fault).with_hint(fault::SAVE_AS))
}

/// The first byte of a file that is not a byte-order mark or a space.
fn first_byte(input: &mut impl BufRead) -> Option<u8> {
    records::without_bom(input.fill_buf().ok()?).trim_ascii_start().first().copied()
}

/// Whether a file is to be read as a table. JSON Lines are not, whatever their file is called.
pub(crate) fn is_table(path: &Path) -> bool {
    let holds_json = || open(path).is_ok_and(|mut input| first_byte(&mut input) == Some(b'{'));
    matches!(Format::of(path), Some(Format::Csv | Format::Tsv | Format::Workbook))
        && (!path.exists() || path.is_file() && !holds_json())
}
