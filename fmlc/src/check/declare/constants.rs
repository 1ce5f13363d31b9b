//! Values that are known at compile time, and whether they fit a type and its annotations.

use serde_json::{Map, Value};

use crate::check::report::listing;
use crate::check::{Checker, Symbol, SymbolKind};
use crate::diagnostic::Code;
use crate::syntax::Span;
use crate::syntax::ast::{self, Name, ValueKind};
use crate::typed::{Keywords, Type, Types};

/// The value as JSON. Its strings are plain text, not templates.
pub(super) fn constant(checker: &mut Checker, value: &ast::Value) -> Option<Value> {
    Some(match &value.value {
        ValueKind::Null => Value::Null,
        ValueKind::Bool(truth) => (*truth).into(),
        ValueKind::Int(number) => (*number).into(),
        ValueKind::Float(number) => (*number).into(),
        ValueKind::String(text) => text.value.as_str().into(),
        ValueKind::List(items) => {
            items.iter().map(|item| constant(checker, item)).collect::<Option<_>>()?
        }
        ValueKind::Object(entries) => {
            let entries = checker.report.distinct(entries, |entry| &entry.key);
            let pair = |entry: &ast::Entry| {
                Some((entry.key.value.clone(), constant(checker, &entry.value)?))
            };
            Value::Object(entries.into_iter().map(pair).collect::<Option<_>>()?)
        }
        ValueKind::Expr(_) => {
            let help = "write the value out; only a `set` or a call's argument can be computed";
            checker.report.add(
                Code::BadArgument,
                value.span,
                "this value must be a constant",
                help,
            );
            return None;
        }
    })
}

pub(super) fn check_default(
    checker: &mut Checker,
    value: &Value,
    ty: &Type,
    keywords: &Keywords,
    span: Span,
) {
    if let Some(cause) = validation_error(&checker.types, value, ty, keywords) {
        let message = format!("the default does not fit `{}`: {cause}", checker.types.show(ty));
        checker.report.add(Code::BadDefault, span, message, "change the default, or the type");
    } else if let (Type::Enum(id), Value::String(text)) = (ty.non_null(), value) {
        let declared = checker.types[*id].members.iter().find(|member| member.0 == *text);
        let symbol = || Symbol::new(SymbolKind::EnumMember, text).at(declared.map(|it| it.1));
        checker.report.mention(&Name { value: text.clone(), span }, symbol);
    }
}

/// Why the value does not fit, if it does not.
pub(in crate::check) fn validation_error(
    types: &Types,
    value: &Value,
    ty: &Type,
    keywords: &Keywords,
) -> Option<String> {
    broken_keyword(value, &keywords.own).or_else(|| mismatch(types, value, ty, &keywords.items))
}

fn mismatch(
    types: &Types,
    value: &Value,
    ty: &Type,
    for_items: &Map<String, Value>,
) -> Option<String> {
    match (ty, value) {
        _ if types.is_file(ty) => Some("a file cannot be written in a plan".into()),
        (Type::Optional(_), Value::Null) => None,
        (Type::Optional(ty), _) => mismatch(types, value, ty, for_items),
        (Type::List(element), Value::Array(items)) => {
            items.iter().find_map(|item| mismatch(types, item, element, for_items))
        }
        (Type::Union(id, members), Value::Object(given)) => {
            let (tag, tags) = types[*id].tag.as_ref()?;
            let word = given.get(tag).and_then(Value::as_str);
            match members.iter().find(|&&member| types.tag_of(*id, member) == word) {
                Some(&member) => mismatch(types, value, &Type::Struct(member), for_items),
                None => {
                    Some(format!("`{tag}` must be one of `{}`", types.show(&Type::Enum(*tags))))
                }
            }
        }
        (Type::Struct(id), Value::Object(given)) => {
            let fields = &types[*id].fields;
            if let Some(extra) = given.keys().find(|key| fields.iter().all(|it| it.name != **key)) {
                let names = listing(fields.iter().map(|field| field.name.as_str()));
                return Some(format!("`{extra}` is not one of the fields {names}"));
            }
            fields.iter().find_map(|field| match given.get(&field.name) {
                Some(value) => validation_error(types, value, &field.ty, &field.keywords)
                    .map(|cause| format!("in `{}`, {cause}", field.name)),
                None => (!field.ty.is_optional()).then(|| format!("`{}` is missing", field.name)),
            })
        }
        (Type::Enum(id), Value::String(text))
            if types[*id].members.iter().all(|it| it.0 != *text) =>
        {
            Some(format!("{value} is not one of its values"))
        }
        (Type::Any | Type::Invalid, _)
        | (Type::Bool, Value::Bool(_))
        | (Type::Float, Value::Number(_))
        | (Type::String | Type::Enum(_), Value::String(_)) => broken_keyword(value, for_items),
        (Type::Int, _) if value.is_i64() => broken_keyword(value, for_items),
        (_, Value::Array(_)) => Some(format!("a list is no `{}`", types.show(ty))),
        (_, Value::Object(_)) => Some(format!("an object is no `{}`", types.show(ty))),
        _ => Some(format!("{value} is no `{}`", types.show(ty))),
    }
}

