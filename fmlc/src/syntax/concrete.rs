//! The concrete tree that each grammar gives: every named token, with comments set aside.

use pest::error::{ErrorVariant, InputLocation};
use pest::iterators::Pair;
use pest::{Parser, RuleType};

use super::{MAX_NESTING, Span};

/// What the shared code must know about a grammar's rules.
pub(crate) trait Grammar: RuleType {
    type Parser: Parser<Self>;

    /// Whether the rule counts as a level towards the limit on nesting.
    fn nests(self) -> bool;

    /// Whether the rule may match between any two tokens.
    fn is_trivia(self) -> bool {
        false
    }
}

/// One match of a rule. Its span ends at its last token, and is an offset into the whole source.
#[derive(Debug)]
pub(crate) struct Node<R> {
    pub rule: R,
    pub span: Span,
    pub children: Vec<Node<R>>,
}

impl<R: Grammar> Node<R> {
    pub fn text<'a>(&self, source: &'a str) -> &'a str {
        source.get(self.span.start..self.span.end).unwrap_or_default()
    }

    pub fn child(&self, rule: R) -> Option<&Self> {
        self.all(rule).next()
    }

    pub fn all(&self, rule: R) -> impl Iterator<Item = &Self> {
        self.children.iter().filter(move |child| child.rule == rule)
    }
}

#[derive(Debug)]
pub(crate) struct Tree<R> {
    pub root: Node<R>,
    /// The comments inside the root's span, in order.
    pub comments: Vec<Span>,
}

#[derive(Debug)]
pub(crate) enum Failure<R> {
    /// The furthest place reached, and the rules that could have gone on from there.
    Unexpected {
        at: usize,
        expected: Vec<R>,
    },
    TooDeep {
        at: usize,
    },
}

/// Matches `rule` at the offset `start`. What follows the match is not looked at.
pub(crate) fn parse<R: Grammar>(
    rule: R,
    source: &str,
    start: usize,
) -> Result<Tree<R>, Failure<R>> {
    let rest = source.get(start..).unwrap_or_default();
    let mut pairs = R::Parser::parse(rule, rest).map_err(|error| {
        let (InputLocation::Pos(at) | InputLocation::Span((at, _))) = error.location;
        match error.variant {
            ErrorVariant::ParsingError { positives, .. } => {
                Failure::Unexpected { at: start + at, expected: positives }
            }
            // pest's own guard against running out of stack.
            ErrorVariant::CustomError { .. } => Failure::TooDeep { at: start + at },
        }
    })?;
    let pair = pairs.next().ok_or(Failure::Unexpected { at: start, expected: Vec::new() })?;
    let mut comments = Vec::new();
    let root = node(pair, start, 0, &mut comments)?;
    comments.retain(|comment| comment.start < root.span.end);
    Ok(Tree { root, comments })
}

fn node<R: Grammar>(
    pair: Pair<'_, R>,
    base: usize,
    depth: usize,
    comments: &mut Vec<Span>,
) -> Result<Node<R>, Failure<R>> {
    let place = |pair: &Pair<'_, R>| {
        let span = pair.as_span();
        Span::new(base + span.start(), base + span.end())
    };
    let (rule, mut span) = (pair.as_rule(), place(&pair));
    let depth = depth + usize::from(rule.nests());
    if depth > MAX_NESTING {
        return Err(Failure::TooDeep { at: span.start });
    }
    let inner = pair.into_inner();
    let mut children = Vec::with_capacity(inner.len());
    for pair in inner {
        if pair.as_rule().is_trivia() {
            comments.push(place(&pair));
        } else {
            children.push(node(pair, base, depth, comments)?);
        }
    }
    span.end = children.last().map_or(span.end, |last| last.span.end);
    Ok(Node { rule, span, children })
}
