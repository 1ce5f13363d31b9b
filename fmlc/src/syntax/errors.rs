//! The parts of a syntax error that plans, templates and expressions share.

use super::Span;
use crate::diagnostic::{Code, Diagnostic};

/// The place where a parser gave up.
#[derive(Clone, Copy)]
pub(super) struct ErrorSite<'a> {
    /// The source up to the place.
    pub before: &'a str,
    /// The source from the first thing after the place that is not white space.
    pub rest: &'a str,
    /// The word or character that `rest` starts with.
    pub token: &'a str,
    /// Where `token` is.
    pub span: Span,
}

impl<'a> ErrorSite<'a> {
    pub fn new(source: &'a str, at: usize) -> Self {
        const LONGEST: usize = 40;
        let (before, rest) = source.split_at_checked(at).unwrap_or((source, ""));
        let rest = rest.trim_start_matches([' ', '\t', '\r', '\n']);
        let word = rest.chars().take_while(|&c| c.is_alphanumeric() || c == '_').take(LONGEST);
        let first = rest.chars().next().map_or(0, char::len_utf8);
        let length = word.map(char::len_utf8).sum::<usize>().max(first);
        let start =
            if rest.is_empty() { before.trim_end().len() } else { source.len() - rest.len() };
        Self { before, rest, token: &rest[..length], span: Span::new(start, start + length) }
    }

    /// "expected a, b or c, found `x`", where `end` is the name for having run out of text.
    pub fn expected(&self, mut choices: Vec<&str>, end: &str) -> String {
        let mut seen = std::collections::HashSet::new();
        choices.retain(|choice| seen.insert(*choice));
        let found = match self.token.chars().next() {
            None => end.to_owned(),
            Some('`') => "a backtick".to_owned(),
            Some(c) if c.is_whitespace() || c.escape_debug().len() > 2 => {
                format!("the invisible character U+{:04X}", u32::from(c))
            }
            Some(_) => format!("`{}`", self.token),
        };
        match choices.split_last() {
            None => format!("did not expect {found} here"),
            Some((only, [])) => format!("expected {only}, found {found}"),
            Some((last, others)) => {
                format!("expected {} or {last}, found {found}", others.join(", "))
            }
        }
    }

    /// The error for a character that a word processor or web page put in place of a plain one.
    pub fn typographic(&self, code: Code) -> Option<Diagnostic> {
        let (what, plain, help) = match self.token.chars().next()? {
            '“' | '”' | '„' | '‘' | '’' | '«' | '»' => {
                ("a curly quote", "\"", "use the straight quote `\"` at both ends")
            }
            '–' | '—' | '−' | '•' => ("a typographic dash", "-", "use the plain `-`"),
            '→' => ("a typographic arrow", "->", "use `->`"),
            '\u{a0}' | '\u{202f}' | '\u{2000}'..='\u{200a}' | '\u{3000}' => {
                ("a non-breaking or wide space", " ", "use a plain space")
            }
            _ => return None,
        };
        let message = format!("`{}` is {what}", self.token);
        let error = Diagnostic::new(code, self.span, message).help(help);
        let line = self.rest[self.token.len()..].lines().next().unwrap_or_default();
        let closing = line.char_indices().find(|(_, c)| "”“’»\"".contains(*c));
        Some(match closing {
            Some((at, quote)) if plain == "\"" => {
                let end = self.span.end + at + quote.len_utf8();
                error.fix(Span::new(self.span.start, end), format!("\"{}\"", &line[..at]))
            }
            _ => error.fix(self.span, plain),
        })
    }
}

/// The error for a part of Frags, written as `word(…)`, that this compiler does not have.
pub(super) fn unsupported_feature(word: &str, span: Span) -> Option<Diagnostic> {
    let help = match word {
        "render" => "write the template as a string, such as \"{{ .params.topic }}\"",
        "kbs" => "write the script in JavaScript, inside `code(…)`",
        "script" => "put the JavaScript in the call that needs it, inside `code(…)`",
        _ => return None,
    };
    let message = format!("`{word}(…)` is not supported by this compiler");
    Some(Diagnostic::new(Code::Unsupported, span, message).help(help))
}
