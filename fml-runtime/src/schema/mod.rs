//! JSON Schema: making a type's schema, checking values against one, and inventing values for one.

pub mod annotate;
mod bounds;
mod compatibility;
mod conform;
mod document;
mod mismatch;
mod placeholder;
#[cfg(test)]
mod tests;
mod union;

use serde_json::Value;

pub(crate) use self::compatibility::{argument_conflicts, result_conflicts};
pub(crate) use self::conform::{Rules, conform, conform_part};
pub use self::document::SchemaFn;
#[cfg(feature = "serve")]
pub(crate) use self::document::for_mcp;
pub(crate) use self::document::{document, remove_extensions};
pub(crate) use self::placeholder::placeholder;
pub(crate) use self::union::Tagged;

/// What the `$ref` of `schema` points to, if it has one that stays within `root`.
pub(crate) fn referent<'a>(root: &'a Value, schema: &Value) -> Option<&'a Value> {
    let pointer = schema.get("$ref")?.as_str()?.strip_prefix('#')?;
    root.pointer(&percent_encoding::percent_decode_str(pointer).decode_utf8().ok()?)
}

/// The names under `type`, which is one name or a list.
pub(crate) fn types(schema: &Value) -> impl Iterator<Item = &str> + Clone {
    let names = match schema.get("type") {
        Some(Value::Array(names)) => names.as_slice(),
        Some(name) => std::slice::from_ref(name),
        None => &[],
    };
    names.iter().filter_map(Value::as_str)
}

/// The list under a keyword, or an empty one.
pub(crate) fn list<'a>(schema: &'a Value, keyword: &str) -> &'a [Value] {
    schema.get(keyword).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

/// The schema that says what a value is when it is not null: past `$ref`s and unions with null.
pub(crate) fn without_null<'a>(root: &'a Value, mut schema: &'a Value) -> &'a Value {
    // Bounded, because references can form a ring.
    for _ in 0..32 {
        let branch = || list(schema, "anyOf").iter().find(|branch| branch["type"] != "null");
        match referent(root, schema).or_else(branch) {
            Some(next) => schema = next,
            None => break,
        }
    }
    schema
}
