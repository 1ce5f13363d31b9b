//! Finding the answer in a reply's text. Nothing is guessed: where two readings are possible, or a
//! repair could lose something, the error is described so that the model can be asked again.

mod escapes;
mod exact;
mod partial;
mod reasoning;
mod scan;
mod unparsed_call;

use std::borrow::Cow;

use serde_json::Value;

use self::exact::read_exactly;
pub(crate) use self::partial::{PartialReader, Unfinished};
pub(super) use self::reasoning::without_reasoning;
use self::scan::{Found, Place};
use super::{Message, Part, ReplySchema, Request};
use crate::schema::{Rules, conform};
use crate::value::quote_big_integers;

/// The one value in `text`, checked against the schema; or what is wrong, in words for the model.
pub(crate) fn read_json(
    text: &str,
    schema: &ReplySchema,
    request: &Request,
) -> Result<Value, String> {
    let fit = |value| {
        let mut value = schema.unwrap(value);
        match conform(schema.whole(), &mut value, Rules::Reply) {
            Ok(()) => Ok(value),
            Err(mismatch) => Err(mismatch.to_string()),
        }
    };
    let accept = |value, json: &str| {
        let value = fit(value)?;
        escapes::check(json, request)?;
        // Where a float is wanted, the digits in quotes come to the same value.
        if let Cow::Owned(quoted) = quote_big_integers(json)
            && read_exactly(&quoted).ok().and_then(|it| fit(it).ok()).as_ref() != Some(&value)
        {
            return Err("an integer needs more than 64 bits; write it as a string".to_owned());
        }
        Ok(value)
    };
    let text = without_reasoning(text.trim_start_matches('\u{feff}'), |_| false);
    let bare = without_fence(text.trim());
    if let Ok(value) = read_exactly(bare) {
        return accept(value, bare);
    }
    let mut found = scan::values(text)?;
    if found.iter().any(|found| !is_prose(found, schema)) {
        // Where a list of numbers is the answer, one in a sentence may be the real one.
        let has_other_lists = found.iter().any(|it| !is_prose(it, schema) && numbers(it).is_some());
        found.retain(|it| !is_prose(it, schema) || has_other_lists && numbers(it) > Some(1));
    } else {
        // An object of other fields is still worth a precise complaint.
        found.retain(|found| found.value.as_object().is_some_and(|fields| !fields.is_empty()));
    }
    let mut answers = found.into_iter().map(|found| accept(found.value, &found.json));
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

/// A call's arguments, or what is wrong with them, in words for the model.
pub(super) fn read_arguments(json: &str) -> Result<Value, String> {
    let arguments = read_exactly(&quote_big_integers(json))
        .map_err(|error| format!("the arguments are not valid JSON: {error}"))?;
    escapes::commands(json).next().map_or(Ok(arguments), |lost| Err(escapes::complaint(lost)))
}

/// Whether the text is one JSON value, and nothing else.
pub(super) fn is_json(text: &str) -> bool {
    read_exactly(without_fence(text.trim())).is_ok()
}

impl Request {
    /// What the model was given to read, without its own turns and the re-asks.
    pub(super) fn texts(&self) -> impl Iterator<Item = &str> {
        let given = self.conclusion.as_ref().map_or(usize::MAX, |it| it.prompt + 1);
        let texts = self.messages.iter().take(given).flat_map(|message| {
            let (parts, results) = match message {
                Message::User(parts) => (parts.as_slice(), &[][..]),
                Message::ToolResults(results) => (&[][..], results.as_slice()),
                Message::Assistant(_) => (&[][..], &[][..]),
            };
            parts.iter().filter_map(Part::as_text).chain(results.iter().map(|it| &*it.content))
        });
        std::iter::once(&*self.system).chain(texts)
    }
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
fn is_prose(found: &Found, schema: &ReplySchema) -> bool {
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
