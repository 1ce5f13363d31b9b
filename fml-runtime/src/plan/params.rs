//! A plan's parameters: from text and the environment, and checked against their types.

use serde_json::{Map, Value};

use super::Signature;
use crate::env::Env;
use crate::error::{Error, ErrorKind, Result};
use crate::file;
use crate::outline::{Outline, Parameter};
use crate::schema::{Rules, conform_part, list, types, without_null};
use crate::secret::Secrets;
use crate::suggest::nearest;
use crate::value::{parse_json, quote_big_integers};

/// The schema of `Params`.
pub(super) struct Schema {
    /// Closed, and without the defaults of secrets.
    pub shown: Value,
    /// Those of `@env` parameters, which come after the variable, and of secrets, to be masked.
    defaults: Map<String, Value>,
}

impl Schema {
    pub(super) fn new(outline: &Outline, mut shown: Value) -> Self {
        if let Some(keywords) = shown.as_object_mut() {
            keywords.entry("properties").or_insert_with(|| Map::new().into());
            keywords.insert("additionalProperties".to_owned(), false.into());
        }
        let mut defaults = Map::new();
        for Parameter { name, env, secret, .. } in outline.parameters {
            let Some(Value::Object(keywords)) = shown["properties"].get_mut(name) else { continue };
            if let Some(default) = keywords.get("default").filter(|it| !it.is_null())
                && (env.is_some() || *secret)
            {
                defaults.insert((*name).to_owned(), default.clone());
            }
            if *secret {
                keywords.shift_remove("default");
            }
        }
        Self { shown, defaults }
    }
}

/// What a flag or a variable gives a value of this schema: text for a string, and else JSON.
/// Text that is not JSON stays text, for the check against the schema to refuse.
pub(crate) fn from_text(root: &Value, schema: &Value, text: &str) -> Value {
    let schema = without_null(root, schema);
    match kind(schema) {
        Some("string") => text.into(),
        Some("array") => match parse_json(text) {
            Ok(list @ Value::Array(_)) => list,
            _ if is_broken_list(root, schema, text) => text.into(),
            _ => vec![from_text(root, &schema["items"], text)].into(),
        },
        Some("integer" | "number") => {
            let whole = text.trim().parse::<i64>().map(Value::from);
            let float = || text.trim().parse().ok().and_then(serde_json::Number::from_f64);
            whole.unwrap_or_else(|_| float().map_or_else(|| text.into(), Value::Number))
        }
        // An error here would turn the whole value into a string.
        _ => parse_json(&quote_big_integers(text)).unwrap_or_else(|_| text.into()),
    }
}

/// Whether this is a JSON list gone wrong, as a shell makes `[a,b]` of `["a","b"]`.
fn is_broken_list(root: &Value, schema: &Value, text: &str) -> bool {
    let text = text.trim();
    let holds_lists = kind(without_null(root, &schema["items"])) == Some("array");
    holds_lists || text.starts_with("[\"") || text.starts_with('[') && text.ends_with(']')
}

/// The type of a schema, other than null.
pub(crate) fn kind(schema: &Value) -> Option<&str> {
    types(schema).find(|name| *name != "null")
}

pub(crate) fn is_required(schema: &Value, parameter: &Parameter) -> bool {
    parameter.required || list(schema, "required").iter().any(|name| name == parameter.name)
}

/// What comes of a required parameter that is not there.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Missing<'a> {
    Refused,
    Allowed,
    /// These will be given later, so their variables do not count either.
    AllowedFor(&'a [&'static str]),
}

/// Fills in `@env` parameters, checks them all, and gives them with their secrets.
pub(crate) fn settle(
    plan: &Signature,
    env: &Env,
    params: Value,
    missing: Missing<'_>,
) -> Result<(Value, Secrets)> {
    let Value::Object(mut given) = params else {
        return Err(Error::new(ErrorKind::Parameters, "the parameters must be a JSON object"));
    };
    let (root, declared) = (plan.params_schema(), plan.outline.parameters);
    if let Some(name) = given.keys().find(|name| !declared.iter().any(|it| it.name == *name)) {
        return Err(unknown(plan.outline, name));
    }
    let (mut problems, mut hints, mut secrets) = (Vec::new(), Vec::new(), Secrets::default());
    for parameter in declared {
        let (name, schema) = (parameter.name, &root["properties"][parameter.name]);
        if matches!(missing, Missing::AllowedFor(later) if later.contains(&name)) {
            continue;
        }
        // Null is how `Params` says that the caller gave none.
        let is_always_there = list(root, "required").iter().any(|required| required == name);
        if !is_always_there && given.get(name).is_some_and(Value::is_null) {
            given.swap_remove(name);
        }
        let variable = parameter.env.filter(|_| !given.contains_key(name));
        if let Some(text) = variable.and_then(|it| env.get(it)).filter(|text| !text.is_empty()) {
            given.insert(name.to_owned(), from_text(root, schema, &text));
        }
        if let Some(default) = plan.parameters().defaults.get(name) {
            given.entry(name).or_insert_with(|| default.clone());
        }
        let Some(value) = given.get_mut(name) else {
            if missing != Missing::Allowed && is_required(root, parameter) {
                problems.push(format!("the parameter `{name}` is missing"));
                hints.extend(variable.map(|variable| format!("set {variable} for `{name}`")));
            }
            continue;
        };
        if let Err(why) = conform_part(root, schema, name, value, Rules::Input) {
            let why = if parameter.secret { why.without_values() } else { why };
            let origin = variable.map(|variable| format!(" (from {variable})")).unwrap_or_default();
            problems.push(format!("the parameter {why}{origin}"));
        } else if file::holds_files(root, schema)
            && let Err(why) = file::check(value)
        {
            problems.push(format!("the parameter `{name}` {why}"));
        }
        if parameter.secret {
            secrets.add(name, value);
        }
    }
    let error = || Error::new(ErrorKind::Parameters, problems.join("; "));
    match (problems.is_empty(), hints.is_empty()) {
        (true, _) => Ok((given.into(), secrets)),
        (false, true) => Err(error()),
        (false, false) => Err(error().with_hint(hints.join("; "))),
    }
}

pub(crate) fn unknown(outline: &Outline, name: &str) -> Error {
    let names = || outline.parameters.iter().map(|parameter| parameter.name);
    let hint = match nearest(name, names()) {
        Some(near) => format!("did you mean `{near}`?"),
        None if outline.parameters.is_empty() => "the plan takes no parameters".to_owned(),
        None => format!("the parameters are: {}", names().collect::<Vec<_>>().join(", ")),
    };
    Error::new(ErrorKind::Parameters, format!("there is no parameter `{name}`")).with_hint(hint)
}
