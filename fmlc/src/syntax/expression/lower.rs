//! From an expression's concrete tree to `Expr`.

use super::Rule;
use crate::diagnostic::{Code, Diagnostic};
use crate::syntax::ast::Name;
use crate::syntax::errors::unsupported_feature;
use crate::syntax::expr::{Expr, ExprKind};
use crate::syntax::literal::{self, Dialect, Invalid};
use crate::syntax::{MAX_NESTING, Span, Spanned, Text, limits};

pub(super) type Node = crate::syntax::concrete::Node<Rule>;
pub(super) type Lowered<T = Expr> = Result<T, Diagnostic>;

/// The functions that take a predicate, which may stand between braces.
const WITH_PREDICATE: [&str; 15] = [
    "all",
    "any",
    "one",
    "none",
    "filter",
    "map",
    "count",
    "sum",
    "find",
    "findIndex",
    "findLast",
    "findLastIndex",
    "groupBy",
    "sortBy",
    "reduce",
];

pub(super) struct Lowering<'a> {
    text: &'a Text,
    /// How many more nodes `copy` may make.
    spare_copies: usize,
}

impl<'a> Lowering<'a> {
    pub fn new(text: &'a Text) -> Self {
        Self { text, spare_copies: 4 * text.value.len() }
    }

    pub fn span(&self, node: &Node) -> Span {
        self.text.place(node.span)
    }

