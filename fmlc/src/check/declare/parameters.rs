//! Parameters: the fields of `Params`.

use std::collections::HashMap;

use serde_json::Value;

use super::annotations::{self, Place, is_key};
use super::constants;
use super::enums::add_enum;
use super::schemas::Schemas;
use crate::check::{Checker, Symbol};
use crate::diagnostic::Code;
use crate::syntax::Span;
use crate::syntax::ast::{self, Item, ParameterValue, TypeKind};
use crate::typed::{Field, Origin, Parameter, Type};

/// Declares every parameter, and tells whether there is any.
pub(super) fn declare<'a>(
    checker: &mut Checker,
    schemas: &mut Schemas<'a>,
    file: &'a ast::File,
) -> bool {
    let mut seen = HashMap::new();
    for item in &file.items {
        let (name, (field, parameter)) = match item {
            Item::Parameter(written) => (&written.name, read(checker, schemas, written)),
            Item::Broken(ast::Broken { keyword, name: Some(name), .. })
                if keyword == "parameter" =>
            {
                (
                    name,
                    (Field::new(&name.value, Type::Invalid, Some(name.span)), Parameter::default()),
                )
            }
            _ => continue,
        };
        if let Some(first) = seen.insert(&name.value, name.span) {
            let what = format!("the parameter `{}`", name.value);
            checker.report.duplicate(&what, first, name.span, "rename or remove one");
            continue;
        }
        if name.value.is_empty() {
            checker.report.add(
                Code::BadArgument,
                name.span,
                "a parameter needs a name",
                "write one between the quotes",
            );
        }
        checker.report.mention(name, || Symbol::parameter(&checker.types, &field));
        checker.types[checker.params].fields.push(field);
        checker.parameters.push(parameter);
    }
    !seen.is_empty()
}

#[derive(Default)]
struct Arguments<'a> {
    ty: Option<&'a ast::Type>,
    members: Option<&'a ast::Type>,
    default: Option<(Value, Span)>,
    title: Option<String>,
    description: Option<String>,
}

fn arguments<'a>(checker: &mut Checker, written: &'a ast::Parameter) -> Arguments<'a> {
    let mut arguments = Arguments::default();
    for argument in checker.report.distinct(&written.arguments, |argument| &argument.key) {
        match (argument.key.value.as_str(), &argument.value) {
            ("type", ParameterValue::Type(ty)) => arguments.ty = Some(ty),
            ("enum", ParameterValue::Type(ty)) => arguments.members = Some(ty),
            ("default", ParameterValue::Value(value)) => {
                arguments.default = constants::constant(checker, value).map(|it| (it, value.span));
            }
            ("title", ParameterValue::Value(value)) => {
                arguments.title = constants::text(checker, value)
            }
            ("description", ParameterValue::Value(value)) => {
                arguments.description = constants::text(checker, value)
            }
            _ => checker.report.unknown_key(
                &argument.key,
                "a parameter",
                &["type", "default", "title", "description", "enum"],
            ),
        }
    }
    arguments
}

fn read<'a>(
    checker: &mut Checker,
    schemas: &mut Schemas<'a>,
    written: &'a ast::Parameter,
) -> (Field, Parameter) {
    let name = &written.name;
    let arguments = arguments(checker, written);
    let origin = Origin::Field(checker.params, name.value.clone());
    let mut ty = match (arguments.ty, &arguments.default) {
        (Some(ty), _) if let Some(files) = file_type(checker, ty) => files,
        (Some(ty), _) => schemas.read(checker, ty, origin.clone()),
        (None, Some((default, _))) => type_of(default),
        (None, None) => Type::String,
    };
    let allowed = arguments.members.and_then(|members| restrict(checker, &mut ty, members, origin));
    let mut keywords = annotations::keywords(checker, &written.notes, &ty, Place::Parameter);
    if let Some(written) = arguments.ty {
        schemas.inherit(written, &mut keywords);
    }
    let on_values = if ty.element().is_some() { &mut keywords.items } else { &mut keywords.own };
    on_values.extend(allowed.map(|members| ("enum".into(), members)));
    keywords.own.extend(arguments.title.map(|title| ("title".into(), title.into())));
    keywords.description = arguments.description.or(keywords.description);

    let mut parameter =
        Parameter { default: keywords.own.shift_remove("default"), ..Parameter::default() };
    if let Some((default, span)) = arguments.default {
        constants::check_default(checker, &default, &ty, &keywords, span);
        parameter.default = Some(default);
    }
    for annotation in &written.notes.annotations {
        if is_key(&annotation.key, "env") {
            let is_name = |name: &&str| {
                !name
                    .contains(|c: char| c == '=' || c == '$' || c.is_whitespace() || c.is_control())
            };
            match annotations::text(annotation).filter(is_name) {
                Some(variable) => parameter.env = Some(variable.into()),
                None => annotations::bad_value(
                    checker,
                    annotation,
                    "the name of an environment variable",
                ),
            }
        } else if is_key(&annotation.key, "secret") {
            match annotation.value {
                Value::Bool(secret) => parameter.secret = secret,
                _ => annotations::bad_value(checker, annotation, "`true`, `false` or no value"),
            }
        }
    }
    (Field { keywords, ..Field::new(&name.value, ty, Some(name.span)) }, parameter)
}

/// `file` or `file[]`. The word means that only here, and so is not reserved.
fn file_type(checker: &mut Checker, written: &ast::Type) -> Option<Type> {
    let (element, is_list) = match &written.value {
        TypeKind::List(element) => (&**element, true),
        _ => (written, false),
    };
    let is_file = matches!(&element.value, TypeKind::Word(word) if word == "file");
    is_file.then(|| checker.types.file()).map(|file| if is_list { file.list() } else { file })
}

/// The type of a parameter that has only a default.
fn type_of(default: &Value) -> Type {
    match default {
        Value::Bool(_) => Type::Bool,
        Value::Number(number) if number.is_i64() => Type::Int,
        Value::Number(_) => Type::Float,
        Value::String(_) => Type::String,
        _ => Type::Any,
    }
}

/// Applies `enum=`: strings become a Rust enum, and for other types this gives the values allowed.
fn restrict(
    checker: &mut Checker,
    ty: &mut Type,
    members: &ast::Type,
    origin: Origin,
) -> Option<Value> {
    fn with_innermost(ty: &Type, innermost: Type) -> Type {
        match ty.element() {
            Some(element) => with_innermost(element, innermost).list(),
            None => innermost,
        }
    }
    if let TypeKind::Enum(members) = &members.value {
        let target = ty.innermost();
        if *target == Type::String {
            *ty = with_innermost(ty, add_enum(checker, members, origin));
            return None;
        }
        let values: Vec<Value> =
            members.iter().map(|it| annotations::member(&it.name.value, target)).collect();
        if values.iter().all(|it| {
            constants::validation_error(&checker.types, it, target, &Default::default()).is_none()
        }) {
            return Some(values.into());
        }
    }
    let message = format!("`enum` must list values of the type `{}`", checker.types.show(ty));
    checker.report.add(
        Code::BadArgument,
        members.span,
        message,
        "write them as in `enum=low|high`",
    );
    None
}
