//! Values as Go prints them.

use std::fmt::{self, Write};

use super::{Value, float, limits};

/// What `{{ x }}` prints.
impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_null() { f.write_str("<no value>") } else { plain(f, self) }
    }
}

impl fmt::Debug for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        super::Json(self.clone()).write(f)
    }
}

/// Go's `%v`.
pub(super) fn plain(out: &mut dyn Write, value: &Value<'_>) -> fmt::Result {
    match value {
        Value::Null => out.write_str("<nil>"),
        Value::Bool(truth) => write!(out, "{truth}"),
        Value::Int(number) => write!(out, "{number}"),
        Value::Unsigned(number) => write!(out, "{number}"),
        Value::Float(number) => out.write_str(&float::printed(*number)),
        Value::Text(text) => {
            limits::charge_bytes(text.len());
            out.write_str(text)
        }
        Value::List(_) | Value::Object(_) => structure(out, value, &plain),
        #[cfg(feature = "dates")]
        Value::Temporal(temporal) => write!(out, "{temporal}"),
    }
}

/// A list as `[a b]` or an object as `map[k:v]`, with `part` writing each key and element.
pub(super) fn structure(
    out: &mut dyn Write,
    value: &Value<'_>,
    part: &dyn Fn(&mut dyn Write, &Value<'_>) -> fmt::Result,
) -> fmt::Result {
    match value {
        Value::List(list) => {
            out.write_char('[')?;
            separated(out, " ", list.iter(), |out, element| part(out, &element))?;
            out.write_char(']')
        }
        Value::Object(object) => {
            out.write_str("map[")?;
            separated(out, " ", object.sorted_entries(), |out, (key, field)| {
                part(out, &key)?;
                out.write_char(':')?;
                part(out, &field)
            })?;
            out.write_char(']')
        }
        _ => part(out, value),
    }
}

pub(super) fn separated<T>(
    out: &mut dyn Write,
    separator: &str,
    parts: impl IntoIterator<Item = T>,
    mut write: impl FnMut(&mut dyn Write, T) -> fmt::Result,
) -> fmt::Result {
    for (position, part) in parts.into_iter().enumerate() {
        if position > 0 {
            out.write_str(separator)?;
        }
        write(out, part)?;
    }
    Ok(())
}

/// Writes `text`, with `escape` writing each character that `is_special`.
pub(super) fn escaped(
    out: &mut dyn Write,
    text: &str,
    is_special: impl Fn(char) -> bool,
    escape: impl Fn(&mut dyn Write, char) -> fmt::Result,
) -> fmt::Result {
    let mut written = 0;
    for (at, c) in text.char_indices().filter(|(_, c)| is_special(*c)) {
        out.write_str(&text[written..at])?;
        escape(out, c)?;
        written = at + c.len_utf8();
    }
    out.write_str(&text[written..])
}
