//! A type's schema as one self-contained document.

use std::collections::HashMap;

use schemars::{Schema, SchemaGenerator};
use serde_json::{Map, Value};

use super::referent;

/// Makes the schema of a type, adding what it refers to to the generator's definitions.
pub type SchemaFn = fn(&mut SchemaGenerator) -> Schema;

/// Definitions written out within one another; those below stay references.
const MAX_INLINED: usize = 24;

/// The schema that `make` gives, with its root spelt out and `$defs` only for types that are used
/// twice. A recursive root refers to `$defs` and never to `#`, so the document can be wrapped.
pub(crate) fn document(make: SchemaFn) -> Value {
    let mut generator = SchemaGenerator::default();
    let mut root = make(&mut generator).to_value();
    let mut library = Value::Object(Map::new());
    library["$defs"] = Value::Object(generator.take_definitions(true));

    let mut uses = HashMap::new();
    let definitions = library["$defs"].as_object_mut().into_iter().flat_map(Map::values_mut);
    for schema in definitions.chain([&mut root]) {
        visit(schema, &mut |schema| {
            remove_rust_format(schema);
            if let Some(Value::String(target)) = schema.get("$ref") {
                *uses.entry(target.clone()).or_insert(0) += 1;
            }
        });
    }

    let mut writer = Writer { library: &library, uses, shared: Vec::new() };
    writer.spell_out(&mut root);
    writer.inline(&mut root, 0);
    let mut shared = Map::new();
    while let Some(definition) = writer.shared.pop() {
        let mut all = library["$defs"].as_object().into_iter().flatten();
        if let Some((name, _)) = all.find(|(_, known)| std::ptr::eq(*known, definition)) {
            let mut definition = definition.clone();
            writer.inline(&mut definition, 0);
            shared.insert(name.clone(), definition);
        }
    }
    // `any` is the schema `true`, which few readers take as a whole document.
    let mut keywords = root.as_object_mut().map(std::mem::take).unwrap_or_default();
    if !shared.is_empty() {
        keywords.insert("$defs".to_owned(), Value::Object(shared));
    }
    Value::Object(keywords)
}

struct Writer<'a> {
    library: &'a Value,
    /// How often each reference occurs; an entry goes once its definition is in `shared`.
    uses: HashMap<String, usize>,
    shared: Vec<&'a Value>,
}

impl Writer<'_> {
    fn inline(&mut self, schema: &mut Value, mut depth: usize) {
        while let Some(target) = schema["$ref"].as_str() {
            if self.uses.get(target) == Some(&1) && depth < MAX_INLINED && self.spell_out(schema) {
                depth += 1;
                continue;
            }
            if schema["$ref"].as_str().and_then(|target| self.uses.remove(target)).is_some() {
                self.shared.extend(referent(self.library, schema));
            }
            break;
        }
        subschemas(schema, &mut |inner| self.inline(inner, depth));
    }

    /// Replaces a reference with its definition. The reference's own keywords win.
    fn spell_out(&self, schema: &mut Value) -> bool {
        let definition = referent(self.library, schema).and_then(Value::as_object);
        let (Some(definition), Some(own)) = (definition, schema.as_object_mut()) else {
            return false;
        };
        own.shift_remove("$ref");
        let mut merged = definition.clone();
        merged.append(own);
        *own = merged;
        true
    }
}

/// Takes out the `x-…` keywords, which are for readers of `--schema` and not for models.
pub(crate) fn remove_extensions(schema: &mut Value) {
    visit(schema, &mut |schema| {
        if let Some(keywords) = schema.as_object_mut() {
            keywords.retain(|keyword, _| !keyword.to_ascii_lowercase().starts_with("x-"));
        }
    });
}

/// Makes a schema fit for MCP's TypeScript client, which refuses the schema `true` and fails on a
/// pattern that JavaScript cannot read. Patterns are enforced here, so they can go.
#[cfg(feature = "serve")]
pub(crate) fn for_mcp(mut schema: Value, keeps_patterns: bool) -> serde_json::Map<String, Value> {
    visit(&mut schema, &mut |schema| match schema {
        Value::Bool(true) => *schema = Value::Object(<_>::default()),
        Value::Object(keywords) if !keeps_patterns => drop(keywords.shift_remove("pattern")),
        _ => {}
    });
    schema.as_object_mut().map(std::mem::take).unwrap_or_default()
}

/// Takes out the `format` that only names the Rust type.
fn remove_rust_format(schema: &mut Value) {
    if matches!(schema["format"].as_str(), Some("int64" | "double"))
        && let Some(keywords) = schema.as_object_mut()
    {
        keywords.shift_remove("format");
    }
}

/// Calls `f` on a schema and on every schema within it, but never on data such as a `default`.
fn visit(schema: &mut Value, f: &mut dyn FnMut(&mut Value)) {
    f(schema);
    subschemas(schema, &mut |inner| visit(inner, f));
}

fn subschemas(schema: &mut Value, f: &mut dyn FnMut(&mut Value)) {
    for (keyword, value) in schema.as_object_mut().into_iter().flatten() {
        match (keyword.as_str(), value) {
            ("properties" | "$defs", Value::Object(named)) => named.values_mut().for_each(&mut *f),
            ("anyOf" | "oneOf" | "allOf" | "prefixItems", Value::Array(all)) => {
                all.iter_mut().for_each(&mut *f);
            }
            ("items" | "additionalProperties", one) => f(one),
            _ => {}
        }
    }
}
