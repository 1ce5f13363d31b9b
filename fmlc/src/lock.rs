//! The lock file: the signatures of a plan's tools, as `fmlc lock` found them.

use serde_json::{Map, Value, json};

use crate::diagnostic::{Code, Diagnostic};
use crate::loader::Files;
use crate::syntax::Span;
use crate::syntax::ast::ToolKind;

const VERSION: u64 = 1;

/// The sections of the file, which are named as in `tools.json`.
const SECTIONS: [(&str, ToolKind); 2] =
    [("collections", ToolKind::Collection), ("mcpServers", ToolKind::Mcp)];

/// The contents of a lock file.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Lock {
    /// Each server and collection that the plan reaches.
    pub sources: Vec<Source>,
}

/// An MCP server or a collection.
#[derive(Debug, Clone, PartialEq)]
pub struct Source {
    /// `Mcp` or `Collection`.
    pub kind: ToolKind,
    /// Its name in `tools.json`.
    pub name: String,
    /// All that it offers.
    pub tools: Vec<Tool>,
}

/// One tool's signature.
#[derive(Debug, Clone, PartialEq)]
pub struct Tool {
    /// Without its source's name.
    pub name: String,
    /// What a model is told of it.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub arguments: Value,
    /// The JSON Schema of its result, if it declares one.
    pub result: Option<Value>,
}

/// The name of a plan's lock file.
pub fn file_name(plan: &str) -> String {
    format!("{plan}.lock")
}

impl Lock {
    /// The lock beside the plan, if there is one.
    /// An error is reported at `start`.
    pub(crate) fn load(files: Files, start: Span) -> Result<Option<Self>, Diagnostic> {
        let name = file_name(files.plan);
        let lock = match files.loader.load(&name) {
            Ok(bytes) => bytes.map(|bytes| Self::parse(&bytes)).transpose(),
            Err(error) => Err(format!("cannot be read: {error}")),
        };
        lock.map_err(|cause| {
            Diagnostic::new(Code::BadLock, start, format!("the lock `{name}` {cause}"))
                .help(format!("run `fmlc lock {}` to write it again", files.plan))
        })
    }

    /// The error follows the file's name in a message.
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let json: Value =
            serde_json::from_slice(bytes).map_err(|error| format!("is damaged: {error}"))?;
        match json["version"].as_u64() {
            Some(VERSION) => {}
            Some(version) if version > VERSION => {
                return Err(format!(
                    "has version {version}, from a newer fmlc; this one reads version {VERSION}"
                ));
            }
            _ => return Err("is damaged: it has no valid `version`".into()),
        }
        let damaged = |part: &str| format!("is damaged: `{part}` is missing or has the wrong form");
        let mut sources = Vec::new();
        for (section, kind) in SECTIONS {
            for (name, tools) in json[section].as_object().ok_or_else(|| damaged(section))? {
                let tools = tools.as_object().ok_or_else(|| damaged(name))?.iter();
                let tools =
                    tools.map(|(name, it)| Tool::parse(name, it).ok_or_else(|| damaged(name)));
                sources.push(Source {
                    kind,
                    name: name.clone(),
                    tools: tools.collect::<Result<_, _>>()?,
                });
            }
        }
        Ok(Self { sources })
    }

    /// The text of the file. Keys are sorted, so the same tools always give the same bytes.
    pub fn to_json(&self) -> String {
        let mut json = json!({ "version": VERSION });
        for (section, kind) in SECTIONS {
            let sources = self.sources.iter().filter(|source| source.kind == kind).map(|source| {
                let tools = source.tools.iter().map(|tool| (tool.name.clone(), tool.to_json()));
                (source.name.clone(), tools.collect::<Map<_, _>>())
            });
            json[section] = sources.collect();
        }
        json.sort_all_objects();
        format!("{json:#}\n")
    }
}

impl Tool {
    fn parse(name: &str, json: &Value) -> Option<Self> {
        let result = json.get("result");
        (json["arguments"].is_object() && result.is_none_or(Value::is_object)).then(|| Self {
            name: name.to_owned(),
            description: json["description"].as_str().unwrap_or_default().to_owned(),
            arguments: json["arguments"].clone(),
            result: result.cloned(),
        })
    }

    fn to_json(&self) -> Value {
        let mut json = json!({ "description": self.description, "arguments": self.arguments });
        if let Some(result) = &self.result {
            json["result"] = result.clone();
        }
        json
    }
}