/// The first keyword that the value breaks.
fn broken_keyword(value: &Value, keywords: &Map<String, Value>) -> Option<String> {
    let number = value.as_f64();
    let length = value.as_str().map(|text| text.chars().count() as f64);
    let count = value.as_array().map(|items| items.len() as f64);
    let (keyword, bound) = keywords.iter().find(|(keyword, bound)| {
        let beyond = |size: Option<f64>, test: fn(&f64, &f64) -> bool| {
            size.zip(bound.as_f64()).is_some_and(|(size, bound)| test(&size, &bound))
        };
        match keyword.as_str() {
            "minimum" => beyond(number, f64::lt),
            "maximum" => beyond(number, f64::gt),
            "exclusiveMinimum" => beyond(number, f64::le),
            "exclusiveMaximum" => beyond(number, f64::ge),
            "minLength" => beyond(length, f64::lt),
            "maxLength" => beyond(length, f64::gt),
            "minItems" => beyond(count, f64::lt),
            "maxItems" => beyond(count, f64::gt),
            "enum" if !value.is_null() => {
                let same = |member: &Value| {
                    member == value || (number.is_some() && member.as_f64() == number)
                };
                bound.as_array().is_some_and(|members| !members.iter().any(same))
            }
            "pattern" => value.as_str().zip(bound.as_str()).is_some_and(|(text, pattern)| {
                // Patterns beyond this small engine are left to the run's own check.
                text.is_ascii()
                    && regex_lite::Regex::new(pattern).is_ok_and(|it| !it.is_match(text))
            }),
            _ => false,
        }
    })?;
    Some(format!("{value} breaks `@{keyword} = {bound}`"))
}

/// The pairs of bounds that leave no value between them.
pub(super) fn contradictions(
    keywords: &Keywords,
) -> impl Iterator<Item = (&'static str, &'static str)> {
    const PAIRS: [(&str, &str, bool); 6] = [
        ("minimum", "maximum", false),
        ("minimum", "exclusiveMaximum", true),
        ("exclusiveMinimum", "maximum", true),
        ("exclusiveMinimum", "exclusiveMaximum", true),
        ("minLength", "maxLength", false),
        ("minItems", "maxItems", false),
    ];
    let bound = |key| keywords.own.get(key).or_else(|| keywords.items.get(key))?.as_f64();
    PAIRS.into_iter().filter_map(move |(low, high, exclusive)| {
        let (least, most) = (bound(low)?, bound(high)?);
        (least > most || (exclusive && least == most)).then_some((low, high))
    })
}

/// The value, which must be a string.
pub(super) fn text(checker: &mut Checker, value: &ast::Value) -> Option<String> {
    if let ValueKind::String(text) = &value.value {
        return Some(text.value.clone());
    }
    checker.report.add(
        Code::BadArgument,
        value.span,
        "this must be a string",
        "put the text in double quotes",
    );
    None
}
