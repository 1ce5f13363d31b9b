//! The read-only methods of Go's times and durations.

use super::Signature;
use super::builtins::{Builtin, Gives, of};
use crate::check::body::Body;
use crate::check::body::requirements::Takes;
use crate::diagnostic::Code;
use crate::syntax::Span;
use crate::syntax::ast::Name;
use crate::typed::{Argument, Expr, Type};

const OF_TIMES: &[Builtin] = &[
    of("Format(layout)", &[Takes::Text], Gives::Text),
    of("String()", &[], Gives::Text),
    of("Year()", &[], Gives::Int),
    // A month or weekday prints as its name and compares as its number.
    of("Month()", &[], Gives::Any),
    of("Weekday()", &[], Gives::Any),
    of("Day()", &[], Gives::Int),
    of("YearDay()", &[], Gives::Int),
    of("Hour()", &[], Gives::Int),
    of("Minute()", &[], Gives::Int),
    of("Second()", &[], Gives::Int),
    of("Nanosecond()", &[], Gives::Int),
    of("Unix()", &[], Gives::Int),
    of("UnixMilli()", &[], Gives::Int),
    of("UnixMicro()", &[], Gives::Int),
    of("UnixNano()", &[], Gives::Int),
    of("Add(duration)", &[Takes::Duration], Gives::Time),
    of("AddDate(years, months, days)", &[Takes::Int], Gives::Time),
    of("Sub(time)", &[Takes::Time], Gives::Duration),
    of("UTC()", &[], Gives::Time),
    of("Local()", &[], Gives::Time),
    of("In(zone)", &[Takes::Zone], Gives::Time),
    of("Location()", &[], Gives::Any),
    of("Truncate(duration)", &[Takes::Duration], Gives::Time),
    of("Round(duration)", &[Takes::Duration], Gives::Time),
    of("Before(time)", &[Takes::Time], Gives::Bool),
    of("After(time)", &[Takes::Time], Gives::Bool),
    of("Equal(time)", &[Takes::Time], Gives::Bool),
    of("Compare(time)", &[Takes::Time], Gives::Int),
    of("IsZero()", &[], Gives::Bool),
];

const OF_DURATIONS: &[Builtin] = &[
    of("Hours()", &[], Gives::Float),
    of("Minutes()", &[], Gives::Float),
    of("Seconds()", &[], Gives::Float),
    of("Milliseconds()", &[], Gives::Int),
    of("Microseconds()", &[], Gives::Int),
    of("Nanoseconds()", &[], Gives::Int),
    of("String()", &[], Gives::Text),
    of("Abs()", &[], Gives::Duration),
    of("Round(duration)", &[Takes::Duration], Gives::Duration),
    of("Truncate(duration)", &[Takes::Duration], Gives::Duration),
];

impl Body<'_, '_> {
    pub(in crate::check::body) fn method(
        &mut self,
        of: Expr,
        name: &Name,
        values: Vec<Expr>,
        span: Span,
    ) -> Expr {
        let word = &name.value;
        let tables: &[&[Builtin]] = match of.ty.present() {
            Type::Invalid => return Expr::invalid(span),
            Type::Time => &[OF_TIMES],
            Type::Duration => &[OF_DURATIONS],
            Type::Any | Type::Never => &[OF_TIMES, OF_DURATIONS],
            _ => {
                let message = format!(
                    "{} is `{}`, which has no method `{word}`",
                    self.quote(of.span),
                    self.show(&of.ty)
                );
                let help = match self.in_template() {
                    true => {
                        "a field takes no arguments; a function comes first, as in `json .params.x`, or after a `|`"
                    }
                    false => {
                        "only times and durations have methods; use a function, as in `len(x)` or `x | upper()`"
                    }
                };
                return self.refuse(Code::UnknownFunction, name.span, message, help);
            }
        };
        let methods = || tables.iter().copied().flatten();
        let Some(method) = methods().find(|it| Signature(it.signature).name() == word) else {
            let choices = |_: &Self| methods().map(|it| Signature(it.signature).symbol()).collect();
            return self.unknown(
                Code::UnknownFunction,
                name,
                format!("there is no method `{word}`"),
                "methods",
                choices,
            );
        };
        if !self.check_count(name, Signature(method.signature), values.len()) {
            return Expr::invalid(span);
        }
        self.require_present(&of, &format!("`{word}`"));
        self.checker.features.insert("dates");
        if let ("Format", [layout]) = (word.as_str(), values.as_slice()) {
            self.check_layout(layout);
        }
        let ty = self.apply(method, &values);
        let ty = if of.ty.is_open() && matches!(word.as_str(), "Round" | "Truncate") {
            Type::Any
        } else {
            ty
        };
        let arguments =
            vec![Argument::Required(of), Argument::Name(word.clone()), Argument::Rest(values)];
        Expr::call("expr::method", arguments, ty, span)
    }
}
