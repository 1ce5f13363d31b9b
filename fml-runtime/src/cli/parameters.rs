//! A plan's own flags: one for each parameter.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use clap::{Arg, ArgAction, ArgMatches};
use serde_json::{Map, Value};

use super::flags::Flags;
use super::input;
use crate::error::{Error, ErrorKind, Result};
use crate::file::{holds_files, is_file};
use crate::outline::{Outline, Parameter};
use crate::plan::Signature;
use crate::plan::params::{from_text, is_required, kind, unknown};
use crate::schema::{list, without_null};
use crate::sort::sort_by;
use crate::table;

/// A flag for each parameter whose name is free, and lines of help for the others.
pub(super) fn flags<'a>(
    plan: &Signature,
    common: impl Iterator<Item = &'a Arg>,
) -> (Vec<Arg>, String) {
    let root = plan.params_schema();
    let mut taken: HashSet<_> =
        common.filter_map(|arg| arg.get_long().map(str::to_owned)).collect();
    let (mut own, mut flagless) = (Vec::new(), String::new());
    for parameter in plan.outline.parameters {
        let schema = &root["properties"][parameter.name];
        let (flag, value) = (parameter.name.replace('_', "-"), value_name(root, schema));
        let help = help(root, schema, parameter);
        let is_word = flag.starts_with(char::is_alphanumeric)
            && flag.chars().all(|c| c.is_alphanumeric() || c == '-');
        if !is_word || !taken.insert(flag.clone()) {
            flagless += &format!("\n-p {}=<{value}>  {help}", parameter.name);
            continue;
        }
        let arg = Arg::new(id(parameter))
            .value_name(value)
            .help(help)
            .help_heading("Parameters")
            .action(ArgAction::Append);
        let arg = if flag == parameter.name { arg } else { arg.alias(parameter.name) };
        own.push(match kind(without_null(root, schema)) {
            Some("boolean") => arg.long(flag).num_args(0..=1).default_missing_value("true"),
            _ => arg.long(flag).allow_hyphen_values(true),
        });
    }
    (own, flagless)
}

/// Apart from the ids of the common flags.
fn id(parameter: &Parameter) -> String {
    format!("parameter {}", parameter.name)
}

fn value_name(root: &Value, schema: &Value) -> String {
    let members = list(schema, "enum");
    let schema = without_null(root, schema);
    let members = if members.is_empty() { list(schema, "enum") } else { members };
    if members.iter().any(Value::is_string) {
        return members.iter().filter_map(Value::as_str).collect::<Vec<_>>().join("|");
    }
    match kind(schema) {
        _ if is_file(root, schema) => "FILE".to_owned(),
        _ if holds_files(root, schema) => "FILE|DIR".to_owned(),
        Some("array") if table::rows_of(root, schema).is_some() => "FILE|JSON".to_owned(),
        Some("array") if kind(without_null(root, &schema["items"])) != Some("array") => {
            value_name(root, &schema["items"])
        }
        Some("string") => "TEXT".to_owned(),
        Some("integer") => "INT".to_owned(),
        Some("number") => "FLOAT".to_owned(),
        Some("boolean") => "BOOL".to_owned(),
        _ => "JSON".to_owned(),
    }
}

