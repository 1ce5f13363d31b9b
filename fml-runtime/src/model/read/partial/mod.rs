//! The answer in a reply that is still being written. It is only for showing, so what cannot be
//! read is left out and nothing is reported.

mod parser;
mod shape;

use serde_json::Value;

use self::parser::Parser;
use super::reasoning::{may_open_reasoning, without_reasoning};
use crate::model::sink::Draft;
use crate::model::{ReplySchema, Request};
use crate::schema::types;

/// As much of an answer as has come.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Unfinished {
    pub value: Value,
    /// Whether the last thing in it is a string that may go on.
    pub ends_in_text: bool,
}

/// Follows the attempts at one request. Each byte is parsed once.
pub(crate) struct PartialReader<'a> {
    request: &'a Request,
    /// The attempt, and where in its text the answer starts.
    origin: (u64, usize),
    /// How much of the answer's text has been read.
    read: usize,
    parser: Parser,
}

impl<'a> PartialReader<'a> {
    pub(crate) fn new(request: &'a Request) -> Self {
        Self { request, origin: (0, 0), read: 0, parser: Parser::default() }
    }

    /// `None` while there is nothing to show.
    pub(crate) fn read(&mut self, Draft { text, attempt }: &Draft) -> Option<Unfinished> {
        let is_in_prompt = |tag: &str| self.request.texts().any(|it| it.contains(tag));
        let answer = without_reasoning(text, is_in_prompt);
        if may_open_reasoning(answer) {
            return None;
        }
        let Some(schema) = self.request.reply_schema() else {
            return Some(Unfinished { value: answer.into(), ends_in_text: true });
        };
        let origin = (*attempt, text.len() - answer.len());
        if origin != self.origin {
            *self = Self { origin, ..Self::new(self.request) };
        }
        loop {
            if !self.parser.has_begun() {
                self.read = find_value(answer, self.read, schema).unwrap_or(answer.len());
            }
            self.read += self.parser.feed(answer.get(self.read..)?);
            let shown = self.parser.so_far().and_then(|it| shape::fit(schema, it));
            if shown.is_some() || !self.parser.has_ended() {
                return shown;
            }
            // It was prose, such as `[1]` or `{name}`.
            self.parser = Parser::default();
        }
    }
}

/// Where a value that could be the answer starts, at `from` or later.
fn find_value(text: &str, from: usize, schema: &ReplySchema) -> Option<usize> {
    let root = schema.root();
    let allows = |name| types(root).next().is_none() || types(root).any(|it| it == name);
    let rest = text.get(from..)?;
    let at = from + rest.find(|c| c == '{' || c == '[' && allows("array") || c == '"')?;
    if !text[at..].starts_with('"') || allows("string") && text[..at].trim_end().is_empty() {
        return Some(at);
    }
    Some(at + text[at..].find(|c| c == '{' || c == '[' && allows("array"))?)
}
