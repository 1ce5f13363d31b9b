//! Finding the answer in a reply's text. Nothing is guessed: where two readings are possible, or a
//! repair could lose something, the fault is described so that the model can be asked again.

mod exact;
mod scan;

use serde_json::Value;

pub(super) use self::exact::read_exactly;
use self::scan::{Found, Place};
use super::ReplySchema;
use crate::schema::{Rules, conform};

/// The one value in `text`, checked against the schema; or what is wrong, in words for the model.
pub(crate) fn read_json(text: &str, schema: &ReplySchema) -> Result<Value, String> {
    let fit = |value| {
        let mut value = schema.unwrap(value);
        match conform(schema.whole(), &mut value, Rules::Reply) {
            Ok(()) => Ok(value),
            Err(mismatch) => Err(mismatch.to_string()),
        }
    };
    let text = without_reasoning(text.trim_start_matches('\u{feff}'));
    let bare = without_fence(text.trim());
    if let Ok(value) = read_exactly(bare) {
        return fit(value);
    }
    let mut found = scan::values(text)?;
    if found.iter().any(|found| !is_aside(found, schema)) {
        // Where a list of numbers is the answer, one in a sentence may be the real one.
        let has_rivals = found.iter().any(|it| !is_aside(it, schema) && numbers(it).is_some());
        found.retain(|it| !is_aside(it, schema) || has_rivals && numbers(it) > Some(1));
    } else {
        // An object of other fields is still worth a precise complaint.
        found.retain(|found| found.value.as_object().is_some_and(|fields| !fields.is_empty()));
    }
    let mut answers = found.into_iter().map(|found| fit(found.value));
    match answers.next() {
        Some(first) if answers.all(|other| other == first) => first,
        Some(_) => Err("the reply holds more than one JSON value, and they differ".to_owned()),
        None if bare.is_empty() => Err("the reply is empty".to_owned()),
        None => {
            // A member of an enum means the same without its quotes.
            let member = schema.root().get("enum").and_then(|_| fit(bare.into()).ok());
            member.ok_or_else(|| "the reply holds no JSON of the form asked for".to_owned())
        }
    }
}

/// The text after a leading `<think>` block.
pub(super) fn without_reasoning(text: &str) -> &str {
    let after = |(open, close): &(&str, &str)| {
        Some(text.trim_start().strip_prefix(open)?.split_once(close)?.1.trim_start())
    };
    scan::REASONING_TAGS.iter().find_map(after).unwrap_or(text)
}

/// The inside of a text that is one fenced block.
fn without_fence(text: &str) -> &str {
    let inside = text.strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    let Some(inside) = inside else { return text };
    match inside.split_once('\n') {
        Some((language, code)) if language.trim().chars().all(char::is_alphanumeric) => code.trim(),
        _ => inside.trim(),
    }
}

/// Whether this is only part of the prose around the answer, such as the citation `[1]`.
fn is_aside(found: &Found, schema: &ReplySchema) -> bool {
    let root = schema.root();
    match (&found.value, root.get("properties").and_then(Value::as_object)) {
        (Value::Array(items), Some(_)) => !items.iter().any(Value::is_object),
        (Value::Array(_), None) => numbers(found).is_some_and(|count| match found.place {
            Place::OwnLine => false,
            Place::Announced => count < 2,
            Place::InSentence => true,
        }),
        (Value::Object(fields), _) if fields.is_empty() => found.place == Place::InSentence,
        (Value::Object(fields), Some(declared)) => {
            !fields.keys().any(|name| declared.contains_key(name) || schema.is_wrapper(name))
        }
        _ => false,
    }
}

/// The length of a list that holds nothing but numbers.
fn numbers(found: &Found) -> Option<usize> {
    found.value.as_array().filter(|items| items.iter().all(Value::is_number)).map(Vec::len)
}
