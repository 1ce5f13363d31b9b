//! Regular expressions for `matches`.

use std::cell::RefCell;
use std::sync::OnceLock;

use regex::{Regex, RegexBuilder};

use super::{Fault, Result, Value, limits};

/// The memory that a plan's own pattern may take. The compiler refuses one that could come near it.
pub(crate) const MAX_PATTERN_BYTES: usize = 1 << 30;

/// The same for a pattern that comes from data.
const MAX_DYNAMIC_BYTES: usize = 10 << 20;

/// A pattern that the plan spells out, compiled when it is first used.
#[derive(Debug)]
pub struct Pattern {
    source: &'static str,
    compiled: OnceLock<Result<Regex>>,
}

impl Pattern {
    /// For a static.
    pub const fn new(source: &'static str) -> Self {
        Self { source, compiled: OnceLock::new() }
    }

    /// Whether it matches anywhere in the text.
    pub fn matches(&self, text: Value<'_>) -> Result<bool> {
        let regex = self.compiled.get_or_init(|| compile(self.source, MAX_PATTERN_BYTES));
        Ok(regex.as_ref().map_err(Fault::clone)?.is_match(text.text_for("matches")?))
    }
}

/// `text matches pattern`, where only the run knows the pattern.
pub fn matches(text: Value<'_>, pattern: Value<'_>) -> Result<bool> {
    thread_local! {
        /// A predicate mostly tries one pattern on every element.
        static LATEST: RefCell<Option<(String, Regex)>> = const { RefCell::new(None) };
    }
    let (text, pattern) = (text.text_for("matches")?, &**pattern.text_for("matches")?);
    LATEST.with_borrow_mut(|latest| {
        let (_, regex) = match latest.take().filter(|(source, _)| source == pattern) {
            Some(same) => latest.insert(same),
            None => latest.insert((pattern.to_owned(), compile(pattern, MAX_DYNAMIC_BYTES)?)),
        };
        Ok(regex.is_match(text))
    })
}

fn compile(pattern: &str, max_bytes: usize) -> Result<Regex> {
    const LONGEST: usize = 1 << 20;
    if pattern.len() > LONGEST {
        return Err(Fault::new("the pattern of `matches` is longer than the limit of 1 MiB"));
    }
    limits::charge(pattern.len());
    RegexBuilder::new(&with_ascii_classes(pattern)).size_limit(max_bytes).build().map_err(|error| {
        // The lines before the last quote the pattern.
        let error = error.to_string();
        let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
        Fault::new(format!("the pattern of `matches` is not a regular expression: {cause}"))
    })
}

/// In Go, `\d`, `\s`, `\w` and `\b` know only ASCII.
fn with_ascii_classes(pattern: &str) -> String {
    let mut translated = String::new();
    let mut characters = pattern.chars();
    while let Some(c) = characters.next() {
        let escaped = if c == '\\' { characters.next() } else { None };
        match escaped {
            Some('d') => translated.push_str("[0-9]"),
            Some('D') => translated.push_str("[^0-9]"),
            Some('s') => translated.push_str(r"[\t\n\f\r\x20]"),
            Some('S') => translated.push_str(r"[^\t\n\f\r\x20]"),
            Some('w') => translated.push_str("[0-9A-Za-z_]"),
            Some('W') => translated.push_str("[^0-9A-Za-z_]"),
            Some('b') => translated.push_str(r"(?-u:\b)"),
            Some('B') => translated.push_str(r"(?-u:\B)"),
            Some(literal @ ('<' | '>')) => translated.push(literal),
            _ => translated.extend([c].into_iter().chain(escaped)),
        }
    }
    translated
}
