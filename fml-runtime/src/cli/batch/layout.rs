//! How the result of a line is written: as a line of JSON, or as a row of a table.

use std::collections::HashSet;

use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::source::{Column, Source};
use crate::error::Result;
use crate::runtime::JsonPlan;
use crate::table::{self, Cell, Field, Writer};

pub(super) struct Layout<'a> {
    columns: &'a [Column],
    /// No two alike.
    names: Vec<String>,
    table: Option<Sheet<'a>>,
}

struct Sheet<'a> {
    writer: Writer,
    /// The columns of JSON Lines, which have no header.
    parameters: Vec<&'static str>,
    outputs: Vec<Field<'a>>,
    /// Whether what a failed run had finished fits these columns, as it does not a `return`'s.
    is_by_session: bool,
}

impl<'a> Layout<'a> {
    /// `schema` is that of the plan's output.
    pub(super) fn new(
        plan: &JsonPlan,
        source: &'a Source,
        schema: &'a Value,
        writer: Option<Writer>,
    ) -> Self {
        let table = writer.map(|writer| Sheet {
            writer,
            parameters: if source.is_table() { Vec::new() } else { parameters(plan, source) },
            outputs: table::columns(schema, schema),
            is_by_session: !plan.outline().returns,
        });
        let mut taken = HashSet::new();
        taken.extend(table.is_some().then(|| "error".to_owned()));
        let mut unique = |name: &str, side: &str| {
            let others = (2..).map(|number| format!("{name} ({number})"));
            let is_clash = side == "output" || name == "error";
            let qualified = is_clash.then(|| format!("{side}.{name}"));
            let mut choices = [name.to_owned()].into_iter().chain(qualified).chain(others);
            choices.find(|it| taken.insert(it.clone())).unwrap_or_default()
        };
        let mut names: Vec<_> = source.columns.iter().map(|it| unique(&it.name, "input")).collect();
        if let Some(Sheet { parameters, outputs, .. }) = &table {
            names.extend(parameters.iter().map(|name| unique(name, "input")));
            names.extend(outputs.iter().map(|field| match field.path.is_empty() {
                true => unique("output", "output"),
                false => unique(&field.name(), "output"),
            }));
            names.push("error".to_owned());
        }
        Self { columns: &source.columns, names, table }
    }

    pub(super) fn header(&self) -> Option<String> {
        self.table.as_ref().map(|table| table.writer.header(&self.names))
    }

    pub(super) fn is_table(&self) -> bool {
        self.table.is_some()
    }

    /// What the output repeats of a line's input.
    pub(super) fn echo(
        &self,
        own: Option<&Map<String, Value>>,
        mut cells: Vec<String>,
    ) -> Vec<Value> {
        let cells =
            self.columns.iter().map(|it| cells.get_mut(it.position).map(std::mem::take).into());
        let parameters = self.table.iter().flat_map(|table| &table.parameters);
        cells
            .chain(parameters.map(|name| own.and_then(|it| it.get(*name)).cloned().into()))
            .collect()
    }

    /// With its line ending.
    pub(super) fn line(
        &self,
        number: u64,
        echo: &[Value],
        result: &Result<Box<RawValue>>,
    ) -> String {
        let Some(Sheet { writer, outputs, is_by_session, .. }) = &self.table else {
            return self.json(number, echo, result);
        };
        let (output, error) = match result {
            Ok(output) => (serde_json::from_str(output.get()).unwrap_or_default(), String::new()),
            Err(error) if *is_by_session => {
                (error.outputs().clone().into(), error.headline().to_string())
            }
            Err(error) => (Value::Null, error.headline().to_string()),
        };
        let inputs = echo.iter().map(|value| match value {
            Value::String(text) if !self.columns.is_empty() => Cell::carried(text),
            value => Cell::value(value),
        });
        let outputs = outputs.iter().map(|field| Cell::field(field, &output));
        writer.row(inputs.chain(outputs).chain([Cell::text(&error)]))
    }

    fn json(&self, number: u64, echo: &[Value], result: &Result<Box<RawValue>>) -> String {
        let named = self.names.iter().cloned().zip(echo.iter().cloned()).zip(self.columns);
        let carried: Map<_, _> =
            named.filter(|(_, it)| !it.is_parameter).map(|(it, _)| it).collect();
        let columns = match carried.is_empty() {
            true => String::new(),
            false => format!(",\"columns\":{}", Value::from(carried)),
        };
        match result {
            Ok(output) => format!("{{\"line\":{number}{columns},\"output\":{output}}}\n"),
            Err(error) => {
                let mut json = json!(error);
                if !error.outputs().is_empty() {
                    json["outputs"] = error.outputs().clone().into();
                }
                format!("{{\"line\":{number}{columns},\"error\":{json}}}\n")
            }
        }
    }
}

/// Those that the lines give, or all if the input is a pipe; never a secret.
fn parameters(plan: &JsonPlan, source: &Source) -> Vec<&'static str> {
    let shown = plan.outline().parameters.iter().filter(|it| !it.secret).map(|it| it.name);
    let Some(Ok(lines)) = source.is_file().then(|| source.read()) else { return shown.collect() };
    let mut given = indexmap::IndexSet::new();
    for own in lines.map_while(Result::ok).filter_map(|line| line.split().0.ok()) {
        given.extend(own.keys().filter_map(|key| shown.clone().find(|name| name == key)));
    }
    given.into_iter().collect()
}
