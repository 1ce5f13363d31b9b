//! One schema in the forms that providers take. Whatever a form leaves out is said in words, and
//! is checked against the whole schema when the reply arrives.

mod dialect;
mod draft;
mod reply;
mod tool;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

pub(super) use self::dialect::Dialect;
pub(super) use self::tool::arguments_schema;
use crate::schema::{Tagged, remove_extensions, types, without_null};

/// The schema of a session's answer. Each provider's form of it is made once.
#[derive(Debug)]
pub(crate) struct ReplySchema {
    id: u64,
    whole: Value,
    /// The one field of the object that stands in for a root of another type.
    wrapper: Option<String>,
    forms: [OnceLock<Form>; Dialect::COUNT],
}

/// A schema as one provider is given it.
#[derive(Debug)]
pub(super) struct Form {
    /// `None` if the provider cannot express it.
    pub(super) wire: Option<Box<RawValue>>,
    /// Whether it meets the rules of OpenAI's strict mode.
    pub(super) strict: bool,
    /// The whole schema, for a prompt.
    pub(super) instruction: String,
}

impl ReplySchema {
    /// `whole` is a document as [`crate::schema::document`] makes them.
    pub(crate) fn new(mut whole: Value) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        remove_extensions(&mut whole);
        let is_object = types(&whole).eq(["object"]);
        let wrapper = (!is_object && !is_any(&whole)).then(|| {
            let mut name = "value".to_owned();
            while without_null(&whole, &whole)["properties"].get(&name).is_some() {
                name.push('_');
            }
            name
        });
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        Self { id, whole, wrapper, forms: Default::default() }
    }

    pub(crate) fn whole(&self) -> &Value {
        &self.whole
    }

    /// Tells it from every other in the process.
    pub(super) fn id(&self) -> u64 {
        self.id
    }

    /// What the answer is when it is not null.
    pub(super) fn root(&self) -> &Value {
        without_null(&self.whole, &self.whole)
    }

    pub(super) fn is_wrapper(&self, field: &str) -> bool {
        self.wrapper.as_deref() == Some(field)
    }

    /// The answer itself, whether or not the model wrapped it.
    pub(super) fn unwrap(&self, mut reply: Value) -> Value {
        let only = reply.as_object_mut().filter(|fields| fields.len() == 1);
        let inner = only.zip(self.wrapper.as_ref()).and_then(|(fields, name)| fields.remove(name));
        inner.unwrap_or(reply)
    }

    pub(super) fn form(&self, dialect: Dialect) -> &Form {
        self.forms[dialect as usize].get_or_init(|| {
            let wrapped = self.wrapped().filter(|_| dialect.needs_object_root());
            let document = wrapped.as_ref().unwrap_or(&self.whole);
            let (wire, strict) = reply::adapt(document, dialect);
            let instruction = if is_any(document) && document.get("description").is_none() {
                "Reply with one JSON value and nothing else.".to_owned()
            } else {
                let outline = outline(document);
                format!(
                    "Reply with nothing but JSON that fits this JSON Schema:\n{document}{outline}"
                )
            };
            Form { wire: wire.and_then(|wire| to_raw_value(&wire).ok()), strict, instruction }
        })
    }

    fn wrapped(&self) -> Option<Value> {
        let name = self.wrapper.as_ref()?;
        let mut inner = self.whole.clone();
        let definitions = inner.as_object_mut()?.shift_remove("$defs");
        let mut outer = json!({"type": "object", "properties": {name: inner}, "required": [name]});
        if let Some(definitions) = definitions {
            outer["$defs"] = definitions;
        }
        Some(outer)
    }
}

/// A last line that shows the answer's own keys. Without it, small models repeat the schema.
fn outline(document: &Value) -> String {
    if let Some(Tagged { tag, members }) = Tagged::of(document, document) {
        let forms: Vec<_> =
            members.iter().map(|(word, _)| format!("{{{}: {word}, ...}}", json!(tag))).collect();
        return format!("\nGive the data, not the schema: {}", forms.join(" or "));
    }
    let Some(fields) = without_null(document, document)["properties"].as_object() else {
        return String::new();
    };
    let entries: Vec<_> = fields.keys().map(|name| format!("{}: ...", json!(name))).collect();
    format!("\nGive the data, not the schema: {{{}}}", entries.join(", "))
}

/// Whether values of every type fit.
fn is_any(schema: &Value) -> bool {
    ["type", "$ref", "anyOf", "enum", "const"].iter().all(|keyword| schema.get(keyword).is_none())
}

/// The schemas directly within one. Data, such as a `default`, is never taken for a schema, nor
/// a property's name for a keyword.
fn subschemas_mut(schema: &mut Value) -> Vec<&mut Value> {
    let mut inner = Vec::new();
    for (keyword, value) in schema.as_object_mut().into_iter().flatten() {
        match (keyword.as_str(), value) {
            ("properties" | "patternProperties" | "$defs" | "definitions", Value::Object(all)) => {
                inner.extend(all.values_mut());
            }
            ("dependentSchemas" | "dependencies", Value::Object(all)) => {
                inner.extend(all.values_mut().filter(|it| it.is_object()));
            }
            ("not" | "if" | "then" | "else" | "contains" | "propertyNames", one)
            | ("unevaluatedItems" | "unevaluatedProperties", one @ Value::Object(_)) => {
                inner.push(one)
            }
            ("anyOf" | "oneOf" | "allOf" | "prefixItems" | "items", Value::Array(all)) => {
                inner.extend(all);
            }
            ("items", one) | ("additionalProperties", one @ Value::Object(_)) => inner.push(one),
            _ => {}
        }
    }
    inner
}

/// Takes out the keywords that `keep` refuses, and says in the description what they asked for.
fn move_to_description(schema: &mut Value, keep: impl Fn(&str, &Value) -> bool) {
    let Some(keywords) = schema.as_object_mut() else { return };
    let mut notes = Vec::new();
    keywords.retain(|keyword, value| {
        let kept = keep(keyword, value);
        if !kept {
            notes.push(format!("{keyword}: {value}"));
        }
        kept
    });
    if !notes.is_empty() {
        let said = keywords.get("description").and_then(Value::as_str).unwrap_or_default();
        let description = format!("{said} ({})", notes.join(", "));
        keywords.insert("description".to_owned(), description.trim_start().into());
    }
}
