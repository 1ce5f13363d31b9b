//! A run's output as a table, for `--output out.csv`.

use std::path::Path;

use serde_json::Value;

use super::output::Output;
use crate::error::{Error, Result};
use crate::schema::without_null;
use crate::table::{self, Cell, Field, Format, Writer};

/// `None` unless the file's name asks for a table.
pub(super) fn writer(file: Option<&Path>) -> Option<Writer> {
    Some(Writer { delimiter: Format::of(file?)?.delimiter()? })
}

/// A row for each object of a list.
pub(super) struct Sheet<'a> {
    writer: Writer,
    fields: Vec<Field<'a>>,
}

impl<'a> Sheet<'a> {
    /// Fails, with what to tell the user, if an output of this schema is no list of objects.
    pub(super) fn new(writer: Writer, schema: &'a Value) -> Result<Self, String> {
        if let Some(items) = table::rows_of(schema, schema) {
            return Ok(Self { writer, fields: table::columns(schema, items) });
        }
        let mut keys = without_null(schema, schema)["properties"].as_object().into_iter().flatten();
        let list = keys.rfind(|(_, it)| table::rows_of(schema, it).is_some());
        let advice = list
            .map(|(key, _)| format!("; for a table, end the plan with `return $(context.{key})`"));
        Err(format!(
            "the output is not a list of objects, so it is written as JSON{}",
            advice.unwrap_or_default()
        ))
    }

    pub(super) fn write(&self, json: &str, output: &mut Output) -> Result<()> {
        let rows: Option<Vec<Value>> =
            serde_json::from_str(json).map_err(|error| Error::configuration(error.to_string()))?;
        output.write_text(
            &self.writer.header(&self.fields.iter().map(Field::name).collect::<Vec<_>>()),
        )?;
        rows.iter().flatten().try_for_each(|row| {
            output.write_text(&self.writer.row(self.fields.iter().map(|it| Cell::field(it, row))))
        })
    }
}
