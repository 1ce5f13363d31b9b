//! The read-only methods of Go's times and durations.

use super::Signature;
use super::builtins::{Declaration, ReturnType, of};
use crate::check::body::Body;
use crate::check::body::requirements::ArgType;
use crate::diagnostic::Code;
use crate::syntax::Span;
use crate::syntax::ast::Name;
use crate::typed::{Argument, Builtin, Expr, Type};

const fn method(
    signature: &'static str,
    takes: &'static [ArgType],
    gives: ReturnType,
) -> Declaration {
    of(Builtin::Method, signature, takes, gives)
}

const OF_TIMES: &[Declaration] = &[
    method("Format(layout)", &[ArgType::Text], ReturnType::Text),
    method("String()", &[], ReturnType::Text),
    method("Year()", &[], ReturnType::Int),
    // A month or weekday prints as its name and compares as its number.
    method("Month()", &[], ReturnType::Any),
    method("Weekday()", &[], ReturnType::Any),
    method("Day()", &[], ReturnType::Int),
    method("YearDay()", &[], ReturnType::Int),
    method("Hour()", &[], ReturnType::Int),
    method("Minute()", &[], ReturnType::Int),
    method("Second()", &[], ReturnType::Int),
    method("Nanosecond()", &[], ReturnType::Int),
    method("Unix()", &[], ReturnType::Int),
    method("UnixMilli()", &[], ReturnType::Int),
    method("UnixMicro()", &[], ReturnType::Int),
    method("UnixNano()", &[], ReturnType::Int),
    method("Add(duration)", &[ArgType::Duration], ReturnType::Time),
    method("AddDate(years, months, days)", &[ArgType::Int], ReturnType::Time),
    method("Sub(time)", &[ArgType::Time], ReturnType::Duration),
    method("UTC()", &[], ReturnType::Time),
    method("Local()", &[], ReturnType::Time),
    method("In(zone)", &[ArgType::Zone], ReturnType::Time),
    method("Location()", &[], ReturnType::Any),
    method("Truncate(duration)", &[ArgType::Duration], ReturnType::Time),
    method("Round(duration)", &[ArgType::Duration], ReturnType::Time),
    method("Before(time)", &[ArgType::Time], ReturnType::Bool),
    method("After(time)", &[ArgType::Time], ReturnType::Bool),
    method("Equal(time)", &[ArgType::Time], ReturnType::Bool),
    method("Compare(time)", &[ArgType::Time], ReturnType::Int),
    method("IsZero()", &[], ReturnType::Bool),
];

const OF_DURATIONS: &[Declaration] = &[
    method("Hours()", &[], ReturnType::Float),
    method("Minutes()", &[], ReturnType::Float),
    method("Seconds()", &[], ReturnType::Float),
    method("Milliseconds()", &[], ReturnType::Int),
    method("Microseconds()", &[], ReturnType::Int),
    method("Nanoseconds()", &[], ReturnType::Int),
    method("String()", &[], ReturnType::Text),
    method("Abs()", &[], ReturnType::Duration),
    method("Round(duration)", &[ArgType::Duration], ReturnType::Duration),
    method("Truncate(duration)", &[ArgType::Duration], ReturnType::Duration),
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
        let tables: &[&[Declaration]] = match of.ty.non_null() {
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
        self.require_non_null(&of, &format!("`{word}`"));
        self.checker.features.insert("dates");
        if let ("Format", [layout]) = (word.as_str(), values.as_slice()) {
            self.check_layout(layout);
        }
        let ty = self.apply(method, &values);
        let ty = if of.ty.is_dynamic() && matches!(word.as_str(), "Round" | "Truncate") {
            Type::Any
        } else {
            ty
        };
        let arguments =
            vec![Argument::Required(of), Argument::Name(word.clone()), Argument::Rest(values)];
        Expr::call(method.function, arguments, ty, span)
    }
}
