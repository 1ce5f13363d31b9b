//! Diagnostics for a block that does not parse.

mod expected;

use super::blocks::{KEYWORDS, STATEMENTS, TEST_STATEMENTS, block_keyword};
use super::{BLANK, LINE_ENDS, Rule, indent_at, line_start, starts_line};
use crate::diagnostic::{Code, Diagnostic};
use crate::syntax::errors::{ErrorSite, unsupported_feature};
use crate::syntax::{Span, concrete};

const UNWRAPPED: &str = "an expression must stand inside `$(…)` here";

struct ParseFailure<'a> {
    source: &'a str,
    /// The start of the block, up to its name.
    heading: Span,
    site: ErrorSite<'a>,
    expected: &'a [Rule],
    /// The word just before the site, if there is one.
    previous: &'a str,
    /// Where that word starts.
    previous_start: usize,
}

/// The error for the block that starts with `heading`.
pub(super) fn explain(source: &str, heading: Span, at: usize, expected: &[Rule]) -> Diagnostic {
    let site = ErrorSite::new(source, at);
    let before = site.before.trim_end_matches(BLANK);
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    let previous_start =
        before.trim_end_matches(is_word).len().max(heading.start).min(before.len());
    let previous = &before[previous_start..];
    let failed = ParseFailure { source, heading, site, expected, previous, previous_start };
    let recognizers = [
        ParseFailure::unsupported,
        ParseFailure::inner_quote,
        ParseFailure::unclosed,
        ParseFailure::misplaced,
        ParseFailure::foreign_syntax,
        ParseFailure::misspelt,
    ];
    let recognized =
        site.typographic(Code::Syntax).or_else(|| recognizers.iter().find_map(|it| it(&failed)));
    recognized.unwrap_or_else(|| failed.unexpected())
}

fn suggest(message: &str, span: Span, replacement: &str) -> Diagnostic {
    let help = format!("write `{replacement}`");
    Diagnostic::new(Code::Syntax, span, message).help(help).fix(span, replacement)
}

