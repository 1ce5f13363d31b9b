//! A test's cases: rows that fill parameters, and whose cells are read again as the test needs them.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use serde_json::{Map, Value, json};

use super::header::plain;
use super::list::read_json;
use super::number::Marks;
use super::write::unguarded;
use super::{Fault, Faults, Field, Format, Table, cell, first_byte, open};
use crate::error::Result;
use crate::error::tool::listing;
use crate::schema::{Rules, conform};
use crate::suggest::nearest;

/// A cell that is read in every row.
pub(crate) struct Wanted<'a> {
    pub column: &'a str,
    /// A whole document. With none, a cell is what its parameter takes, or else as it is written.
    pub schema: Option<Value>,
}

#[derive(Default)]
pub(crate) struct CaseRow {
    /// As in `row 3`.
    pub place: String,
    /// As written, by header, without the empty cells. A secret parameter's are `[secret]`.
    pub shown: Map<String, Value>,
    /// The same with its secrets.
    pub written: Map<String, Value>,
    pub params: Map<String, Value>,
    /// In the order in which they are wanted.
    pub cells: Vec<Value>,
}

/// The rows of a table, JSON Lines or a JSON list. `params` are fields of the schema `root`.
pub(crate) fn read_cases(
    path: &Path,
    root: &Value,
    params: &[Field<'_>],
    wanted: &[Wanted<'_>],
) -> Result<Vec<CaseRow>> {
    let mut reader = Reader { root, params, wanted, rows: Vec::new(), faults: Faults::default() };
    let read = open(path).and_then(|mut input| match (Format::of(path), first_byte(&mut input)) {
        (format @ Some(Format::Json | Format::JsonLines), _)
        | (format @ None, Some(b'[' | b'{')) => reader.read_objects(input, format),
        (format, _) => reader.read_table(input, format),
    });
    let Reader { rows, mut faults, .. } = reader;
    faults.keep(read);
    faults.finish(path)?;
    match rows.is_empty() {
        true => Err(Fault::new("holds no case").with_hint("add a row for each").into_error(path)),
        false => Ok(rows),
    }
}

struct Reader<'a> {
    root: &'a Value,
    params: &'a [Field<'a>],
    wanted: &'a [Wanted<'a>],
    rows: Vec<CaseRow>,
    faults: Faults,
}

impl<'a> Reader<'a> {
    fn read_table(&mut self, input: BufReader<File>, format: Option<Format>) -> Result<(), Fault> {
        // The wanted columns help to find the header.
        let (text, mut fields) = (json!({ "type": "string" }), self.params.to_vec());
        for Wanted { column, .. } in self.wanted {
            if fields.iter().all(|field| plain(&field.name()) != plain(column)) {
                fields.push(Field { is_required: false, ..self.field(column, &text) });
            }
        }
        let mut table = Table::new(input, format, self.root, fields)?;
        let names = table.header.names.clone();
        let is_filled = |name: &str| {
            let mut filled = table.columns().filter_map(|(_, field)| field);
            filled.any(|field| plain(field.path[0]) == plain(name))
        };
        let mut columns = Vec::new();
        for Wanted { column, .. } in self.wanted {
            match position(names.iter(), column) {
                None if !is_filled(column) => return Err(lacks(column, names.iter())),
                found => columns.push(found),
            }
        }
        let rows: Vec<_> = table.by_ref().filter_map(|row| self.faults.keep(row)).collect();
        // Any row may show which mark is the decimal one.
        for (Wanted { column, schema }, place) in self.wanted.iter().zip(&columns) {
            if let Some((schema, place)) = schema.as_ref().zip(*place)
                && self.field(column, schema).is_number(schema)
            {
                rows.iter().for_each(|row| table.marks.note(&row.cells[place]));
            }
        }
        for mut row in rows {
            row.value.retain(|name, _| self.params.iter().any(|field| field.path[0] == name));
            let mut cells = Vec::new();
            for (wanted, place) in self.wanted.iter().zip(&columns) {
                let param = find(&row.value, wanted.column);
                let cell = match (place.map(|it| (it, row.cells[it].as_str())), &wanted.schema) {
                    (Some((_, text)), _) if text.trim().is_empty() => Ok(Value::Null),
                    (Some((place, text)), Some(schema)) if param.is_none() || is_typed(schema) => {
                        cell::read(
                            schema,
                            &self.field(wanted.column, schema),
                            text,
                            &mut table.marks,
                        )
                        .map_err(|fault| fault.in_cell(row.number, place, &names[place]))
                    }
                    (Some((_, text)), _) => Ok(param.cloned().unwrap_or(unguarded(text).into())),
                    (None, _) => Ok(param.cloned().unwrap_or_default()),
                };
                cells.push(self.faults.keep(cell).unwrap_or_default());
            }
            let written = names.iter().zip(row.cells).filter(|(_, text)| !text.trim().is_empty());
            let written = written.map(|(name, text)| (name.clone(), text.into())).collect();
            self.add(format!("row {}", row.number), written, row.value, cells);
        }
        Ok(())
    }

