//! The settings of one object of `tools.json`, with `${NAME}` filled in.

use std::sync::{Arc, Mutex};

use serde_json::{Map, Value};

use crate::env::Env;
use crate::lock;
use crate::suggest::nearest;
use crate::tool::ToolError;

/// Shorter values are flags and ports, and hiding them would garble messages.
const MIN_SECRET_LENGTH: usize = 6;

/// Values that no message may show.
#[derive(Clone, Default)]
pub(in crate::tool) struct Secrets(Arc<Mutex<Vec<String>>>);

impl Secrets {
    pub(in crate::tool) fn add(&self, secret: &str) {
        let mut secrets = lock(&self.0);
        let lines = secret.lines().map(str::trim).filter(|line| line.len() >= MIN_SECRET_LENGTH);
        secrets.extend(lines.map(str::to_owned));
        // Longest first, so that one within another leaves nothing of the other.
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    }

    pub(in crate::tool) fn hide(&self, text: &str) -> String {
        let secrets = lock(&self.0);
        secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "[hidden]"))
    }
}

/// An object of the file. A setting that is null is absent.
#[derive(Clone)]
pub(in crate::tool) struct Entry<'a> {
    file: &'a str,
    /// The keys that lead here, each followed by a dot.
    path: String,
    fields: Option<&'a Map<String, Value>>,
    env: &'a Env,
    /// Gains the value of each variable that is filled in.
    pub(in crate::tool) secrets: Secrets,
}

impl<'a> Entry<'a> {
    pub(super) fn new(file: &'a str, fields: &'a Map<String, Value>, env: &'a Env) -> Self {
        Self { file, path: String::new(), fields: Some(fields), env, secrets: Secrets::default() }
    }

    /// Says what is wrong with the setting `key`.
    pub(in crate::tool) fn fault(&self, key: &str, complaint: &str) -> ToolError {
        ToolError::configuration(format!("{}: `{}{key}` {complaint}", self.file, self.path))
    }

    pub(in crate::tool) fn keys(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.fields.into_iter().flat_map(Map::keys).map(String::as_str)
    }

    /// As the file has it, with no variable filled in.
    pub(in crate::tool) fn written(&self, key: &str) -> Option<&'a Value> {
        self.fields?.get(key).filter(|value| !value.is_null())
    }

    /// Other programs' keys are welcome, but a misspelt `allow_hosts` must not pass for one.
    pub(in crate::tool) fn refuse_misspellings(&self, known: &[&str]) -> Result<(), ToolError> {
        for key in self.keys().filter(|key| !known.contains(key)) {
            if let Some(near) = nearest(key, known.iter().copied()) {
                let error = self.fault(key, "is not a setting");
                return Err(error.with_hint(format!("did you mean `{near}`?")));
            }
        }
        Ok(())
    }

    /// The object under `key`; an empty one if there is none.
    pub(in crate::tool) fn object(&self, key: &str) -> Result<Self, ToolError> {
        let fields = match self.written(key) {
            None => None,
            Some(Value::Object(fields)) => Some(fields),
            Some(_) => return Err(self.fault(key, "must be an object")),
        };
        Ok(Self { path: format!("{}{key}.", self.path), fields, ..self.clone() })
    }

    pub(in crate::tool) fn flag(&self, key: &str) -> Result<bool, ToolError> {
        let flag = self.written(key).map_or(Some(false), Value::as_bool);
        flag.ok_or_else(|| self.fault(key, "must be true or false"))
    }

    /// The text under `key`, unless it is written as `""`.
    pub(in crate::tool) fn text(&self, key: &str) -> Result<Option<String>, ToolError> {
        let written = self.written(key).filter(|value| **value != "");
        written.map(|value| self.scalar(key, value)).transpose()
    }

    pub(in crate::tool) fn list(&self, key: &str) -> Result<Vec<String>, ToolError> {
        match self.written(key) {
            None => Ok(Vec::new()),
            Some(Value::Array(items)) => items.iter().map(|item| self.scalar(key, item)).collect(),
            Some(_) => Err(self.fault(key, "must be a list of strings")),
        }
    }

    /// The names and texts of the object under `key`.
    pub(in crate::tool) fn pairs(&self, key: &str) -> Result<Vec<(&'a str, String)>, ToolError> {
        let object = self.object(key)?;
        object.keys().map(|name| Ok((name, object.text(name)?.unwrap_or_default()))).collect()
    }

    fn scalar(&self, key: &str, value: &Value) -> Result<String, ToolError> {
        match value {
            Value::String(text) => self.fill_in(key, text),
            Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
            _ => Err(self.fault(key, "must be a string")),
        }
    }

    /// Replaces `${NAME}` and `${NAME:-default}`, once. Any other `${` is text.
    fn fill_in(&self, key: &str, mut text: &str) -> Result<String, ToolError> {
        let mut filled = String::new();
        while let Some((before, after)) = text.split_once("${") {
            filled.push_str(before);
            let Some((name, default, rest)) = variable(after) else {
                filled.push_str("${");
                text = after;
                continue;
            };
            let value = self.env.get(name).filter(|value| !value.is_empty() || default.is_none());
            value.iter().for_each(|value| self.secrets.add(value));
            filled.push_str(value.as_deref().or(default).ok_or_else(|| {
                self.fault(key, &format!("needs the variable {name}, which is not set"))
                    .with_hint(format!("set {name} in the environment or in a .env file"))
            })?);
            text = rest;
        }
        Ok(filled + text)
    }
}

/// The name and default of the variable that `text` starts with, and what follows its `}`.
fn variable(text: &str) -> Option<(&str, Option<&str>, &str)> {
    let length = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|n| *n > 0)?;
    let (name, rest) = text.split_at(length);
    if let Some(rest) = rest.strip_prefix('}') {
        return Some((name, None, rest));
    }
    let (default, rest) = rest.strip_prefix(":-")?.split_once('}')?;
    Some((name, Some(default), rest))
}
