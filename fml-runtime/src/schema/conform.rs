//! The one pass that checks a value against a schema and puts it in the form that serde expects.
//!
//! Derived types enforce no bound, take a list for a struct and refuse `3.0` for an integer, so
//! nothing from outside is deserialised before it has been through here.

use serde_json::{Map, Number, Value};

use super::mismatch::{Mismatch, Path};
use super::{Tagged, bounds, list, referent, types};
use crate::suggest::nearest;
use crate::value::EXACT_FLOATS;

/// Schemas entered within one another. JSON text nests at most 128 deep.
const MAX_DEPTH: usize = 400;
/// Unions tried within one another, past which the work could double with each level.
const MAX_TRIALS: usize = 6;

/// Where a value comes from, which decides what is coerced.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rules {
    /// A model's answer. `"3"` is a number, `LOW` is `low`, and undeclared fields are dropped.
    Reply,
    /// Parameters and given outputs. Types are exact; an undeclared field is dropped unless it
    /// looks like a misspelling.
    Input,
    /// A tool's arguments, under anyone's schema. Coerced as replies are; undeclared fields stay
    /// unless the schema forbids them, and what cannot be checked here is left to the tool.
    Arguments,
    /// A typed tool result. Types are exact, and undeclared fields are dropped.
    Result,
}

/// Checks `value` against the whole of `schema`, making only repairs that lose nothing.
pub(crate) fn conform(schema: &Value, value: &mut Value, rules: Rules) -> Result<(), Mismatch> {
    conform_part(schema, schema, "", value, rules)
}

/// The same for one part of the document `root`, called `name` in messages.
pub(crate) fn conform_part(
    root: &Value,
    schema: &Value,
    name: &str,
    value: &mut Value,
    rules: Rules,
) -> Result<(), Mismatch> {
    let coerce = matches!(rules, Rules::Reply | Rules::Arguments);
    let found = Mismatch::default();
    let mut pass = Pass { root, rules, coerce, depth: 0, trials: 0, gave_up: false, found };
    pass.check(schema, value, Path::Root(name));
    if pass.found.count() == 0 { Ok(()) } else { Err(pass.found) }
}

struct Pass<'a> {
    root: &'a Value,
    rules: Rules,
    coerce: bool,
    depth: usize,
    trials: usize,
    /// Ends the whole pass, since a cycle of references may fork at every turn.
    gave_up: bool,
    found: Mismatch,
}

