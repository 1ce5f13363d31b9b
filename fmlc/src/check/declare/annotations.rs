//! Annotations on fields, parameters and schemas, as JSON Schema keywords.

use std::collections::HashMap;

use serde_json::Value;

use super::{constants, settings};
use crate::check::report::listing;
use crate::check::{Checker, Symbol};
use crate::diagnostic::{Code, Diagnostic, nearest};
use crate::syntax::ast::{Annotation, Name, Notes};
use crate::typed::{Keywords, Type};

/// What is annotated.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    Field,
    Parameter,
    Schema,
}

/// The values that a keyword says something about.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Subject {
    Anything,
    Scalars,
    Numbers,
    Strings,
    Lists,
}

/// Each spelling, its JSON Schema keyword, and what it applies to.
const KEYWORDS: &[(&str, &str, Subject)] = &[
    ("title", "title", Subject::Anything),
    ("description", "description", Subject::Anything),
    ("default", "default", Subject::Anything),
    ("enum", "enum", Subject::Scalars),
    ("min", "minimum", Subject::Numbers),
    ("minimum", "minimum", Subject::Numbers),
    ("max", "maximum", Subject::Numbers),
    ("maximum", "maximum", Subject::Numbers),
    ("exclusiveMin", "exclusiveMinimum", Subject::Numbers),
    ("exclusiveMinimum", "exclusiveMinimum", Subject::Numbers),
    ("exclusiveMax", "exclusiveMaximum", Subject::Numbers),
    ("exclusiveMaximum", "exclusiveMaximum", Subject::Numbers),
    ("minLength", "minLength", Subject::Strings),
    ("maxLength", "maxLength", Subject::Strings),
    ("pattern", "pattern", Subject::Strings),
    ("format", "format", Subject::Scalars),
    ("minItems", "minItems", Subject::Lists),
    ("maxItems", "maxItems", Subject::Lists),
    ("uniqueItems", "uniqueItems", Subject::Lists),
];

const OF_PARAMETERS: [&str; 2] = ["env", "secret"];

/// Whether the key is this one, ignoring case and `_`.
pub(super) fn is_key(key: &Name, known: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|&c| c != '_').map(|c| c.to_ascii_lowercase())
    }
    letters(&key.value).eq(letters(known))
}

pub(super) fn is_extension(key: &Name) -> bool {
    key.value.starts_with("x-")
}

pub(super) fn keywords(checker: &mut Checker, notes: &Notes, ty: &Type, place: Place) -> Keywords {
    let mut keywords = Keywords { description: notes.description.clone(), ..Keywords::default() };
    let mut spans = HashMap::new();
    let own_keys: &[&str] = if place == Place::Parameter { &OF_PARAMETERS } else { &[] };
    for annotation in &notes.annotations {
        let key = &annotation.key;
        if is_extension(key) {
            keywords.own.insert(key.value.clone(), annotation.value.clone());
        } else if let Some(&(_, keyword, subject)) =
            KEYWORDS.iter().find(|known| is_key(key, known.0))
        {
            match spans.insert(keyword, key.span) {
                Some(first) => checker.report.duplicate(
                    &format!("`@{}`", key.value),
                    first,
                    key.span,
                    "remove one",
                ),
                None => add(checker, &mut keywords, annotation, keyword, subject, ty),
            }
        } else if !own_keys.iter().any(|own| is_key(key, own)) {
            let known: Vec<&str> =
                KEYWORDS.iter().map(|it| it.0).chain(own_keys.iter().copied()).collect();
            unknown(checker, key, &known, &[]);
        }
    }
    let known = KEYWORDS.iter().map(|it| it.0).chain(own_keys.iter().copied());
    warn_of_prose(checker, notes, known);
    for (low, high) in constants::contradictions(&keywords) {
        let message = format!("no value fits both `{low}` and `{high}`");
        let span = spans.get(high).copied().unwrap_or_default();
        checker.report.add(
            Code::BadAnnotation,
            span,
            message,
            "put the lower bound below the upper one",
        );
    }
    if let Some((default, &span)) = keywords.own.get("default").zip(spans.get("default")) {
        constants::check_default(checker, default, ty, &keywords, span);
    }
    keywords
}

fn add(
    checker: &mut Checker,
    keywords: &mut Keywords,
    annotation: &Annotation,
    keyword: &str,
    subject: Subject,
    ty: &Type,
) {
    // On a list, a keyword for scalars applies to the elements.
    let for_items =
        ty.element().is_some() && !matches!(subject, Subject::Anything | Subject::Lists);
    let target = if for_items { ty.innermost() } else { ty.non_null() };
    let (applies, help) = match subject {
        Subject::Anything => (true, ""),
        Subject::Scalars => (!target.is_structure(), "put it on one of the object's fields"),
        Subject::Numbers => (
            target.is_number(),
            "it bounds numbers; strings take `@minLength` and `@maxLength`, lists `@minItems` and `@maxItems`",
        ),
        Subject::Strings => (
            target.is_text(),
            "it is for strings; numbers take `@min` and `@max`, lists `@minItems` and `@maxItems`",
        ),
        Subject::Lists => (
            target.element().is_some(),
            "it is for lists, and a session with `iterate` asks for one element at a time",
        ),
    };
    if !applies && !target.is_dynamic() {
        let message = format!(
            "`@{}` does not apply to `{}`",
            annotation.key.value,
            checker.types.show(ty.non_null())
        );
        return checker.report.add(Code::BadAnnotation, annotation.key.span, message, help);
    }
    match value(checker, annotation, keyword, target) {
        Ok(Value::String(text)) if keyword == "description" => keywords.description = Some(text),
        Ok(value) if for_items => drop(keywords.items.insert(keyword.into(), value)),
        Ok(value) => drop(keywords.own.insert(keyword.into(), value)),
        Err(wanted) => bad_value(checker, annotation, wanted),
    }
}

