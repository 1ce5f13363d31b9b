//! Expr's built-ins that take no predicate, which templates have too.

use std::rc::Rc;

use super::Signature;
use crate::check::body::Body;
use crate::check::body::requirements::ArgType::{self, *};
use crate::check::unify::{bounded, unify_all};
use crate::diagnostic::Code;
use crate::syntax::Span;
use crate::syntax::ast::Name;
use crate::typed::{Argument, Builtin, Expr, Kind, Type};

pub(super) struct Declaration {
    pub function: Builtin,
    pub signature: &'static str,
    /// The last also serves any further arguments.
    pub takes: &'static [ArgType],
    pub gives: ReturnType,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum ReturnType {
    Any,
    Bool,
    Int,
    Float,
    Text,
    Texts,
    Time,
    Duration,
    /// The type of the first argument.
    Same,
    /// One of the first argument's elements or values, or null.
    Part,
    /// The type of the numbers among the arguments.
    Number,
    /// A list of what the arguments' lists hold, however deep.
    Flat,
    Joined,
    Chunks,
    Values,
    Pairs,
    Map,
}

pub(super) const fn of(
    function: Builtin,
    signature: &'static str,
    takes: &'static [ArgType],
    gives: ReturnType,
) -> Declaration {
    Declaration { function, signature, takes, gives }
}

pub(super) const ALL: &[Declaration] = &[
    of(Builtin::Len, "len(value)", &[Anything], ReturnType::Int),
    of(Builtin::TypeOf, "type(value)", &[Anything], ReturnType::Text),
    of(Builtin::Int, "int(value)", &[Numeral], ReturnType::Int),
    of(Builtin::Float, "float(value)", &[Numeral], ReturnType::Float),
    of(Builtin::String, "string(value)", &[Value], ReturnType::Text),
    of(Builtin::ToJson, "toJSON(value)", &[Anything], ReturnType::Text),
    of(Builtin::FromJson, "fromJSON(text)", &[Text], ReturnType::Any),
    of(Builtin::ToBase64, "toBase64(text)", &[Text], ReturnType::Text),
    of(Builtin::FromBase64, "fromBase64(text)", &[Text], ReturnType::Text),
    of(Builtin::Upper, "upper(text)", &[Text], ReturnType::Text),
    of(Builtin::Lower, "lower(text)", &[Text], ReturnType::Text),
    of(Builtin::Trim, "trim(text, characters?)", &[Text], ReturnType::Text),
    of(Builtin::TrimPrefix, "trimPrefix(text, prefix?)", &[Text], ReturnType::Text),
    of(Builtin::TrimSuffix, "trimSuffix(text, suffix?)", &[Text], ReturnType::Text),
    of(Builtin::Split, "split(text, separator, parts?)", &[Text, Text, Int], ReturnType::Texts),
    of(
        Builtin::SplitAfter,
        "splitAfter(text, separator, parts?)",
        &[Text, Text, Int],
        ReturnType::Texts,
    ),
    of(
        Builtin::Replace,
        "replace(text, old, new, times?)",
        &[Text, Text, Text, Int],
        ReturnType::Text,
    ),
    of(Builtin::Repeat, "repeat(text, times)", &[Text, Int], ReturnType::Text),
    of(Builtin::IndexOf, "indexOf(text, part)", &[Text], ReturnType::Int),
    of(Builtin::LastIndexOf, "lastIndexOf(text, part)", &[Text], ReturnType::Int),
    of(Builtin::HasPrefix, "hasPrefix(text, prefix)", &[Text], ReturnType::Bool),
    of(Builtin::HasSuffix, "hasSuffix(text, suffix)", &[Text], ReturnType::Bool),
    of(Builtin::Join, "join(list, glue?)", &[Texts, Text], ReturnType::Text),
    of(Builtin::First, "first(list)", &[List], ReturnType::Part),
    of(Builtin::Last, "last(list)", &[List], ReturnType::Part),
    of(Builtin::Get, "get(value, key)", &[Anything, Value], ReturnType::Part),
    of(Builtin::Take, "take(list, count)", &[List, Int], ReturnType::Same),
    of(Builtin::Reverse, "reverse(list)", &[List], ReturnType::Same),
    of(Builtin::Uniq, "uniq(list)", &[List], ReturnType::Same),
    of(Builtin::Uniq, "unique(list)", &[List], ReturnType::Same),
    of(Builtin::Sort, "sort(list, order?)", &[Sortable, Text], ReturnType::Same),
    of(Builtin::Chunk, "chunk(list, size)", &[List, Int], ReturnType::Chunks),
    of(Builtin::Concat, "concat(list, more…)", &[List], ReturnType::Joined),
    of(Builtin::Flatten, "flatten(list)", &[List], ReturnType::Flat),
    of(Builtin::Keys, "keys(object)", &[Object], ReturnType::Texts),
    of(Builtin::Values, "values(object)", &[Object], ReturnType::Values),
    of(Builtin::ToPairs, "toPairs(object)", &[Object], ReturnType::Pairs),
    of(Builtin::FromPairs, "fromPairs(list)", &[List], ReturnType::Map),
    of(Builtin::Sum, "sum(list)", &[Summable], ReturnType::Number),
    of(Builtin::Max, "max(number, more…)", &[Numbers], ReturnType::Number),
    of(Builtin::Min, "min(number, more…)", &[Numbers], ReturnType::Number),
    of(Builtin::Mean, "mean(number, more…)", &[Numbers], ReturnType::Float),
    of(Builtin::Median, "median(number, more…)", &[Numbers], ReturnType::Float),
    of(Builtin::Abs, "abs(number)", &[Number], ReturnType::Same),
    of(Builtin::Ceil, "ceil(number)", &[Number], ReturnType::Float),
    of(Builtin::Floor, "floor(number)", &[Number], ReturnType::Float),
    of(Builtin::Round, "round(number)", &[Number], ReturnType::Float),
    of(Builtin::Bitand, "bitand(a, b)", &[Int], ReturnType::Int),
    of(Builtin::Bitor, "bitor(a, b)", &[Int], ReturnType::Int),
    of(Builtin::Bitxor, "bitxor(a, b)", &[Int], ReturnType::Int),
    of(Builtin::Bitnand, "bitnand(a, b)", &[Int], ReturnType::Int),
    of(Builtin::Bitnot, "bitnot(a)", &[Int], ReturnType::Int),
    of(Builtin::Bitshl, "bitshl(a, bits)", &[Int], ReturnType::Int),
    of(Builtin::Bitshr, "bitshr(a, bits)", &[Int], ReturnType::Int),
    of(Builtin::Bitushr, "bitushr(a, bits)", &[Int], ReturnType::Int),
    of(Builtin::Now, "now(zone?)", &[Zone], ReturnType::Time),
    of(Builtin::Date, "date(text, layout?, zone?)", &[Text, Text, Zone], ReturnType::Time),
    of(Builtin::Duration, "duration(text)", &[Text], ReturnType::Duration),
    of(Builtin::Timezone, "timezone(name)", &[Text], ReturnType::Any),
    of(
        Builtin::DateFormat,
        "dateFormat(time, layout, zone?)",
        &[Time, Text, Zone],
        ReturnType::Text,
    ),
    of(Builtin::DateAdd, "dateAdd(time, duration)", &[Time, Duration], ReturnType::Time),
];

impl Body<'_, '_> {
    /// Takes the name of one of `ALL`, and as many arguments as that takes.
    pub(super) fn builtin(&mut self, name: &Name, mut values: Vec<Expr>, span: Span) -> Expr {
        let word = name.value.as_str();
        let Some(builtin) = ALL.iter().find(|it| Signature(it.signature).name() == word) else {
            return Expr::invalid(span);
        };
        if self.refuse_piped_subject(name, builtin, &values) {
            return Expr::invalid(span);
        }
        let ty = self.apply(builtin, &values);
        match (word, values.as_slice()) {
            ("len", _) => {
                return values.pop().map_or(Expr::invalid(span), |value| self.length(value, span));
            }
            ("sort", [_, order]) => self.check_order(order),
            ("get", [of, key]) if matches!(of.ty.non_null(), Type::Struct(_) | Type::Union(..)) => {
                if let Some(name) =
                    key.literal().map(|value| Name { value: value.into(), span: key.span })
                {
                    let field = self.field_of_value(values.swap_remove(0), &name, span);
                    return self.narrowed(field);
                }
            }
            ("now" | "date" | "duration" | "timezone" | "dateFormat" | "dateAdd", _) => {
                self.checker.features.insert("dates");
                match (word, values.as_slice()) {
                    ("date" | "dateFormat", [_, layout, ..]) => self.check_layout(layout),
                    ("duration" | "dateAdd", [.., duration]) => self.check_duration(duration),
                    _ => {}
                }
            }
            _ => {}
        }
        let function = builtin.function;
        let signature = Signature(builtin.signature);
        let mut arguments = Vec::from_iter((word == "now").then_some(Argument::Now));
        if signature.is_variadic() {
            arguments.push(Argument::Rest(values));
        } else {
            let mut values = values.into_iter();
            arguments.extend(values.by_ref().take(signature.required()).map(Argument::Required));
            arguments.extend(
                signature
                    .parameters()
                    .skip(signature.required())
                    .map(|_| Argument::Optional(values.next())),
            );
        }
        match builtin.gives {
            ReturnType::Bool => Expr::call_test(function, arguments, span),
            _ => self.narrowed(Expr::call(function, arguments, ty, span)),
        }
    }

