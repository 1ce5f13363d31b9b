//! The functions that Go gives its templates, and `json`.

use crate::check::body::access::sliced;
use crate::check::body::requirements::ArgType;
use crate::check::body::{Body, Operand};
use crate::check::unify::unify_all;
use crate::diagnostic::Code;
use crate::syntax::Span;
use crate::syntax::ast::Name;
use crate::syntax::expr as syntax;
use crate::typed::{Argument, Builtin, Expr, Kind, Order, Type};

pub(super) const SIGNATURES: &[&str] = &[
    "json(value)",
    "and(value, more…)",
    "or(value, more…)",
    "not(value)",
    "eq(value, other, more…)",
    "ne(a, b)",
    "lt(a, b)",
    "le(a, b)",
    "gt(a, b)",
    "ge(a, b)",
    "index(value, keys…)",
    "slice(value, from?, to?, capacity?)",
    "printf(format, values…)",
    "print(values…)",
    "println(values…)",
    "html(values…)",
    "js(values…)",
    "urlquery(values…)",
];

impl Body<'_, '_> {
    /// The call, if it is one of these.
    pub(super) fn go_function(
        &mut self,
        name: &Name,
        arguments: &[syntax::Expr],
        span: Span,
    ) -> Option<Operand> {
        let word = name.value.as_str();
        Some(Operand::Value(match (word, arguments) {
            ("json", [value]) => {
                Expr::new(Kind::Json(Box::new(self.expression(value))), Type::String, span)
            }
            ("and" | "or", _) => self.first(name, arguments, span),
            ("not", [value]) => Expr { span, ..truthy(self.expression(value)).negated() },
            ("eq", [value, others @ ..]) => self.equal_to_one(value, others, span),
            ("ne", [value, others @ ..]) => self.equal_to_one(value, others, span).negated(),
            ("lt" | "le" | "gt" | "ge", [a, b]) => {
                let order = match word {
                    "lt" => Order::Less,
                    "le" => Order::LessOrEqual,
                    "gt" => Order::Greater,
                    _ => Order::GreaterOrEqual,
                };
                let (a, b) = (self.expression(a), self.expression(b));
                self.compare(order, a, b, span)
            }
            ("index", [value, keys @ ..]) => {
                let mut operand = self.operand(value);
                for (place, key) in keys.iter().enumerate() {
                    let key = self.expression(key);
                    let so_far =
                        if place + 1 == keys.len() { span } else { name.span.to(key.span) };
                    operand = self.index(operand, key, so_far);
                }
                return Some(operand);
            }
            ("slice", [value, bounds @ ..]) => {
                let (value, bounds) = (self.expression(value), self.expressions(bounds));
                match bounds.len() {
                    3 => self.require(&value, ArgType::List, "`slice`, with a capacity,"),
                    _ => self.require(&value, ArgType::Sequence, "`slice`"),
                };
                for bound in &bounds {
                    self.require(bound, ArgType::Int, "`slice`, for a bound,");
                }
                let ty = sliced(&value.ty);
                Expr::call(
                    Builtin::GoSlice,
                    vec![Argument::Required(value), Argument::Rest(bounds)],
                    ty,
                    span,
                )
            }
            ("printf", [format, values @ ..]) => {
                let format = self.expression(format);
                self.require(&format, ArgType::Text, "`printf`, for its format,");
                let values = self.printed(values);
                self.check_printf(&format, &values);
                let arguments = vec![Argument::Required(format), Argument::Rest(values)];
                Expr::call(Builtin::GoPrintf, arguments, Type::String, span)
            }
            (_, values) => {
                let function = match word {
                    "print" => Builtin::GoPrint,
                    "println" => Builtin::GoPrintln,
                    "html" => Builtin::GoHtml,
                    "js" => Builtin::GoJs,
                    "urlquery" => Builtin::GoUrlquery,
                    _ => return None,
                };
                Expr::call(function, vec![Argument::Rest(self.printed(values))], Type::String, span)
            }
        }))
    }

    fn printed(&mut self, values: &[syntax::Expr]) -> Vec<Expr> {
        let values = self.expressions(values);
        values.iter().for_each(|value| {
            self.warn_of_null(value, "and then a placeholder such as `<nil>` is printed")
        });
        values
    }

    /// For `or` the first true value, for `and` the first false one, or else the last.
    fn first(&mut self, name: &Name, written: &[syntax::Expr], span: Span) -> Expr {
        let sought = name.value == "or";
        let values: Vec<Expr> = self.in_block(|body| {
            let value = |it| {
                let value = body.expression(it);
                body.assume(&value, !sought);
                value
            };
            written.iter().map(value).collect()
        });
        if let [fallback, piped] = values.as_slice()
            && sought
            && piped.span.end <= name.span.start
            && fallback.literal().is_some_and(|text| !text.is_empty())
        {
            let [fallback, piped] = [fallback, piped].map(|it| self.checker.report.text(it.span));
            let message = format!("a pipe gives its value last, so this is always {fallback}");
            self.report(
                Code::PipedLast,
                name.span,
                message,
                format!("write `or {piped} {fallback}`"),
            );
            return Expr::new(Kind::First(sought, values), Type::String, span);
        }
        let is_last = |place: usize| place + 1 == values.len();
        let types = values
            .iter()
            .enumerate()
            .map(|(place, it)| if sought && !is_last(place) { it.ty.non_null() } else { &it.ty });
        let ty = unify_all(types);
        let last = values.len().saturating_sub(1);
        let values = values
            .into_iter()
            .enumerate()
            .map(|(place, it)| if place < last { it.tested() } else { it })
            .collect();
        self.narrowed(Expr::new(Kind::First(sought, values), ty, span))
    }

    fn equal_to_one(&mut self, value: &syntax::Expr, others: &[syntax::Expr], span: Span) -> Expr {
        let (value, others) = (self.expression(value), self.expressions(others));
        let is_scalar = |it: &Expr| !it.ty.is_dynamic() && !it.ty.is_structure();
        let others = match <[Expr; 1]>::try_from(others) {
            Ok([other]) if (is_scalar(&value) && is_scalar(&other)) || other.kind == Kind::Null => {
                return self.equal(value, other, span);
            }
            Ok(one) => one.into(),
            Err(several) => several,
        };
        for other in &others {
            if value.ty.is_structure() && other.ty.is_structure() {
                let help = "compare their `json`, or use `==` in the `$(…)` of a `set`";
                self.mismatch(&value, "`eq` and `ne` take no lists or objects", help);
                break;
            }
            self.check_comparable(&value, other, span);
        }
        Expr::call_test(
            Builtin::GoEq,
            vec![Argument::Required(value), Argument::Rest(others)],
            span,
        )
    }
}

/// The value as a template's condition.
pub(in crate::check::body) fn truthy(value: Expr) -> Expr {
    let span = value.span;
    let kind = match value.kind {
        Kind::First(true, values) => Kind::Or(values.into_iter().map(truthy).collect()),
        Kind::First(false, values) => Kind::And(values.into_iter().map(truthy).collect()),
        _ => Kind::Truthy(Box::new(value.tested())),
    };
    Expr::test(kind, span)
}
