//! The language and the open brackets at the cursor, in a block that may not parse.

use crate::syntax::plan::{BLANK, LINE_ENDS, line_start, prompt, starts_line};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Language {
    Plan,
    Template,
    Expr,
    Annotation,
    /// A comment's or a prompt's own words.
    Prose,
}

pub(super) struct CursorContext {
    pub language: Language,
    /// The plan's open brackets and quote, as their closers, outermost first.
    pub open: String,
    /// Closes the action or expression inside a prompt, string or comment.
    pub inner: String,
}

impl CursorContext {
    /// At the end of `block`.
    pub fn new(block: &str) -> Self {
        let mut open = String::new();
        // How many brackets were open when an expression began.
        let mut expression = None;
        let mut at = 0;
        while let Some(c) = block[at..].chars().next() {
            let (before, rest) = (&block[..at], &block[at + c.len_utf8()..]);
            let is_header = open == ")" && block.starts_with("session");
            let length = match c {
                '+' | '-' if open == "}" && starts_line(block, at) => {
                    prompt_length(rest, prompt::indent(&block[line_start(block, at)..]))
                }
                '#' if expression.is_none() => rest.find(LINE_ENDS),
                '"' | '`' | '\'' => string_length(rest, c),
                '(' | '[' | '{' => {
                    if is_header || before.ends_with('$') || before.ends_with("code") {
                        expression.get_or_insert(open.len());
                    }
                    open.push(closer(c));
                    Some(0)
                }
                ')' | ']' | '}' => {
                    open.pop();
                    expression = expression.filter(|&depth| depth < open.len());
                    Some(0)
                }
                _ => Some(0),
            };
            let Some(length) = length else {
                let is_expr = expression.is_some() || (is_header && in_expr_argument(before));
                return Self::in_text(c, rest, is_expr, open);
            };
            at += c.len_utf8() + length;
        }
        let is_expr = expression.is_some() || (open == ")" && in_expr_argument(block));
        let language = if is_expr { Language::Expr } else { Language::Plan };
        Self { language, open, inner: String::new() }
    }

    /// At the end of the `text` of a prompt, comment or string that starts with `opener`.
    fn in_text(opener: char, text: &str, is_expr: bool, mut open: String) -> Self {
        let action = text.rfind("{{").map(|at| &text[at..]).filter(|it| !it.contains("}}"));
        let (language, code) = match (opener, action) {
            ('#', _) => match text.trim_start().strip_prefix('@') {
                Some(annotation) if annotation.starts_with("assert ") => (Language::Expr, text),
                Some(_) => (Language::Annotation, ""),
                None => (Language::Prose, ""),
            },
            _ if is_expr => (Language::Expr, text),
            (_, Some(action)) => (Language::Template, action),
            ('+' | '-', None) => (Language::Prose, ""),
            (_, None) => (Language::Plan, ""),
        };
        open.push(if matches!(opener, '#' | '+' | '-') { '\n' } else { opener });
        Self { language, open, inner: closers(code) }
    }

    /// Closes everything, down to the block.
    pub fn all_closers(&self) -> String {
        self.inner.chars().chain(self.open.chars().rev()).collect()
    }
}

fn closer(opener: char) -> char {
    match opener {
        '(' => ')',
        '[' => ']',
        _ => '}',
    }
}

/// Whether a session's header, up to here, ends in a value that is an expression.
fn in_expr_argument(header: &str) -> bool {
    let argument = header.rsplit_once(',').map_or("", |(_, last)| last);
    argument.split_once('=').is_some_and(|(key, _)| {
        matches!(key.trim(), "expect" | "iterate" | "until" | "rounds" | "approve" | "once")
    })
}

/// Up to the next line that is no deeper than the marker, if there is one.
fn prompt_length(rest: &str, marker_indent: usize) -> Option<usize> {
    let mut ends = rest.match_indices(LINE_ENDS).map(|(at, _)| at);
    ends.find(|&at| {
        let line = &rest[at + 1..];
        !line.trim_start_matches(BLANK).starts_with(LINE_ENDS)
            && prompt::indent(line) <= marker_indent
    })
}

/// Up to and with the closing quote, or up to the end of the line that lacks it.
fn string_length(rest: &str, quote: char) -> Option<usize> {
    let mut characters = rest.char_indices();
    while let Some((at, c)) = characters.next() {
        match c {
            _ if c == quote => return Some(at + 1),
            _ if quote == '`' => {}
            '\\' => drop(characters.next()),
            '\n' | '\r' => return Some(at),
            _ => {}
        }
    }
    None
}

/// What closes the brackets and the string that are open at the end of `code`.
fn closers(code: &str) -> String {
    let mut open = Vec::new();
    let mut quote = None;
    for (at, c) in code.char_indices() {
        match (c, quote) {
            (_, Some((open, _))) => quote = quote.filter(|_| c != open),
            // Inside a plan's own "…", a quote is written `\"`.
            ('"' | '\'' | '`', _) => quote = Some((c, code[..at].ends_with('\\'))),
            ('(' | '[' | '{', _) => open.push(closer(c)),
            (')' | ']' | '}', _) => drop(open.pop()),
            _ => {}
        }
    }
    let quote =
        quote.into_iter().flat_map(|(quote, escaped)| [escaped.then_some('\\'), Some(quote)]);
    quote.flatten().chain(open.into_iter().rev()).collect()
}
