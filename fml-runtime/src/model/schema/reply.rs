//! Rewriting a reply's schema so that a provider takes it, without shutting out a valid answer.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::Dialect::{self, Anthropic, Compatible, Gemini, Ollama, OpenAi};
use super::{is_any, move_to_description, subschemas_mut};
use crate::schema::{list, types};

/// The schema to send, if there is one, and whether it is fit for OpenAI's strict mode.
pub(super) fn adapt(document: &Value, dialect: Dialect) -> (Option<Value>, bool) {
    if is_any(document) {
        return (None, false);
    }
    let mut wire = document.clone();
    let stats = Stats::of(document);
    let strict = matches!(dialect, Compatible | OpenAi) && stats.fits_strict_mode();
    let expressible = match dialect {
        Anthropic => {
            !stats.has_any
                && !has_cycle(&stats.references, |_| true)
                && stats.optional <= 24
                && stats.unions <= 16
        }
        Gemini => !has_cycle(&stats.references, |reference| reference.is_required),
        Compatible | OpenAi | Ollama => true,
    };
    rewrite(&mut wire, dialect, strict);
    (expressible.then_some(wire), strict)
}

fn rewrite(schema: &mut Value, dialect: Dialect, strict: bool) {
    let Some(keywords) = schema.as_object_mut() else { return *schema = json!({}) };
    if let Some(only) = keywords.shift_remove("const") {
        keywords.insert("enum".to_owned(), json!([only]));
    }
    if !strict {
        // An absent field reads as null does, and providers ration unions.
        optional_fields(schema).for_each(remove_null);
    }
    move_to_description(schema, |keyword, value| dialect.takes(keyword, value));
    subschemas_mut(schema).into_iter().for_each(|inner| rewrite(inner, dialect, strict));
    if strict {
        optional_fields(schema).for_each(allow_null);
    }
    if let Some(fields) = schema["properties"].as_object().filter(|_| strict) {
        schema["required"] = fields.keys().map(String::as_str).collect();
    }
    if types(schema).any(|name| name == "object") && dialect != Gemini {
        if schema.get("properties").is_none() {
            (schema["properties"], schema["required"]) = (json!({}), json!([]));
        }
        schema["additionalProperties"] = false.into();
    }
    if let Some(keywords) = schema.as_object_mut().filter(|keywords| keywords.len() > 1)
        && let Some(target) = keywords.shift_remove("$ref")
    {
        // A reference may have nothing beside it.
        keywords.retain(|keyword, _| matches!(keyword.as_str(), "description" | "title" | "$defs"));
        keywords.insert("anyOf".to_owned(), json!([{"$ref": target}]));
    }
    if matches!(dialect, Anthropic | Gemini) && schema["type"].is_array() {
        null_as_any_of(schema);
    }
}

fn optional_fields(schema: &mut Value) -> impl Iterator<Item = &mut Value> {
    let required = list(schema, "required").to_vec();
    let fields = schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten();
    fields.filter(move |(name, _)| !required.iter().any(|r| r == *name)).map(|(_, field)| field)
}

fn remove_null(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else { return };
    for keyword in ["type", "enum", "anyOf"] {
        let Some(Value::Array(choices)) = keywords.get_mut(keyword) else { continue };
        choices.retain(|choice| match keyword {
            "type" => choice != "null",
            "enum" => !choice.is_null(),
            _ => choice["type"] != "null",
        });
        match (keyword, choices.as_mut_slice()) {
            ("type", [only]) => keywords[keyword] = only.take(),
            ("anyOf", [Value::Object(only)]) => {
                let mut merged = std::mem::take(only);
                keywords.shift_remove(keyword);
                merged.append(keywords);
                *keywords = merged;
            }
            _ => {}
        }
    }
}

