//! Any tool's schema as valid JSON Schema 2020-12. OpenAI and Anthropic check each tool against that
//! draft, and refuse the whole request over one keyword.

use serde_json::{Map, Value, json};

use super::dialect::is_portable;
use super::{move_to_description, subschemas_mut};

const TYPES: [&str; 7] = ["object", "array", "string", "number", "integer", "boolean", "null"];

/// Converts the forms of earlier drafts, and moves to the description whatever is still invalid.
/// What is valid stays as it is, since reasoning in a journal is signed together with the tools.
pub(super) fn upgrade(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else { return };
    keywords.retain(|keyword, value| !value.is_null() || is_valid(keyword, value));
    upgrade_tuple(keywords);
    upgrade_bound(keywords, "minimum", "exclusiveMinimum");
    upgrade_bound(keywords, "maximum", "exclusiveMaximum");
    upgrade_required(keywords);
    if let Some(Value::String(target)) = keywords.get_mut("$ref") {
        *target = into_tuples(target);
    }
    if keywords.get("patternProperties").is_some_and(|all| !is_valid("patternProperties", all)) {
        // It would shut out the fields that the patterns allow.
        keywords.shift_remove("additionalProperties");
    }
    move_to_description(schema, is_valid);
    subschemas_mut(schema).into_iter().for_each(upgrade);
}

/// Up to draft 2019-09, a tuple's members are under `items` and the rest under `additionalItems`.
fn upgrade_tuple(keywords: &mut Map<String, Value>) {
    let rest = keywords.shift_remove("additionalItems");
    if let Some(items) = keywords.get_mut("items").filter(|items| items.is_array()) {
        let members = std::mem::replace(items, rest.unwrap_or_else(|| json!({})));
        keywords.insert("prefixItems".to_owned(), members);
    }
    // OpenAI wants `items` to be an object.
    if keywords.get("items").is_some_and(|items| items == false) {
        let length = keywords.get("prefixItems").and_then(Value::as_array).map_or(0, Vec::len);
        keywords.entry("maxItems").or_insert(length.into());
        keywords.insert("items".to_owned(), json!({}));
    }
}

/// A reference to a member of a tuple follows it to `prefixItems`.
fn into_tuples(target: &str) -> String {
    let mut steps: Vec<_> = target.split('/').collect();
    for at in 1..steps.len() {
        if steps[at - 1] == "items" && steps[at].parse::<usize>().is_ok() {
            steps[at - 1] = "prefixItems";
        }
    }
    steps.join("/")
}

/// In draft 4, the exclusive keyword is a flag on the inclusive one.
fn upgrade_bound(keywords: &mut Map<String, Value>, inclusive: &str, exclusive: &str) {
    let Some(&Value::Bool(is_exclusive)) = keywords.get(exclusive) else { return };
    keywords.shift_remove(exclusive);
    if is_exclusive && let Some(bound) = keywords.shift_remove(inclusive) {
        keywords.insert(exclusive.to_owned(), bound);
    }
}

/// In draft 3, each field says for itself whether it is required.
fn upgrade_required(keywords: &mut Map<String, Value>) {
    let listed = keywords.get("required").and_then(Value::as_array).into_iter().flatten();
    let fields = keywords.get("properties").and_then(Value::as_object).into_iter().flatten();
    let flagged = fields.filter(|(_, field)| field["required"] == true).map(|it| it.0.as_str());
    let names: indexmap::IndexSet<_> = listed.filter_map(Value::as_str).chain(flagged).collect();
    if names.is_empty() && !keywords.get("required").is_some_and(Value::is_array) {
        keywords.shift_remove("required");
    } else {
        let names = names.into_iter().collect();
        keywords.insert("required".to_owned(), names);
    }
}

fn is_valid(keyword: &str, value: &Value) -> bool {
    let is_schema = |value: &Value| value.is_object() || value.is_boolean();
    let is_type = |value: &Value| TYPES.iter().any(|name| value == name);
    let is_list_of = |test: &dyn Fn(&Value) -> bool| {
        value.as_array().is_some_and(|all| !all.is_empty() && all.iter().all(test))
    };
    match keyword {
        "type" => is_type(value) || is_list_of(&is_type),
        "title" | "description" | "format" | "$ref" => value.is_string(),
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => value.is_number(),
        "multipleOf" => value.as_f64().is_some_and(|step| step > 0.0),
        "minLength" | "maxLength" | "minItems" | "maxItems" => value.is_u64(),
        "minProperties" | "maxProperties" | "minContains" | "maxContains" => value.is_u64(),
        "uniqueItems" | "deprecated" | "readOnly" | "writeOnly" => value.is_boolean(),
        "enum" | "examples" | "required" => value.is_array(),
        "$id" => value.as_str().is_some_and(|id| !id.trim_end_matches('#').contains('#')),
        "anyOf" | "oneOf" | "allOf" | "prefixItems" => is_list_of(&is_schema),
        "items" | "additionalProperties" | "not" => is_schema(value),
        "properties" | "$defs" | "definitions" => {
            value.as_object().is_some_and(|all| all.values().all(is_schema))
        }
        // Providers compile these, and with other engines than tools are written for.
        "pattern" => value.as_str().is_some_and(is_portable),
        "patternProperties" => {
            value.as_object().is_some_and(|all| all.keys().all(|pattern| is_portable(pattern)))
        }
        _ => true,
    }
}
