//! What a call gives: a value for the plan, and what a model is shown of it.

use std::collections::{HashMap, HashSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::Value;

use crate::model::File;

/// How deep in structured content a part's text is looked for. Servers wrap a list in an object.
const MAX_WRAPPING: usize = 2;

/// The keys under which a journal holds an output that has more than a value.
const VALUE: &str = "fml_value";
const SHOWN: &str = "fml_shown";

#[derive(Debug, Default)]
pub(crate) struct Output {
    pub value: Value,
    /// `None` if a model is shown the value.
    pub shown: Option<Shown>,
}

/// A result as a model reads it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Shown {
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<File>,
}

impl From<Value> for Output {
    fn from(value: Value) -> Self {
        Self::with_parts(value, &[])
    }
}

impl Output {
    /// `parts` are what an MCP server sent beside the structured content, `value`.
    pub(super) fn with_parts(value: Value, parts: &[Value]) -> Self {
        let mut files = Files::default();
        parts.iter().chain([&value]).for_each(|it| files.collect(it));
        let mut within = HashSet::new();
        if !parts.is_empty() {
            gather(&value, MAX_WRAPPING, &mut within);
        }
        let is_new = |part: &&Value| {
            let parsed = part.as_str().and_then(|text| text.parse::<Value>().ok());
            !within.contains(part) && parsed.is_none_or(|parsed| !within.contains(&parsed))
        };
        let mut texts: Vec<_> = parts.iter().filter(is_new).map(|it| files.text(it)).collect();
        if texts.is_empty() && files.notes.is_empty() {
            return Self { value, shown: None };
        }
        let forms = [value.to_string(), format!("{value:#}")];
        let is_quoted = texts.iter().any(|text| forms.iter().any(|form| text.contains(form)));
        if !is_quoted && forms[0] != "{}" {
            texts.push(files.text(&value));
        }
        let shown = Some(Shown { text: texts.join("\n\n"), images: files.images });
        Self { value, shown }
    }
}

/// A value alone is stored as it is, and is read back with nothing added. So a model is shown what
/// it was shown when the journal was written, and its later requests still match.
impl Serialize for Output {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        if self.shown.is_none() && self.value.get(SHOWN).is_none() {
            return self.value.serialize(to);
        }
        let mut both = to.serialize_map(Some(2))?;
        both.serialize_entry(VALUE, &self.value)?;
        both.serialize_entry(SHOWN, &self.shown)?;
        both.end()
    }
}

impl<'de> Deserialize<'de> for Output {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let mut value = Value::deserialize(from)?;
        let Some(shown) = value.get_mut(SHOWN).map(Value::take) else {
            return Ok(Self { value, shown: None });
        };
        let shown = serde_json::from_value(shown).map_err(de::Error::custom)?;
        Ok(Self { value: value[VALUE].take(), shown })
    }
}

fn children(value: &Value) -> impl Iterator<Item = &Value> {
    let fields = value.as_object().into_iter().flat_map(|fields| fields.values());
    value.as_array().into_iter().flatten().chain(fields)
}

fn gather<'v>(value: &'v Value, depth: usize, all: &mut HashSet<&'v Value>) {
    all.insert(value);
    if let Some(depth) = depth.checked_sub(1) {
        children(value).for_each(|child| gather(child, depth, all));
    }
}

/// The files in a result, which MCP sends as base64.
#[derive(Default)]
struct Files<'v> {
    /// What stands for each, by its base64.
    notes: HashMap<&'v str, String>,
    images: Vec<File>,
}

/// The base64 of a part that is a file, and the object that describes it.
fn file(part: &Value) -> Option<(&str, &Value)> {
    match part.get("type")?.as_str()? {
        "image" | "audio" if part["mimeType"].is_string() => Some((part["data"].as_str()?, part)),
        "resource" => Some((part["resource"]["blob"].as_str()?, &part["resource"])),
        _ => None,
    }
}

impl<'v> Files<'v> {
    fn collect(&mut self, value: &'v Value) {
        let Some((base64, about)) = file(value) else {
            return children(value).for_each(|child| self.collect(child));
        };
        if self.notes.contains_key(base64) {
            return;
        }
        let media_type = about["mimeType"].as_str().unwrap_or("bytes");
        let place = about["uri"].as_str().map(|uri| format!("{uri}, ")).unwrap_or_default();
        // Some encoders break their lines.
        let decode = || BASE64_STANDARD.decode(base64.replace(['\r', '\n'], "")).ok();
        let note = match media_type.starts_with("image/").then(decode).flatten() {
            Some(bytes) => {
                let (name, data) = (format!("image {}", self.images.len() + 1), bytes.into());
                let note = format!("[{name}: {place}{media_type}]");
                self.images.push(File { name, media_type: media_type.to_owned(), data });
                note
            }
            None => format!("[{place}{media_type}: not shown]"),
        };
        self.notes.insert(base64, note);
    }

    fn text(&self, value: &Value) -> String {
        match self.with_notes(value) {
            Value::String(text) => text,
            value => value.to_string(),
        }
    }

    fn with_notes(&self, value: &Value) -> Value {
        let base64 = file(value).map(|(base64, _)| base64);
        let base64 = base64.or(value.as_str().filter(|text| !text.is_empty()));
        match value {
            _ if let Some(note) = base64.and_then(|it| self.notes.get(it)) => note.as_str().into(),
            Value::Array(items) => items.iter().map(|item| self.with_notes(item)).collect(),
            Value::Object(fields) => {
                fields.iter().map(|(key, field)| (key.clone(), self.with_notes(field))).collect()
            }
            _ => value.clone(),
        }
    }
}