    /// Checks the arguments' types, and returns the result's.
    pub(super) fn apply(&mut self, builtin: &Declaration, values: &[Expr]) -> Type {
        let user = format!("`{}`", Signature(builtin.signature).name());
        let takes = builtin.takes.iter().chain(builtin.takes.last().into_iter().cycle());
        let fit = values
            .iter()
            .zip(takes)
            .filter(|(value, takes)| self.require(value, **takes, &user))
            .count();
        let first = values.first().map_or(&Type::Any, |value| value.ty.non_null());
        let element = |ty: &Type| ty.element().cloned().unwrap_or(Type::Any);
        let innermost = || unify_all(values.iter().map(|value| value.ty.innermost()));
        let is_fixed = matches!(
            builtin.gives,
            ReturnType::Any
                | ReturnType::Bool
                | ReturnType::Int
                | ReturnType::Float
                | ReturnType::Text
                | ReturnType::Texts
                | ReturnType::Time
                | ReturnType::Duration
        );
        let is_unknown = *first == Type::Invalid
            || (builtin.gives == ReturnType::Joined
                && values.iter().any(|it| it.ty == Type::Invalid));
        bounded(match builtin.gives {
            _ if fit < values.len() || (is_unknown && !(is_fixed && self.is_inferring())) => {
                Type::Invalid
            }
            ReturnType::Any => Type::Any,
            ReturnType::Bool => Type::Bool,
            ReturnType::Int => Type::Int,
            ReturnType::Float => Type::Float,
            ReturnType::Text => Type::String,
            ReturnType::Texts if matches!(first, Type::Map(key, _) if !key.is_text()) => {
                Type::Any.list()
            }
            ReturnType::Texts => Type::String.list(),
            ReturnType::Time => Type::Time,
            ReturnType::Duration => Type::Duration,
            ReturnType::Same => first.clone(),
            ReturnType::Part if first.is_object() => self.common_field_type(first).optional(),
            ReturnType::Part if matches!(values, [list] if self.is_non_empty(list)) => {
                element(first)
            }
            ReturnType::Part => element(first).optional_if(*first != Type::Any),
            ReturnType::Number => innermost(),
            ReturnType::Flat => innermost().list(),
            ReturnType::Joined => {
                unify_all(&values.iter().map(|value| element(&value.ty)).collect::<Vec<_>>()).list()
            }
            ReturnType::Chunks => element(first).list().list(),
            ReturnType::Values => self.common_field_type(first).list(),
            ReturnType::Pairs => Type::Any.list().list(),
            ReturnType::Map => Type::Map(Rc::new(Type::Any), Rc::new(Type::Any)),
        })
    }

