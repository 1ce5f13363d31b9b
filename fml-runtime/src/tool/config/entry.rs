//! The settings of one object of `tools.json`, with `${NAME}` filled in.

use std::sync::{Arc, Mutex};

use serde_json::{Map, Value};

use crate::env::Env;
use crate::tool::ToolError;
use crate::{lock, secret};

/// Values that no message may show.
#[derive(Clone, Default)]
pub(in crate::tool) struct Secrets(Arc<Mutex<secret::Secrets>>);

impl Secrets {
    pub(in crate::tool) fn add(&self, secret: &str) {
        lock(&self.0).add_key("hidden", secret);
    }

    pub(in crate::tool) fn hide(&self, text: &str) -> String {
        lock(&self.0).mask(text).into_owned()
    }
}

/// An object of the file. A setting that is null is absent.
#[derive(Clone)]
pub(in crate::tool) struct Entry<'a> {
    file: &'a str,
    /// The keys that lead here, each followed by a dot.
    path: String,
    fields: Option<&'a Map<String, Value>>,
    pub(in crate::tool) env: &'a Env,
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

    /// Replaces `${NAME}`, `${env:NAME}` and `${NAME:-default}`, once.
    fn fill_in(&self, key: &str, mut text: &str) -> Result<String, ToolError> {
        let mut filled = String::new();
        while let Some((before, after)) = text.split_once("${") {
            filled.push_str(before);
            let (name, default, rest) = variable(after).ok_or_else(|| {
                self.fault(key, "has a `${` that cannot be filled in").with_hint(
                    "write ${NAME}, ${env:NAME} or ${NAME:-default}; \
                     a value that holds `${` itself can come from such a variable",
                )
            })?;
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
    let (inside, rest) = text.split_once('}').filter(|(inside, _)| !inside.contains("${"))?;
    let (name, default) = inside.split_once(":-").map_or((inside, None), |(a, b)| (a, Some(b)));
    let name = name.strip_prefix("env:").unwrap_or(name);
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_name.then_some((name, default, rest))
}
