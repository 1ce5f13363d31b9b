//! A whole file as a list of objects.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use serde_json::Value;

use super::{Fault, Faults, Format, Table, fields, first_byte, open};
use crate::error::Result;
use crate::schema::{Rules, conform_part};
use crate::value::parse_json;

/// A list is held in memory. A batch is not, and has no such limit.
const MAX_BYTES: u64 = 256 << 20;

/// The objects in a table, a JSON list or JSON Lines. Each fits `schema`, a part of `root`.
pub(crate) fn read_list(
    path: &Path,
    root: &Value,
    schema: &Value,
    is_secret: bool,
) -> Result<Vec<Value>> {
    let (mut items, mut faults) = (Vec::new(), Faults::default());
    let mut add = |item: Result<(String, Value), Fault>| {
        let checked = item.and_then(|(place, mut value)| {
            let Err(why) = conform_part(root, schema, "", &mut value, Rules::Input) else {
                return Ok(value);
            };
            let why = if is_secret { why.without_values() } else { why };
            Err(Fault::new(format!("is wrong: {why}")).at(place))
        });
        items.extend(faults.keep(checked));
    };
    let read = open(path).and_then(|mut input| {
        if input.get_ref().metadata()?.len() > MAX_BYTES {
            return Err(too_large());
        }
        let format = Format::of(path);
        match (format, first_byte(&mut input)) {
            (Some(Format::Json | Format::JsonLines), _) | (None, Some(b'[' | b'{')) => {
                return read_json(input, format, &mut add);
            }
            _ => {}
        }
        let mut fields = fields(root, schema);
        fields.iter_mut().for_each(|field| field.is_secret = is_secret);
        for row in Table::new(input, format, root, fields)? {
            add(row.map(|row| (format!("row {}", row.number), row.value.into())));
        }
        Ok(())
    });
    faults.keep(read);
    faults.finish(path).map(|()| items)
}

pub(super) fn read_json(
    input: BufReader<File>,
    format: Option<Format>,
    add: &mut dyn FnMut(Result<(String, Value), Fault>),
) -> Result<(), Fault> {
    let mut bytes = Vec::new();
    if input.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_BYTES {
        return Err(too_large());
    }
    let text = crate::resource::text(bytes)?;
    let lines = || text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
    let is_object = |line| parse_json(line).is_ok_and(|it: Value| it.is_object());
    let starts_as_lines =
        || lines().nth(1).is_some() && lines().take(1).all(|(it, _)| is_object(it));
    if text.trim_start().starts_with('[') || format == Some(Format::Json) && !starts_as_lines() {
        let items = match parse_json(&text) {
            Ok(Value::Array(items)) => items,
            Ok(_) => {
                return Err(Fault::new("must hold a JSON list, as in [{\"name\": \"value\"}]"));
            }
            Err(_) if text.trim().is_empty() => return Err(Fault::new("is empty")),
            Err(error) => return Err(Fault::new(format!("is not JSON: {error}"))),
        };
        items.into_iter().zip(1..).for_each(|(item, n)| add(Ok((format!("item {n}"), item))));
        return Ok(());
    }
    for (line, number) in lines() {
        let place = format!("line {number}");
        add(match parse_json(line) {
            Ok(item) => Ok((place, item)),
            Err(error) => {
                let why = error.to_string().replace(" line 1 column", " column");
                Err(Fault::new(format!("is not JSON: {why}")).at(place))
            }
        });
    }
    Ok(())
}

fn too_large() -> Fault {
    Fault::new(format!("is larger than the limit of {} MiB", MAX_BYTES >> 20))
        .with_hint("--batch takes a table of any size, a row at a time")
}
