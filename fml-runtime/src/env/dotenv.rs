//! A `.env` file, read as python-dotenv reads it. The crates for this expand a bare `$`, refuse a
//! value with spaces, or expand nothing.

use std::collections::HashMap;

use crate::secret::control_character;

/// Lines that each double the last would otherwise fill the memory.
const MAX_VALUE_BYTES: usize = 1 << 20;

/// The variables of the file, or the number of its first bad line. python-dotenv passes over such
/// a line, which here may be the one that sets a token. In a `${NAME}`, `outer` wins over the file.
pub(super) fn parse(
    text: &str,
    outer: impl Fn(&str) -> Option<String>,
) -> Result<HashMap<String, String>, usize> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let (mut variables, mut rest) = (HashMap::<String, String>::new(), text.trim_start());
    while !rest.is_empty() {
        let start = text.len() - rest.len();
        let line = || text[..start].matches('\n').count() + 1;
        let (name, value, after) = binding(rest).ok_or_else(line)?;
        if let Some(value) = value {
            let lookup = |name: &str| outer(name).or_else(|| variables.get(name).cloned());
            variables.insert(name.to_owned(), value.expand(lookup).ok_or_else(line)?);
        }
        rest = after.trim_start();
    }
    Ok(variables)
}

/// A value, before `${NAME}` is filled in.
struct Written {
    text: String,
    is_single_quoted: bool,
}

/// The name and value that `text` starts with, and what follows them. A comment has no value.
fn binding(text: &str) -> Option<(&str, Option<Written>, &str)> {
    let exported = text.strip_prefix("export").filter(|rest| rest.starts_with(is_blank));
    let text = exported.map_or(text, |rest| rest.trim_start_matches(is_blank));
    let is_end = |c: char| c == '=' || c == '#' || c.is_whitespace();
    let (name, rest) = match text.strip_prefix('\'') {
        Some(quoted) => quoted.split_once('\'')?,
        None => text.split_at(text.find(is_end).unwrap_or(text.len())),
    };
    let Some(rest) = rest.trim_start_matches(is_blank).strip_prefix('=') else {
        // A name alone sets nothing, but `NAME:value` was meant to.
        let is_name = name.chars().all(|c| c.is_alphanumeric() || "_.-".contains(c));
        return Some((name, None, after_line(rest).filter(|_| is_name)?));
    };
    let rest = rest.trim_start_matches(is_blank);
    let quote = rest.chars().next().filter(|c| ['"', '\''].contains(c));
    let (text, after) = match quote {
        Some(quote) => quoted(&rest[1..], quote)?,
        None => unquoted(rest),
    };
    let value = Written { text, is_single_quoted: quote == Some('\'') };
    (!name.is_empty()).then_some((name, Some(value), after))
}

fn is_blank(character: char) -> bool {
    character.is_whitespace() && character != '\n'
}

/// What follows this line, if no more than a comment is left of it.
fn after_line(text: &str) -> Option<&str> {
    let text = text.trim_start_matches(is_blank);
    let is_over = text.is_empty() || text.starts_with(['#', '\n']);
    is_over.then(|| text.split_once('\n').map_or("", |(_, after)| after))
}

fn unquoted(text: &str) -> (String, &str) {
    let (line, after) = text.split_once('\n').unwrap_or((text, ""));
    let comment = line.match_indices('#').find(|(at, _)| line[..*at].ends_with(is_blank));
    (comment.map_or(line, |(at, _)| &line[..at]).trim_end().to_owned(), after)
}

/// `text` follows the opening quote. A value may end in a backslash, as a path on Windows does.
fn quoted(text: &str, quote: char) -> Option<(String, &str)> {
    let closes = |at: &usize| match at - text[..*at].trim_end_matches('\\').len() {
        0 => true,
        backslashes => backslashes % 2 == 0 && after_line(&text[at + 1..]).is_some(),
    };
    let end = text.match_indices(quote).map(|(at, _)| at).find(closes).or(text.rfind(quote))?;
    let unescaped = |letter: char| match letter {
        '\\' | '\'' => Some(letter),
        _ if quote == '\'' => None,
        '"' => Some(letter),
        _ => control_character(letter),
    };
    let (mut value, mut characters) = (String::new(), text[..end].chars().peekable());
    while let Some(next) = characters.next() {
        let escaped = characters.peek().filter(|_| next == '\\').and_then(|it| unescaped(*it));
        value.push(escaped.inspect(|_| _ = characters.next()).unwrap_or(next));
    }
    Some((value, after_line(&text[end + 1..])?))
}

impl Written {
    /// Fills in `${NAME}` and `${NAME:-default}`. A name that is not set gives nothing, except in
    /// single quotes, which is where a password that holds `${…}` is put.
    fn expand(&self, lookup: impl Fn(&str) -> Option<String>) -> Option<String> {
        let mut value = String::new();
        for piece in self.text.split_inclusive('}') {
            let reference = piece.strip_suffix('}').and_then(reference);
            let filled = reference.and_then(|(before, name, default)| {
                let unset = default.or((!self.is_single_quoted).then_some(""));
                Some(before.to_owned() + lookup(name).as_deref().or(unset)?)
            });
            value += filled.as_deref().unwrap_or(piece);
            (value.len() <= MAX_VALUE_BYTES).then_some(())?;
        }
        Some(value)
    }
}

/// The text ahead of the `${` that `text` leaves open, the name after it, and its default.
fn reference(text: &str) -> Option<(&str, &str, Option<&str>)> {
    let mut from = 0;
    loop {
        let start = from + text[from..].find("${")?;
        let (before, inside) = (&text[..start], &text[start + 2..]);
        let Some((name, rest)) = inside.split_once(':') else {
            return Some((before, inside, None));
        };
        match rest.strip_prefix('-') {
            Some(default) => return Some((before, name, Some(default))),
            None => from = text.len() - rest.len(),
        }
    }
}
