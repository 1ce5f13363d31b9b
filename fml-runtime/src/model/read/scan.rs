//! One pass over prose that picks out the outermost objects and lists, and normalises them to JSON.
//!
//! Normalising covers what has one meaning: comments, trailing commas, single quotes, bare
//! keys, Python's constants and raw line breaks in strings. It never closes what was left open.

use std::fmt::Write;

use serde_json::Value;

use super::read_exactly;
use super::reasoning::TAGS;

pub(super) struct Found {
    pub(super) value: Value,
    /// The value as JSON text.
    pub(super) json: String,
    pub(super) place: Place,
}

/// Where a value stands in the prose.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    OwnLine,
    /// After a colon, at the end of its line.
    Announced,
    InSentence,
}

impl Place {
    fn between(before: &str, after: &str) -> Self {
        let before = before.trim_end_matches([' ', '\t', '`']);
        let after = after.trim_start_matches([' ', '\t', '`', '.', '\r']);
        match before.chars().next_back() {
            _ if !after.is_empty() && !after.starts_with('\n') => Self::InSentence,
            None | Some('\n') => Self::OwnLine,
            Some(':') => Self::Announced,
            Some(_) => Self::InSentence,
        }
    }
}

/// Every object and list outside the model's reasoning, or the error of the first broken one.
pub(super) fn values(text: &str) -> Result<Vec<Found>, String> {
    let mut found = Vec::new();
    let mut error = None;
    let mut rest = text;
    while let Some(start) = rest.find(['{', '[', '<']) {
        let before = &text[..text.len() - rest.len() + start];
        rest = &rest[start..];
        if let Some((_, close)) = TAGS.iter().find(|(open, _)| rest.starts_with(open)) {
            rest = rest.split_once(close).map_or("", |(_, after)| after);
        } else if let Some(after) = rest.strip_prefix('<') {
            // Some chat templates open the reasoning themselves, so only its end is in the reply.
            if TAGS.iter().any(|(_, close)| rest.starts_with(close)) {
                (found, error) = (Vec::new(), None);
            }
            rest = after;
        } else {
            let mut normalizer = Normalizer { rest, json: String::new(), is_data: false };
            let scanned = normalizer.value();
            match scanned.and_then(|()| read_exactly(&normalizer.json).map_err(without_position)) {
                Ok(value) => {
                    let place = Place::between(before, normalizer.rest);
                    found.push(Found { value, json: normalizer.json, place });
                }
                Err(why) if normalizer.is_data => error = error.or(Some(why)),
                Err(_) => {}
            }
            rest = normalizer.rest;
        }
    }
    error.map_or(Ok(found), |why| Err(format!("the reply's JSON is not valid: {why}")))
}

/// A position in the normalised text would mean nothing to the model.
fn without_position(error: serde_json::Error) -> String {
    let message = error.to_string();
    message.rsplit_once(" at line ").map_or(message.as_str(), |(what, _)| what).to_owned()
}

struct Normalizer<'a> {
    rest: &'a str,
    json: String,
    /// Whether it has a key or a string, and so is not just prose in brackets.
    is_data: bool,
}

impl Normalizer<'_> {
    /// Reads from an opening bracket to the one that closes it.
    fn value(&mut self) -> Result<(), String> {
        let mut depth = 0_usize;
        loop {
            let Some(next) = self.peek() else { return Err("it is not closed".to_owned()) };
            match next {
                '"' | '\'' => self.string(next)?,
                '{' | '[' | '}' | ']' | ',' | ':' => {
                    self.rest = &self.rest[1..];
                    let follows_value = !self.json.ends_with(['{', '[', ',', ':']);
                    if next == ',' && follows_value && matches!(self.peek(), Some('}' | ']')) {
                        continue;
                    }
                    self.json.push(next);
                    depth += usize::from(matches!(next, '{' | '['));
                    depth -= usize::from(matches!(next, '}' | ']'));
                    if depth == 0 {
                        return Ok(());
                    }
                }
                _ => self.word(next)?,
            }
        }
    }

    /// The next character that is not white space or a comment.
    fn peek(&mut self) -> Option<char> {
        loop {
            self.rest = self.rest.trim_start();
            let (body, end) = match self.rest.split_at_checked(2) {
                Some(("//", body)) => (body, "\n"),
                Some(("/*", body)) => (body, "*/"),
                _ => return self.rest.chars().next(),
            };
            self.rest = body.split_once(end).map_or("", |(_, after)| after);
        }
    }

    fn string(&mut self, quote: char) -> Result<(), String> {
        self.is_data = true;
        self.json.push('"');
        let mut characters = self.rest[1..].chars();
        while let Some(next) = characters.next() {
            match next {
                _ if next == quote => {
                    self.json.push('"');
                    self.rest = characters.as_str();
                    return Ok(());
                }
                '\\' => match characters.next() {
                    Some('\'') => self.json.push('\''),
                    escaped => self.json.extend(std::iter::once('\\').chain(escaped)),
                },
                '"' => self.json.push_str("\\\""),
                '\0'..' ' => drop(write!(self.json, "\\u{:04x}", u32::from(next))),
                _ => self.json.push(next),
            }
        }
        self.rest = "";
        Err("a string is not closed".to_owned())
    }

    /// A bare key, a number or a constant.
    fn word(&mut self, first: char) -> Result<(), String> {
        let is_part = |c: char| c.is_alphanumeric() || "_$+-.".contains(c);
        let (word, rest) =
            self.rest.split_at(self.rest.find(|c| !is_part(c)).unwrap_or(self.rest.len()));
        if word.is_empty() {
            return Err(format!("`{first}` is out of place"));
        }
        self.rest = rest;
        if self.json.ends_with(['{', ',']) && self.peek() == Some(':') {
            self.is_data = true;
            self.json.extend(["\"", word, "\""]);
            return Ok(());
        }
        let token = match word {
            "true" | "True" => "true",
            "false" | "False" => "false",
            "null" | "None" => "null",
            _ if first.is_ascii_digit() || first == '-' => word,
            "NaN" | "Infinity" | "undefined" | "..." => {
                return Err(format!("`{word}` is not a value"));
            }
            // It is not quoted, since it may be a piece of a secret.
            _ => return Err("a text has no quotes around it".to_owned()),
        };
        // The space keeps `1 2` from becoming `12`.
        self.json.extend([token, " "]);
        Ok(())
    }
}
