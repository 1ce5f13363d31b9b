//! Values that must fit a declared type: the arguments of a call or a `run`, and a `return`.

use std::collections::HashMap;
use std::fmt;

use super::Body;
use crate::check::Symbol;
use crate::check::declare::{OPEN, validation_error};
use crate::check::report::listing;
use crate::diagnostic::{Code, Diagnostic, nearest};
use crate::syntax::Span;
use crate::syntax::ast::{self, Name, ValueKind};
use crate::typed::{Expr, Field, Keywords, Kind, StructId, Type, Types};

/// Whose type a value must fit.
#[derive(Clone, Copy)]
pub(super) enum Receiver<'p> {
    Tool(&'p str),
    Plan(&'p str),
    /// The schema of a session that only returns.
    Schema,
    /// A test's `params`.
    Params,
    /// A test's `given`.
    Given,
    /// The result of this tool, which may have more fields than its type.
    Stub(&'p str),
}

impl Receiver<'_> {
    fn code(self) -> Code {
        match self {
            Self::Tool(_) => Code::ToolArgument,
            Self::Plan(_) => Code::PlanArgument,
            Self::Schema => Code::BadReturn,
            Self::Params | Self::Given | Self::Stub(_) => Code::TestValue,
        }
    }
}

impl fmt::Display for Receiver<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Tool(name) => write!(f, "the tool `{name}`"),
            Self::Plan(path) => write!(f, "the plan `{path}`"),
            Self::Schema => f.write_str("the session's `schema`"),
            Self::Params | Self::Given => f.write_str("the plan"),
            Self::Stub(name) => write!(f, "the result of `{name}`"),
        }
    }
}

/// A value, or a part of one.
#[derive(Clone, Copy)]
struct Place<'p> {
    receiver: Receiver<'p>,
    /// Such as `filter.tags`, and empty for the whole.
    path: &'p str,
    /// As written, unless it is inside `$(…)`.
    written: Option<&'p ValueKind>,
}

impl Place<'_> {
    fn name(self) -> String {
        match (self.path, self.receiver) {
            ("", Receiver::Stub(_)) => "its stub".into(),
            ("", _) => "the answer".into(),
            (path, _) => format!("`{path}`"),
        }
    }
}

impl Body<'_, '_> {
    pub(super) fn check_arguments(&mut self, call: &ast::Call, given: &Expr, expected: &Type) {
        if let Type::Struct(id) = expected.non_null() {
            let expected = self.checker.types[*id].clone();
            let is_open = expected.keywords.own.contains_key(OPEN);
            self.check_named(
                Receiver::Tool(&call.name.value),
                call,
                given,
                &expected.fields,
                is_open,
            );
        }
    }

    /// The arguments of a call or a `run`. With `is_open`, there may be others besides.
    pub(super) fn check_named(
        &mut self,
        receiver: Receiver,
        call: &ast::Call,
        given: &Expr,
        expected: &[Field],
        is_open: bool,
    ) {
        self.check_entries(
            receiver,
            &call.body.entries,
            given,
            (expected, is_open),
            call.name.span,
        );
    }

    /// The `key = value` pairs of a block. `span` is where a missing one is reported.
    pub(super) fn check_entries(
        &mut self,
        receiver: Receiver,
        written: &[ast::Entry],
        given: &Expr,
        expected: (&[Field], bool),
        span: Span,
    ) {
        if let Kind::Object(fields) = &given.kind {
            let place = Place { receiver, path: "", written: None };
            self.check_fields(place, written, fields, expected, span);
        }
    }

    pub(super) fn check_value(
        &mut self,
        receiver: Receiver,
        written: &ast::Value,
        given: &Expr,
        expected: &Type,
        keywords: &Keywords,
    ) {
        self.check_bounded(
            Place { receiver, path: "", written: Some(&written.value) },
            given,
            expected,
            keywords,
        );
    }

    fn check_bounded(&mut self, place: Place, given: &Expr, expected: &Type, keywords: &Keywords) {
        let reported = self.checker.report.diagnostics.len();
        self.check_argument(place, given, expected);
        if reported == self.checker.report.diagnostics.len() {
            self.check_bounds(place, given, keywords);
        }
    }

