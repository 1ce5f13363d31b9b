//! Putting a run's questions to the person at the terminal.

use std::io::{self, IsTerminal, Write};

use serde_json::{Map, Value, json};

use crate::plan::params::{from_text, kind};
use crate::record::{Address, Pending, PendingKind};
use crate::schema::{Rules, conform_part, list, without_null};
use crate::value::parse_json;

pub(super) fn is_interactive() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// An answer that fits the question's schema; `None` once the input has ended. It blocks.
pub(super) fn ask(question: &Pending) -> Option<Value> {
    show(&describe(question));
    let root = &question.schema;
    match question.kind {
        PendingKind::Approval => read("Make this call? [y/n]", yes_or_no),
        PendingKind::Person if root["type"] == "object" && root["properties"].is_object() => {
            let mut fields = Map::new();
            for (name, schema) in root["properties"].as_object()? {
                let is_required = list(root, "required").iter().any(|it| it == name);
                let value = read(&label(root, name, schema, is_required), |text| match text {
                    "" if !is_required => Ok(None),
                    text => value(root, schema, name, text).map(Some),
                })?;
                fields.extend(value.map(|value| (name.clone(), value)));
            }
            Some(fields.into())
        }
        PendingKind::Person => {
            read(&label(root, "answer", root, true), |it| value(root, root, "answer", it))
        }
        PendingKind::Outcome => {
            read("Type `retry` to call again, or the call's result as JSON", |text| {
                let mut answer = match text {
                    "retry" | "\"retry\"" => json!("retry"),
                    text => {
                        json!({ "result": parse_json(text).map_err(|it| format!("that is not JSON: {it}"))? })
                    }
                };
                conform_part(root, root, "answer", &mut answer, Rules::Input)
                    .map_err(|it| it.to_string())?;
                Ok(answer)
            })
        }
    }
}

/// The place and the question.
pub(super) fn describe(question: &Pending) -> String {
    let line = question.line.map(|line| format!("line {line}: ")).unwrap_or_default();
    let at = question.session.clone().map(|it| Address::of(it, question.item)).unwrap_or_default();
    let (tool, arguments) =
        (question.tool.as_deref().unwrap_or_default(), json!(question.arguments));
    let what = match question.kind {
        PendingKind::Person => question.prompt.clone().unwrap_or_default(),
        PendingKind::Approval => format!("approve {tool} {arguments}"),
        PendingKind::Outcome => {
            let why = question.error.as_deref().unwrap_or("the process ended");
            format!("it is unknown whether {tool} {arguments} took effect: {why}")
        }
    };
    format!("{line}{at}: {what}")
}

fn label(root: &Value, name: &str, schema: &Value, is_required: bool) -> String {
    let concrete = without_null(root, schema);
    let members: Vec<_> = list(concrete, "enum").iter().filter_map(Value::as_str).collect();
    let form = match kind(concrete) {
        _ if !members.is_empty() => members.join("/"),
        Some("boolean") => "y/n".to_owned(),
        Some("string") => "text".to_owned(),
        Some(number @ ("integer" | "number")) => number.to_owned(),
        _ => format!("JSON that fits {concrete}"),
    };
    let about = schema["description"].as_str().map(|it| format!(" ({it})")).unwrap_or_default();
    format!("{name}{about} [{form}{}]", if is_required { "" } else { ", or nothing" })
}

fn value(root: &Value, schema: &Value, name: &str, text: &str) -> Result<Value, String> {
    let mut value = match kind(without_null(root, schema)) {
        Some("boolean") => yes_or_no(text)?,
        _ => from_text(root, schema, text),
    };
    conform_part(root, schema, name, &mut value, Rules::Input).map_err(|why| why.to_string())?;
    Ok(value)
}

/// An empty line is neither, so that a stray key approves nothing.
fn yes_or_no(text: &str) -> Result<Value, String> {
    match text.to_lowercase().as_str() {
        "y" | "yes" | "true" => Ok(true.into()),
        "n" | "no" | "false" => Ok(false.into()),
        _ => Err("type y or n".to_owned()),
    }
}

/// Asks until `parse` takes a line.
fn read<T>(prompt: &str, parse: impl Fn(&str) -> Result<T, String>) -> Option<T> {
    loop {
        write!(io::stderr(), "{}: ", printable(prompt)).ok()?;
        let mut line = String::new();
        io::stdin().read_line(&mut line).ok().filter(|length| *length > 0)?;
        match parse(line.trim()) {
            Ok(value) => return Some(value),
            Err(why) => drop(writeln!(io::stderr(), "  {}", printable(&why))),
        }
    }
}

fn show(text: &str) {
    drop(writeln!(io::stderr(), "\n{}", printable(text)));
}

/// A model may have written the text, and must not be able to disguise what is being approved.
fn printable(text: &str) -> String {
    let is_hidden = |c: char| {
        c.is_control() && c != '\n'
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.chars()
        .map(|c| if is_hidden(c) { c.escape_default().to_string() } else { c.to_string() })
        .collect()
}
