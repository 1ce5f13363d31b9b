//! A cell's text as a value of its field's type.

use serde_json::Value;

use super::fields::forms;
use super::header::plain;
use super::number::{self, Marks};
use super::write::unguarded;
use super::{Fault, Field};
use crate::schema::{Rules, conform_part, list, types};
use crate::value::parse_json;

/// A longer cell is not quoted in a message.
const QUOTED: usize = 60;
/// With the words that spreadsheets save in German, French, Spanish, Italian, Dutch and Portuguese.
const TRUE: &[&str] =
    &["true", "t", "yes", "y", "1", "wahr", "vrai", "verdadero", "vero", "waar", "verdadeiro"];
const FALSE: &[&str] = &["false", "f", "no", "n", "0", "falsch", "faux", "falso", "onwaar"];

/// `text` is not empty. The value is within its bounds.
pub(super) fn read(
    root: &Value,
    field: &Field<'_>,
    text: &str,
    marks: &mut Marks,
) -> Result<Value, Fault> {
    let mut first = None;
    for schema in &field.schemas {
        let form = forms(root, &[schema]).first().copied().unwrap_or(schema);
        let fault = match typed(root, form, text, marks) {
            Ok(mut value) => {
                match conform_part(root, schema, &field.name(), &mut value, Rules::Input) {
                    Ok(()) => return Ok(value),
                    Err(why) if field.is_secret => {
                        Fault::new(format!("is wrong: {}", why.without_values()))
                    }
                    Err(why) => Fault::new(format!("is wrong: {why}")),
                }
            }
            Err((complaint, hint)) => {
                let is_shown = !field.is_secret && text.len() <= QUOTED;
                let shown =
                    if is_shown { format!("holds {text:?}, which ") } else { String::new() };
                Fault::new(format!("{shown}{complaint}")).with_hint(hint)
            }
        };
        first.get_or_insert(fault);
    }
    Err(first.unwrap_or_else(|| Fault::new("has no type")))
}

/// What is wrong with a cell, and what to do about it.
pub(super) type Problem = (&'static str, &'static str);

fn typed(root: &Value, schema: &Value, text: &str, marks: &mut Marks) -> Result<Value, Problem> {
    match types(schema).find(|kind| *kind != "null") {
        Some("string") => Ok(member(schema, text).unwrap_or_else(|| unguarded(text).into())),
        Some("integer") => number::integer(text, marks),
        Some("number") => number::float(text, marks),
        Some("boolean") => match text.trim().to_lowercase().as_str() {
            word if TRUE.contains(&word) => Ok(true.into()),
            word if FALSE.contains(&word) => Ok(false.into()),
            _ => Err(("is not true or false", "write TRUE or FALSE, or yes or no")),
        },
        Some("array") => match parse_json(text) {
            Ok(items @ Value::Array(_)) => Ok(items),
            _ if text.contains([',', ';', '|', '\n', '[']) => {
                Err(("could be one item or several", "write a list as JSON, as in [\"a\", \"b\"]"))
            }
            _ => {
                let item = forms(root, &[&schema["items"]]).first().copied();
                // One level only, since a list's type may hold itself.
                match item.filter(|item| !types(item).any(|kind| kind == "array")) {
                    Some(item) => Ok(vec![typed(root, item, text, marks)?].into()),
                    None => Ok(text.into()),
                }
            }
        },
        Some(_) => parse_json(text).map_err(|_| {
            ("is not a JSON object", "write it as JSON, or give each field a column, as in `a.b`")
        }),
        None => Ok(parse_json(text).unwrap_or_else(|_| unguarded(text).into())),
    }
}

/// The one member of an enum that is spelt so, as headers are compared.
fn member(schema: &Value, text: &str) -> Option<Value> {
    let members = schema.get("const").map_or(list(schema, "enum"), std::slice::from_ref);
    // At either end a dash is a sign, as in `B-`.
    let key = |it: &str| (plain(it), it.trim().starts_with('-'), it.trim().ends_with('-'));
    let wanted = key(text);
    let mut alike = members.iter().filter(|it| it.as_str().is_some_and(|it| key(it) == wanted));
    alike.next().filter(|_| alike.next().is_none()).cloned()
}