    /// An object literal. `span` is where a missing field is reported.
    fn check_fields(
        &mut self,
        place: Place,
        written: &[ast::Entry],
        given: &[(String, Expr)],
        (expected, is_open): (&[Field], bool),
        span: Span,
    ) {
        let Place { receiver, path, .. } = place;
        let (owner, noun) = match (path, receiver) {
            ("", Receiver::Tool(_)) => (receiver.to_string(), "argument"),
            ("", Receiver::Plan(_) | Receiver::Params) => (receiver.to_string(), "parameter"),
            ("", Receiver::Given) => (receiver.to_string(), "output"),
            ("", Receiver::Schema | Receiver::Stub(_)) => (receiver.to_string(), "field"),
            _ => (format!("`{path}` of {receiver}"), "field"),
        };
        let is_open = is_open || matches!(receiver, Receiver::Stub(_));
        let is_absent = |field: &&Field| given.iter().all(|(key, _)| *key != field.name);
        let mut absent: Vec<&Field> = expected.iter().filter(is_absent).collect();
        for (position, (key, value)) in given.iter().enumerate() {
            let entry = written.get(position).filter(|it| it.key.value == *key);
            let name =
                entry.map_or(Name { value: key.clone(), span: value.span }, |it| it.key.clone());
            let types = &self.checker.types;
            let choices = || absent.iter().map(|field| Symbol::field(types, field)).collect();
            let Some(field) = expected.iter().find(|field| field.name == *key) else {
                if is_open {
                    self.checker.report.unresolved(&name, choices);
                    continue;
                }
                let message = format!("{owner} has no {noun} `{key}`");
                let plural = format!("other {noun}s");
                self.checker.report.unknown(receiver.code(), &name, message, &plural, choices);
                // A typo is one mistake, not also a missing argument.
                let meant = nearest(key, absent.iter().map(|field| field.name.as_str()));
                absent.retain(|field| Some(field.name.as_str()) != meant);
                continue;
            };
            if entry.is_some() {
                self.checker.report.mention(&name, || Symbol::field(types, field));
            }
            let path = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
            let place = Place { receiver, path: &path, written: entry.map(|it| &it.value.value) };
            self.check_bounded(place, value, &field.ty, &field.keywords);
        }
        absent.retain(|field| !field.ty.is_optional());
        if let Some(first) = absent.first() {
            let names = listing(absent.iter().map(|field| field.name.as_str()));
            let plural = if absent.len() > 1 { "s" } else { "" };
            let message = format!("{owner} needs the {noun}{plural} {names}");
            let help =
                format!("give `{}` a value of the type `{}`", first.name, self.show(&first.ty));
            self.report(receiver.code(), span, message, help);
        }
    }

    fn check_argument(&mut self, place: Place, given: &Expr, expected: &Type) {
        let Place { receiver, path, written } = place;
        self.expect_cell(given, expected);
        match (&given.kind, expected.non_null()) {
            _ if expected.is_dynamic() || given.ty == Type::Invalid => {}
            (Kind::Null, _) if expected.is_optional() => {}
            // A test names a file, or a folder of them, by its path.
            _ if matches!(receiver, Receiver::Params)
                && self.checker.types.is_file(expected.innermost())
                && (given.ty.is_text() || given.ty.is_dynamic()) => {}
            _ if self.checker.types.is_file(expected) => {
                self.check_computed(place, given, expected)
            }
            (Kind::Object(fields), Type::Struct(id)) => {
                let entries =
                    if let Some(ValueKind::Object(entries)) = written { &entries[..] } else { &[] };
                let expected = self.checker.types[*id].clone();
                let is_open = expected.keywords.own.contains_key(OPEN);
                self.check_fields(place, entries, fields, (&expected.fields, is_open), given.span);
            }
            (Kind::Object(fields), Type::Union(id, members)) => {
                let types = &self.checker.types;
                let Some((tag, tags)) = types[*id].tag.clone() else { return };
                let Some((_, word)) = fields.iter().find(|field| field.0 == tag) else {
                    let message = format!("{receiver} needs the field `{tag}` in {}", place.name());
                    let help =
                        format!("it says which member this is: `{}`", self.show(&Type::Enum(tags)));
                    return self.report(receiver.code(), given.span, message, help);
                };
                match members.iter().find(|&&it| types.tag_of(*id, it) == word.literal()) {
                    Some(&member) => self.check_argument(place, given, &Type::Struct(member)),
                    None if word.literal().is_some() => self.check_member(&Type::Enum(tags), word),
                    None => self.check_computed(place, given, expected),
                }
            }
            (Kind::If(_, then, otherwise), _) if !matches!(receiver, Receiver::Tool(_)) => {
                for branch in [then, otherwise] {
                    self.check_argument(Place { written: None, ..place }, branch, expected);
                }
            }
            (Kind::List(items), Type::List(element)) => {
                let values =
                    if let Some(ValueKind::List(values)) = written { &values[..] } else { &[] };
                for (index, item) in items.iter().enumerate() {
                    let (path, written) =
                        (&format!("{path}[{index}]"), values.get(index).map(|it| &it.value));
                    self.check_argument(Place { receiver, path, written }, item, element);
                }
            }
            (Kind::String(_), Type::Enum(_)) => self.check_member(expected, given),
            (Kind::Float(number), Type::Int) if number.fract() == 0.0 => {}
            _ => self.check_computed(place, given, expected),
        }
    }

