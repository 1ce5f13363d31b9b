//! Annotations on sessions.

use std::collections::HashMap;

use super::annotations::{self, is_extension, is_key};
use super::generation;
use crate::check::{Checker, literals};
use crate::syntax::Text;
use crate::syntax::ast::{Annotation, Notes};
use crate::typed::Settings;

pub(super) const KEYS: [&str; 7] =
    ["model", "concurrency", "timeout", "max_tokens", "max_turns", "on_error", "assert"];

/// Every annotation of a session.
pub(super) fn all_keys() -> impl Iterator<Item = &'static str> + Clone {
    KEYS.into_iter().chain(generation::KEYS)
}

/// The settings, and the expression of each `@assert`.
pub(super) fn read<'a>(
    checker: &mut Checker,
    notes: impl Iterator<Item = &'a Notes> + Clone,
) -> (Settings, Vec<&'a Text>) {
    notes.clone().for_each(|notes| annotations::warn_of_prose(checker, notes, all_keys()));
    let written = notes.flat_map(|notes| &notes.annotations);
    let (mut settings, mut asserts) = (Settings::default(), Vec::new());
    let mut seen = HashMap::new();
    for annotation in written.filter(|annotation| !is_extension(&annotation.key)) {
        let name = &annotation.key;
        match all_keys().find(|key| is_key(name, key)) {
            None => annotations::unknown(checker, name, &KEYS, &generation::KEYS),
            Some(key) if generation::KEYS.contains(&key) => {
                let is_repeat = seen.insert(key, name.span).is_some();
                generation::read(checker, &mut settings, key, annotation, is_repeat);
            }
            Some("assert") if !annotation.raw.value.is_empty() => asserts.push(&annotation.raw),
            Some(key) => {
                if let Some(first) = seen.insert(key, name.span) {
                    checker.report.duplicate(&format!("`@{key}`"), first, name.span, "remove one");
                } else if let Err(wanted) = set(&mut settings, key, annotation) {
                    annotations::bad_value(checker, annotation, wanted);
                }
            }
        }
    }
    (settings, asserts)
}

/// Applies one setting, or tells what its value should have been.
fn set(settings: &mut Settings, key: &str, annotation: &Annotation) -> Result<(), &'static str> {
    let text = annotations::text(annotation).unwrap_or_default();
    let count = || {
        let count = annotation.value.as_u64().and_then(|count| u32::try_from(count).ok());
        count.filter(|&count| count > 0).map(Some).ok_or("a whole number from 1")
    };
    match key {
        "model" => {
            let is_model = |choice: &str| {
                choice
                    .trim()
                    .split_once('/')
                    .is_some_and(|(provider, name)| !provider.is_empty() && !name.is_empty())
            };
            if !text.split(',').all(is_model) {
                return Err("`provider/name`, or several of those with commas between");
            }
            settings.model = Some(text.into());
        }
        "concurrency" => settings.concurrency = count()?,
        "max_tokens" => settings.max_tokens = count()?,
        "max_turns" => settings.max_turns = count()?,
        "timeout" => {
            let timeout = literals::duration(text).filter(|time| time.as_millis() > 0);
            settings.timeout =
                Some(timeout.ok_or("a duration with its unit, such as `90s` or `2m`")?);
        }
        "on_error" if matches!(text, "skip" | "fail") => settings.skip_on_error = text == "skip",
        "on_error" => return Err("`skip` or `fail`"),
        _ => return Err("a condition, such as `reply.score >= 0`"),
    }
    Ok(())
}
