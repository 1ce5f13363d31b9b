//! Precedence climbing over a flat chain of operands and operators, with Expr's table.

use super::Rule;
use super::lower::{Lowered, Lowering, Node, expressions};
use crate::syntax::Spanned;
use crate::syntax::expr::{Binary, Expr, ExprKind, Unary};

const COMPARISON: u16 = 20;

fn binary(written: &str) -> Option<(Binary, u16)> {
    use Binary::*;
    Some(match written {
        "or" | "||" => (Or, 10),
        "and" | "&&" => (And, 15),
        "==" => (Equal, COMPARISON),
        "!=" => (NotEqual, COMPARISON),
        "<" => (Less, COMPARISON),
        "<=" => (LessOrEqual, COMPARISON),
        ">" => (Greater, COMPARISON),
        ">=" => (GreaterOrEqual, COMPARISON),
        "in" => (In, COMPARISON),
        "matches" => (Matches, COMPARISON),
        "contains" => (Contains, COMPARISON),
        "startsWith" => (StartsWith, COMPARISON),
        "endsWith" => (EndsWith, COMPARISON),
        ".." => (Range, 25),
        "+" => (Add, 30),
        "-" => (Subtract, 30),
        "*" => (Multiply, 60),
        "/" => (Divide, 60),
        "%" => (Remainder, 60),
        "**" | "^" => (Power, 100),
        "??" => (Coalesce, 500),
        _ => return None,
    })
}

fn unary(written: &str) -> (Unary, u16) {
    match written {
        "-" => (Unary::Negate, 90),
        "+" => (Unary::Plus, 90),
        _ => (Unary::Not, 50),
    }
}

fn orders(operator: Binary) -> bool {
    use Binary::*;
    matches!(operator, Less | LessOrEqual | Greater | GreaterOrEqual)
}

fn join(operator: Spanned<Binary>, left: Expr, right: Expr) -> Expr {
    let span = left.span.to(right.span);
    Spanned { value: ExprKind::Binary(operator, Box::new(left), Box::new(right)), span }
}

/// What is left of a chain.
struct Rest<'n> {
    chain: &'n Node,
    parts: &'n [Node],
}

impl Lowering<'_> {
    pub fn chain(&mut self, chain: &Node) -> Lowered {
        self.short_chain(chain, chain.children.len() - chain.all(Rule::operand).count())?;
        let mut rest = Rest { chain, parts: &chain.children };
        let condition = self.climb(&mut rest, 0)?;
        let Some(ternary) = rest.parts.first() else { return Ok(condition) };
        let (then, otherwise) = match expressions(ternary).collect::<Vec<_>>()[..] {
            [then, otherwise] => (self.expression(then)?, otherwise),
            [otherwise] => (self.copy(&condition)?, otherwise),
            _ => return Err(self.incomplete(ternary)),
        };
        let otherwise = Box::new(self.expression(otherwise)?);
        let value = ExprKind::If(Box::new(condition), Box::new(then), otherwise);
        Ok(Spanned { value, span: self.span(chain) })
    }

    /// Reads a term, and every operator after it that binds at least as tightly as `weakest`.
    fn climb(&mut self, rest: &mut Rest, weakest: u16) -> Lowered {
        let mut left = self.term(rest)?;
        let mut after_coalesce = false;
        loop {
            if let Some(pipe) = rest.parts.first().filter(|_| weakest == 0)
                && let Some(call) = pipe.child(Rule::call)
            {
                rest.parts.split_off_first();
                left = self.call(call, Some(left))?;
                after_coalesce = false;
                continue;
            }
            let Some((infix, operator, strength)) = self.next_operator(rest) else { break };
            if strength < weakest {
                break;
            }
            if after_coalesce && operator.value != Binary::Coalesce {
                let message = format!("`??` cannot be mixed with `{}`", self.written(infix));
                let help = "add parentheses to say which comes first, as in `(a ?? 0) > 1`";
                return Err(self.error(infix, &message, help));
            }
            after_coalesce = operator.value == Binary::Coalesce;
            rest.parts.split_off_first();
            left = if orders(operator.value) {
                self.comparisons(rest, left, operator)?
            } else {
                let to_the_right = operator.value == Binary::Power;
                join(operator, left, self.climb(rest, strength + u16::from(!to_the_right))?)
            };
            if infix.child(Rule::not_word).is_some() {
                left =
                    Spanned { span: left.span, value: ExprKind::Unary(Unary::Not, Box::new(left)) };
            }
        }
        Ok(left)
    }

    fn next_operator<'n>(&self, rest: &Rest<'n>) -> Option<(&'n Node, Spanned<Binary>, u16)> {
        let infix = rest.parts.first()?;
        let (value, strength) = binary(self.written(infix.child(Rule::operator)?))?;
        Some((infix, Spanned { value, span: self.span(infix) }, strength))
    }

    /// What follows `left <`, where `a < b < c` means `a < b && b < c`.
    fn comparisons(&mut self, rest: &mut Rest, left: Expr, operator: Spanned<Binary>) -> Lowered {
        let right = self.climb(rest, COMPARISON + 1)?;
        match self.next_operator(rest) {
            Some((_, next, _)) if orders(next.value) => {
                rest.parts.split_off_first();
                let and = Spanned { value: Binary::And, span: next.span };
                let middle = self.copy(&right)?;
                Ok(join(and, join(operator, left, right), self.comparisons(rest, middle, next)?))
            }
            _ => Ok(join(operator, left, right)),
        }
    }

    fn term(&mut self, rest: &mut Rest) -> Lowered {
        let first = rest.parts.split_off_first().ok_or_else(|| self.incomplete(rest.chain))?;
        if first.rule != Rule::prefix {
            return self.expression(first);
        }
        let (operator, strength) = unary(self.written(first));
        let operand = self.climb(rest, strength)?;
        let span = self.span(first).to(operand.span);
        Ok(Spanned { value: ExprKind::Unary(operator, Box::new(operand)), span })
    }
}
