//! A call's arguments, checked against the tool's signature.

use std::collections::HashSet;

use super::Body;
use crate::check::Symbol;
use crate::check::declare::{OPEN, validation_error};
use crate::check::report::listing;
use crate::diagnostic::{Code, Diagnostic, nearest};
use crate::syntax::Span;
use crate::syntax::ast::{self, Name, ValueKind};
use crate::typed::{Expr, Field, Keywords, Kind, StructId, Type, Types};

/// An argument, or a part of one.
#[derive(Clone, Copy)]
struct Place<'p> {
    tool: &'p str,
    /// Such as `filter.tags`, and empty for all the arguments.
    path: &'p str,
    /// As written, unless it is inside `$(…)`.
    written: Option<&'p ValueKind>,
}

impl Body<'_, '_> {
    pub(super) fn check_arguments(&mut self, call: &ast::Call, given: &Expr, expected: &Type) {
        if let (Kind::Object(fields), Type::Struct(id)) = (&given.kind, expected.non_null()) {
            let place = Place { tool: &call.name.value, path: "", written: None };
            self.check_fields(place, &call.body.entries, fields, *id, call.name.span);
        }
    }

    /// An object literal. `span` is where a missing field is reported.
    fn check_fields(
        &mut self,
        place: Place,
        written: &[ast::Entry],
        given: &[(String, Expr)],
        id: StructId,
        span: Span,
    ) {
        let Place { tool, path, .. } = place;
        let expected = self.checker.types[id].clone();
        let (owner, noun) = match path {
            "" => (format!("the tool `{tool}`"), "argument"),
            _ => (format!("`{path}` of the tool `{tool}`"), "field"),
        };
        let is_absent = |field: &&Field| given.iter().all(|(key, _)| *key != field.name);
        let mut absent: Vec<&Field> = expected.fields.iter().filter(is_absent).collect();
        for (position, (key, value)) in given.iter().enumerate() {
            let entry = written.get(position).filter(|it| it.key.value == *key);
            let name =
                entry.map_or(Name { value: key.clone(), span: value.span }, |it| it.key.clone());
            let types = &self.checker.types;
            let choices = || absent.iter().map(|field| Symbol::field(types, field)).collect();
            let Some(field) = expected.fields.iter().find(|field| field.name == *key) else {
                if expected.keywords.own.contains_key(OPEN) {
                    self.checker.report.unresolved(&name, choices);
                    continue;
                }
                let message = format!("{owner} has no {noun} `{key}`");
                let plural = format!("other {noun}s");
                self.checker.report.unknown(Code::ToolArgument, &name, message, &plural, choices);
                // A typo is one mistake, not also a missing argument.
                let meant = nearest(key, absent.iter().map(|field| field.name.as_str()));
                absent.retain(|field| Some(field.name.as_str()) != meant);
                continue;
            };
            if entry.is_some() {
                self.checker.report.mention(&name, || Symbol::field(types, field));
            }
            let path = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
            let place = Place { tool, path: &path, written: entry.map(|it| &it.value.value) };
            let reported = self.checker.report.diagnostics.len();
            self.check_argument(place, value, &field.ty);
            if reported == self.checker.report.diagnostics.len() {
                self.check_bounds(place, value, &field.keywords);
            }
        }
        absent.retain(|field| !field.ty.is_optional());
        if let Some(first) = absent.first() {
            let names = listing(absent.iter().map(|field| field.name.as_str()));
            let plural = if absent.len() > 1 { "s" } else { "" };
            let message = format!("{owner} needs the {noun}{plural} {names}");
            let help =
                format!("give `{}` a value of the type `{}`", first.name, self.show(&first.ty));
            self.report(Code::ToolArgument, span, message, help);
        }
    }

