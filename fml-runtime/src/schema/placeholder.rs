//! The stand-in answers of a dry run.

use serde_json::{Map, Value, json};

use super::{Tagged, list, types, without_null};

/// After this many values, lists are left empty and optional fields out.
const BUDGET: usize = 10_000;

/// A value of the schema's shape that nobody would take for an answer.
///
/// It keeps as much of the plan running as it can: lists have an item, or one for each member of
/// a union, optional fields are there,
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
        if let Some(union) = Tagged::of(self.root, annotated) {
            let mut members = union.members.iter().map(|member| member.1);
            let ends = members.find(|member| !self.recurs(member));
            return ends.map_or(Value::Null, |member| self.generate(member, path));
        }
        let schema = without_null(self.root, annotated);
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
                let members =
                    Tagged::of(self.root, items).map_or(Vec::new(), |union| union.members);
                let members = members.into_iter().map(|member| member.1);
                let mut members: Vec<_> = members.filter(|it| !self.recurs(it)).collect();
                members.extend(members.is_empty().then_some(items));
                let wanted = limit("minItems").unwrap_or(1.0).max(members.len() as f64);
                let count = wanted.min(limit("maxItems").unwrap_or(wanted)) as usize;
                (0..count)
                    .zip(members.into_iter().cycle())
                    .map_while(|(index, item)| self.optional(item, &format!("{path}[{index}]")))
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
        (self.made < BUDGET && !self.recurs(schema)).then(|| self.generate(schema, path))
    }

    /// Whether every value of the schema holds an object that is open.
    fn recurs(&self, schema: &'a Value) -> bool {
        !self.ends(schema, &mut self.open.clone(), &mut Vec::new())
    }

    /// `ending` has the objects that are known to end.
    fn ends(
        &self,
        schema: &'a Value,
        open: &mut Vec<&'a Value>,
        ending: &mut Vec<&'a Value>,
    ) -> bool {
        if let Some(union) = Tagged::of(self.root, schema) {
            return union.members.iter().any(|member| self.ends(member.1, open, ending));
        }
        let schema = without_null(self.root, schema);
        let is_among = |all: &[&Value]| all.iter().any(|it| std::ptr::eq(*it, schema));
        if is_among(ending) {
            return true;
        }
        if is_among(open) {
            return false;
        }
        // One that does not end stays in `open`, so that it is not tried again.
        open.push(schema);
        let mut required = list(schema, "required").iter().filter_map(Value::as_str);
        let ends = required.all(|name| self.ends(&schema["properties"][name], open, ending));
        ending.extend(ends.then_some(schema));
        ends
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
