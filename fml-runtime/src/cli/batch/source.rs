//! What a batch reads: JSON Lines, or a table whose columns name parameters.

use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Map, Value};

use crate::cli::{Program, input};
use crate::error::{Error, ErrorKind, Result};
use crate::file::holds_files;
use crate::plan::params::is_required;
use crate::runtime::JsonPlan;
use crate::table::{self, Faults, Field, Row, Table, column_letters};

pub(in crate::cli) struct Source {
    file: PathBuf,
    /// All that a pipe held, if it has been read for more than one pass.
    kept: Option<Arc<[u8]>>,
    /// `None` for JSON Lines.
    table: Option<(&'static Value, Vec<Field<'static>>)>,
    /// Those of a table that go to the output.
    pub(super) columns: Vec<Column>,
}

pub(super) struct Column {
    pub position: usize,
    pub name: String,
    pub is_parameter: bool,
}

/// A line or a row that is not blank.
#[derive(Clone)]
pub(super) enum Line {
    Json(u64, Vec<u8>),
    Row(Row),
}

pub(super) type Reader = Box<dyn Iterator<Item = Result<Line>> + Send>;

impl Source {
    /// Reads all of a table once, so that a wrong cell is found before anything is paid for.
    pub(in crate::cli) fn check(
        file: &Path,
        program: &Program<'_>,
        shared: &Map<String, Value>,
    ) -> Result<Self> {
        let mut source =
            Self { file: file.to_owned(), kept: None, table: None, columns: Vec::new() };
        if !table::is_table(file) {
            return input::open("--batch", file).map(|_| source);
        }
        let plan = &program.plan;
        let (root, fields) = (plan.params_schema(), fields(plan, shared));
        let mut rows = Table::open(file, root, fields.clone()).map_err(|it| it.into_error(file))?;
        let mut is_kept: Vec<_> = rows.columns().map(|(name, _)| !name.is_empty()).collect();
        let mut faults = Faults::default();
        for row in rows.by_ref() {
            let checked = row.and_then(|Row { number, cells, value }| {
                is_kept.iter_mut().zip(cells).for_each(|(it, cell)| *it |= !cell.is_empty());
                let wrong =
                    |it: Error| table::Fault::in_row(number, format!("is wrong: {}", it.message()));
                program.merged(shared, value).and_then(|params| plan.check(params)).map_err(wrong)
            });
            faults.keep(checked);
        }
        faults.finish(file)?;
        for (position, (name, field)) in rows.columns().enumerate() {
            if is_kept[position] && !field.is_some_and(|field| field.is_secret) {
                let name = match name {
                    "" => format!("column {}", column_letters(position)),
                    name => name.to_owned(),
                };
                source.columns.push(Column { position, name, is_parameter: field.is_some() });
            }
        }
        Ok(Self { table: Some((root, fields)), ..source })
    }

    pub(super) fn is_table(&self) -> bool {
        self.table.is_some()
    }

    /// Whether it can be read more than once.
    pub(super) fn is_file(&self) -> bool {
        self.kept.is_some() || !input::is_standard(&self.file) && self.file.is_file()
    }

    /// Makes it so, by reading a pipe to its end.
    pub(in crate::cli) fn keep(&mut self) -> Result<()> {
        if !self.is_file() {
            let mut bytes = Vec::new();
            input::open("--batch", &self.file)?.read_to_end(&mut bytes).map_err(unreadable)?;
            self.kept = Some(bytes.into());
        }
        Ok(())
    }

    /// Starts at the top.
    pub(super) fn read(&self) -> Result<Reader> {
        let file = self.file.clone();
        if let Some((root, fields)) = &self.table {
            let rows =
                Table::open(&file, root, fields.clone()).map_err(|it| it.into_error(&file))?;
            return Ok(Box::new(
                rows.map(move |row| row.map(Line::Row).map_err(|it| it.into_error(&file))),
            ));
        }
        let mut reader = BufReader::new(match &self.kept {
            Some(bytes) => Box::new(io::Cursor::new(Arc::clone(bytes))),
            None => input::open("--batch", &file)?,
        });
        let lines = (1..).map_while(move |number| match read_line(&mut reader) {
            Ok(text) if text.is_empty() => None,
            Ok(text) => Some((!is_blank(&text)).then_some(Ok(Line::Json(number, text)))),
            Err(error) => Some(Some(Err(unreadable(error)))),
        });
        Ok(Box::new(lines.flatten()))
    }
}

impl Line {
    pub(super) fn number(&self) -> u64 {
        let (Self::Json(number, _) | Self::Row(Row { number, .. })) = self;
        *number
    }

    /// The parameters that it gives, and its cells if it is a row.
    pub(super) fn split(self) -> (Result<Map<String, Value>>, Vec<String>) {
        let text = match self {
            Self::Row(Row { value, cells, .. }) => return (Ok(value), cells),
            Self::Json(_, text) => text,
        };
        let fault = |why: String| {
            let why = why.replace(" line 1 column", " column");
            Error::new(ErrorKind::Parameters, format!("the line {why}"))
        };
        (input::parse_object(text).map_err(fault), Vec::new())
    }
}

/// A parameter needs no column if the command line or its variable gives it.
fn fields(plan: &JsonPlan, shared: &Map<String, Value>) -> Vec<Field<'static>> {
    let root = plan.params_schema();
    let mut fields = table::fields(root, root);
    // The cell of a file holds its path.
    let takes_path = |field: &Field<'_>| holds_files(root, &root["properties"][field.path[0]]);
    fields.retain(|field| field.path.len() == 1 || !takes_path(field));
    for field in fields.iter_mut().filter(|field| takes_path(field)) {
        (field.schemas, field.is_leaf) = (vec![&Value::Bool(true)], true);
    }
    for parameter in plan.outline().parameters {
        let variable = parameter.env.and_then(|name| plan.env().get(name));
        let is_given =
            shared.contains_key(parameter.name) || variable.is_some_and(|it| !it.is_empty());
        let is_needed = is_required(root, parameter) && !is_given;
        for field in fields.iter_mut().filter(|field| field.path[0] == parameter.name) {
            field.is_required = is_needed && (field.is_required || field.path.len() == 1);
            field.is_secret = parameter.secret;
        }
    }
    fields
}

fn unreadable(error: io::Error) -> Error {
    Error::new(ErrorKind::Io, format!("--batch: the input cannot be read: {error}"))
}

fn read_line(reader: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    reader.take(input::MAX_BYTES + 1).read_until(b'\n', &mut line)?;
    if line.len() as u64 > input::MAX_BYTES && !line.ends_with(b"\n") {
        let limit = input::MAX_BYTES >> 20;
        return Err(io::Error::other(format!("a line is longer than the limit of {limit} MiB")));
    }
    if line.starts_with(b"\xff\xfe") || line.starts_with(b"\xfe\xff") {
        return Err(io::Error::other("it is UTF-16 text; save the file as UTF-8"));
    }
    Ok(line)
}

fn is_blank(line: &[u8]) -> bool {
    line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii().is_empty()
}