impl ParseFailure<'_> {
    fn expects(&self, rule: Rule) -> bool {
        self.expected.contains(&rule)
    }

    fn is_value_start(&self, at: usize) -> bool {
        let before = self.source[..at].trim_end();
        before.ends_with(['=', ':', ',', '[']) || before.ends_with("return")
    }

    fn at_top(&self) -> bool {
        self.site.span.start == self.heading.start
    }

    fn error(&self, message: &str, help: &str) -> Diagnostic {
        Diagnostic::new(Code::Syntax, self.site.span, message).help(help)
    }

    /// Replaces the first `length` bytes from the site.
    fn suggest(&self, message: &str, length: usize, replacement: &str) -> Diagnostic {
        suggest(
            message,
            Span::new(self.site.span.start, self.site.span.start + length),
            replacement,
        )
    }

    fn unsupported(&self) -> Option<Diagnostic> {
        let ErrorSite { token, rest, span, .. } = self.site;
        if token == "(" {
            let end = self.previous_start + self.previous.len();
            return unsupported_feature(self.previous, Span::new(self.previous_start, end));
        }
        unsupported_feature(token, span)
            .filter(|_| rest[token.len()..].trim_start().starts_with('('))
    }

    /// A `"` that was meant to stand inside a string, and has ended it.
    fn inner_quote(&self) -> Option<Diagnostic> {
        let ErrorSite { before, token, span, .. } = self.site;
        let start = line_start(self.source, span.start);
        let line = self.source[start..].split(LINE_ENDS).next()?;
        let cuts_action = || {
            let mut quotes = line.match_indices('"').filter(|it| !line[..it.0].ends_with('\\'));
            std::iter::from_fn(|| Some((quotes.next()?.0, quotes.next()?.0)))
                .find(|&(open, close)| {
                    let inside = &line[open..close];
                    inside.rfind("{{") > inside.rfind("}}") && line[close..].contains("}}")
                })
                .map(|(_, close)| start + close)
        };
        let touches_word = before.ends_with('"')
            && span.start == before.len()
            && token.starts_with(char::is_alphanumeric);
        let at = cuts_action().or_else(|| touches_word.then(|| span.start - 1));
        let at = at.filter(|&at| at <= span.start)?;
        let help = "inside a string write `\\\"`, or put the whole string between backticks";
        Some(
            Diagnostic::new(Code::Syntax, Span::new(at, at + 1), "this `\"` ends the string")
                .help(help),
        )
    }

    fn unclosed(&self) -> Option<Diagnostic> {
        let ErrorSite { token, rest, span, .. } = self.site;
        let fails = |rule| concrete::parse(rule, self.source, span.start).is_err();
        let (message, help) = match token {
            "\"" if fails(Rule::string) => (
                "this string is not closed on its line",
                "end it with `\"`; text of several lines goes between backticks",
            ),
            "`" if fails(Rule::string) => ("this string is never closed", "end it with a backtick"),
            "$" if rest.starts_with("$(") && fails(Rule::wrapped) => (
                "this `$(` is never closed",
                "close each bracket and string in it, then add `)` outside any comment",
            ),
            "(" if self.previous == "code" && fails(Rule::script) => (
                "this `code(` is never closed",
                "close each bracket and string in the script, then add `)`",
            ),
            _ => return self.unclosed_block(),
        };
        Some(self.error(message, help))
    }

    fn unclosed_block(&self) -> Option<Diagnostic> {
        let ErrorSite { token, rest, span, .. } = self.site;
        let starts_block = |at: usize| {
            at > self.heading.start
                && starts_line(self.source, at)
                && indent_at(self.source, at) <= indent_at(self.source, self.heading.start)
                && block_keyword(&self.source[at..]).is_some()
        };
        let here = (rest.is_empty() || starts_block(span.start)) && self.expects(Rule::close_brace);
        // Among fields or arguments, the next block's keyword has been read as a name.
        let as_name = token == "(" && starts_block(self.previous_start);
        if !(here || as_name) {
            return None;
        }
        let keyword =
            self.source[self.heading.start..].split(|c: char| !c.is_alphabetic()).next()?;
        let help = match keyword {
            "session" => {
                "add the missing `}`; one on a prompt's line, or indented deeper than its `-`, \
                 is part of the prompt"
            }
            "parameter" => "add the missing `)` or `}`",
            _ => "add the missing `}`",
        };
        let message = format!("this `{keyword}` is never closed");
        let error = Diagnostic::new(Code::Syntax, self.heading, message).help(help);
        Some(error.related(span, "it is still open here"))
    }

    /// Valid syntax in the wrong place.
    fn misplaced(&self) -> Option<Diagnostic> {
        let ErrorSite { token, rest, span, .. } = self.site;
        let in_body = self.expects(Rule::context) || self.expects(Rule::context_word);
        let first_on_line = starts_line(self.source, span.start);
        let is_marker = matches!(token, "+" | "-") && !rest.starts_with("->");
        let line = &self.source[line_start(self.source, span.start)..span.start];
        let (message, help) = if matches!(token, "+" | "-" | "*")
            && line.trim_start().starts_with("set ")
        {
            (UNWRAPPED.to_owned(), "write it as in `set total = $(1 + 2)`")
        } else if self.at_top() && (is_marker || STATEMENTS.contains(&token)) {
            let what = if is_marker { "a prompt".to_owned() } else { format!("`{token}`") };
            let help = match token {
                "use" => "write `require` here, and `use` in each session that needs the tool",
                "schema" => "move it into a session, or a named one into `components { … }`",
                _ => "move it inside `session(\"name\") { … }`",
            };
            (format!("{what} cannot stand outside a session"), help)
        } else if self.at_top() && token != "params" && TEST_STATEMENTS.contains(&token) {
            (
                format!("`{token}` cannot stand outside a test"),
                "move it inside `test(\"name\") { … }`",
            )
        } else if self.at_top() && token == "}" {
            ("this `}` closes nothing".to_owned(), "remove it")
        } else if !in_body {
            return None;
        } else if is_marker && !first_on_line {
            let message = format!("a prompt's `{token}` must stand first on its line");
            (message, "start a new line for it, and another for what follows the prompt")
        } else if is_marker {
            let message = format!("a prompt's `{token}` must be followed by a space");
            return Some(self.error(&message, "add one").fix(span, format!("{token} ")));
        } else if KEYWORDS.contains(&token) {
            (format!("`{token}` cannot stand inside a session"), "move it to the top level")
        } else if matches!(token, "after" | "expect" | "iterate" | "target" | "until" | "rounds") {
            let help = "write it after the name, as in `session(\"b\", after=\"a\") {`";
            (format!("`{token}` is an argument of a session, not a statement"), help)
        } else {
            return None;
        };
        Some(self.error(&message, help))
    }

    /// Syntax borrowed from another language.
    fn foreign_syntax(&self) -> Option<Diagnostic> {
        let ErrorSite { token, rest, before, span } = self.site;
        let line = rest.split(LINE_ENDS).next().unwrap_or_default();
        let wants_type = self.expects(Rule::type_of);
        Some(match token {
            "/" if rest.starts_with("//") => self.suggest("a comment starts with `#`", 2, "#"),
            "/" if rest.starts_with("/*") => {
                self.error("a comment starts with `#`", "put `#` at the start of each of its lines")
            }
            ";" => self.error("FML has no `;`", "remove it").fix(span, ""),
            "'" => {
                let (inside, _) = line[1..].split_once('\'')?;
                let string = format!("\"{}\"", inside.replace('"', "\\\""));
                self.suggest("a string stands between `\"` or backticks", inside.len() + 2, &string)
            }
            ":" if self.expects(Rule::equals) => self.suggest("a value is given with `=`", 1, "="),
            "=" if rest.starts_with("=>") => self.suggest("a result is sent on with `->`", 2, "->"),
            "=" if self.expects(Rule::colon) => {
                self.suggest("a field's type follows a `:`", 1, ":")
            }
            "?" if before
                .trim_end()
                .ends_with(|c: char| c.is_alphanumeric() || "]}".contains(c)) =>
            {
                self.error("`?` follows a field's name, not its type", "write `name?: type`")
            }
            "|" if before.trim_end().ends_with("[]") => self.error(
                "a list cannot stand before `|`",
                "for a list of either, write `($A | $B)[]`",
            ),
            "[" if wants_type => {
                self.error("a list's `[]` follows its type", "write `string[]` or `{ a: int }[]`")
            }
            "<" if self.expects(Rule::list_of) || self.expects(Rule::open_bracket) => self
                .error("a type takes no `<…>`", "write a list as `string[]`, and a map as `any`"),
            "{" if rest.starts_with("{{") || before.ends_with('{') => self.error(
                "a template must stand inside a string",
                "write \"{{ .params.x }}\" for text, or `$(params.x)` for the value itself",
            ),
            "." if self.is_value_start(self.previous_start) => {
                let end = line.find(|c: char| !(c.is_alphanumeric() || "._".contains(c)));
                let span = Span::new(self.previous_start, span.start + end.unwrap_or(line.len()));
                let path = &self.source[span.start..span.end];
                match self.previous {
                    "params" | "vars" | "context" | "it" | "reply" | "previous" => {
                        suggest(UNWRAPPED, span, &format!("$({path})"))
                    }
                    "" => return None,
                    _ => suggest("text stands in quotes here", span, &format!("\"{path}\"")),
                }
            }
            _ if self.expected.iter().all(|it| matches!(it, Rule::string | Rule::COMMENT))
                && before.trim_end().ends_with('(')
                && token.starts_with(char::is_alphabetic) =>
            {
                let end = line.find([')', ',']).unwrap_or(line.len());
                let name = line[..end].trim_end();
                self.suggest("a name stands in quotes here", name.len(), &format!("\"{name}\""))
            }
            _ => return None,
        })
    }
}