    pub fn written(&self, node: &Node) -> &'a str {
        node.text(&self.text.value)
    }

    fn name(&self, node: &Node) -> Name {
        Spanned { value: self.written(node).to_owned(), span: self.span(node) }
    }

    pub fn error(&self, node: &Node, message: &str, help: &str) -> Diagnostic {
        Diagnostic::new(Code::ExprSyntax, self.span(node), message).help(help)
    }

    pub fn incomplete(&self, node: &Node) -> Diagnostic {
        self.error(node, "this expression is not complete", "finish it or remove it")
    }

    /// An operand that `a ?: b` or `a < b < c` uses twice. Nested, that doubles at each level.
    pub fn copy(&mut self, expr: &Expr) -> Lowered {
        let spare = self.spare_copies.checked_sub(limits::size(expr));
        self.spare_copies = spare.ok_or_else(|| {
            let message = "`?:` and chained comparisons are nested too deeply here";
            Diagnostic::new(Code::TooLarge, expr.span, message).help("name this part with `let`")
        })?;
        Ok(expr.clone())
    }

    /// Refuses a node with so many links that even building its tree would recurse too far.
    pub fn short_chain(&self, node: &Node, links: usize) -> Lowered<()> {
        if links > MAX_NESTING { Err(limits::too_deep(self.span(node))) } else { Ok(()) }
    }

    pub fn sequence(&mut self, node: &Node) -> Lowered {
        self.short_chain(node, node.children.len())?;
        let (last, steps) = node.children.split_last().ok_or_else(|| self.incomplete(node))?;
        if last.rule == Rule::binding {
            let message = "a `let` must be followed by the expression that uses it";
            return Err(self.error(last, message, "write `let x = 1; x + 1`"));
        }
        let mut body = self.expression(last)?;
        for step in steps.iter().rev() {
            let (name, value) = match (step.rule, step.children.as_slice()) {
                (Rule::binding, [_, name, _, value]) => (self.name(name), value),
                _ => (Spanned { value: String::new(), span: self.span(step) }, step),
            };
            let span = self.span(step).to(body.span);
            let value = ExprKind::Let(name, Box::new(self.expression(value)?), Box::new(body));
            body = Spanned { value, span };
        }
        Ok(body)
    }

    pub fn expression(&mut self, node: &Node) -> Lowered {
        let literal =
            |this: &Self, invalid: Invalid| this.error(node, &invalid.message, invalid.help);
        let written = self.written(node);
        let value = match (node.rule, node.children.as_slice()) {
            (Rule::sequence, _) => return self.sequence(node),
            (Rule::chain, _) => return self.chain(node),
            (Rule::call, _) => return self.call(node, None),
            (Rule::operand, [primary, links @ ..]) => {
                self.short_chain(node, links.len())?;
                let primary = self.expression(primary)?;
                return links.iter().try_fold(primary, |of, link| self.link(of, link));
            }
            (Rule::member, _) => {
                let start = node.span.start;
                let dot =
                    Spanned { value: ExprKind::Dot, span: self.text.locate(start, start + 1) };
                return self.link(dot, node);
            }
            (Rule::group, [inner, _]) => self.expression(inner)?.value,
            (Rule::if_else, [_, condition, _, then, _, _, otherwise @ ..]) => {
                let ([otherwise] | [_, otherwise, _]) = otherwise else {
                    return Err(self.incomplete(node));
                };
                let mut part = |node| self.expression(node).map(Box::new);
                ExprKind::If(part(condition)?, part(then)?, part(otherwise)?)
            }
            (Rule::list, _) => ExprKind::List(
                expressions(node).map(|item| self.expression(item)).collect::<Lowered<_>>()?,
            ),
            (Rule::braces, _) => ExprKind::Object(
                node.all(Rule::entry).map(|entry| self.entry(entry)).collect::<Lowered<_>>()?,
            ),
            (Rule::number, _) => {
                literal::number(written, Dialect::Expr).map_err(|error| literal(self, error))?
            }
            (Rule::string, _) => ExprKind::String(
                literal::string(written, Dialect::Expr).map_err(|error| literal(self, error))?,
            ),
            (Rule::name | Rule::pointer, _) => match written {
                "nil" | "null" => ExprKind::Null,
                "true" => ExprKind::Bool(true),
                "false" => ExprKind::Bool(false),
                "#" => ExprKind::Dot,
                name => ExprKind::Name(name.to_owned()),
            },
            _ => return Err(self.incomplete(node)),
        };
        Ok(Spanned { value, span: self.span(node) })
    }

    /// `of` followed by a field, method, index or slice.
    fn link(&mut self, of: Expr, link: &Node) -> Lowered {
        let span = of.span.to(self.span(link));
        let of = Box::new(of);
        let mut part = |node| self.expression(node).map(Box::new);
        let value = match (link.rule, link.children.as_slice()) {
            (Rule::member, [_, name]) => ExprKind::Field(of, self.name(name)),
            (Rule::member, [_, name, arguments]) => {
                let arguments = expressions(arguments).map(|argument| self.expression(argument));
                let arguments = arguments.collect::<Lowered<_>>()?;
                ExprKind::Method(of, self.name(name), arguments)
            }
            (_, [index, _]) if index.rule != Rule::slice_colon => ExprKind::Index(of, part(index)?),
            (_, parts) => {
                let mut sides = parts.split(|part| part.rule == Rule::slice_colon).map(|side| {
                    side.first().filter(|bound| is_expression(bound)).map(&mut part).transpose()
                });
                let from = sides.next().transpose()?.flatten();
                ExprKind::Slice(of, from, sides.next().transpose()?.flatten())
            }
        };
        Ok(Spanned { value, span })
    }

    pub fn call(&mut self, node: &Node, piped: Option<Expr>) -> Lowered {
        let [function, written] = node.children.as_slice() else {
            return Err(self.incomplete(node));
        };
        let span = piped.as_ref().map_or(self.span(node), |piped| piped.span.to(self.span(node)));
        if let Some(error) = unsupported_feature(self.written(function), self.span(function)) {
            return Err(error);
        }
        let takes_predicate = WITH_PREDICATE.contains(&self.written(function));
        let mut arguments = Vec::from_iter(piped);
        for argument in expressions(written) {
            let body = braced(argument).filter(|_| takes_predicate && arguments.len() == 1);
            arguments.push(self.expression(body.unwrap_or(argument))?);
        }
        Ok(Spanned { value: ExprKind::Call(self.name(function), arguments), span })
    }

    fn entry(&mut self, entry: &Node) -> Lowered<(Expr, Expr)> {
        let [key, _, value] = entry.children.as_slice() else {
            let message = "this entry of an object has no `:`";
            return Err(self.error(entry, message, "write `{key: value}`"));
        };
        let key = match key.rule {
            Rule::word | Rule::number => {
                let Spanned { value, span } = self.name(key);
                Spanned { value: ExprKind::String(value), span }
            }
            Rule::string => self.expression(key)?,
            _ if self.written(key).starts_with('(') => self.expression(key)?,
            _ => {
                let message = "a key is a word, a number, a string or an expression in parentheses";
                return Err(self.error(
                    key,
                    message,
                    "put it in quotes, or in `( )` to compute it",
                ));
            }
        };
        Ok((key, self.expression(value)?))
    }
}

fn is_expression(node: &Node) -> bool {
    matches!(node.rule, Rule::chain | Rule::if_else | Rule::sequence)
}

pub(super) fn expressions(node: &Node) -> impl Iterator<Item = &Node> {
    node.children.iter().filter(|child| is_expression(child))
}

/// The body of an argument that is `{ body }` and nothing else.
fn braced(argument: &Node) -> Option<&Node> {
    fn only(node: &Node) -> Option<&Node> {
        node.children.first().filter(|_| node.children.len() == 1)
    }
    let braces = only(only(argument)?).filter(|node| node.rule == Rule::braces)?;
    let [entry, _] = braces.children.as_slice() else { return None };
    only(entry)
}
