//! The style: where spaces go, and what may share a line.

use crate::syntax::Span;
use crate::syntax::plan::{LINE_ENDS, Node, Rule};

const INDENT: usize = 4;

pub(super) enum Piece<'a> {
    /// Text, and the source that it stands for.
    Token(&'a str, Span),
    Gap(Gap),
    Prompt(&'a Node),
    Group(Group<'a>),
}

/// What stands between two tokens, from the least to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Gap {
    Nothing,
    Space,
    Line,
    /// A new line, after a blank one if the author left any.
    LineOrBlank,
    Blank,
}

/// Items between brackets: all on one line, or else one to a line.
pub(super) struct Group<'a> {
    pub style: Style,
    pub open: (&'a str, Span),
    pub items: Vec<Vec<Piece<'a>>>,
    pub close: (&'a str, Span),
    /// On one line; absent if it may not stand on one.
    pub width: Option<usize>,
    /// How much deeper its items stand when each has a line.
    pub indent: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Style {
    /// `{ a, b }`, with no commas when each has a line.
    Block,
    /// `[a, b]` or `{a: 1}`.
    Value,
    /// `(a, b)`, where the brackets stay with the first and last item.
    Arguments,
}

pub(super) fn file<'a>(source: &'a str, blocks: impl Iterator<Item = &'a Node>) -> Vec<Piece<'a>> {
    let mut pieces = Vec::new();
    for block in blocks {
        let stands_apart = matches!(
            block.rule,
            Rule::session
                | Rule::components
                | Rule::transformer
                | Rule::tool_block
                | Rule::returns
                | Rule::test_block
        );
        let gap = if stands_apart { Gap::Blank } else { Gap::LineOrBlank };
        pieces.push(Piece::Gap(gap));
        Layout { source, in_parameter: block.rule == Rule::parameter }.node(block, &mut pieces);
        pieces.push(Piece::Gap(gap));
    }
    pieces
}

struct Layout<'a> {
    source: &'a str,
    in_parameter: bool,
}

impl<'a> Layout<'a> {
    fn node(&self, node: &'a Node, pieces: &mut Vec<Piece<'a>>) {
        match node.rule {
            Rule::prompt => return pieces.push(Piece::Prompt(node)),
            Rule::bare_expression => return self.bare_expression(node, pieces),
            _ if node.children.is_empty() => {
                return pieces.push(Piece::Token(node.text(self.source), node.span));
            }
            _ => {}
        }
        let is_member =
            |it: &Node| matches!(it.rule, Rule::fields | Rule::reference | Rule::grouped);
        let has_members = node.rule == Rule::type_of && node.children.iter().any(is_member);
        let mut rest = node.children.as_slice();
        let mut previous = None;
        while let Some(child) = rest.first() {
            let is_union = has_members && child.rule != Rule::list_of;
            if previous
                .is_some_and(|previous| is_union || is_spaced(node.rule, previous, child.rule))
            {
                pieces.push(Piece::Gap(Gap::Space));
            }
            let closer = closer(child.rule);
            let length = closer.and_then(|closer| rest.iter().position(|it| it.rule == closer));
            match rest.split_off(..=length.unwrap_or(0)).unwrap_or_default() {
                [open, items @ .., close] => pieces.push(self.group(node, open, items, close)),
                _ if (node.rule, child.rule) == (Rule::entry, Rule::equals) => {
                    pieces.push(Piece::Token(":", child.span));
                }
                _ => self.node(child, pieces),
            }
            previous = Some(child.rule);
        }
    }

    fn group(&self, holder: &Node, open: &Node, items: &'a [Node], close: &Node) -> Piece<'a> {
        let items = items.iter().filter(|item| item.rule != Rule::comma).map(|item| {
            let mut pieces = Vec::new();
            self.node(item, &mut pieces);
            pieces
        });
        let items: Vec<_> = items.collect();
        let (style, max_per_line) = match holder.rule {
            _ if open.rule == Rule::open_paren => (Style::Arguments, usize::MAX),
            Rule::list | Rule::list_of | Rule::object => (Style::Value, usize::MAX),
            Rule::statements | Rule::components | Rule::signature | Rule::test_body => {
                (Style::Block, 0)
            }
            _ if self.in_parameter => (Style::Block, usize::MAX),
            _ => (Style::Block, 1),
        };
        let indent = match (style, holder.children.first()) {
            _ if holder.rule == Rule::grouped => 0,
            (Style::Arguments, Some(keyword)) => keyword.text(self.source).len() + "(".len(),
            _ => INDENT,
        };
        let punctuation = if style == Style::Block { 2 * items.len() + 2 } else { 2 * items.len() };
        let width = items.iter().flatten().map(width).sum::<Option<usize>>();
        Piece::Group(Group {
            style,
            open: (open.text(self.source), open.span),
            close: (close.text(self.source), close.span),
            width: width.filter(|_| items.len() <= max_per_line).map(|it| it + punctuation),
            items,
            indent,
        })
    }

    /// Its text goes into the generated code, so its spaces and line breaks stay.
    fn bare_expression(&self, node: &Node, pieces: &mut Vec<Piece<'a>>) {
        let mut lines: Vec<Span> = Vec::new();
        for part in &node.children {
            match lines.last_mut() {
                Some(line) if !self.source[line.end..part.span.start].contains(LINE_ENDS) => {
                    line.end = part.span.end;
                }
                _ => lines.push(part.span),
            }
        }
        for line in lines {
            pieces.push(Piece::Token(&self.source[line.start..line.end], line));
            pieces.push(Piece::Gap(Gap::Line));
        }
        // Expr's own comment would swallow a `,` or `)` on its line.
        let after = self.source[node.span.end..].starts_with(LINE_ENDS);
        if !(after && node.children.last().is_some_and(|it| it.text(self.source).contains("//"))) {
            pieces.pop();
        }
    }
}

fn closer(opener: Rule) -> Option<Rule> {
    match opener {
        Rule::open_paren => Some(Rule::close_paren),
        Rule::open_brace => Some(Rule::close_brace),
        Rule::open_bracket => Some(Rule::close_bracket),
        _ => None,
    }
}

/// Whether a space stands between two parts of `holder`.
fn is_spaced(holder: Rule, left: Rule, right: Rule) -> bool {
    use Rule::*;
    !matches!(
        (holder, left, right),
        (parameter_argument | session_argument | type_of | choices | code, ..)
            | (_, _, open_paren | question | colon)
            | (entry, _, equals)
            | (destination, colon, _)
    )
}

fn width(piece: &Piece) -> Option<usize> {
    match piece {
        Piece::Token(text, _) => (!text.contains(LINE_ENDS)).then(|| text.chars().count()),
        Piece::Gap(gap) => (*gap == Gap::Space).then_some(1),
        Piece::Prompt(_) => None,
        Piece::Group(group) => group.width,
    }
}
