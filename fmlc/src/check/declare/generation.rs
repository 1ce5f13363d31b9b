//! `@stream` and the generation settings. Released plans may have these keys with any value, to no
//! effect, so every fault in them is a warning.

use super::annotations;
use crate::check::Checker;
use crate::diagnostic::Code;
use crate::syntax::Span;
use crate::syntax::ast::Annotation;
use crate::typed::{Reasoning, Settings};

pub(super) const KEYS: [&str; 5] = ["stream", "temperature", "top_p", "seed", "reasoning"];

pub(super) fn read(
    checker: &mut Checker,
    settings: &mut Settings,
    key: &str,
    annotation: &Annotation,
    is_repeat: bool,
) {
    let Annotation { key: name, raw, .. } = annotation;
    if is_repeat {
        let message = format!("`@{key}` is given again, and this one is ignored");
        return checker.report.add(Code::UnknownAnnotation, name.span, message, "remove one");
    }
    if let Err((wanted, example)) = set(settings, key, annotation) {
        let span = if raw.value.is_empty() { name.span } else { raw.span };
        let message = format!("`@{key}` takes {wanted}, so this one is ignored");
        checker.report.add(
            Code::UnknownAnnotation,
            span,
            message,
            format!("write `# @{key}{example}`"),
        );
    }
}

/// Applies one setting, or tells what its value should have been, with an example.
fn set(
    settings: &mut Settings,
    key: &str,
    annotation: &Annotation,
) -> Result<(), (&'static str, &'static str)> {
    let (value, text) = (&annotation.value, annotations::text(annotation).unwrap_or_default());
    // `.5` is no literal, but can mean only one thing. Adding 0 takes the sign off -0.
    let number = |most: f64| {
        let number = value.as_f64().or_else(|| annotation.raw.value.parse().ok());
        number.filter(|it| (0.0..=most).contains(it)).map(|it| it + 0.0)
    };
    match key {
        "temperature" => {
            settings.temperature = Some(number(2.0).ok_or(("a number from 0 to 2", " = 0.2"))?)
        }
        "top_p" => settings.top_p = Some(number(1.0).ok_or(("a number from 0 to 1", " = 0.9"))?),
        "seed" => settings.seed = Some(value.as_i64().ok_or(("a whole number", " = 7"))?),
        "reasoning" => {
            settings.reasoning = Some(match text {
                "none" => Reasoning::None,
                "low" => Reasoning::Low,
                "medium" => Reasoning::Medium,
                "high" => Reasoning::High,
                _ => return Err(("`none`, `low`, `medium` or `high`", " = low")),
            });
        }
        _ => {
            let is_on = value.as_bool().ok_or(("no value, `true` or `false`", ""))?;
            settings.stream = is_on.then_some(annotation.key.span);
        }
    }
    Ok(())
}

pub(super) fn warn_of_idle_stream(checker: &mut Checker, at: Span) {
    let message = "this session has no `-` prompt, so `@stream` is ignored";
    checker.report.add(
        Code::UnknownAnnotation,
        at,
        message,
        "put it on the session that asks the model",
    );
}
