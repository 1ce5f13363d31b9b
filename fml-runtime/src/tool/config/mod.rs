//! `tools.json`.
//!
//! It is read by hand rather than by serde, whose messages quote the value that they refuse, and
//! that value may be a key.

// Only the back ends read an entry's settings.
#[cfg_attr(not(feature = "tools"), allow(dead_code))]
mod entry;
mod keys;
mod restrictions;

use std::fs::File;
use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;

use serde_json::{Map, Value};

pub(super) use self::entry::{Entry, Secrets};
#[cfg(feature = "mcp")]
pub(super) use self::keys::names_a_key;
use super::source::{Kind, SourceId};
use super::{ToolError, collection};
use crate::env::Env;
use crate::resource::{PrivateFile, read_limited, text};

const DEFAULT_FILE: &str = "tools.json";

/// The file, checked as far as its sections. An entry is read when a plan needs it.
pub(super) struct Config {
    /// The file's name, for messages.
    pub(super) file: String,
    exists: bool,
    root: Arc<Map<String, Value>>,
    env: Env,
}

impl Config {
    /// Reads `file`, else `tools.json` if there is one and `env` is not isolated.
    pub(super) fn load(file: Option<&Path>, env: Env) -> Result<Self, ToolError> {
        let path = file.unwrap_or(Path::new(DEFAULT_FILE));
        let mut config =
            Self { file: path.display().to_string(), exists: false, root: Arc::default(), env };
        if file.is_none() && config.env.is_isolated() {
            return Ok(config);
        }
        let text = match File::open(path).and_then(read_limited).and_then(text) {
            Err(error) if error.kind() == ErrorKind::NotFound && file.is_none() => {
                return Ok(config);
            }
            read => read.map_err(|error| config.fault(format!("cannot be read: {error}")))?,
        };
        config.exists = true;
        config.root = match serde_json::from_str(&text) {
            Ok(Value::Object(root)) => Arc::new(root),
            Ok(_) => return Err(config.fault("must hold a JSON object")),
            Err(error) => {
                let hint = "JSON has double quotes, no comments and no comma before `}` or `]`; \
                            a backslash is written twice";
                return Err(config.fault(format!("is not JSON: {error}")).with_hint(hint));
            }
        };
        if let Some(key) = restrictions::repeated_key(&text) {
            let error = config.fault(format!("has `{key}` twice in one object"));
            return Err(error.with_hint("join the two, since only the last would count"));
        }
        config.check()?;
        Ok(config)
    }

    /// The same file, for a scope that has other variables.
    pub(super) fn with_env(&self, env: Env) -> Self {
        Self { file: self.file.clone(), exists: self.exists, root: Arc::clone(&self.root), env }
    }

    /// Every word between a `${` and its `}` in an entry, and so every variable that it reads.
    pub(super) fn variables(&self, id: &SourceId) -> Vec<String> {
        let entry = self.root.get(id.kind.section()).map(|section| section[&id.name].to_string());
        let references = entry.iter().flat_map(|text| text.split("${").skip(1));
        let insides = references.filter_map(|rest| rest.split('}').next());
        let words =
            insides.flat_map(|it| it.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'));
        words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
    }

    fn fault(&self, complaint: impl AsRef<str>) -> ToolError {
        ToolError::configuration(format!("{} {}", self.file, complaint.as_ref()))
    }

    fn top(&self) -> Entry<'_> {
        Entry::new(&self.file, &self.root, &self.env)
    }

    fn check(&self) -> Result<(), ToolError> {
        let top = self.top();
        top.check_foreign_keys(&["mcpServers", "collections", "search"])?;
        for kind in [Kind::Mcp, Kind::Collection] {
            let section = top.object(kind.section())?;
            for name in section.keys() {
                if !section.object(name)?.flag("disabled")? && kind == Kind::Collection {
                    collection::check_keys(&section, name)?;
                }
            }
        }
        Ok(())
    }

    /// The entries that are not disabled.
    pub(super) fn sources(&self) -> impl Iterator<Item = SourceId> {
        [Kind::Collection, Kind::Mcp].into_iter().flat_map(|kind| {
            let entries = self.root.get(kind.section()).and_then(Value::as_object);
            let enabled = entries.into_iter().flatten().filter(|(_, it)| it["disabled"] != true);
            enabled.map(move |(name, _)| SourceId::new(kind, name))
        })
    }

    pub(super) fn section(&self, kind: Kind) -> Result<Entry<'_>, ToolError> {
        self.top().object(kind.section())
    }

    pub(super) fn entry(&self, id: &SourceId) -> Result<Entry<'_>, ToolError> {
        let section = self.section(id.kind)?;
        if !section.keys().any(|name| name == id.name) {
            return Err(self.missing(id));
        }
        let entry = section.object(&id.name)?;
        if entry.flag("disabled")? {
            return Err(self
                .fault(format!("disables {id}"))
                .with_hint("remove `\"disabled\": true` from its entry"));
        }
        Ok(entry)
    }

    fn missing(&self, id: &SourceId) -> ToolError {
        let Self { file, .. } = self;
        if !self.exists && self.env.is_isolated() {
            let message = format!("the plan needs {id}, and an isolated runtime reads no {file}");
            return ToolError::configuration(message).with_hint("name a file with `--tools FILE`");
        }
        if !self.exists {
            return ToolError::configuration(format!(
                "the plan needs {id}, and there is no {file}"
            ))
            .with_hint("put one in the working directory, or name one with `--tools FILE`");
        }
        let error = self.fault(format!("has no {} `{}`", id.kind, id.name));
        if let Some(other) = self.sources().find(|other| other.name == id.name) {
            let word = if other.kind == Kind::Mcp { "mcp" } else { "collection" };
            return error.with_hint(format!("it has {other}: write `{word} {}`", id.name));
        }
        let others = self.sources().filter(|other| other.kind == id.kind).map(|other| other.name);
        error
            .with_hint(format!("add it under `{}`", id.kind.section()))
            .with_choices(&id.name, &others.collect::<Vec<_>>())
    }

    /// The files that a tool may not touch: through them, a model would get keys or lift its guards.
    #[cfg_attr(not(feature = "fs"), allow(dead_code))]
    pub(super) fn private_files(&self) -> Vec<PrivateFile> {
        let mut entries = self.root.iter();
        let is_readable = !entries.any(|(name, value)| keys::holds_a_key(name, value));
        let own = PrivateFile::new(Path::new(&self.file), "tools are set up from it", is_readable);
        PrivateFile::dotenv(&self.env).into_iter().chain([own]).collect()
    }

    /// The tool that stands in for a provider's web search.
    pub(super) fn search(&self) -> Result<Option<String>, ToolError> {
        self.top().text("search")
    }
}
