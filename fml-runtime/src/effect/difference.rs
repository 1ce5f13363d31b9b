//! Saying how a replayed request differs from the recorded one.

use serde_json::Value;

use crate::error::{Error, ErrorKind};
use crate::journal::{Entry, Journal, Kind};

/// How many characters are quoted on each side of a difference.
const AROUND: usize = 40;

/// The error of a replay whose journal has no answer to `request`.
pub(super) fn missing(journal: &Journal, wanted: Entry, request: &Value) -> Error {
    let what = match wanted.kind {
        Kind::Model => format!("model request {}", wanted.step.unwrap_or(0) + 1),
        Kind::Clock => "reading of the clock".to_owned(),
        Kind::File => format!("reading of {}", request["path"]),
        _ => format!("call of {}", request["name"]),
    };
    let (hash, place) = (wanted.hash.clone(), Entry { hash: None, ..wanted });
    let recorded = journal.find(&place, &mut |entry| {
        let old: Value = serde_json::from_str(entry.request.as_ref()?.get()).ok()?;
        Some(match (first_difference("", &old, request), &entry.model) {
            (Some(difference), _) => difference,
            (None, Some(model)) if entry.hash == hash && entry.unmasked.is_none() => {
                format!("it was answered by {model}, which is not the model chosen now")
            }
            (None, _) => "a secret parameter has another value".to_owned(),
        })
    });
    let file = journal.path().display();
    let message = match recorded {
        Ok(Some(how)) => format!("the {what} differs from the one in {file}: {how}"),
        Ok(None) => format!("the {what} is not in {file}"),
        Err(error) => return error,
    };
    Error::new(ErrorKind::Replay, message)
        .with_hint("run once with --journal in place of --replay to record what has changed")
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
