//! Names, strings and values.

use super::lower::Lowering;
use super::{Node, Rule};
use crate::diagnostic::{Code, Diagnostic};
use crate::syntax::ast::{Entry, Name, Value, ValueKind};
use crate::syntax::expr::ExprKind;
use crate::syntax::literal::{self, Dialect, Escaped, Invalid};
use crate::syntax::{Span, Spanned, Text};

/// What a bare word means where a value is due.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum BareWords {
    Strings,
    Errors,
}

fn error(span: Span, invalid: Invalid) -> Diagnostic {
    Diagnostic::new(Code::Syntax, span, invalid.message).help(invalid.help)
}

/// The text between the first `open` bytes of `span` and its last one, which has no escapes.
pub(crate) fn verbatim(source: &str, span: Span, open: usize) -> Text {
    let mut text = Text::new(span, span.start + open);
    text.push_lines(&source[span.start + open..span.end - 1], span.start + open);
    text
}

/// The string at `span`, and its first bad escape. Bad escapes stay as they are written.
pub(crate) fn decode(source: &str, span: Span) -> (Text, Option<Diagnostic>) {
    if source[span.start..].starts_with('`') {
        return (verbatim(source, span, 1), None);
    }
    let (mut at, end) = (span.start + 1, span.end - 1);
    let mut text = Text::new(span, at);
    let mut first_error = None;
    while let Some(slash) = source[at..end].find('\\').map(|found| at + found) {
        text.push(&source[at..slash], at);
        let (character, length) = match literal::escape(&source[slash..end], Dialect::Json) {
            Some((Escaped::Char(character), length)) => (character, length),
            _ => {
                let place = Span::new(slash, slash + 1);
                first_error.get_or_insert_with(|| {
                    error(place, literal::bad_escape(&source[slash..end])).fix(place, "\\\\")
                });
                ('\\', 1)
            }
        };
        text.push(character.encode_utf8(&mut [0; 4]), slash);
        at = slash + length;
    }
    text.push(&source[at..end], at);
    (text, first_error)
}

/// An `Int` or a `Float`.
pub(super) fn number(source: &str, node: &Node) -> Result<ValueKind, Diagnostic> {
    Ok(match literal::number(node.text(source), Dialect::Json) {
        Ok(ExprKind::Int(int)) => ValueKind::Int(int),
        Ok(ExprKind::Float(float)) => ValueKind::Float(float),
        Ok(_) => ValueKind::Null,
        Err(invalid) => return Err(error(node.span, invalid)),
    })
}

pub(super) fn is_value(node: &&Node) -> bool {
    use Rule::*;
    matches!(node.rule, string | number | boolean | null | list | object | wrapped | word)
}

impl Lowering<'_> {
    /// A string's content, or any other token as it is written.
    pub fn text(&mut self, node: &Node) -> Text {
        if node.rule == Rule::string {
            let (text, error) = decode(self.source, node.span);
            self.errors.extend(error);
            return text;
        }
        Text::written(self.source, node.span)
    }

    pub fn name(&mut self, node: &Node) -> Name {
        Spanned { value: self.text(node).value, span: node.span }
    }

    /// An unquoted session argument, without the plan's comments inside it.
    pub fn bare_expression(&self, node: &Node) -> Text {
        let mut text = Text::new(node.span, node.span.start);
        let mut end = node.span.start;
        for piece in &node.children {
            let gap = &self.source[end..piece.span.start];
            text.push(if gap.contains(super::LINE_ENDS) { "\n" } else { gap }, end);
            text.push_lines(piece.text(self.source), piece.span.start);
            end = piece.span.end;
        }
        text
    }

    /// The `key = value` and `key: value` pairs directly under `node`.
    pub fn entries(&mut self, node: &Node, words: BareWords) -> Vec<Entry> {
        let pairs =
            node.children.iter().filter(|it| matches!(it.rule, Rule::argument | Rule::entry));
        let entries = pairs.filter_map(|pair| {
            let [key, _, value] = pair.children.as_slice() else { return None };
            Some(Entry { key: self.name(key), value: self.value(value, words) })
        });
        entries.collect()
    }

    pub fn value(&mut self, node: &Node, words: BareWords) -> Value {
        let value = match node.rule {
            Rule::null => ValueKind::Null,
            Rule::boolean => ValueKind::Bool(node.text(self.source) == "true"),
            Rule::number => number(self.source, node).unwrap_or_else(|error| {
                self.errors.push(error);
                ValueKind::Int(0)
            }),
            Rule::list => {
                let items = node.children.iter().filter(is_value);
                ValueKind::List(items.map(|item| self.value(item, words)).collect())
            }
            Rule::object => ValueKind::Object(self.entries(node, words)),
            Rule::wrapped => ValueKind::Expr(verbatim(self.source, node.span, "$(".len())),
            _ => {
                if node.rule == Rule::word && words == BareWords::Errors {
                    self.errors.push(bare_word(node.text(self.source), node.span));
                }
                ValueKind::String(self.text(node))
            }
        };
        Spanned { value, span: node.span }
    }
}

fn bare_word(word: &str, span: Span) -> Diagnostic {
    let replacement = match word.to_lowercase().as_str() {
        "nil" | "none" | "null" => "null".to_owned(),
        truth @ ("true" | "false") => truth.to_owned(),
        "it" | "index" | "params" | "vars" | "context" | "reply" | "previous" | "iteration" => {
            format!("$({word})")
        }
        _ => format!("\"{word}\""),
    };
    Diagnostic::new(Code::Syntax, span, format!("the bare word `{word}` is not a value"))
        .help(format!("write `{replacement}`"))
        .fix(span, replacement)
}