fn help(root: &Value, schema: &Value, parameter: &Parameter) -> String {
    let is_list = kind(without_null(root, schema)) == Some("array");
    let notes = [
        schema["description"].as_str().or(schema["title"].as_str()).map(str::to_owned),
        match table::rows_of(root, schema) {
            Some(_) if holds_files(root, schema) => {
                Some("[files: repeat the flag, or give a folder]".to_owned())
            }
            Some(row) => {
                let names: Vec<_> =
                    table::columns(root, row).iter().map(table::Field::name).collect();
                Some(format!("[a .csv, .tsv, .json or .jsonl file with: {}]", names.join(", ")))
            }
            None => is_list.then(|| "[a list: repeat the flag, or give JSON]".to_owned()),
        },
        parameter.env.map(|variable| format!("[env: {variable}]")),
        schema.get("default").filter(|it| !it.is_null()).map(|it| format!("[default: {it}]")),
        is_required(root, parameter).then(|| "[required]".to_owned()),
    ];
    notes.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

/// The parameters of `--params`, and over them those of the flags. They are not checked yet.
pub(super) fn read(flags: &Flags<'_>, plan: &Signature) -> Result<Map<String, Value>> {
    let matches = flags.matches;
    let (root, parameters) = (plan.params_schema(), plan.outline.parameters);
    let has = |plan: &Outline, name: &str| plan.parameters.iter().any(|it| it.name == name);
    let is_of_another =
        |name: &str| !has(plan.outline, name) && flags.other_plans.iter().any(|it| has(it, name));
    let mut given = Vec::new();
    for parameter in parameters {
        for (position, text) in occurrences(matches, &id(parameter)) {
            // A value may begin with a dash, but a forgotten one must not swallow `--dry-run`.
            if text.strip_prefix("--").is_some_and(|word| is_flag(plan, word)) {
                let (name, flag) = (parameter.name, text.split('=').next().unwrap_or_default());
                let message = format!("the parameter `{name}` has no value before `{flag}`");
                return Err(Error::new(ErrorKind::Parameters, message)
                    .with_hint(format!("if that is its value, write `-p {name}={flag}`")));
            }
            given.push((position, parameter, text));
        }
    }
    for (position, pair) in occurrences(matches, "param") {
        let malformed =
            || Error::new(ErrorKind::Parameters, "-p takes NAME=VALUE, and one has no `=`");
        let (name, text) = pair.split_once('=').ok_or_else(malformed)?;
        let spelt = |name: &str| parameters.iter().find(|parameter| parameter.name == name);
        let parameter = spelt(name).or_else(|| spelt(&name.replace('-', "_")));
        if parameter.is_none() && (is_of_another(name) || is_of_another(&name.replace('-', "_"))) {
            continue;
        }
        given.push((position, parameter.ok_or_else(|| unknown(plan.outline, name))?, text));
    }
    sort_by(&mut given, |(a, ..), (b, ..)| a.cmp(b));

    let mut flagged = Map::new();
    for (_, parameter @ Parameter { name, .. }, text) in given {
        let schema = &root["properties"][name];
        let is_list = kind(without_null(root, schema)) == Some("array");
        match (flagged.get_mut(*name), value(flags, root, parameter, text)?) {
            (Some(Value::Array(earlier)), Value::Array(more)) if is_list => earlier.extend(more),
            // A list that has gone wrong stays so, and is refused.
            (Some(Value::String(_)), _) if is_list => {}
            (_, value) => drop(flagged.insert((*name).to_owned(), value)),
        }
    }
    let file = matches.get_one::<PathBuf>("params").map(|file| input::object("--params", file));
    let mut params = file.transpose()?.unwrap_or_default();
    params.retain(|name, _| !is_of_another(name));
    params.extend(flagged);
    Ok(params)
}

/// What one flag gives.
fn value(flags: &Flags<'_>, root: &Value, parameter: &Parameter, text: &str) -> Result<Value> {
    let (schema, path) = (&root["properties"][parameter.name], Path::new(text));
    let is_path =
        || path.exists() || !text.starts_with(['[', '{']) && table::Format::of(path).is_some();
    if holds_files(root, schema) && (path.exists() || !text.starts_with(['[', '{'])) {
        flags.check_not_overwritten(&format!("`{}`", parameter.name), path)?;
        return Ok(if is_file(root, schema) { text.into() } else { vec![text].into() });
    }
    match table::rows_of(root, schema) {
        Some(row) if is_path() => {
            flags.check_not_overwritten(&format!("`{}`", parameter.name), path)?;
            table::read_list(path, root, row, parameter.secret).map(Value::from)
        }
        _ => Ok(from_text(root, schema, text)),
    }
}

fn occurrences<'a>(matches: &'a ArgMatches, id: &str) -> Vec<(usize, &'a str)> {
    let Ok(Some(values)) = matches.try_get_many::<String>(id) else { return Vec::new() };
    matches.indices_of(id).into_iter().flatten().zip(values.map(String::as_str)).collect()
}

fn is_flag(plan: &Signature, word: &str) -> bool {
    let name = word.split('=').next();
    let command = super::flags::command(plan);
    command.get_arguments().any(|arg| arg.get_long() == name)
}