    fn check_argument(&mut self, place: Place, given: &Expr, expected: &Type) {
        let Place { tool, path, written } = place;
        match (&given.kind, expected.non_null()) {
            _ if expected.is_dynamic() || given.ty == Type::Invalid => {}
            (Kind::Null, _) if expected.is_optional() => {}
            (Kind::Object(fields), Type::Struct(id)) => {
                let entries =
                    if let Some(ValueKind::Object(entries)) = written { &entries[..] } else { &[] };
                self.check_fields(place, entries, fields, *id, given.span);
            }
            (Kind::List(items), Type::List(element)) => {
                let values =
                    if let Some(ValueKind::List(values)) = written { &values[..] } else { &[] };
                for (index, item) in items.iter().enumerate() {
                    let (path, written) =
                        (&format!("{path}[{index}]"), values.get(index).map(|it| &it.value));
                    self.check_argument(Place { tool, path, written }, item, element);
                }
            }
            (Kind::String(_), Type::Enum(_)) => self.check_member(expected, given),
            (Kind::Float(number), Type::Int) if number.fract() == 0.0 => {}
            (kind, _)
                if *kind == Kind::Null
                    || !fits(&self.checker.types, &given.ty, expected, &mut HashSet::new()) =>
            {
                let message = format!(
                    "the tool `{tool}` takes `{}` for `{path}`, and {} is `{}`",
                    self.show(expected.non_null()),
                    self.quote(given.span),
                    self.show(&given.ty)
                );
                let help = match (kind, expected.non_null()) {
                    (Kind::Template(_), _) => {
                        "a template gives text; pass the value itself with `$(…)`"
                    }
                    (Kind::String(_), Type::Int | Type::Float | Type::Bool) => {
                        "write it without quotes"
                    }
                    (_, Type::Int | Type::Float) if given.ty.is_number() || given.ty.is_text() => {
                        "`int` and `float` convert a number or a string"
                    }
                    (_, Type::String) if !given.ty.is_structure() => {
                        "put it in quotes, or convert it with `string`"
                    }
                    _ => "pass a value of that type",
                };
                self.checker
                    .report
                    .push(Diagnostic::new(Code::ToolArgument, given.span, message).help(help));
            }
            _ if !expected.is_optional() && given.ty.is_optional() => {
                let message = format!(
                    "{} may be null, and the tool `{tool}` needs `{path}`",
                    self.quote(given.span)
                );
                self.report(
                    Code::MaybeNull,
                    given.span,
                    message,
                    "guard it with an `expect`, or give a fallback with `??`",
                );
            }
            _ => {}
        }
    }

    fn check_bounds(&mut self, Place { tool, path, .. }: Place, given: &Expr, keywords: &Keywords) {
        let check = |value| validation_error(&self.checker.types, &value, &Type::Any, keywords);
        if let Some(cause) = given.constant().and_then(check) {
            let message = format!("the tool `{tool}` does not take this for `{path}`: {cause}");
            self.report(Code::ToolArgument, given.span, message, "pass a value within its bounds");
        }
    }
}

/// Whether a computed value of one type can be valid as the other. Nulls, unlisted fields and
/// whether a string is an enum's member are left to the run.
fn fits(
    types: &Types,
    given: &Type,
    expected: &Type,
    assumed: &mut HashSet<(StructId, StructId)>,
) -> bool {
    match (given.non_null(), expected.non_null()) {
        (given, expected) if given.is_dynamic() || expected.is_dynamic() || given == expected => {
            true
        }
        (Type::Enum(given), Type::Enum(expected)) => {
            let is_expected =
                |word: &String| types[*expected].members.iter().any(|it| it.0 == *word);
            types[*given].members.iter().any(|(word, _)| is_expected(word))
        }
        (Type::String | Type::Enum(_), Type::String | Type::Enum(_))
        | (Type::Time | Type::Duration, Type::String)
        | (Type::Int | Type::Duration, Type::Int | Type::Float)
        | (Type::Map(..), Type::Struct(_)) => true,
        (Type::List(given), Type::List(expected)) => fits(types, given, expected, assumed),
        // A pair that is met again is recursive, or has been checked.
        (Type::Struct(given), Type::Struct(expected)) if !assumed.insert((*given, *expected)) => {
            true
        }
        (given, Type::Struct(expected)) => types.fields(given).is_some_and(|fields| {
            types[*expected].fields.iter().all(|wanted| {
                match fields.iter().find(|it| it.name == wanted.name) {
                    Some(field) => fits(types, &field.ty, &wanted.ty, assumed),
                    None => wanted.ty.is_optional(),
                }
            })
        }),
        _ => false,
    }
}
