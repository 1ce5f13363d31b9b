//! Expr's built-ins that take no predicate, which templates have too.

use std::rc::Rc;

use heck::ToSnakeCase;

use super::Signature;
use crate::check::body::Body;
use crate::check::body::requirements::ArgType::{self, *};
use crate::check::unify::{bounded, unify_all};
use crate::diagnostic::Code;
use crate::syntax::Span;
use crate::syntax::ast::Name;
use crate::typed::{Argument, Expr, Kind, Type};

pub(super) struct Builtin {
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
    signature: &'static str,
    takes: &'static [ArgType],
    gives: ReturnType,
) -> Builtin {
    Builtin { signature, takes, gives }
}

pub(super) const ALL: &[Builtin] = &[
    of("len(value)", &[Anything], ReturnType::Int),
    of("type(value)", &[Anything], ReturnType::Text),
    of("int(value)", &[Numeral], ReturnType::Int),
    of("float(value)", &[Numeral], ReturnType::Float),
    of("string(value)", &[Value], ReturnType::Text),
    of("toJSON(value)", &[Anything], ReturnType::Text),
    of("fromJSON(text)", &[Text], ReturnType::Any),
    of("toBase64(text)", &[Text], ReturnType::Text),
    of("fromBase64(text)", &[Text], ReturnType::Text),
    of("upper(text)", &[Text], ReturnType::Text),
    of("lower(text)", &[Text], ReturnType::Text),
    of("trim(text, characters?)", &[Text], ReturnType::Text),
    of("trimPrefix(text, prefix?)", &[Text], ReturnType::Text),
    of("trimSuffix(text, suffix?)", &[Text], ReturnType::Text),
    of("split(text, separator, parts?)", &[Text, Text, Int], ReturnType::Texts),
    of("splitAfter(text, separator, parts?)", &[Text, Text, Int], ReturnType::Texts),
    of("replace(text, old, new, times?)", &[Text, Text, Text, Int], ReturnType::Text),
    of("repeat(text, times)", &[Text, Int], ReturnType::Text),
    of("indexOf(text, part)", &[Text], ReturnType::Int),
    of("lastIndexOf(text, part)", &[Text], ReturnType::Int),
    of("hasPrefix(text, prefix)", &[Text], ReturnType::Bool),
    of("hasSuffix(text, suffix)", &[Text], ReturnType::Bool),
    of("join(list, glue?)", &[Texts, Text], ReturnType::Text),
    of("first(list)", &[List], ReturnType::Part),
    of("last(list)", &[List], ReturnType::Part),
    of("get(value, key)", &[Anything, Value], ReturnType::Part),
    of("take(list, count)", &[List, Int], ReturnType::Same),
    of("reverse(list)", &[List], ReturnType::Same),
    of("uniq(list)", &[List], ReturnType::Same),
    of("unique(list)", &[List], ReturnType::Same),
    of("sort(list, order?)", &[Sortable, Text], ReturnType::Same),
    of("chunk(list, size)", &[List, Int], ReturnType::Chunks),
    of("concat(list, more…)", &[List], ReturnType::Joined),
    of("flatten(list)", &[List], ReturnType::Flat),
    of("keys(object)", &[Object], ReturnType::Texts),
    of("values(object)", &[Object], ReturnType::Values),
    of("toPairs(object)", &[Object], ReturnType::Pairs),
    of("fromPairs(list)", &[List], ReturnType::Map),
    of("sum(list)", &[Summable], ReturnType::Number),
    of("max(number, more…)", &[Numbers], ReturnType::Number),
    of("min(number, more…)", &[Numbers], ReturnType::Number),
    of("mean(number, more…)", &[Numbers], ReturnType::Float),
    of("median(number, more…)", &[Numbers], ReturnType::Float),
    of("abs(number)", &[Number], ReturnType::Same),
    of("ceil(number)", &[Number], ReturnType::Float),
    of("floor(number)", &[Number], ReturnType::Float),
    of("round(number)", &[Number], ReturnType::Float),
    of("bitand(a, b)", &[Int], ReturnType::Int),
    of("bitor(a, b)", &[Int], ReturnType::Int),
    of("bitxor(a, b)", &[Int], ReturnType::Int),
    of("bitnand(a, b)", &[Int], ReturnType::Int),
    of("bitnot(a)", &[Int], ReturnType::Int),
    of("bitshl(a, bits)", &[Int], ReturnType::Int),
    of("bitshr(a, bits)", &[Int], ReturnType::Int),
    of("bitushr(a, bits)", &[Int], ReturnType::Int),
    of("now(zone?)", &[Zone], ReturnType::Time),
    of("date(text, layout?, zone?)", &[Text, Text, Zone], ReturnType::Time),
    of("duration(text)", &[Text], ReturnType::Duration),
    of("timezone(name)", &[Text], ReturnType::Any),
    of("dateFormat(time, layout, zone?)", &[Time, Text, Zone], ReturnType::Text),
    of("dateAdd(time, duration)", &[Time, Duration], ReturnType::Time),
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
            ("get", [of, key]) if matches!(of.ty.non_null(), Type::Struct(_)) => {
                if let Some(name) =
                    key.literal().map(|value| Name { value: value.into(), span: key.span })
                {
                    let field = self.declared_field(values.swap_remove(0), &name, span);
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
        let function = match word {
            "type" => "expr::type_of".into(),
            "unique" => "expr::uniq".into(),
            _ => format!("expr::{}", word.to_snake_case()),
        };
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
            ReturnType::Bool => Expr::call_test(&function, arguments, span),
            _ => self.narrowed(Expr::call(&function, arguments, ty, span)),
        }
    }

    /// Checks the arguments' types, and returns the result's.
    pub(super) fn apply(&mut self, builtin: &Builtin, values: &[Expr]) -> Type {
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
        bounded(match builtin.gives {
            _ if fit < values.len() || *first == Type::Invalid => Type::Invalid,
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
    fn refuse_piped_subject(&mut self, name: &Name, builtin: &Builtin, values: &[Expr]) -> bool {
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