    fn read_objects(
        &mut self,
        input: BufReader<File>,
        format: Option<Format>,
    ) -> Result<(), Fault> {
        let mut objects = Vec::new();
        read_json(input, format, &mut |item| {
            objects.extend(self.faults.keep(item.and_then(|(place, value)| match value {
                Value::Object(fields) => Ok((place, fields)),
                _ => Err(Fault::new("is not a JSON object").at(place)),
            })));
        })?;
        let keys: indexmap::IndexSet<_> = objects.iter().flat_map(|it| it.1.keys()).collect();
        let is_absent = |it: &&Wanted<'_>| position(keys.iter().copied(), it.column).is_none();
        if let Some(absent) = self.wanted.iter().find(is_absent).filter(|_| !objects.is_empty()) {
            return Err(lacks(absent.column, keys.into_iter()));
        }
        for (place, mut object) in objects {
            object.retain(|_, value| !value.is_null());
            let params = self.params.iter().filter(|field| field.path.len() == 1);
            let params =
                params.filter_map(|it| Some((it.name(), find(&object, it.path[0])?.clone())));
            let (params, mut cells) = (params.collect(), Vec::new());
            for wanted in self.wanted {
                let cell = self.typed(find(&object, wanted.column), wanted);
                let at = |fault: Fault| fault.at(format!("{place}, `{}`", wanted.column));
                cells.push(self.faults.keep(cell.map_err(at)).unwrap_or_default());
            }
            self.add(place, object, params, cells);
        }
        Ok(())
    }

    /// A JSON value that is not of the type is read as a cell with its text would be.
    fn typed(&self, value: Option<&Value>, wanted: &Wanted<'a>) -> Result<Value, Fault> {
        let Some((value, schema)) = value.zip(wanted.schema.as_ref()) else {
            return Ok(value.cloned().unwrap_or_default());
        };
        let mut exact = value.clone();
        if conform(schema, &mut exact, Rules::Input).is_ok() {
            return Ok(exact);
        }
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        cell::read(schema, &self.field(wanted.column, schema), &text, &mut Marks::new(b','))
    }

    fn field<'f>(&self, column: &'f str, schema: &'f Value) -> Field<'f> {
        let (path, schemas, is_secret) = (vec![column], vec![schema], self.is_secret(column));
        Field { path, schemas, is_required: true, is_leaf: true, is_secret }
    }

    fn is_secret(&self, column: &str) -> bool {
        self.params.iter().any(|field| field.is_secret && plain(&field.name()) == plain(column))
    }

    fn add(
        &mut self,
        place: String,
        written: Map<String, Value>,
        params: Map<String, Value>,
        cells: Vec<Value>,
    ) {
        let mut shown = written.clone();
        for (_, value) in shown.iter_mut().filter(|(column, _)| self.is_secret(column)) {
            *value = "[secret]".into();
        }
        self.rows.push(CaseRow { place, shown, written, params, cells });
    }
}

/// Whether the schema says more than `any` does.
fn is_typed(schema: &Value) -> bool {
    schema.as_object().is_some_and(|keywords| !keywords.is_empty())
}

/// The name that is spelt so, or else the first that is as headers are compared.
fn position<'n>(names: impl Iterator<Item = &'n String> + Clone, name: &str) -> Option<usize> {
    let alike = || names.clone().position(|it| plain(it) == plain(name));
    names.clone().position(|it| it == name).or_else(alike)
}

fn find<'v>(object: &'v Map<String, Value>, name: &str) -> Option<&'v Value> {
    object.values().nth(position(object.keys(), name)?)
}

fn lacks<'n>(column: &str, names: impl ExactSizeIterator<Item = &'n String> + Clone) -> Fault {
    let hint = match nearest(column, names.clone().map(String::as_str)) {
        Some(near) => format!("is `{near}` meant to be `{column}`?"),
        None => format!("its columns are {}", listing(names)),
    };
    Fault::new(format!("has no column for `case.{column}`")).with_hint(hint)
}
