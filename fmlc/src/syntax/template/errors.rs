//! Diagnostics for a template action that does not parse.

use super::Rule;
use crate::diagnostic::{Code, Diagnostic};
use crate::syntax::Span;
use crate::syntax::errors::ErrorSite;

/// Where to read on after the action at `start`, which broke at `at`.
pub(super) fn end_of_broken(source: &str, start: usize, at: usize) -> usize {
    let at = at.max(start + 2);
    let rest = &source[at..];
    let next = rest.find("{{").unwrap_or(rest.len());
    at + rest[..next].find("}}").map_or(next, |close| close + 2)
}

/// The error for the action at `start`. Its spans are offsets into `source`.
pub(super) fn explain(source: &str, start: usize, at: usize, expected: &[Rule]) -> Diagnostic {
    let at = at.max(start + 2);
    let site = ErrorSite::new(source, at);
    let action = &source[start..end_of_broken(source, start, at)];
    if let Some(error) = unclosed(action, start, site) {
        return error;
    }
    site.typographic(Code::TemplateSyntax)
        .or_else(|| path_mistake(site))
        .or_else(|| common_mistake(site, source[start + 2..at].trim_start_matches('-').trim()))
        .unwrap_or_else(|| {
            let choices = expected.iter().filter_map(|&rule| describe(rule)).collect();
            error(site.span, &site.expected(choices, "the end of the text"), LITERAL_BRACES)
        })
}

const LITERAL_BRACES: &str =
    "an action looks like `{{ .params.topic }}`; to print two braces, write `{{ \"{{\" }}`";

fn error(span: Span, message: &str, help: &str) -> Diagnostic {
    Diagnostic::new(Code::TemplateSyntax, span, message).help(help)
}

fn unclosed(action: &str, start: usize, site: ErrorSite) -> Option<Diagnostic> {
    if action.ends_with("}}") {
        return None;
    }
    let opening = Span::new(start, start + 2);
    Some(if site.token == "}" {
        error(site.span, "an action ends with `}}`", "add the second `}`").fix(site.span, "}}")
    } else {
        let help = "end it with `}}`; to print two braces, write `{{ \"{{\" }}`";
        error(opening, "this `{{` is never closed", help)
    })
}

/// A path that goes on in a way that only `index` can: `.a.b-c`, `.a[0]` or `.a.0`.
fn path_mistake(site: ErrorSite) -> Option<Diagnostic> {
    let is_name = |c: char| c.is_alphanumeric() || c == '_';
    let path = site.before.rsplit(|c| !(is_name(c) || c == '.' || c == '$')).next()?;
    if site.before.len() != site.span.start || !path.starts_with(['.', '$']) {
        return None;
    }
    let run = |from: usize| {
        let rest = &site.rest[from..];
        from + rest.find(|c| !(is_name(c) || c == '-')).unwrap_or(rest.len())
    };
    let (message, of, key, length) = match site.token {
        "-" if site.rest[1..].starts_with(is_name) => {
            let (of, first) = path.rsplit_once('.')?;
            let name = format!("{first}{}", &site.rest[..run(0)]);
            let message = format!("`{name}` has a dash, so a template cannot read it with a dot");
            (message, if of.is_empty() { "." } else { of }, format!("\"{name}\""), run(0))
        }
        "[" => {
            let (key, _) = site.rest[1..].split_once(']').filter(|(key, _)| !key.contains('}'))?;
            ("a template has no `[…]`".to_owned(), path, key.replace('\'', "\""), key.len() + 2)
        }
        "." if site.rest[1..].starts_with(|c: char| c.is_ascii_digit()) => {
            let message = "a template cannot read an element with a dot".to_owned();
            (message, path, site.rest[1..run(1)].to_owned(), run(1))
        }
        _ => return None,
    };
    let span = Span::new(site.span.start - path.len(), site.span.start + length);
    let alone = site.before[..span.start].trim_end().ends_with("{{")
        && !site.rest[length..].starts_with('.');
    let replacement =
        if alone { format!("index {of} {key}") } else { format!("(index {of} {key})") };
    Some(error(span, &message, &format!("write `{replacement}`")).fix(span, replacement))
}

/// `read` is the part of the action before the site.
fn common_mistake(site: ErrorSite, read: &str) -> Option<Diagnostic> {
    let operators = [
        ("==", "eq"),
        ("!=", "ne"),
        ("<=", "le"),
        (">=", "ge"),
        ("<", "lt"),
        (">", "gt"),
        ("&&", "and"),
        ("||", "or"),
        ("??", "or"),
    ];
    let doubled_bar = read.ends_with('|') && site.token == "|";
    let rest = if doubled_bar { "||" } else { site.rest };
    if let Some((operator, function)) = operators.iter().find(|(sign, _)| rest.starts_with(sign)) {
        let message = format!("a template has no `{operator}` operator");
        let help = format!("put the function first: `{function} a b` in place of `a {operator} b`");
        return Some(error(site.span, &message, &help));
    }
    let (message, help) = match site.token {
        "}" if read.is_empty() => ("this action is empty", LITERAL_BRACES),
        "/" if site.rest.starts_with("/*") => (
            "a comment must fill its action",
            "write `{{/* … */}}`, with no space inside the braces",
        ),
        quote @ ("\"" | "'" | "`") if !site.rest[1..].lines().next()?.contains(quote) => {
            ("this string is never closed", "end it with the quote that it starts with")
        }
        "\\" => (
            "a quote needs no backslash here",
            "only a \"…\" string around a template needs `\\\"`",
        ),
        "(" if site.before.ends_with('$') => (
            "`$(…)` cannot stand inside a template",
            "read the value with a dot: `{{ .params.topic }}`",
        ),
        "(" | "," => (
            "a template's arguments are separated by spaces",
            "write `join .tags \", \"` or `(len .tags)`",
        ),
        "!" => ("a template has no `!` operator", "write `not .value`"),
        "+" | "-" | "*" | "/" | "%" if !read.is_empty() => (
            "a template has no arithmetic",
            "compute it with `set total = $(…)`, and print `{{ .vars.total }}`",
        ),
        "?" => (
            "a template has no `?`",
            "write `{{ if … }}…{{ else }}…{{ end }}`; a field of null is null",
        ),
        "#" | "/" if read.is_empty() => (
            "this is not how a Go template opens or ends a block",
            "write `{{ if … }}` or `{{ range … }}`, then `{{ end }}`",
        ),
        _ if read == "end" => ("`end` takes nothing after it", "write `{{ end }}`"),
        _ => return None,
    };
    Some(error(site.span, message, help))
}

fn describe(rule: Rule) -> Option<&'static str> {
    Some(match rule {
        Rule::pipeline | Rule::command | Rule::operand => "a value",
        Rule::string => "a name in quotes",
        Rule::close => "`}}`",
        Rule::close_paren => "`)`",
        _ => return None,
    })
}
