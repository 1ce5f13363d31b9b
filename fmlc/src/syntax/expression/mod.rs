//! Expr expressions.

mod errors;
mod lower;
mod operators;

use super::concrete::{self, Failure, Grammar};
use super::expr::{Expr, ExprKind};
use super::{Spanned, Text, limits};
use crate::diagnostic::Diagnostic;
use crate::on_large_stack;

#[derive(pest_derive::Parser)]
#[grammar = "syntax/expression/grammar.pest"]
pub(crate) struct Parser;

impl Grammar for Rule {
    type Parser = Parser;

    fn nests(self) -> bool {
        matches!(self, Self::binding | Self::chain | Self::if_else)
    }
}

/// Parses an expression. With a syntax error, it is `Invalid` as a whole.
pub fn expression(text: &Text) -> (Expr, Vec<Diagnostic>) {
    let parsed = on_large_stack(|| match concrete::parse(Rule::whole, &text.value, 0) {
        Ok(tree) => lower::Lowering::new(text).sequence(&tree.root).and_then(limits::within_depth),
        Err(Failure::TooDeep { at }) => Err(limits::too_deep(text.locate(at, at))),
        Err(Failure::Unexpected { at, expected }) => {
            Err(text.place_error(errors::explain(&text.value, at, &expected)))
        }
    });
    match parsed {
        Ok(expr) => (expr, Vec::new()),
        Err(error) => (Spanned { value: ExprKind::Invalid, span: text.span }, vec![error]),
    }
}
