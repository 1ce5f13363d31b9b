//! JSON that arrives in pieces.

use std::mem;

use serde_json::{Map, Value};

use super::Unfinished;
use crate::value::quote_big_integers;

/// As for a whole reply.
const MAX_DEPTH: usize = 128;

/// Reads one value. Commas and colons say nothing that the order does not, so it passes over them.
#[derive(Default)]
pub(super) struct Parser {
    /// Outermost first.
    open: Vec<Container>,
    token: Token,
    whole: Option<Value>,
    is_broken: bool,
}

#[derive(Clone)]
enum Container {
    List(Vec<Value>),
    /// With the key whose value is to come.
    Object(Map<String, Value>, Option<String>),
}

#[derive(Default)]
enum Token {
    #[default]
    None,
    /// A number, `true`, `false` or `null`.
    Word(String),
    Text {
        text: String,
        /// From its backslash on, while it is incomplete.
        escape: String,
    },
}

impl Parser {
    pub(super) fn has_begun(&self) -> bool {
        self.has_ended() || !self.open.is_empty() || !matches!(self.token, Token::None)
    }

    /// Whether the value is whole, or is not JSON from here on.
    pub(super) fn has_ended(&self) -> bool {
        self.whole.is_some() || self.is_broken
    }

    /// Reads until the value ends, and says how many bytes that took.
    pub(super) fn feed(&mut self, piece: &str) -> usize {
        for (at, character) in piece.char_indices() {
            if self.has_ended() {
                return at;
            }
            self.is_broken = self.take(character).is_none();
        }
        piece.len()
    }

    /// The value with all that is open closed, and without an unfinished word or key.
    pub(super) fn so_far(&self) -> Option<Unfinished> {
        let (mut inner, ends_in_text) = match (&self.token, self.open.last()) {
            (_, Some(Container::Object(_, None))) => (None, false),
            (Token::Text { text, .. }, _) => (Some(text.as_str().into()), true),
            _ => (self.whole.clone(), false),
        };
        for mut container in self.open.iter().rev().cloned() {
            if let Some(value) = inner {
                container.add(value)?;
            }
            inner = Some(container.close());
        }
        Some(Unfinished { value: inner?, ends_in_text })
    }

    /// `None` if it cannot stand here.
    fn take(&mut self, character: char) -> Option<()> {
        match (&mut self.token, character) {
            (Token::Text { text, escape }, _) if character == '\\' || !escape.is_empty() => {
                escape.push(character);
                if is_complete(escape) {
                    *text += &serde_json::from_str::<String>(&format!("\"{escape}\"")).ok()?;
                    escape.clear();
                }
            }
            (Token::Text { text, .. }, '"') => {
                let text = mem::take(text);
                self.add(text.into())?;
            }
            (Token::Text { text, .. }, _) => text.push(character),
            (Token::Word(word), _) if is_of_word(character) => word.push(character),
            (Token::Word(word), _) => {
                let value = serde_json::from_str(&quote_big_integers(word)).ok()?;
                self.add(value)?;
                return self.take(character);
            }
            (Token::None, '"') => {
                self.token = Token::Text { text: String::new(), escape: String::new() };
            }
            (Token::None, '[' | '{') if self.open.len() == MAX_DEPTH => return None,
            (Token::None, '[') => self.open.push(Container::List(Vec::new())),
            (Token::None, '{') => self.open.push(Container::Object(Map::new(), None)),
            (Token::None, ']' | '}') => {
                let value = self.open.pop()?.close();
                self.add(value)?;
            }
            (Token::None, ',' | ':' | ' ' | '\t' | '\n' | '\r') => {}
            (Token::None, _) if is_of_word(character) => self.token = Token::Word(character.into()),
            (Token::None, _) => return None,
        }
        Some(())
    }

    fn add(&mut self, value: Value) -> Option<()> {
        self.token = Token::None;
        match self.open.last_mut() {
            Some(container) => container.add(value)?,
            None => self.whole = Some(value),
        }
        Some(())
    }
}

impl Container {
    fn add(&mut self, value: Value) -> Option<()> {
        match (self, value) {
            (Self::List(items), value) => items.push(value),
            (Self::Object(_, key @ None), Value::String(text)) => *key = Some(text),
            (Self::Object(fields, key), value) => {
                // What was written last must stand last, even if its key is a repeat.
                let key = key.take()?;
                fields.swap_remove(&key);
                fields.insert(key, value);
            }
        }
        Some(())
    }

    fn close(self) -> Value {
        match self {
            Self::List(items) => items.into(),
            Self::Object(fields, _) => fields.into(),
        }
    }
}

fn is_of_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '-' | '+' | '.')
}

/// The first half of a surrogate pair waits for the second.
fn is_complete(escape: &str) -> bool {
    let length = match escape.as_bytes() {
        [_, b'u', b'd' | b'D', b'8' | b'9' | b'a' | b'A' | b'b' | b'B', ..] => 12,
        [_, b'u', ..] => 6,
        _ => 2,
    };
    escape.len() >= length
}