/// The keyword's value, or what it should have been.
fn value(
    checker: &mut Checker,
    annotation: &Annotation,
    keyword: &str,
    target: &Type,
) -> Result<Value, &'static str> {
    let given = &annotation.value;
    let accept = |fits: bool, wanted| if fits { Ok(given.clone()) } else { Err(wanted) };
    match keyword {
        "title" | "description" | "format" => text(annotation).map(Value::from).ok_or("some text"),
        "pattern" => {
            let pattern = text(annotation).ok_or("a regular expression")?;
            checker.check_pattern(pattern, annotation.raw.span);
            Ok(pattern.into())
        }
        "default" if target.is_text() && given.is_number() => {
            Ok(annotation.raw.value.as_str().into())
        }
        "default" => Ok(given.clone()),
        "enum" => {
            let members = match given {
                Value::Array(members) if !members.is_empty() => members.clone(),
                Value::String(text) => {
                    text.split('|').map(|word| member(word.trim(), target)).collect()
                }
                _ => return Err("a list of values, such as `[low, high]`"),
            };
            let fits = |it| {
                constants::validation_error(&checker.types, it, target, &Keywords::default())
                    .is_none()
            };
            if members.iter().all(fits) {
                Ok(members.into())
            } else {
                Err("values of the annotated type")
            }
        }
        "uniqueItems" => accept(given.is_boolean(), "`true` or `false`"),
        "minLength" | "maxLength" | "minItems" | "maxItems" => {
            accept(given.is_u64(), "a whole number from 0")
        }
        _ => accept(given.is_number(), "a number"),
    }
}

/// One of the words of `a|b`, as a value of the type.
pub(super) fn member(word: &str, ty: &Type) -> Value {
    let parsed =
        serde_json::from_str(word).ok().filter(|it: &Value| it.is_string() || !ty.is_text());
    parsed.unwrap_or_else(|| word.into())
}

/// The value as text, also where it happens to look like a number or a list.
pub(super) fn text(annotation: &Annotation) -> Option<&str> {
    annotation
        .value
        .as_str()
        .or(Some(annotation.raw.value.as_str()))
        .filter(|text| !text.is_empty())
}

pub(super) fn bad_value(checker: &mut Checker, annotation: &Annotation, wanted: &str) {
    let Annotation { key, raw, .. } = annotation;
    let span = if raw.value.is_empty() { key.span } else { raw.span };
    let message = format!("`@{}` takes {wanted}", key.value);
    checker.report.add(
        Code::BadAnnotation,
        span,
        message,
        format!("write `# @{} = VALUE`, with nothing after it", key.value),
    );
}

/// Warns of a line such as `@min 1`, which is a description for want of an `=`.
pub(super) fn warn_of_prose<'k>(
    checker: &mut Checker,
    notes: &Notes,
    known: impl Iterator<Item = &'k str> + Clone,
) {
    for word in notes.mentions.iter().filter(|word| known.clone().any(|key| is_key(word, key))) {
        let key = &word.value;
        let help = match ["secret", "stream", "uniqueItems"].iter().any(|it| is_key(word, it)) {
            true => format!("write `@{key}` alone on its line"),
            false => format!("write `@{key} = VALUE`"),
        };
        let message = format!("this line is read as a description, so `@{key}` is ignored");
        checker.report.add(Code::UnknownAnnotation, word.span, message, help);
    }
}

/// A near miss is an error; any other key may be meant for another tool. So may one that is near a
/// key `added` since the first release, which accepted it.
pub(super) fn unknown(checker: &mut Checker, key: &Name, known: &[&str], added: &[&str]) {
    let all = || known.iter().chain(added).copied();
    let among = |keys: &[&str]| keys.iter().any(|known| is_key(key, known));
    let home = if settings::all_keys().any(|it| is_key(key, it)) {
        Some("a session")
    } else if among(&OF_PARAMETERS) {
        Some("a parameter")
    } else {
        KEYWORDS.iter().any(|it| is_key(key, it.0)).then_some("a field, parameter or schema")
    };
    let ignored = |help: String| {
        let message = format!("`@{}` means nothing here, and is ignored", key.value);
        Diagnostic::new(Code::UnknownAnnotation, key.span, message).help(help)
    };
    let diagnostic = match (home, nearest(&key.value, known.iter().copied())) {
        (Some(home), _) => ignored(format!("it belongs directly above {home}")),
        (None, Some(near)) => {
            let error = Diagnostic::new(
                Code::BadAnnotation,
                key.span,
                format!("there is no annotation `@{}`", key.value),
            );
            checker.report.replace(error, key, near).help(format!("did you mean `@{near}`?"))
        }
        (None, None) if let Some(near) = nearest(&key.value, added.iter().copied()) => {
            checker.report.replace(ignored(format!("did you mean `@{near}`?")), key, near)
        }
        (None, None) => ignored(format!(
            "the annotations here are {}; start one of your own with `x-`",
            listing(all())
        )),
    };
    checker.report.push(diagnostic);
    checker.report.unresolved(key, || Symbol::keywords(all()));
}
