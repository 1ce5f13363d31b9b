//! Expr's built-ins that take no predicate, which templates have too.

use std::rc::Rc;

use heck::ToSnakeCase;

use super::Signature;
use crate::check::body::Body;
use crate::check::body::requirements::Takes::{self, *};
use crate::check::unify::{bounded, unify_all};
use crate::diagnostic::Code;
use crate::syntax::Span;
use crate::syntax::ast::Name;
use crate::typed::{Argument, Expr, Kind, Type};

pub(super) struct Builtin {
    pub signature: &'static str,
    /// The last also serves any further arguments.
    pub takes: &'static [Takes],
    pub gives: Gives,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Gives {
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

pub(super) const fn of(signature: &'static str, takes: &'static [Takes], gives: Gives) -> Builtin {
    Builtin { signature, takes, gives }
}

pub(super) const ALL: &[Builtin] = &[
    of("len(value)", &[Anything], Gives::Int),
    of("type(value)", &[Anything], Gives::Text),
    of("int(value)", &[Numeral], Gives::Int),
    of("float(value)", &[Numeral], Gives::Float),
    of("string(value)", &[Value], Gives::Text),
    of("toJSON(value)", &[Anything], Gives::Text),
    of("fromJSON(text)", &[Text], Gives::Any),
    of("toBase64(text)", &[Text], Gives::Text),
    of("fromBase64(text)", &[Text], Gives::Text),
    of("upper(text)", &[Text], Gives::Text),
    of("lower(text)", &[Text], Gives::Text),
    of("trim(text, characters?)", &[Text], Gives::Text),
    of("trimPrefix(text, prefix?)", &[Text], Gives::Text),
    of("trimSuffix(text, suffix?)", &[Text], Gives::Text),
    of("split(text, separator, parts?)", &[Text, Text, Int], Gives::Texts),
    of("splitAfter(text, separator, parts?)", &[Text, Text, Int], Gives::Texts),
    of("replace(text, old, new, times?)", &[Text, Text, Text, Int], Gives::Text),
    of("repeat(text, times)", &[Text, Int], Gives::Text),
    of("indexOf(text, part)", &[Text], Gives::Int),
    of("lastIndexOf(text, part)", &[Text], Gives::Int),
    of("hasPrefix(text, prefix)", &[Text], Gives::Bool),
    of("hasSuffix(text, suffix)", &[Text], Gives::Bool),
    of("join(list, glue?)", &[Texts, Text], Gives::Text),
    of("first(list)", &[List], Gives::Part),
    of("last(list)", &[List], Gives::Part),
    of("get(value, key)", &[Anything, Value], Gives::Part),
    of("take(list, count)", &[List, Int], Gives::Same),
    of("reverse(list)", &[List], Gives::Same),
    of("uniq(list)", &[List], Gives::Same),
    of("unique(list)", &[List], Gives::Same),
    of("sort(list, order?)", &[Sortable, Text], Gives::Same),
    of("chunk(list, size)", &[List, Int], Gives::Chunks),
    of("concat(list, more…)", &[List], Gives::Joined),
    of("flatten(list)", &[List], Gives::Flat),
    of("keys(object)", &[Object], Gives::Texts),
    of("values(object)", &[Object], Gives::Values),
    of("toPairs(object)", &[Object], Gives::Pairs),
    of("fromPairs(list)", &[List], Gives::Map),
    of("sum(list)", &[Summable], Gives::Number),
    of("max(number, more…)", &[Numbers], Gives::Number),
    of("min(number, more…)", &[Numbers], Gives::Number),
    of("mean(number, more…)", &[Numbers], Gives::Float),
    of("median(number, more…)", &[Numbers], Gives::Float),
    of("abs(number)", &[Number], Gives::Same),
    of("ceil(number)", &[Number], Gives::Float),
    of("floor(number)", &[Number], Gives::Float),
    of("round(number)", &[Number], Gives::Float),
    of("bitand(a, b)", &[Int], Gives::Int),
    of("bitor(a, b)", &[Int], Gives::Int),
    of("bitxor(a, b)", &[Int], Gives::Int),
    of("bitnand(a, b)", &[Int], Gives::Int),
    of("bitnot(a)", &[Int], Gives::Int),
    of("bitshl(a, bits)", &[Int], Gives::Int),
    of("bitshr(a, bits)", &[Int], Gives::Int),
    of("bitushr(a, bits)", &[Int], Gives::Int),
    of("now(zone?)", &[Zone], Gives::Time),
    of("date(text, layout?, zone?)", &[Text, Text, Zone], Gives::Time),
    of("duration(text)", &[Text], Gives::Duration),
    of("timezone(name)", &[Text], Gives::Any),
    of("dateFormat(time, layout, zone?)", &[Time, Text, Zone], Gives::Text),
    of("dateAdd(time, duration)", &[Time, Duration], Gives::Time),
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
            ("get", [of, key]) if matches!(of.ty.present(), Type::Struct(_)) => {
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
            Gives::Bool => Expr::call_test(&function, arguments, span),
            _ => self.narrowed(Expr::call(&function, arguments, ty, span)),
        }
    }

    /// Holds the arguments against what the function takes, and gives the type of its result.
    pub(super) fn apply(&mut self, builtin: &Builtin, values: &[Expr]) -> Type {
        let user = format!("`{}`", Signature(builtin.signature).name());
        let takes = builtin.takes.iter().chain(builtin.takes.last().into_iter().cycle());
        let fit = values
            .iter()
            .zip(takes)
            .filter(|(value, takes)| self.require(value, **takes, &user))
            .count();
        let first = values.first().map_or(&Type::Any, |value| value.ty.present());
        let element = |ty: &Type| ty.element().cloned().unwrap_or(Type::Any);
        let innermost = || unify_all(values.iter().map(|value| value.ty.innermost()));
        bounded(match builtin.gives {
            _ if fit < values.len() || *first == Type::Invalid => Type::Invalid,
            Gives::Any => Type::Any,
            Gives::Bool => Type::Bool,
            Gives::Int => Type::Int,
            Gives::Float => Type::Float,
            Gives::Text => Type::String,
            Gives::Texts if matches!(first, Type::Map(key, _) if !key.is_text()) => {
                Type::Any.list()
            }
            Gives::Texts => Type::String.list(),
            Gives::Time => Type::Time,
            Gives::Duration => Type::Duration,
            Gives::Same => first.clone(),
            Gives::Part if first.is_object() => self.common_field_type(first).optional(),
            Gives::Part if matches!(values, [list] if self.is_filled(list)) => element(first),
            Gives::Part => element(first).optional_if(*first != Type::Any),
            Gives::Number => innermost(),
            Gives::Flat => innermost().list(),
            Gives::Joined => {
                unify_all(&values.iter().map(|value| element(&value.ty)).collect::<Vec<_>>()).list()
            }
            Gives::Chunks => element(first).list().list(),
            Gives::Values => self.common_field_type(first).list(),
            Gives::Pairs => Type::Any.list().list(),
            Gives::Map => Type::Map(Rc::new(Type::Any), Rc::new(Type::Any)),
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
        if !value.ty.is_open() && !value.ty.is_text() && !value.ty.is_structure() {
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
