//! Diagnostics for an expression that does not parse.

use super::Rule;
use crate::diagnostic::{Code, Diagnostic};
use crate::syntax::Span;
use crate::syntax::errors::ErrorSite;

/// The error's spans are offsets into `source`.
pub(super) fn explain(source: &str, at: usize, expected: &[Rule]) -> Diagnostic {
    let site = ErrorSite::new(source, at);
    site.typographic(Code::ExprSyntax).or_else(|| common_mistake(site)).unwrap_or_else(|| {
        let mut choices: Vec<_> = expected.iter().filter_map(|&rule| describe(rule)).collect();
        choices.sort_by_key(|choice| choice.starts_with('`'));
        let help = if choices.contains(&"a value") {
            "write a name such as `params.topic`, a literal or a call here"
        } else if site.rest.is_empty() {
            "finish the expression, and close every bracket"
        } else {
            "join values with an operator, and write a call as `len(x)`"
        };
        let message = site.expected(choices, "the end of the expression");
        Diagnostic::new(Code::ExprSyntax, site.span, message).help(help)
    })
}

fn common_mistake(site: ErrorSite) -> Option<Diagnostic> {
    let error = |message: &str, help: &str| {
        Some(Diagnostic::new(Code::ExprSyntax, site.span, message).help(help))
    };
    let replace = |message: &str, plain: &str| {
        error(message, &format!("write `{plain}`")).map(|error| error.fix(site.span, plain))
    };
    let before = site.before.trim_end();
    match site.token {
        "" if before.is_empty() => {
            error("the expression is empty", "write one, such as `len(params.items) > 0`")
        }
        quote @ ("\"" | "'" | "`") if !site.rest[1..].contains(quote) => {
            error("this string is never closed", &format!("end it with {quote}"))
        }
        "\"" | "'" if site.before.rsplit(|c: char| !c.is_alphanumeric()).next() == Some("b") => {
            error("byte strings are not supported", "remove the `b` to make it a string")
        }
        word if word.starts_with(char::is_alphabetic)
            && site.before.ends_with('"')
            && site.rest[word.len()..].contains("\"\"") =>
        {
            error(
                "the `\"` before this ends the string",
                "inside a quoted expression, write `'text'`",
            )
        }
        "/" if site.rest.starts_with("/*") => {
            error("this comment is never closed", "end it with `*/`")
        }
        "=" if before.ends_with("==") || before.ends_with("!=") => {
            error("equality is written `==` and `!=`", "remove this `=`")
                .map(|error| error.fix(site.span, ""))
        }
        "=" if site.rest.starts_with("=>") => error(
            "a predicate has no `=>`",
            "use `#` for the element, as in `filter(list, #.score > 3)`",
        ),
        "=" => replace("a single `=` does not compare", "=="),
        ">" if before.ends_with('<') => {
            let span = Span::new(before.len() - 1, site.span.end);
            error("`<>` is not an operator", "write `!=`").map(|error| error.fix(span, "!="))
        }
        "&" => replace("a single `&` is not an operator", "&&"),
        word @ ("AND" | "OR" | "IN") => {
            replace("operators are written in lower case", &word.to_lowercase())
        }
        "is" => error("`is` is not an operator", "write `== null` or `!= null`"),
        _ if before.ends_with('|') && !before.ends_with("||") => error(
            "a `|` must be followed by a call",
            "write `list | first()` to pipe a value, or `||` for \"or\"",
        ),
        _ => None,
    }
}

fn describe(rule: Rule) -> Option<&'static str> {
    Some(match rule {
        Rule::sequence | Rule::chain | Rule::operand | Rule::prefix | Rule::entry | Rule::whole => {
            "a value"
        }
        Rule::infix | Rule::operator => "an operator",
        Rule::word | Rule::name => "a name",
        Rule::assign => "`=`",
        Rule::else_word => "`else`",
        Rule::colon => "`:`",
        Rule::comma => "`,`",
        Rule::open_brace => "`{`",
        Rule::close_brace => "`}`",
        Rule::close_paren => "`)`",
        Rule::close_bracket => "`]`",
        _ => return None,
    })
}
