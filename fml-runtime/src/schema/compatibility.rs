//! Whether what a plan sends and expects agrees with a tool's own schemas, before any call is made.
//!
//! Only certain conflicts are reported. What these rules cannot read is left to the call.

use std::collections::HashSet;

use serde_json::Value;

use super::mismatch::{Mismatch, Path};
use super::{Rules, conform_part, list, referent, types};
use crate::suggest::nearest;

/// Keywords that give an object fields besides its `properties`.
const MORE_FIELDS: [&str; 11] = [
    "additionalProperties",
    "$ref",
    "$dynamicRef",
    "allOf",
    "anyOf",
    "oneOf",
    "if",
    "dependencies",
    "dependentSchemas",
    "patternProperties",
    "unevaluatedProperties",
];

/// What a comparison found.
#[derive(Default)]
pub(crate) struct Conflicts {
    /// What cannot work.
    pub certain: Mismatch,
    /// Names that the tool's schema does not list, where that alone makes nothing fail.
    pub unlisted: Mismatch,
}

/// Compares a call's arguments with the schema of those that the tool accepts. `sent` is a schema
/// too, with `const` for a literal, `properties` or `prefixItems` for one that is partly computed.
pub(crate) fn argument_conflicts(sent: &Value, accepted: &Value) -> Conflicts {
    let mut arguments = Arguments { root: accepted, found: Conflicts::default() };
    arguments.check(sent, accepted, Path::Root(""));
    arguments.find_unlisted(sent, accepted, Path::Root(""));
    arguments.found
}

/// Compares the result that a plan expects with the schema of those that the tool gives. If
/// `is_exact`, the plan's type was made from an earlier such schema, and every result must fit it.
/// Otherwise its author may know more than the schema says, and only a contradiction counts.
pub(crate) fn result_conflicts(expected: &Value, given: &Value, is_exact: bool) -> Conflicts {
    let (found, seen) = Default::default();
    let mut results = Results { roots: [expected, given], is_exact, seen, found };
    results.check(expected, given, Path::Root(""));
    results.found
}

struct Arguments<'a> {
    root: &'a Value,
    found: Conflicts,
}

impl Arguments<'_> {
    fn check(&mut self, sent: &Value, accepted: &Value, path: Path<'_>) {
        if let Some(mut value) = constant(sent) {
            let checked =
                conform_part(self.root, accepted, &path.to_string(), &mut value, Rules::Arguments);
            return self.found.certain.absorb(checked.err().unwrap_or_default());
        }
        let (schema, _) = unwrapped(self.root, accepted);
        let kind = match (sent.get("properties"), sent.get("prefixItems")) {
            (Some(_), _) => Some("object"),
            (_, Some(_)) => Some("array"),
            _ => sent["type"].as_str(),
        };
        let wanted = kinds(schema);
        if let Some(kind) = kind.filter(|kind| !wanted.is_empty() && !is_among(kind, &wanted)) {
            let complaint =
                format!("must have the type {}, but has the type {kind}", wanted.join(" or "));
            return self.found.certain.add(path, complaint, None);
        }
        if let Some(fields) = sent["properties"].as_object() {
            for name in required(schema).filter(|name| !fields.contains_key(*name)) {
                self.found.certain.add(Path::Field(&path, name), "is missing".into(), None);
            }
            let others = schema
                .get("additionalProperties")
                .filter(|_| schema.get("patternProperties").is_none());
            for (name, sent) in fields {
                // A null for an optional argument is not sent.
                let is_dropped = sent.get("const") == Some(&Value::Null)
                    && required(schema).all(|it| it != name);
                match schema["properties"].get(name).or(others).filter(|_| !is_dropped) {
                    Some(Value::Bool(false)) => self.found.certain.add(
                        Path::Field(&path, name),
                        "is not allowed".into(),
                        None,
                    ),
                    Some(accepted) => self.check(sent, accepted, Path::Field(&path, name)),
                    None => {}
                }
            }
        }
        if let Some(accepted) = items(schema) {
            for (index, sent) in
                list(sent, "prefixItems").iter().chain(sent.get("items")).enumerate()
            {
                self.check(sent, accepted, Path::Element(&path, index));
            }
        }
    }

    fn find_unlisted(&mut self, sent: &Value, accepted: &Value, path: Path<'_>) {
        let (schema, _) = unwrapped(self.root, accepted);
        let (Some(fields), Some(listed)) =
            (sent["properties"].as_object(), schema["properties"].as_object())
        else {
            return;
        };
        // Within the arguments, an object that lists nothing is free-form.
        let is_open = is_open(schema) || (listed.is_empty() && !matches!(path, Path::Root(_)));
        for (name, sent) in fields {
            let path = Path::Field(&path, name);
            match listed.get(name) {
                Some(accepted) => self.find_unlisted(sent, accepted, path),
                None if is_open => {}
                None => {
                    let unused = listed.keys().filter(|name| !fields.contains_key(*name));
                    self.found.unlisted.add(path, not_listed(name, unused), None);
                }
            }
        }
    }
}

struct Results<'a> {
    /// Of what is expected, and of what is given.
    roots: [&'a Value; 2],
    is_exact: bool,
    /// The pairs of schemas that have been compared, since either may be recursive.
    seen: HashSet<[usize; 2]>,
    found: Conflicts,
}

