//! Syntax highlighting. Each layer overrides the last: the plan's tokens, the templates and expressions
//! inside them, and then the names that the checker resolved.

use crate::check::{Index, SymbolKind};
use crate::on_large_stack;
use crate::syntax::concrete::{self, Grammar};
use crate::syntax::plan::values::{decode, verbatim};
use crate::syntax::plan::{self, Document, LINE_ENDS, Node, Rule};
use crate::syntax::{Span, Text};

/// What a stretch of source is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Highlight {
    Comment,
    Annotation,
    String,
    Number,
    Operator,
    Name(SymbolKind),
}

const KEYWORD: Option<Highlight> = Some(Highlight::Name(SymbolKind::Keyword));

/// The coloured stretches in order. None overlaps another, or runs over the end of a line.
pub fn highlight(source: &str, index: &Index) -> Vec<(Span, Highlight)> {
    let mut highlighter = Highlighter { source, colours: vec![None; source.len()] };
    on_large_stack(|| highlighter.document());
    for (span, symbol) in index.mentions.iter().filter(|it| it.1.kind != SymbolKind::File) {
        highlighter.paint(*span, Some(Highlight::Name(symbol.kind)));
    }
    source
        .match_indices(LINE_ENDS)
        .for_each(|(at, _)| highlighter.paint(Span::new(at, at + 1), None));
    let mut end = 0;
    let runs = highlighter.colours.chunk_by(|a, b| a == b).filter_map(|run| {
        end += run.len();
        Some((Span::new(end - run.len(), end), (*run.first()?)?))
    });
    runs.collect()
}

struct Highlighter<'a> {
    source: &'a str,
    /// One for each byte.
    colours: Vec<Option<Highlight>>,
}

impl Highlighter<'_> {
    fn paint(&mut self, span: Span, colour: Option<Highlight>) {
        self.colours.get_mut(span.start..span.end).unwrap_or_default().fill(colour);
    }

    fn document(&mut self) {
        let Document { blocks, mut comments, .. } = Document::read(self.source);
        for block in blocks {
            match block {
                Ok(block) => self.node(&block, block.rule),
                Err(broken) => {
                    let source = &self.source[..broken.span.end];
                    if let Ok(tokens) = concrete::parse(Rule::tokens, source, broken.span.start) {
                        self.node(&tokens.root, Rule::tokens);
                        comments.extend(tokens.comments);
                    }
                }
            }
        }
        for comment in comments {
            let text = self.source[comment.start + 1..comment.end].trim_start();
            let colour =
                if text.starts_with('@') { Highlight::Annotation } else { Highlight::Comment };
            self.paint(comment, Some(colour));
        }
    }

    fn node(&mut self, node: &Node, holder: Rule) {
        use Rule::*;
        let source = self.source;
        match node.rule {
            session_argument => return self.session_argument(node),
            prompt => {
                let text = plan::prompt::text(node, source);
                self.paint(text.span, Some(Highlight::String));
                self.paint(Span::new(text.span.start, text.span.start + 1), KEYWORD);
                return self.template(&text);
            }
            string => {
                self.paint(node.span, Some(Highlight::String));
                return self.template(&decode(source, node.span).0);
            }
            wrapped => {
                self.paint(node.span, Some(Highlight::Operator));
                return self.expression(&verbatim(source, node.span, "$(".len()));
            }
            _ => node.children.iter().for_each(|child| self.node(child, node.rule)),
        }
        let colour = match (node.rule, holder) {
            (number, _) => Highlight::Number,
            (arrow | bar | question, _) => Highlight::Operator,
            (word, field | entry | argument | parameter_argument) => {
                Highlight::Name(SymbolKind::Field)
            }
            (word, type_of) | (reference, _) => Highlight::Name(SymbolKind::Component),
            (word, set | destination) => Highlight::Name(SymbolKind::Variable),
            (word | script, _) => return,
            // What is left of the tokens is keywords and punctuation.
            _ if node.children.is_empty() && node.text(source).starts_with(char::is_alphabetic) => {
                Highlight::Name(SymbolKind::Keyword)
            }
            _ => return,
        };
        self.paint(node.span, Some(colour));
    }

    fn session_argument(&mut self, argument: &Node) {
        let [key, _, value] = argument.children.as_slice() else { return };
        self.paint(key.span, Some(Highlight::Name(SymbolKind::Field)));
        self.paint(value.span, Some(Highlight::String));
        if matches!(
            key.text(self.source),
            "expect" | "iterate" | "until" | "rounds" | "approve" | "once"
        ) {
            self.expression(&match value.rule {
                Rule::string => decode(self.source, value.span).0,
                _ => Text::written(self.source, value.span),
            });
        }
    }

    fn expression(&mut self, text: &Text) {
        use crate::syntax::expression::Rule::*;
        let Ok(tree) = concrete::parse(whole, &text.value, 0) else { return };
        self.embedded(text, &tree.root, |rule| match rule {
            string => Some(Highlight::String),
            number => Some(Highlight::Number),
            operator | prefix | not_word | bar | question => Some(Highlight::Operator),
            let_word | if_word | else_word => KEYWORD,
            function => Some(Highlight::Name(SymbolKind::Function)),
            name | pointer => Some(Highlight::Name(SymbolKind::Variable)),
            word => Some(Highlight::Name(SymbolKind::Field)),
            _ => None,
        });
    }

    fn template(&mut self, text: &Text) {
        use crate::syntax::template::Rule::*;
        let mut at = 0;
        while let Some(start) = text.value[at..].find("{{").map(|found| at + found) {
            // Going on could take a scan to the end for each `{{`.
            let Ok(tree) = concrete::parse(action, &text.value, start) else { return };
            self.embedded(text, &tree.root, |rule| match rule {
                action | close | trim_left | declare | assign => Some(Highlight::Operator),
                comment => Some(Highlight::Comment),
                string | character => Some(Highlight::String),
                number => Some(Highlight::Number),
                word => Some(Highlight::Name(SymbolKind::Function)),
                variable | dot => Some(Highlight::Name(SymbolKind::Variable)),
                field => Some(Highlight::Name(SymbolKind::Field)),
                pipeline | bindings | command | operand | group | close_paren => None,
                _ => KEYWORD,
            });
            at = tree.root.span.end;
        }
    }

    fn embedded<R: Grammar>(
        &mut self,
        text: &Text,
        node: &concrete::Node<R>,
        colour: fn(R) -> Option<Highlight>,
    ) {
        self.paint(text.locate(node.span.start, node.span.end), colour(node.rule));
        node.children.iter().for_each(|child| self.embedded(text, child, colour));
    }
}
