//! Literals that hold a language of their own: regular expressions, JMESPath and durations.

use std::time::Duration;

use regex_syntax::hir::{Class, Hir, HirKind};
use regex_syntax::utf8::Utf8Sequences;

use super::{Checker, limits};
use crate::diagnostic::Code;
use crate::syntax::Span;

impl Checker<'_> {
    /// The right side of `matches`.
    pub(super) fn check_regex(&mut self, pattern: &str, span: Span) {
        self.check_pattern(&with_ascii_classes(pattern), span);
    }

    /// A regular expression as the runtime will build it.
    pub(super) fn check_pattern(&mut self, pattern: &str, span: Span) {
        self.features.insert("regex");
        let cause = match regex_syntax::parse(pattern) {
            Ok(parsed) if size(&parsed) <= limits::PATTERN_SIZE => return,
            Ok(_) => {
                let message =
                    "this regular expression is too large once its repetitions are written out";
                let help =
                    "repeat with `+` or `*`, and bound the length with `@maxLength` or `len`";
                return self.report.add(Code::TooLarge, span, message, help);
            }
            Err(regex_syntax::Error::Parse(error)) => error.kind().to_string(),
            Err(regex_syntax::Error::Translate(error)) => error.kind().to_string(),
            Err(error) => error.to_string(),
        };
        self.report.add(
            Code::BadLiteral,
            span,
            format!("this is not a regular expression: {cause}"),
            "the syntax is RE2's, with no look-around or back-references; \
             put `\\` before a character that stands for itself",
        );
    }

    pub(super) fn check_jmespath(&mut self, query: &str, span: Span) {
        // Its parser, which the runtime uses too, recurses for each of these.
        const MAX_OPERATORS: usize = 256;
        self.features.insert("jmespath");
        if query.matches(['(', '[', '{', '.', '!', '|', '&', '*', '<', '>', '=']).count()
            > MAX_OPERATORS
        {
            let message = format!("this JMESPath has more than {MAX_OPERATORS} operators");
            self.report.add(Code::TooLarge, span, message, "split it over several transformers");
        } else if let Err(error) = jmespath::parse(query) {
            self.report.add(
                Code::BadLiteral,
                span,
                format!("this JMESPath does not parse, at its character {}", error.column + 1),
                "a query looks like `items[*].id`, `[?open].title` or `{name: user.name}`",
            );
        }
    }
}

/// An upper bound on the size of a pattern's automaton, found without building it.
fn size(pattern: &Hir) -> u64 {
    const STATE: u64 = 4;
    let inner = match pattern.kind() {
        HirKind::Empty | HirKind::Look(_) => 0,
        HirKind::Literal(text) => STATE * text.0.len() as u64,
        HirKind::Class(Class::Bytes(class)) => class.ranges().len() as u64,
        HirKind::Class(Class::Unicode(class)) => (class.iter())
            .flat_map(|range| Utf8Sequences::new(range.start(), range.end()))
            .map(|sequence| sequence.len() as u64)
            .sum(),
        HirKind::Repetition(repeated) => {
            size(&repeated.sub).saturating_mul(repeated.max.unwrap_or(repeated.min).max(1).into())
        }
        HirKind::Capture(group) => size(&group.sub),
        HirKind::Concat(parts) | HirKind::Alternation(parts) => {
            parts.iter().map(size).fold(0, u64::saturating_add)
        }
    };
    inner.saturating_add(STATE)
}

/// For `matches`, as in Go, `\d`, `\s`, `\w` and `\b` know only ASCII. This has the syntax and the
/// size of what the runtime makes of a pattern.
fn with_ascii_classes(pattern: &str) -> String {
    let mut translated = String::new();
    let mut characters = pattern.chars();
    while let Some(c) = characters.next() {
        match (c == '\\').then(|| characters.next()).flatten() {
            Some('d' | 's' | 'w') => translated.push_str("[[:word:]]"),
            Some('D' | 'S' | 'W') => translated.push_str("[[:^word:]]"),
            Some(boundary @ ('b' | 'B')) => translated += &format!(r"(?-u:\{boundary})"),
            Some(literal @ ('<' | '>')) => translated.push(literal),
            escaped => translated.extend([c].into_iter().chain(escaped)),
        }
    }
    translated
}

/// Reads one of Go's unsigned durations, such as `1h30m`, with `d` and `w` too.
pub(super) fn duration(text: &str) -> Option<Duration> {
    let is_digit = |c: char| c.is_ascii_digit() || c == '.';
    let mut rest = text;
    let mut seconds = 0.0;
    while !rest.is_empty() {
        let (number, tail) = rest.split_at(rest.find(|c| !is_digit(c))?);
        let (unit, tail) = tail.split_at(tail.find(is_digit).unwrap_or(tail.len()));
        let scale = match unit {
            "ns" => 1e-9,
            "us" | "µs" | "μs" => 1e-6,
            "ms" => 1e-3,
            "s" => 1.0,
            "m" => 60.0,
            "h" => 3600.0,
            "d" => 86_400.0,
            "w" => 604_800.0,
            _ => return None,
        };
        seconds += number.parse::<f64>().ok()? * scale;
        rest = tail;
    }
    Duration::try_from_secs_f64(seconds).ok().filter(|_| !text.is_empty())
}
