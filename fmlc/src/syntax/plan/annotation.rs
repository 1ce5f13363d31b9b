//! `@key = value` in a comment.

use serde_json::Value;

use super::{BLANK, Node, Rule, values};
use crate::diagnostic::{Code, Diagnostic};
use crate::syntax::ast::{Annotation, Name, ValueKind};
use crate::syntax::concrete::{self, Failure};
use crate::syntax::{Span, Spanned, Text, limits};

/// A comment without its `#`, trimmed.
#[derive(Clone, Copy)]
pub(super) struct Line<'a> {
    pub text: &'a str,
    pub at: usize,
}

/// The word after the `@` that starts a line, and the rest of the line.
pub(super) fn mention(line: Line<'_>) -> Option<(Name, &str)> {
    let text = line.text.strip_prefix('@')?;
    let rest = text.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_-".contains(c));
    let word = Some(&text[..text.len() - rest.len()]).filter(|word| !word.is_empty())?;
    let span = Span::new(line.at + 1, line.at + 1 + word.len());
    Some((Spanned { value: word.to_owned(), span }, rest.trim_start()))
}

/// The key and any value, if the line is an annotation. `@alice wrote this` is prose.
pub(super) fn key(line: Line<'_>) -> Option<(Name, Option<Line<'_>>)> {
    let (key, rest) = mention(line)?;
    if rest.is_empty() || rest.starts_with('#') {
        return Some((key, None));
    }
    let text = rest.strip_prefix(['=', ':'])?.trim_start();
    Some((key, Some(Line { text, at: line.at + line.text.len() - text.len() })))
}

/// Bare text ends at a `#` that stands between spaces.
fn without_trailing_comment(value: Line<'_>) -> Line<'_> {
    let is_comment = |&(at, _): &(usize, &str)| {
        value.text[..at].ends_with(BLANK) && value.text[at + 1..].starts_with(BLANK)
    };
    match value.text.match_indices('#').find(is_comment) {
        Some((at, _)) if !value.text.starts_with(['"', '`']) => {
            Line { text: value.text[..at].trim_end(), ..value }
        }
        _ => value,
    }
}

/// The annotation that starts on `line`. It takes from `rest` the lines that its value runs over.
pub(super) fn read(line: Line, rest: &mut &[Line]) -> Option<Result<Annotation, Diagnostic>> {
    let (key, value) = key(line)?;
    let Some(mut first) = value else {
        let raw = Text::new(key.span, key.span.end);
        return Some(Ok(Annotation { key, value: Value::Bool(true), raw }));
    };
    let is = |name: &str| key.value.eq_ignore_ascii_case(name);
    let more = if is("assert") {
        continuation(first, rest, "\"`'").unwrap_or(0)
    } else if first.text.starts_with(['[', '{']) && !is("pattern") {
        let Some(more) = continuation(first, rest, "\"`") else {
            let message = format!("the bracket in `@{}` is never closed", key.value);
            let error =
                Diagnostic::new(Code::BadAnnotation, Span::new(first.at, first.at + 1), message);
            return Some(Err(error.help("close it, or put the value in quotes if it is text")));
        };
        more
    } else {
        first = without_trailing_comment(first);
        0
    };
    let mut raw = Text::new(Span::new(first.at, first.at + first.text.len()), first.at);
    raw.push(first.text, first.at);
    for line in rest.split_off(..more).unwrap_or_default() {
        raw.push("\n", raw.span.end);
        raw.push(line.text, line.at);
        raw.span.end = line.at + line.text.len();
    }
    let value = if is("assert") { Ok(raw.value.as_str().into()) } else { value_of(&raw.value) };
    Some(value.map_err(|error| raw.place_error(error)).map(|value| Annotation { key, value, raw }))
}

/// How many of `rest` it takes to close the brackets of `first`, if they close at all.
fn continuation(first: Line, rest: &[Line], quotes: &str) -> Option<usize> {
    let rest = rest.iter().take_while(|&&line| key(line).is_none());
    let mut depth = 0_usize;
    [&first].into_iter().chain(rest).position(|line| {
        let (mut characters, mut quote) = (line.text.chars(), None);
        while let Some(c) = characters.next() {
            match (c, quote) {
                ('\\', Some('"' | '\'')) => drop(characters.next()),
                (_, Some(open)) => quote = quote.filter(|_| c != open),
                ('(' | '[' | '{', _) => depth += 1,
                (')' | ']' | '}', _) => depth = depth.saturating_sub(1),
                _ => quote = quotes.contains(c).then_some(c),
            }
        }
        depth == 0
    })
}

/// Whatever is no literal is bare text. An error's spans are offsets into `raw`.
fn value_of(raw: &str) -> Result<Value, Diagnostic> {
    match concrete::parse(Rule::annotation_value, raw, 0) {
        Ok(tree) => tree.root.children.first().map_or(Ok(raw.into()), |node| literal(raw, node)),
        Err(Failure::TooDeep { at }) => Err(limits::too_deep(Span::new(at, at))),
        Err(Failure::Unexpected { .. }) => Ok(raw.into()),
    }
}

fn literal(raw: &str, node: &Node) -> Result<Value, Diagnostic> {
    let is_part = |part: &&Node| {
        values::is_value(part)
            || matches!(part.rule, Rule::literal_list | Rule::literal_object | Rule::bare_text)
    };
    let parts = || node.children.iter().filter(is_part).map(|part| literal(raw, part));
    Ok(match node.rule {
        Rule::null => Value::Null,
        Rule::boolean => Value::Bool(node.text(raw) == "true"),
        Rule::number => match values::number(raw, node)? {
            ValueKind::Int(int) => int.into(),
            ValueKind::Float(float) => float.into(),
            _ => Value::Null,
        },
        Rule::string => match values::decode(raw, node.span) {
            (text, None) => text.value.into(),
            (_, Some(error)) => return Err(error),
        },
        Rule::literal_list => parts().collect::<Result<_, _>>()?,
        Rule::literal_object => {
            let (mut parts, mut object) = (parts(), serde_json::Map::new());
            while let (Some(Value::String(key)), Some(value)) =
                (parts.next().transpose()?, parts.next())
            {
                object.insert(key, value?);
            }
            object.into()
        }
        _ => node.text(raw).trim_end().into(),
    })
}