impl<'a> Results<'a> {
    fn check(&mut self, expected: &'a Value, given: &'a Value, path: Path<'_>) {
        let (expected, takes_null) = unwrapped(self.roots[0], expected);
        let (given, gives_null) = unwrapped(self.roots[1], given);
        let (wanted, found) = (kinds(expected), kinds(given));
        if wanted.is_empty()
            || !self.seen.insert([expected, given].map(|it| std::ptr::from_ref(it).addr()))
        {
            return;
        }
        let is_wanted = |kind: &&str| is_among(kind, &wanted);
        let types_agree = match self.is_exact {
            true => found.iter().all(is_wanted),
            false => {
                found.is_empty()
                    || found.iter().any(is_wanted)
                    || wanted.iter().any(|it| is_among(it, &found))
            }
        };
        let (known, possible) = (members(expected), members(given));
        let is_known = |member: &Value| member.is_null() || known.contains(member);
        let complaint = if !types_agree {
            format!(
                "has the type {}, and the plan expects {}",
                found.join(" or "),
                wanted.join(" or ")
            )
        } else if self.is_exact && gives_null && !takes_null {
            "may be null".to_owned()
        } else if let Some(new) = possible.iter().find(|it| !known.is_empty() && !is_known(it))
            && (self.is_exact || !possible.iter().any(|it| known.contains(it)))
        {
            format!("may be {new}, which the plan does not expect")
        } else if self.is_exact && !known.is_empty() && possible.is_empty() && !found.is_empty() {
            "may be any string, and the plan expects an enum".to_owned()
        } else {
            return self.check_parts(expected, given, path);
        };
        self.found.certain.add(path, complaint, None);
    }

    fn check_parts(&mut self, expected: &'a Value, given: &'a Value, path: Path<'_>) {
        if let (Some(expected), Some(given)) = (items(expected), items(given)) {
            self.check(expected, given, Path::Element(&path, 0));
        }
        let Some(listed) = given["properties"].as_object() else { return };
        for (name, field) in expected["properties"].as_object().into_iter().flatten() {
            let path = Path::Field(&path, name);
            let is_needed = required(expected).any(|it| it == name);
            match listed.get(name) {
                Some(_) if self.is_exact && is_needed && required(given).all(|it| it != name) => {
                    self.found.certain.add(path, "may be absent".into(), None);
                }
                Some(given) => self.check(field, given, path),
                None if is_open(given) || (listed.is_empty() && !self.is_exact) => {}
                None if is_needed || self.is_exact => {
                    self.found.certain.add(path, not_listed(name, listed.keys()), None)
                }
                None => self.found.unlisted.add(path, not_listed(name, listed.keys()), None),
            }
        }
    }
}

/// The value that a schema of what is sent stands for, if all of it is literal.
fn constant(sent: &Value) -> Option<Value> {
    let Some(fields) = sent["properties"].as_object() else { return sent.get("const").cloned() };
    let fields = fields.iter().map(|(name, sent)| Some((name.clone(), constant(sent)?)));
    fields.collect::<Option<_>>().map(Value::Object)
}

/// The schema behind `$ref`s and unions with null, and whether it allows null.
fn unwrapped<'a>(root: &'a Value, mut schema: &'a Value) -> (&'a Value, bool) {
    let mut allows_null = false;
    // Bounded, because references can form a cycle.
    for _ in 0..32 {
        allows_null |= types(schema).any(|kind| kind == "null") || schema["nullable"] == true;
        let branches = || ["anyOf", "oneOf", "allOf"].into_iter().flat_map(|key| list(schema, key));
        let mut others = branches().filter(|branch| branch["type"] != "null");
        let only = others.next().filter(|_| others.next().is_none());
        let Some(next) =
            referent(root, schema).or(only).filter(|_| schema.get("properties").is_none())
        else {
            break;
        };
        allows_null |= branches().any(|branch| branch["type"] == "null");
        schema = next;
    }
    (schema, allows_null)
}

fn kinds(schema: &Value) -> Vec<&str> {
    types(schema).filter(|kind| *kind != "null").collect()
}

fn is_among(kind: &str, kinds: &[&str]) -> bool {
    kinds.contains(&kind) || (kind == "integer" && kinds.contains(&"number"))
}

fn members(schema: &Value) -> &[Value] {
    schema.get("const").map_or(list(schema, "enum"), std::slice::from_ref)
}

fn required(schema: &Value) -> impl Iterator<Item = &str> {
    list(schema, "required").iter().filter_map(Value::as_str)
}

/// The schema of every element, unless the list is a tuple.
fn items(schema: &Value) -> Option<&Value> {
    schema.get("items").filter(|items| items.is_object() && schema.get("prefixItems").is_none())
}

fn is_open(schema: &Value) -> bool {
    MORE_FIELDS.iter().any(|key| schema.get(key).is_some_and(|it| *it != false))
}

fn not_listed<'n>(name: &str, choices: impl Iterator<Item = &'n String>) -> String {
    match nearest(name, choices.map(String::as_str)) {
        Some(near) => format!("is not in its schema, which has `{near}`"),
        None => "is not in its schema".to_owned(),
    }
}