fn allow_null(schema: &mut Value) {
    let is_null = |schema: &Value| types(schema).any(|name| name == "null");
    if is_null(schema) || list(schema, "anyOf").iter().any(is_null) {
        if let Some(Value::Array(members)) = schema.get_mut("enum")
            && !members.contains(&Value::Null)
        {
            members.push(Value::Null);
        }
    } else {
        *schema = json!({"anyOf": [schema.take(), {"type": "null"}]});
    }
}

/// For providers whose `enum` must agree with one `type`.
fn null_as_any_of(schema: &mut Value) {
    if types(schema).any(|name| name == "null") {
        let definitions = schema.as_object_mut().and_then(|all| all.shift_remove("$defs"));
        remove_null(schema);
        allow_null(schema);
        if let Some(definitions) = definitions {
            schema["$defs"] = definitions;
        }
    }
}

/// What providers set limits on.
#[derive(Default)]
struct Stats {
    has_any: bool,
    fields: usize,
    optional: usize,
    unions: usize,
    members: usize,
    /// In names and members.
    characters: usize,
    has_long_enum: bool,
    depth: usize,
    /// By the definition that holds them; the root's are under the empty name.
    references: HashMap<String, Vec<Reference>>,
}

struct Reference {
    target: String,
    /// Whether only required fields lead to it.
    is_required: bool,
}

impl Stats {
    fn of(document: &Value) -> Self {
        let mut stats = Self::default();
        stats.count(document, "", 0, true);
        for (name, definition) in document["$defs"].as_object().into_iter().flatten() {
            stats.characters += name.len();
            stats.count(definition, name, 0, true);
        }
        stats
    }

    fn count(&mut self, schema: &Value, owner: &str, depth: usize, is_required: bool) {
        self.has_any |= is_any(schema);
        self.depth = self.depth.max(depth);
        let members = list(schema, "enum");
        let bytes: usize = members.iter().filter_map(Value::as_str).map(str::len).sum();
        self.members += members.len();
        self.characters += bytes;
        self.has_long_enum |= members.len() > 250 && bytes > 15_000;
        let target = schema["$ref"].as_str().and_then(|target| target.strip_prefix("#/$defs/"));
        if let Some(target) = target {
            let target = percent_encoding::percent_decode_str(target).decode_utf8_lossy().into();
            let reference = Reference { target, is_required };
            self.references.entry(owner.to_owned()).or_default().push(reference);
        }
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            let needed = list(schema, "required").iter().any(|required| required == name);
            self.fields += 1;
            self.characters += name.len();
            self.optional += usize::from(!needed);
            let is_union = field["type"].is_array() || field.get("anyOf").is_some();
            self.unions += usize::from(needed && is_union || field.get("$ref").is_some());
            self.count(field, owner, depth + 1, is_required && needed);
        }
        for branch in list(schema, "anyOf") {
            self.count(branch, owner, depth, is_required);
        }
        match schema.get("items") {
            Some(items) => self.count(items, owner, depth + 1, is_required),
            None => self.has_any |= types(schema).any(|name| name == "array"),
        }
    }

    fn fits_strict_mode(&self) -> bool {
        !self.has_any
            && self.fields <= 5_000
            && self.depth <= 10
            && self.characters <= 120_000
            && self.members <= 1_000
            && !self.has_long_enum
    }
}

/// Whether some definition comes back to itself through references that `counts`.
fn has_cycle(references: &HashMap<String, Vec<Reference>>, counts: fn(&Reference) -> bool) -> bool {
    // Definitions that lead nowhere are peeled off until none is left, or only cycles are.
    let mut left: HashMap<&String, &Vec<Reference>> = references.iter().collect();
    loop {
        let leads_on =
            |all: &[Reference]| all.iter().any(|r| counts(r) && left.contains_key(&r.target));
        let ends: Vec<_> =
            left.iter().filter(|(_, all)| !leads_on(all)).map(|(name, _)| *name).collect();
        if ends.is_empty() {
            return !left.is_empty();
        }
        for name in ends {
            left.remove(name);
        }
    }
}