impl Pass<'_> {
    fn check(&mut self, schema: &Value, value: &mut Value, path: Path<'_>) {
        let keywords = match schema {
            Value::Object(keywords) => keywords,
            Value::Bool(false) => return self.found.add(path, "is not allowed".into(), None),
            _ => return,
        };
        if self.depth == MAX_DEPTH && !self.gave_up {
            self.gave_up = true;
            self.found.add(Path::Root(""), "is nested too deeply".into(), None);
        }
        if self.gave_up {
            return;
        }
        // An annotation on a nullable field says nothing of null.
        if value.is_null() && (types(schema).any(|t| t == "null") || schema["nullable"] == true) {
            return;
        }
        let before = self.found.count();
        self.depth += 1;
        self.check_kind(schema, value, path);
        if self.found.count() == before {
            match value {
                Value::Object(fields) => self.check_fields(schema, fields, path),
                Value::Array(items) => self.check_items(schema, items, path),
                _ => {}
            }
            self.check_bounds(keywords, value, path);
        }
        self.depth -= 1;
    }

    /// The keywords that say what sort of value this is.
    fn check_kind(&mut self, schema: &Value, value: &mut Value, path: Path<'_>) {
        let members = match schema.get("const") {
            Some(only) => std::slice::from_ref(only),
            None => list(schema, "enum"),
        };
        let typed = self.fit_type(schema, value);
        if !members.is_empty() && !self.fit_member(members, value) {
            let members: Vec<_> = members.iter().map(Value::to_string).collect();
            let problem = format!("must be one of {}", members.join(", "));
            return self.found.add(path, problem, Some(value));
        }
        if !typed {
            let names: Vec<_> = types(schema).map(type_in_words).collect();
            return self.found.add(path, format!("must be {}", names.join(" or ")), Some(value));
        }
        for part in referent(self.root, schema).into_iter().chain(list(schema, "allOf")) {
            self.check(part, value, path);
        }
        self.check_union(list(schema, "anyOf"), value, path);
        self.check_union(list(schema, "oneOf"), value, path);
    }

    /// Whether `value` has one of the schema's types, or could be given one.
    fn fit_type(&self, schema: &Value, value: &mut Value) -> bool {
        let allows = |name| types(schema).any(|allowed| allowed == name);
        let number = |number: &Number| match allows("integer") {
            _ if allows("number") => Some(number.clone()),
            true if number.is_u64() && self.rules == Rules::Arguments => Some(number.clone()),
            true => whole(number).map(Number::from),
            false => None,
        };
        let fitted = match &*value {
            _ if types(schema).next().is_none() => return true,
            Value::Null => return allows("null"),
            Value::Bool(_) => return allows("boolean"),
            Value::Array(_) => return allows("array"),
            Value::Object(_) => return allows("object"),
            Value::Number(found) => number(found).map(Value::Number),
            Value::String(_) if allows("string") => return true,
            Value::String(text) if self.coerce => match serde_json::from_str(text) {
                Ok(Value::Number(found)) => number(&found).map(Value::Number),
                Ok(Value::Bool(found)) if allows("boolean") => Some(Value::Bool(found)),
                _ => None,
            },
            Value::String(_) => None,
        };
        fitted.map(|fitted| *value = fitted).is_some()
    }

    /// Whether `value` is a member, or differs from exactly one in letter case alone.
    fn fit_member(&self, members: &[Value], value: &mut Value) -> bool {
        let same = |member: &Value| match (member, &*value) {
            (Value::Number(a), Value::Number(b)) => {
                bounds::compare(a, b).is_some_and(|o| o.is_eq())
            }
            (member, value) => member == value,
        };
        if members.iter().any(same) {
            return true;
        }
        let Some(text) = value.as_str().filter(|_| self.coerce).map(str::to_lowercase) else {
            return false;
        };
        let mut alike =
            members.iter().filter(|m| m.as_str().is_some_and(|m| m.to_lowercase() == text));
        let (Some(member), None) = (alike.next(), alike.next()) else { return false };
        value.clone_from(member);
        true
    }

    fn check_union(&mut self, branches: &[Value], value: &mut Value, path: Path<'_>) {
        let is_null = |branch: &Value| branch["type"] == "null";
        match branches {
            [] => {}
            _ if value.is_null() && branches.iter().any(is_null) => {}
            // Neither of the unions in a plan's own schemas needs a trial.
            [only, null] | [null, only] if is_null(null) => self.check(only, value, path),
            _ if let Some(union) = Tagged::new(self.root, branches) => {
                self.check_tagged(&union, value, path)
            }
            _ if self.trials == MAX_TRIALS => {}
            _ => {
                let mut closest: Option<Mismatch> = None;
                // A branch that fits as it is wins over one that needs a repair.
                let attempts = [false, true].into_iter().filter(|coerce| self.coerce || !coerce);
                for (coerce, branch) in attempts.flat_map(|m| branches.iter().map(move |b| (m, b)))
                {
                    match self.try_branch(branch, value, path, coerce) {
                        Ok(fitted) => return *value = fitted,
                        Err(found)
                            if closest.as_ref().is_some_and(|c| c.count() <= found.count()) => {}
                        Err(found) => closest = Some(found),
                    }
                }
                self.found.add(path, "fits none of its allowed forms".into(), None);
                self.found.absorb(closest.unwrap_or_default());
            }
        }
    }

    /// Checks the value as the member that its tag names, so that errors speak of that one.
    fn check_tagged(&mut self, union: &Tagged<'_>, value: &mut Value, path: Path<'_>) {
        let Value::Object(fields) = value else {
            return self.found.add(path, "must be an object".into(), Some(value));
        };
        let words: Vec<Value> = union.members.iter().map(|member| member.0.clone()).collect();
        let member = fields.get_mut(union.tag).and_then(|word| {
            self.fit_member(&words, word).then(|| union.members.iter().find(|it| it.0 == word))?
        });
        let Some((word, schema)) = member else {
            let words = words.iter().map(Value::to_string).collect::<Vec<_>>().join(", ");
            let found = fields.get(union.tag);
            let problem = format!(
                "{}must be one of {words}",
                if found.is_some() { "" } else { "is missing, and " }
            );
            return self.found.add(Path::Field(&path, union.tag), problem, found);
        };
        let before = self.found.count();
        self.check(schema, value, path);
        self.found.name_member(before, union.tag, word);
    }

    fn try_branch(
        &self,
        schema: &Value,
        value: &Value,
        path: Path<'_>,
        coerce: bool,
    ) -> Result<Value, Mismatch> {
        let mut trial =
            Pass { coerce, trials: self.trials + 1, found: Mismatch::default(), ..*self };
        let mut value = value.clone();
        trial.check(schema, &mut value, path);
        if trial.found.count() == 0 { Ok(value) } else { Err(trial.found) }
    }

    fn check_fields(&mut self, schema: &Value, fields: &mut Map<String, Value>, path: Path<'_>) {
        let declared = schema.get("properties").and_then(Value::as_object);
        let required = list(schema, "required");
        let is_required = |name: &str| required.iter().any(|required| required == name);
        for name in required.iter().filter_map(Value::as_str) {
            if !fields.contains_key(name) {
                self.found.add(Path::Field(&path, name), "is missing".into(), None);
            }
        }
        // Fields under `patternProperties` are not told apart here, so none counts as additional.
        let others = schema
            .get("additionalProperties")
            .filter(|_| schema.get("patternProperties").is_none());
        let drops = declared.is_some() && others.is_none() && self.rules != Rules::Arguments;
        if let Some(declared) = declared.filter(|_| drops && self.rules != Rules::Result) {
            self.check_undeclared(declared, required.is_empty(), fields, path);
        }
        fields.retain(|name, value| {
            let path = Path::Field(&path, name);
            let Some(schema) = declared.and_then(|declared| declared.get(name)).or(others) else {
                return !drops;
            };
            if value.is_null() && !is_required(name) {
                return self.rules == Rules::Arguments
                    && self.try_branch(schema, value, path, false).is_ok();
            }
            self.check(schema, value, path);
            true
        });
    }

    /// Refuses undeclared fields where dropping them would lose what was meant.
    fn check_undeclared(
        &mut self,
        declared: &Map<String, Value>,
        all_optional: bool,
        fields: &Map<String, Value>,
        path: Path<'_>,
    ) {
        for name in fields.keys().filter(|name| !declared.contains_key(*name)) {
            let absent = declared.keys().filter(|name| !fields.contains_key(*name));
            let problem = match nearest(name, absent.map(String::as_str)) {
                Some(meant) => format!("is not a field; did you mean `{meant}`?"),
                None if all_optional
                    && !declared.is_empty()
                    && !declared.keys().any(|name| fields.contains_key(name)) =>
                {
                    let names: Vec<_> = declared.keys().map(|name| format!("`{name}`")).collect();
                    format!("is not a field; the fields are {}", names.join(", "))
                }
                None => continue,
            };
            self.found.add(Path::Field(&path, name), problem, None);
        }
    }

    fn check_items(&mut self, schema: &Value, items: &mut [Value], path: Path<'_>) {
        let (leading, rest) = match schema.get("items") {
            // Draft 7 spells `prefixItems` this way.
            Some(Value::Array(leading)) => (leading.as_slice(), schema.get("additionalItems")),
            rest => (list(schema, "prefixItems"), rest),
        };
        for (index, item) in items.iter_mut().enumerate() {
            let Some(schema) = leading.get(index).or(rest) else { break };
            self.check(schema, item, Path::Element(&path, index));
        }
    }

    fn check_bounds(&mut self, keywords: &Map<String, Value>, value: &Value, path: Path<'_>) {
        for (keyword, limit) in keywords {
            if let Some(problem) = bounds::violation(keyword, limit, value) {
                self.found.add(path, problem, value.is_number().then_some(value));
            }
        }
        let (Some(text), Some(Value::String(pattern))) = (value.as_str(), keywords.get("pattern"))
        else {
            return;
        };
        match bounds::matches(pattern, text, self.rules != Rules::Arguments) {
            Some(false) => self.found.add(path, format!("must match `{pattern}`"), Some(value)),
            None if self.rules != Rules::Arguments => {
                let problem =
                    format!("needs the `regex` feature to be checked against `{pattern}`");
                self.found.add(path, problem, None);
            }
            _ => {}
        }
    }
}

/// The number as an `i64`, if that is exactly what was written.
fn whole(number: &Number) -> Option<i64> {
    let exact = |float: &f64| float.fract() == 0.0 && float.abs() < EXACT_FLOATS;
    number.as_i64().or_else(|| number.as_f64().filter(exact).map(|float| float as i64))
}

fn type_in_words(name: &str) -> &str {
    match name {
        "string" => "a string",
        "integer" => "an integer",
        "number" => "a number",
        "boolean" => "true or false",
        "array" => "a list",
        "object" => "an object",
        other => other,
    }
}
