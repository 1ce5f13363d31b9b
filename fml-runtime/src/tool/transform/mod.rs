//! The `parser` and `jmesPath` steps of a transformer.

#[cfg(feature = "csv")]
mod csv;

use serde_json::Value;

use super::{ToolError, json};
use crate::tool::declaration::{Parser, Transformer};

/// Names the first step of `transformer` that this build cannot take.
pub(super) fn check_features(transformer: &Transformer) -> Result<(), ToolError> {
    let needs = [
        (matches!(transformer.parser, Some(Parser::Csv)), cfg!(feature = "csv"), "csv"),
        (transformer.jmespath.is_some(), cfg!(feature = "jmespath"), "jmespath"),
        (transformer.code.is_some(), cfg!(feature = "js"), "js"),
    ];
    match needs.into_iter().find(|(needed, on, _)| *needed && !on) {
        Some((.., feature)) => {
            Err(ToolError::feature_off(&format!("the transformer `{}`", transformer.name), feature))
        }
        None => Ok(()),
    }
}

pub(super) async fn parse_and_query(
    transformer: &Transformer,
    value: Value,
) -> Result<Value, ToolError> {
    check_features(transformer)?;
    let Transformer { parser, jmespath, .. } = *transformer;
    let steps = move || {
        let value = parser.into_iter().try_fold(value, parse)?;
        jmespath.into_iter().try_fold(value, query)
    };
    // Megabytes take a while, and the other sessions should not wait for them.
    let stopped = |_| ToolError::failed("its input could not be processed");
    tokio::task::spawn_blocking(steps).await.map_err(stopped)?
}

fn parse(value: Value, parser: Parser) -> Result<Value, ToolError> {
    match (parser, value) {
        (Parser::Json, Value::String(text)) => json::parse(text.trim_start_matches('\u{feff}'))
            .map_err(|error| ToolError::failed(format!("its input is not JSON: {error}"))),
        // A tool's JSON has been parsed already.
        (Parser::Json, value) => Ok(value),
        #[cfg(feature = "csv")]
        (Parser::Csv, Value::String(text)) => csv::rows(&text),
        (Parser::Csv, _) => Err(ToolError::failed("`parser = csv` takes text, and was given JSON")
            .with_hint("pick the text out first, with another transformer and its `jmesPath`")),
    }
}

#[cfg(feature = "jmespath")]
fn query(value: Value, query: &str) -> Result<Value, ToolError> {
    let failed =
        |error: jmespath::JmespathError| ToolError::failed(format!("`{query}`: {}", error.reason));
    let found = jmespath::compile(query).and_then(|query| query.search(&value)).map_err(failed)?;
    if found.is_null() && value.as_str().is_some_and(|it| it.trim_start().starts_with(['{', '['])) {
        return Err(ToolError::failed(format!("`{query}` was given text, and found nothing"))
            .with_hint("add `parser = json` to the transformer"));
    }
    let mut found =
        serde_json::to_value(&*found).map_err(|it| ToolError::failed(it.to_string()))?;
    restore_integers(&mut found);
    Ok(found)
}

/// The crate computes in floats, so that `sum` of integers would come out as `3.0`.
#[cfg(feature = "jmespath")]
fn restore_integers(value: &mut Value) {
    use crate::value::EXACT_FLOATS;
    match value {
        Value::Array(items) => items.iter_mut().for_each(restore_integers),
        Value::Object(fields) => fields.values_mut().for_each(restore_integers),
        _ => {
            let is_whole =
                |it: &f64| value.is_f64() && it.fract() == 0.0 && it.abs() < EXACT_FLOATS;
            if let Some(whole) = value.as_f64().filter(is_whole) {
                *value = Value::from(whole as i64);
            }
        }
    }
}

#[cfg(not(feature = "jmespath"))]
fn query(_: Value, _: &str) -> Result<Value, ToolError> {
    Err(ToolError::feature_off("`jmesPath`", "jmespath"))
}
