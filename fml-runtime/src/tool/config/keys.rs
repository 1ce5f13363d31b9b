//! Keys that are written in `tools.json` itself.

use serde_json::Value;

/// Whether a setting, variable, header or flag of this name is likely to hold a key.
pub(in crate::tool) fn names_a_key(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    ["KEY", "TOKEN", "SECRET", "PASS", "AUTH"].iter().any(|word| name.contains(word))
}

/// Whether `value`, which stands under `name`, holds a key that does not come from a variable.
pub(super) fn holds_a_key(name: &str, value: &Value) -> bool {
    match value {
        Value::Object(fields) => fields.iter().any(|(name, field)| holds_a_key(name, field)),
        // Arguments, each of which may be the value of the flag before it.
        Value::Array(items) => {
            let flags = items.iter().map(|item| item.as_str().filter(|it| it.starts_with('-')));
            let mut pairs = [None].into_iter().chain(flags).zip(items);
            pairs.any(|(flag, item)| holds_a_key(flag.unwrap_or_default(), item))
        }
        Value::String(text) => {
            let is_written = |text: &str| !text.is_empty() && !text.contains("${");
            let login = text.split_once("://").and_then(|(_, rest)| rest.split_once('@'));
            let password = login.and_then(|(login, _)| login.split_once(':'));
            let mut options = text.split(['?', '&', ' ']).filter_map(|it| it.split_once('='));
            names_a_key(name) && is_written(text)
                || password.is_some_and(|(_, password)| is_written(password))
                || options.any(|(name, value)| names_a_key(name) && is_written(value))
        }
        _ => false,
    }
}
