//! The keywords that narrow a value of the right type: ranges, lengths and patterns.

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::collections::HashSet;

use serde_json::{Number, Value};

/// What `value` fails to be under one keyword of its schema; `None` if it holds or does not apply.
pub(super) fn violation(keyword: &str, limit: &Value, value: &Value) -> Option<String> {
    match (value, limit) {
        (Value::Number(number), Value::Number(limit)) => {
            let demand = match (keyword, compare(number, limit)?) {
                ("minimum", Less) => "at least",
                ("maximum", Greater) => "at most",
                ("exclusiveMinimum", Less | Equal) => "greater than",
                ("exclusiveMaximum", Greater | Equal) => "less than",
                _ => return None,
            };
            Some(format!("must be {demand} {limit}"))
        }
        (Value::String(text), Value::Number(limit)) => {
            size(keyword.strip_suffix("Length")?, text.chars().count(), limit, "character")
        }
        (Value::Array(items), Value::Number(limit)) => {
            size(keyword.strip_suffix("Items")?, items.len(), limit, "item")
        }
        (Value::Object(fields), Value::Number(limit)) => {
            size(keyword.strip_suffix("Properties")?, fields.len(), limit, "field")
        }
        (Value::Array(items), Value::Bool(true)) if keyword == "uniqueItems" => {
            let mut seen = HashSet::with_capacity(items.len());
            let repeat = items.iter().position(|item| !seen.insert(item))?;
            Some(format!("must not repeat an item, as it does at index {repeat}"))
        }
        _ => None,
    }
}

fn size(end: &str, size: usize, limit: &Number, unit: &str) -> Option<String> {
    let demand = match (end, compare(&size.into(), limit)?) {
        ("min", Less) => "at least",
        ("max", Greater) => "at most",
        _ => return None,
    };
    let plural = if limit.as_u64() == Some(1) { "" } else { "s" };
    Some(format!("must have {demand} {limit} {unit}{plural} and has {size}"))
}

/// Exact for integers, which a float may not hold.
pub(super) fn compare(a: &Number, b: &Number) -> Option<Ordering> {
    match (a.as_i128(), b.as_i128()) {
        (Some(a), Some(b)) => Some(a.cmp(&b)),
        _ => a.as_f64()?.partial_cmp(&b.as_f64()?),
    }
}

/// Whether `pattern` is found in `text`; `None` if it cannot be built. A plan's own pattern may be
/// far larger than a tool's: `\w` alone takes 50 kB, for each time that it may repeat.
#[cfg(feature = "regex")]
pub(super) fn matches(pattern: &str, text: &str, is_own: bool) -> Option<bool> {
    use std::collections::BTreeMap;
    use std::sync::{Mutex, PoisonError};

    // Patterns come from plans and tool lists, so there are few.
    static COMPILED: Mutex<BTreeMap<String, Option<regex::Regex>>> = Mutex::new(BTreeMap::new());
    let mut compiled = COMPILED.lock().unwrap_or_else(PoisonError::into_inner);
    if compiled.get(pattern).is_none_or(|regex| is_own && regex.is_none()) {
        let max_bytes = if is_own { crate::value::MAX_PATTERN_BYTES } else { 32 << 20 };
        let regex = regex::RegexBuilder::new(pattern).size_limit(max_bytes).build();
        compiled.insert(pattern.to_owned(), regex.ok());
    }
    Some(compiled.get(pattern)?.as_ref()?.is_match(text))
}

#[cfg(not(feature = "regex"))]
pub(super) fn matches(_pattern: &str, _text: &str, _is_own: bool) -> Option<bool> {
    None
}