    /// Refuses `.list | join ", "`, where the pipe has put the list last. Tells whether it did.
    fn refuse_piped_subject(
        &mut self,
        name: &Name,
        builtin: &Declaration,
        values: &[Expr],
    ) -> bool {
        let ([first, .., last], Some(takes)) = (values, builtin.takes.first()) else {
            return false;
        };
        let is_piped = self.in_template() && last.span.end <= name.span.start;
        let is_misplaced = !takes.admits(&first.ty);
        // A constant subject with a piped option is legal, and hardly ever meant.
        let is_unlikely = first.literal().is_some() && last.literal().is_none();
        let is_reported = is_piped && takes.admits(&last.ty) && (is_misplaced || is_unlikely);
        if is_reported {
            let message = format!(
                "a template's pipe gives its value last, and `{}` takes {} first",
                name.value,
                takes.describe()
            );
            let help = format!(
                "write it without the pipe: `{} {} …`",
                name.value,
                self.checker.report.text(last.span)
            );
            let code = if is_misplaced { Code::Mismatch } else { Code::PipedLast };
            self.report(code, name.span, message, help);
        }
        is_reported && is_misplaced
    }

    fn length(&mut self, value: Expr, span: Span) -> Expr {
        if !value.ty.is_dynamic() && !value.ty.is_text() && !value.ty.is_structure() {
            return self.mismatch(
                &value,
                "`len` takes a list, a string or an object",
                "use the value itself",
            );
        }
        Expr::new(Kind::Length(self.frame.language, Box::new(value)), Type::Int, span)
    }

    pub(super) fn check_order(&mut self, order: &Expr) {
        if let Some(word) = order.literal().filter(|word| !matches!(*word, "asc" | "desc")) {
            self.report(
                Code::BadLiteral,
                order.span,
                format!("there is no order `{word}`"),
                "the orders are `asc` and `desc`",
            );
        }
    }
}
