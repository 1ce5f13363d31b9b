//! Unions of objects that one field, the tag, tells apart.

use std::collections::HashSet;

use serde_json::Value;

use super::{list, referent};

pub(crate) struct Tagged<'a> {
    pub tag: &'a str,
    /// Each member's value of the tag, and its schema.
    pub members: Vec<(&'a Value, &'a Value)>,
}

impl<'a> Tagged<'a> {
    /// The union of these branches, if they have a tag. One for null is left out.
    pub(super) fn new(root: &'a Value, branches: &'a [Value]) -> Option<Self> {
        let branches = branches.iter().filter(|branch| branch["type"] != "null");
        let first = branches.clone().next().filter(|_| branches.clone().count() > 1)?;
        let mut required = list(resolved(root, first), "required").iter().filter_map(Value::as_str);
        required.find_map(|tag| {
            let mut seen = HashSet::new();
            let member = |branch| {
                Some((fixed(root, branch, tag).filter(|word| seen.insert(*word))?, branch))
            };
            Some(Self { tag, members: branches.clone().map(member).collect::<Option<_>>()? })
        })
    }

    /// The union that a value of the schema is when it is not null, if it is one.
    pub(crate) fn of(root: &'a Value, schema: &'a Value) -> Option<Self> {
        match list(resolved(root, schema), "anyOf") {
            [only, null] if null["type"] == "null" => {
                Self::new(root, list(resolved(root, only), "anyOf"))
            }
            branches => Self::new(root, branches),
        }
    }
}

fn resolved<'a>(root: &'a Value, schema: &'a Value) -> &'a Value {
    referent(root, schema).unwrap_or(schema)
}

/// The one string that this field of the object must hold.
fn fixed<'a>(root: &'a Value, object: &'a Value, field: &str) -> Option<&'a Value> {
    let object = resolved(root, object);
    let is_required =
        object["type"] == "object" && list(object, "required").iter().any(|it| it == field);
    let schema = resolved(root, object["properties"].get(field).filter(|_| is_required)?);
    match (schema.get("const"), list(schema, "enum")) {
        (Some(only), _) | (None, [only]) => only.is_string().then_some(only),
        _ => None,
    }
}
