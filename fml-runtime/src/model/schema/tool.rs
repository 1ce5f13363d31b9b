//! A tool's input schema, which can be any JSON Schema, as each provider takes it. Tools are never
//! strict: arguments are checked here before a tool runs.

use serde_json::{Map, Value, json};

use super::dialect::breaks_grammar;
use super::draft::upgrade;
use super::{Dialect, move_to_description, subschemas_mut};
use crate::schema::{referent, types};

/// References written out for one tool, so that cycles and doublings end.
const MAX_INLINED: usize = 256;
const MAX_INLINE_DEPTH: usize = 8;

pub(in crate::model) fn arguments_schema(original: &Value, dialect: Dialect) -> Value {
    let mut root = Value::Object(original.as_object().cloned().unwrap_or_default());
    upgrade(&mut root);
    let mut schema = root.clone();
    inline_ref(&root, &mut schema);
    if dialect == Dialect::Ollama {
        inline(&root, &mut schema, 0, &mut { MAX_INLINED });
    }
    if let Some(keywords) = schema.as_object_mut() {
        keywords.shift_remove("$schema");
        keywords.insert("type".to_owned(), "object".into());
        keywords.entry("properties").or_insert_with(|| json!({}));
    }
    let is_union = |keyword: &str| matches!(keyword, "anyOf" | "oneOf" | "allOf" | "not" | "enum");
    move_to_description(&mut schema, |keyword, _| !is_union(keyword));
    if dialect == Dialect::Anthropic {
        describe_invalid_names(&mut schema);
    }
    rewrite(&schema.clone(), &mut schema, dialect);
    schema
}

fn rewrite(root: &Value, schema: &mut Value, dialect: Dialect) {
    if *schema == true {
        *schema = json!({});
    }
    if types(schema).any(|name| name == "array") && schema.get("items").is_none() {
        schema["items"] = json!({});
    }
    let is_dangling = referent(root, schema).is_none();
    move_to_description(schema, |keyword, value| match (keyword, dialect) {
        ("$ref", _) => !is_dangling,
        ("exclusiveMinimum" | "exclusiveMaximum", Dialect::Gemini) => false,
        ("prefixItems", Dialect::Ollama) => false,
        _ => !(dialect.is_grammar() && breaks_grammar(keyword, value)),
    });
    subschemas_mut(schema).into_iter().for_each(|inner| rewrite(root, inner, dialect));
}

/// Ollama drops a property's `$ref`.
fn inline(root: &Value, schema: &mut Value, mut depth: usize, budget: &mut usize) {
    while depth < MAX_INLINE_DEPTH && *budget > 0 && inline_ref(root, schema) {
        depth += 1;
        *budget -= 1;
    }
    if let Some(keywords) = schema.as_object_mut() {
        keywords.retain(|keyword, _| !matches!(keyword.as_str(), "$ref" | "$defs" | "definitions"));
    }
    subschemas_mut(schema).into_iter().for_each(|inner| inline(root, inner, depth, budget));
}

/// Replaces a reference with what it refers to. The keywords beside it win.
fn inline_ref(root: &Value, schema: &mut Value) -> bool {
    let definition = referent(root, schema).and_then(Value::as_object);
    let (Some(definition), Some(own)) = (definition, schema.as_object_mut()) else { return false };
    own.shift_remove("$ref");
    let mut merged = definition.clone();
    merged.append(own);
    *own = merged;
    true
}

/// Anthropic refuses a request over an argument such as `$filter`, yet lets the model pass one.
fn describe_invalid_names(schema: &mut Value) {
    let is_plain = |name: &str| {
        (1..=64).contains(&name.len())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
    };
    let Some(fields) = schema["properties"].as_object_mut() else { return };
    let (plain, invalid): (Map<_, _>, Map<_, _>) =
        std::mem::take(fields).into_iter().partition(|(name, _)| is_plain(name));
    *fields = plain;
    if invalid.is_empty() {
        return;
    }
    if let Some(Value::Array(required)) = schema.get_mut("required") {
        required.retain(|name| name.as_str().is_some_and(is_plain));
    }
    schema["additionalProperties"] = true.into();
    schema["further properties"] = invalid.into();
    move_to_description(schema, |keyword, _| keyword != "further properties");
}
