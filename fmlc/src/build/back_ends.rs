//! The runtime's features for tools, and which of them a file of tools can need.

use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use serde_json::Value;

/// The runtime's feature that stands for all the back ends.
const EVERY: &str = "tools";
const COLLECTIONS: [&str; 3] = ["fs", "http", "postgres"];
const MCP: &str = "mcp";

/// The back ends that a binary may link.
#[derive(Debug, Clone, Hash)]
pub struct BackEnds(BTreeSet<&'static str>);

impl BackEnds {
    pub(super) fn all() -> Self {
        Self(COLLECTIONS.into_iter().chain([MCP]).collect())
    }

    /// Those of the entries in `file`, or else in `tools.json`. Any doubt leaves a back end in, and
    /// any fault in the file is left for the runtime to explain.
    pub fn named_in(file: Option<&Path>) -> Self {
        let path = file.unwrap_or(Path::new("tools.json"));
        let tools: Option<Value> = match fs::metadata(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Self(BTreeSet::new()),
            // A pipe can be read only once.
            Ok(found) if found.is_file() => {
                fs::read(path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok())
            }
            _ => None,
        };
        let Some(tools) = tools else { return Self::all() };
        let entries = |section| {
            let all = tools.get(section).and_then(Value::as_object).into_iter().flatten();
            all.filter(|(_, entry)| entry["disabled"] != true)
        };
        let mut named = BTreeSet::from_iter(entries("mcpServers").next().map(|_| MCP));
        for (name, entry) in entries("collections") {
            let kind = entry["tool_type"].as_str().unwrap_or(name);
            named.extend(COLLECTIONS.into_iter().filter(|it| *it == kind || kind.contains("${")));
        }
        Self(named)
    }

    /// For a run whose arguments have this value of `--tools`, which may also be a parameter's.
    pub fn for_run(flag: Option<String>) -> Self {
        let Self(mut named) = Self::named_in(None);
        named.extend(match flag {
            // The name was not Unicode, and has been lost.
            Some(file) if file.contains(char::REPLACEMENT_CHARACTER) => Self::all().0,
            Some(file) => Self::named_in(Some(Path::new(&file))).0,
            None => BTreeSet::new(),
        });
        Self(named)
    }

    /// Takes the other back ends out of `features`.
    pub(super) fn restrict(&self, features: &mut BTreeSet<&'static str>) {
        let all = Self::all().0;
        if features.remove(EVERY) {
            features.extend(&all);
        }
        features.retain(|feature| self.0.contains(feature) || !all.contains(feature));
        // One spelling for one set, or cargo would build the runtime for each.
        if features.is_superset(&all) {
            features.retain(|feature| !all.contains(feature));
            features.insert(EVERY);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_file_of_tools_names_is_linked() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("tools.json");
        let linked = || {
            let mut features = ["js", EVERY].into();
            BackEnds::named_in(Some(&file)).restrict(&mut features);
            Vec::from_iter(features).join(" ")
        };
        assert_eq!(linked(), "js");
        for (text, features) in [
            (r#"{"mcpServers": {"a": {}}, "collections": {"fs": {}}}"#, "fs js mcp"),
            (r#"{"mcpServers": {"a": {"disabled": true}}}"#, "js"),
            (r#"{"collections": {"fs": {"tool_type": "postgres"}}}"#, "js postgres"),
            (r#"{"collections": {"db": {"tool_type": "${KIND}"}}}"#, "fs http js postgres"),
            ("{", "js tools"),
        ] {
            fs::write(&file, text).unwrap();
            assert_eq!(linked(), features, "{text}");
        }
    }
}
