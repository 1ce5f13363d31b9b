//! The keywords of a plan's annotations that no derive can place.

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Map, Value};

/// The schema of a reply.
pub fn schema<T: JsonSchema>(generator: &mut SchemaGenerator) -> Schema {
    generator.subschema_for::<T>()
}

/// The schema of a reply, with keywords for itself and for its innermost elements.
pub fn annotated<T: JsonSchema>(
    generator: &mut SchemaGenerator,
    own: &[(&str, Value)],
    items: &[(&'static str, Value)],
) -> Schema {
    let mut schema = schema::<T>(generator);
    for (keyword, value) in own {
        schema.insert((*keyword).into(), value.clone());
    }
    for (keyword, value) in items {
        for_items(keyword, value.clone())(&mut schema);
    }
    schema
}

/// A transform that gives a keyword to the innermost elements of a list.
pub fn for_items(keyword: &'static str, value: impl Into<Value>) -> impl FnMut(&mut Schema) {
    fn insert(schema: &mut Map<String, Value>, keyword: &str, value: &Value) {
        match schema.get_mut("items") {
            Some(Value::Object(items)) => insert(items, keyword, value),
            // The schema of `any` is `true`.
            Some(items) => *items = Value::from_iter([(keyword, value.clone())]),
            None => drop(schema.insert(keyword.into(), value.clone())),
        }
    }
    let value = value.into();
    move |schema| insert(schema.ensure_object(), keyword, &value)
}
