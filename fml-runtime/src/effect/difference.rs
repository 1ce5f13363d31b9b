//! Saying how a replayed request differs from the recorded one.

use serde_json::Value;

use super::Site;
use crate::error::{Error, ErrorKind, Result};
use crate::journal::Journal;
use crate::record::{Effect, EffectKind};

/// How many characters are quoted on each side of a difference.
const AROUND: usize = 40;

/// The error of a replay whose journal has no answer to `request`.
pub(super) fn missing(
    journal: &Journal,
    site: Site<'_>,
    wanted: &Effect,
    request: &Value,
) -> Error {
    let what = match wanted.kind {
        EffectKind::Model => format!("model request {}", wanted.step + 1),
        EffectKind::Clock => "reading of the clock".to_owned(),
        EffectKind::File => format!("reading of {}", request["path"]),
        EffectKind::Question => "answer of a person".to_owned(),
        _ => format!("call of {}", request["name"]),
    };
    let file = &journal.name;
    let message = match explain(journal, site, wanted, request) {
        Ok(Some(how)) => format!("the {what} differs from the one in {file}: {how}"),
        Ok(None) => format!("the {what} is not in {file}"),
        Err(error) => return error,
    };
    Error::new(ErrorKind::Replay, message)
        .with_hint("run once with --journal in place of --replay to record what has changed")
}

/// Why the nearest entry does not serve, if there is one.
fn explain(
    journal: &Journal,
    site: Site<'_>,
    wanted: &Effect,
    request: &Value,
) -> Result<Option<String>> {
    const OTHER_SECRET: &str = "a secret parameter has another value";
    if wanted.kind == EffectKind::Question {
        return Ok(None);
    }
    let Some(equal) = journal.with_request(wanted)? else {
        let old = journal.at_place(wanted)?.and_then(|entry| entry.request::<Value>());
        let difference = |old| first_difference("", &old, request);
        return Ok(old.map(|old| difference(old).unwrap_or_else(|| OTHER_SECRET.to_owned())));
    };
    let chosen = site.session.and_then(|number| site.run.setup.sessions[number].models.as_ref());
    Ok(Some(match (equal.model, chosen) {
        (Some(model), Some(chosen)) if chosen.iter().all(|name| name != model) => {
            format!("it was answered by {model}, which is not the model chosen now")
        }
        _ => {
            let whose = "its answer belongs to another item, or to a run with other parameters";
            match site.run.secrets.is_empty() {
                true => whose.to_owned(),
                false => format!("{whose}; perhaps {OTHER_SECRET}"),
            }
        }
    }))
}

fn first_difference(field: &str, old: &Value, new: &Value) -> Option<String> {
    let sides = |old: String, new: String| format!("\n  recorded: {old}\n  now:      {new}");
    match (field, old, new) {
        _ if old == new => None,
        ("", Value::Object(a), Value::Object(b)) => {
            b.keys().chain(a.keys()).find_map(|key| first_difference(key, &old[key], &new[key]))
        }
        ("schema" | "code", ..) => Some(format!("the {field} has changed")),
        ("tools" | "transformers", ..) => Some(format!("the {field} have changed")),
        ("history", ..) => Some("the conversation before it has changed".to_owned()),
        _ => {
            let (old, new) = (plain(old), plain(new));
            let same = old.chars().zip(new.chars()).take_while(|(a, b)| a == b).count();
            let field = if field == "messages" { "prompt" } else { field };
            Some(format!("in the {field}{}", sides(excerpt(&old, same), excerpt(&new, same))))
        }
    }
}

/// The texts of a prompt, or else the JSON.
fn plain(value: &Value) -> String {
    let parts = value.get(0).and_then(|message| message["user"].as_array());
    match (value, parts) {
        (Value::String(text), _) => text.clone(),
        (_, Some(parts)) => {
            let texts = parts.iter().map(|part| plain(part.get("text").unwrap_or(part)));
            texts.collect::<Vec<_>>().join("\n\n")
        }
        _ => value.to_string(),
    }
}

fn excerpt(text: &str, at: usize) -> String {
    let from = at.saturating_sub(AROUND);
    let piece: String = text.chars().skip(from).take(2 * AROUND).collect();
    let cut = |is_cut| if is_cut { "…" } else { "" };
    let is_longer = text.chars().nth(from + 2 * AROUND).is_some();
    format!("{}{}{}", cut(from > 0), piece.replace('\n', "\\n"), cut(is_longer))
}
