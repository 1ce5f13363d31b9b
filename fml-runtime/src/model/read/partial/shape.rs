//! Cutting an unfinished value down to what fits its type. Bounds are not checked.

use serde_json::{Map, Value};

use super::Unfinished;
use crate::model::ReplySchema;
use crate::schema::{Rules, conform_part, list, referent, types};

/// References can form a ring.
const MAX_REFERENCES: usize = 32;

/// `None` if nothing is left to show.
pub(super) fn fit(schema: &ReplySchema, unfinished: Unfinished) -> Option<Unfinished> {
    let (root, mut value) = (schema.whole(), schema.unwrap(unfinished.value));
    let mut shape = Shape { root, ends_in_text: false };
    let is_shown = shape.keep(root, &mut value, unfinished.ends_in_text) && !is_hollow(&value);
    is_shown.then_some(Unfinished { value, ends_in_text: shape.ends_in_text })
}

fn is_hollow(value: &Value) -> bool {
    match value {
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.iter().all(is_hollow),
        Value::Object(fields) => fields.values().all(is_hollow),
        _ => false,
    }
}

struct Shape<'a> {
    root: &'a Value,
    /// Whether the string that may go on was kept.
    ends_in_text: bool,
}

impl<'a> Shape<'a> {
    /// Whether to show the value. `is_open` says that it ends in a string that may go on.
    fn keep(&mut self, schema: &'a Value, value: &mut Value, is_open: bool) -> bool {
        if value.is_null() {
            return conform_part(self.root, schema, "", value, Rules::Reply).is_ok();
        }
        let Some(schema) = self.form_of(schema, value, is_open) else { return false };
        if !members(schema).is_empty() {
            return !is_open && conform_part(self.root, schema, "", value, Rules::Reply).is_ok();
        }
        let is_any = types(schema).next().is_none();
        let allows = |name| is_any || types(schema).any(|it| it == name);
        match value {
            Value::Array(items) if allows("array") => {
                let mut left = items.len();
                items.retain_mut(|item| {
                    left -= 1;
                    self.keep(&schema["items"], item, is_open && left == 0)
                });
                true
            }
            Value::Object(fields) if allows("object") => {
                self.keep_fields(schema, fields, is_open);
                true
            }
            Value::String(_) if allows("string") => {
                self.ends_in_text = is_open;
                true
            }
            Value::Bool(_) if allows("boolean") => true,
            Value::Number(number) if allows("number") || allows("integer") && number.is_i64() => {
                true
            }
            // Such as `3.0` or `"3"` for an integer.
            Value::Number(_) | Value::String(_) if !is_open => {
                conform_part(self.root, schema, "", value, Rules::Reply).is_ok()
            }
            _ => false,
        }
    }

    fn keep_fields(&mut self, schema: &'a Value, fields: &mut Map<String, Value>, is_open: bool) {
        let mut left = fields.len();
        fields.retain(|name, value| {
            left -= 1;
            let is_open = is_open && left == 0;
            let Some(declared) = schema.get("properties") else {
                return self.keep(&schema["additionalProperties"], value, is_open);
            };
            !value.is_null() && declared.get(name).is_some_and(|it| self.keep(it, value, is_open))
        });
    }

    /// The schema past references and unions. A member of a union is known once its tag is whole.
    fn form_of(&self, mut schema: &'a Value, value: &Value, is_open: bool) -> Option<&'a Value> {
        for _ in 0..MAX_REFERENCES {
            schema = self.resolve(schema);
            let branches = list(schema, "anyOf").iter().chain(list(schema, "oneOf"));
            let branches: Vec<_> = branches.filter(|it| it["type"] != "null").collect();
            schema = match branches[..] {
                [] => return Some(schema),
                [only] => only,
                _ => {
                    let mut tagged =
                        branches.into_iter().filter(|it| self.tags(it, value, is_open));
                    tagged.next().filter(|_| tagged.next().is_none())?
                }
            };
        }
        None
    }

    /// Whether the value has some of the member's fixed fields, and each as the member has it.
    fn tags(&self, member: &'a Value, value: &Value, is_open: bool) -> bool {
        let (declared, Some(fields)) = (&self.resolve(member)["properties"], value.as_object())
        else {
            return false;
        };
        let whole = fields.iter().take(fields.len().saturating_sub(is_open.into()));
        let mut verdicts = whole.filter_map(|(name, field)| {
            let [Value::String(fixed)] = members(self.resolve(&declared[name])) else {
                return None;
            };
            Some(field.as_str().is_some_and(|it| it.eq_ignore_ascii_case(fixed)))
        });
        verdicts.next() == Some(true) && verdicts.all(|agrees| agrees)
    }

    /// A reference that has an `enum` of its own is left as it is.
    fn resolve(&self, schema: &'a Value) -> &'a Value {
        let next = |it: &&'a Value| referent(self.root, it).filter(|_| members(it).is_empty());
        std::iter::successors(Some(schema), next).take(MAX_REFERENCES).last().unwrap_or(schema)
    }
}

fn members(schema: &Value) -> &[Value] {
    schema.get("const").map_or_else(|| list(schema, "enum"), std::slice::from_ref)
}
