//! The read-only methods of Go's times and durations.

use super::Signature;
use super::builtins::{Builtin, ReturnType, of};
use crate::check::body::Body;
use crate::check::body::requirements::ArgType;
use crate::diagnostic::Code;
use crate::syntax::Span;
use crate::syntax::ast::Name;
use crate::typed::{Argument, Expr, Type};

const OF_TIMES: &[Builtin] = &[
    of("Format(layout)", &[ArgType::Text], ReturnType::Text),
    of("String()", &[], ReturnType::Text),
    of("Year()", &[], ReturnType::Int),
    // A month or weekday prints as its name and compares as its number.
    of("Month()", &[], ReturnType::Any),
    of("Weekday()", &[], ReturnType::Any),
    of("Day()", &[], ReturnType::Int),
    of("YearDay()", &[], ReturnType::Int),
    of("Hour()", &[], ReturnType::Int),
    of("Minute()", &[], ReturnType::Int),
    of("Second()", &[], ReturnType::Int),
    of("Nanosecond()", &[], ReturnType::Int),
    of("Unix()", &[], ReturnType::Int),
    of("UnixMilli()", &[], ReturnType::Int),
    of("UnixMicro()", &[], ReturnType::Int),
    of("UnixNano()", &[], ReturnType::Int),
    of("Add(duration)", &[ArgType::Duration], ReturnType::Time),
    of("AddDate(years, months, days)", &[ArgType::Int], ReturnType::Time),
    of("Sub(time)", &[ArgType::Time], ReturnType::Duration),
    of("UTC()", &[], ReturnType::Time),
    of("Local()", &[], ReturnType::Time),
    of("In(zone)", &[ArgType::Zone], ReturnType::Time),
    of("Location()", &[], ReturnType::Any),
    of("Truncate(duration)", &[ArgType::Duration], ReturnType::Time),
    of("Round(duration)", &[ArgType::Duration], ReturnType::Time),
    of("Before(time)", &[ArgType::Time], ReturnType::Bool),
    of("After(time)", &[ArgType::Time], ReturnType::Bool),
    of("Equal(time)", &[ArgType::Time], ReturnType::Bool),
    of("Compare(time)", &[ArgType::Time], ReturnType::Int),
    of("IsZero()", &[], ReturnType::Bool),
];

const OF_DURATIONS: &[Builtin] = &[
    of("Hours()", &[], ReturnType::Float),
    of("Minutes()", &[], ReturnType::Float),
    of("Seconds()", &[], ReturnType::Float),
    of("Milliseconds()", &[], ReturnType::Int),
    of("Microseconds()", &[], ReturnType::Int),
    of("Nanoseconds()", &[], ReturnType::Int),
    of("String()", &[], ReturnType::Text),
    of("Abs()", &[], ReturnType::Duration),
    of("Round(duration)", &[ArgType::Duration], ReturnType::Duration),
    of("Truncate(duration)", &[ArgType::Duration], ReturnType::Duration),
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
        let tables: &[&[Builtin]] = match of.ty.non_null() {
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
        Expr::call("expr::method", arguments, ty, span)
    }
}