    /// A value of which only the type is known.
    fn check_computed(&mut self, place: Place, given: &Expr, expected: &Type) {
        let receiver = place.receiver;
        match &given.kind {
            kind if *kind == Kind::Null
                || !fits(&self.checker.types, &given.ty, expected, &mut HashMap::new()) =>
            {
                let message = format!(
                    "{receiver} takes `{}` for {}, and {} is `{}`",
                    self.show(expected.non_null()),
                    place.name(),
                    self.quote(given.span),
                    self.show(&given.ty)
                );
                let help = match (kind, expected.non_null()) {
                    _ if matches!(receiver, Receiver::Params)
                        && self.checker.types.is_file(expected) =>
                    {
                        "give its path from the plan's folder, in quotes"
                    }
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
                    .push(Diagnostic::new(receiver.code(), given.span, message).help(help));
            }
            _ if !expected.is_optional() && given.ty.is_optional() => {
                let message = format!(
                    "{} may be null, and {receiver} needs {}",
                    self.quote(given.span),
                    place.name()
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

    fn check_bounds(&mut self, place: Place, given: &Expr, keywords: &Keywords) {
        let receiver = place.receiver;
        let check = |value| validation_error(&self.checker.types, &value, &Type::Any, keywords);
        if let Some(cause) = given.constant().and_then(check) {
            let message = format!("{receiver} does not take this for {}: {cause}", place.name());
            self.report(receiver.code(), given.span, message, "pass a value within its bounds");
        }
    }
}

/// Whether a computed value of one type can be valid as the other. Nulls, unlisted fields and
/// whether a string is an enum's member are left to the run.
fn fits(
    types: &Types,
    given: &Type,
    expected: &Type,
    assumed: &mut HashMap<(StructId, StructId), bool>,
) -> bool {
    match (given.non_null(), expected.non_null()) {
        (given, expected) if given.is_dynamic() || expected.is_dynamic() || given == expected => {
            true
        }
        (_, expected) if types.is_file(expected) => false,
        (Type::Enum(given), Type::Enum(expected)) => {
            let is_expected =
                |word: &String| types[*expected].members.iter().any(|it| it.0 == *word);
            types[*given].members.iter().any(|(word, _)| is_expected(word))
        }
        (Type::String | Type::Enum(_), Type::String | Type::Enum(_))
        | (Type::Time | Type::Duration, Type::String)
        | (Type::Int | Type::Duration, Type::Int | Type::Float)
        | (Type::Map(..), Type::Struct(_)) => true,
        (Type::Union(_, members), _) => {
            members.iter().all(|&it| fits(types, &Type::Struct(it), expected, assumed))
        }
        (_, Type::Union(_, members)) => {
            members.iter().any(|&it| fits(types, given, &Type::Struct(it), assumed))
        }
        (Type::List(given), Type::List(expected)) => fits(types, given, expected, assumed),
        (Type::Struct(given), Type::Struct(expected)) => match assumed.get(&(*given, *expected)) {
            Some(&known) => known,
            None => {
                // A pair that is met again within itself is recursive.
                assumed.insert((*given, *expected), true);
                let fields = Type::Object(types[*given].fields.as_slice().into());
                let fit = crate::with_more_stack(|| {
                    fits(types, &fields, &Type::Struct(*expected), assumed)
                });
                assumed.insert((*given, *expected), fit);
                fit
            }
        },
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
