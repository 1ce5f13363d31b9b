//! The stand-in answers of a dry run.

use serde_json::{Map, Value, json};

use super::{list, substance, types};

/// After this many values, lists are left empty and optional fields out.
const BUDGET: usize = 10_000;

/// A value of the schema's shape that nobody would take for an answer.
///
/// It keeps as much of the plan running as it can: lists have an item, optional fields are there,
/// booleans are true and numbers are 1. A string is its own path, such as `<load.title>`.
pub(crate) fn placeholder(schema: &Value, name: &str) -> Value {
    Generator { root: schema, open: Vec::new(), made: 0 }.generate(schema, name)
}

struct Generator<'a> {
    root: &'a Value,
    /// The objects being filled in, to stop at recursion.
    open: Vec<&'a Value>,
    made: usize,
}

impl<'a> Generator<'a> {
    fn generate(&mut self, annotated: &'a Value, path: &str) -> Value {
        self.made += 1;
        let schema = substance(self.root, annotated);
        let keyword = |name: &str| annotated.get(name).or_else(|| schema.get(name));
        if let Some(member) = keyword("const").or_else(|| keyword("enum")?.get(0)) {
            return member.clone();
        }
        let limit = |name: &str| keyword(name).and_then(Value::as_f64);
        match types(schema).find(|name| *name != "null") {
            Some("string") => match keyword("format").and_then(Value::as_str) {
                Some("date") => json!("2000-01-01"),
                Some("date-time") => json!("2000-01-01T00:00:00Z"),
                _ => json!(format!("<{path}>")),
            },
            Some("integer") => json!(within(limit, 1.0).ceil() as i64),
            Some("number") => json!(within(limit, 0.001)),
            Some("boolean") => json!(true),
            Some("array") => {
                let items = &schema["items"];
                let wanted = limit("minItems").unwrap_or(1.0).max(1.0);
                let count = wanted.min(limit("maxItems").unwrap_or(wanted)) as usize;
                (0..count)
                    .map_while(|index| self.optional(items, &format!("{path}[{index}]")))
                    .collect()
            }
            Some("object") if !self.is_open(schema) => Value::Object(self.fields(schema, path)),
            _ => Value::Null,
        }
    }

    fn fields(&mut self, schema: &'a Value, path: &str) -> Map<String, Value> {
        self.open.push(schema);
        let mut fields = Map::new();
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            let path = format!("{path}.{name}");
            let value = match list(schema, "required").iter().any(|required| required == name) {
                true => Some(self.generate(field, &path)),
                false => self.optional(field, &path),
            };
            fields.extend(value.map(|value| (name.clone(), value)));
        }
        self.open.pop();
        fields
    }

    /// A value that may be left out, as it is where it would lead back into an open object.
    fn optional(&mut self, schema: &'a Value, path: &str) -> Option<Value> {
        (self.made < BUDGET && !self.recurs(schema, &mut Vec::new()))
            .then(|| self.generate(schema, path))
    }

    fn recurs(&self, schema: &'a Value, seen: &mut Vec<&'a Value>) -> bool {
        let schema = substance(self.root, schema);
        if seen.iter().any(|seen| std::ptr::eq(*seen, schema)) {
            return false;
        }
        seen.push(schema);
        let required = list(schema, "required").iter().filter_map(Value::as_str);
        self.is_open(schema)
            || required.into_iter().any(|name| self.recurs(&schema["properties"][name], seen))
    }

    fn is_open(&self, schema: &Value) -> bool {
        self.open.iter().any(|open| std::ptr::eq(*open, schema))
    }
}

/// 1, or the nearest number to it that the bounds allow, `step` away from an exclusive one.
fn within(limit: impl Fn(&str) -> Option<f64>, step: f64) -> f64 {
    let low = limit("minimum").or_else(|| Some(limit("exclusiveMinimum")? + step));
    let high = limit("maximum").or_else(|| Some(limit("exclusiveMaximum")? - step));
    1.0_f64.max(low.unwrap_or(f64::MIN)).min(high.unwrap_or(f64::MAX))
}
