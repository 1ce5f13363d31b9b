//! FML's own values, as a `set` or a call's arguments write them.

use super::Body;
use crate::check::unify::{bounded, unify_all};
use crate::syntax::Span;
use crate::syntax::ast::{self, ValueKind};
use crate::typed::{Expr, Field, Kind, Type};

impl Body<'_, '_> {
    pub(super) fn value(&mut self, written: &ast::Value, is_argument: bool) -> Expr {
        let span = written.span;
        let checked = self.nested(span, |body| match &written.value {
            ValueKind::Null => Expr::null(span),
            ValueKind::Bool(truth) => Expr::new(Kind::Bool(*truth), Type::Bool, span),
            ValueKind::Int(number) => Expr::new(Kind::Int(*number), Type::Int, span),
            ValueKind::Float(number) => Expr::new(Kind::Float(*number), Type::Float, span),
            ValueKind::String(text) => {
                let value = body.template(text);
                if is_argument {
                    body.refuse_structure_as_text(&value);
                }
                value
            }
            ValueKind::List(items) => {
                list(items.iter().map(|item| body.value(item, is_argument)).collect(), span)
            }
            ValueKind::Object(entries) => body.entries(entries, span, is_argument),
            ValueKind::Expr(text) => body.bare_expression(text, "$(…)"),
        });
        checked.unwrap_or_else(|| Expr::invalid(span))
    }

    pub(super) fn entries(
        &mut self,
        entries: &[ast::Entry],
        span: Span,
        are_arguments: bool,
    ) -> Expr {
        let entries = self.checker.report.distinct(entries, |entry| &entry.key);
        let field =
            |entry: &ast::Entry| (entry.key.value.clone(), self.value(&entry.value, are_arguments));
        let fields = entries.into_iter().map(field).collect();
        self.object(fields, span)
    }

    pub(super) fn object(&self, fields: Vec<(String, Expr)>, span: Span) -> Expr {
        let types =
            fields.iter().map(|(name, value)| Field::new(name, value.ty.clone(), None)).collect();
        Expr::new(Kind::Object(fields), bounded(Type::Object(types)), span)
    }
}

pub(super) fn list(items: Vec<Expr>, span: Span) -> Expr {
    let ty = bounded(unify_all(items.iter().map(|item| &item.ty)).list());
    Expr::new(Kind::List(items), ty, span)
}
