//! The built-in collections: `fs`, `http` and `postgres`.

#[cfg(feature = "http")]
mod compression;
#[cfg(feature = "fs")]
mod fs;
#[cfg(feature = "http")]
mod hosts;
#[cfg(feature = "http")]
mod http;
#[cfg(feature = "postgres")]
mod postgres;

use std::time::Duration;

use super::ToolError;
use super::config::{Config, Entry};
use super::source::{Connection, Fit, Kind, SourceId};
use crate::suggest::nearest;

const SETTINGS: [&str; 3] = ["tool_type", "params", "disabled"];

/// Each type, its one parameter and its functions, known without connecting and whichever features
/// are on.
const TYPES: [(&str, &str, &[&str]); 3] = [
    ("fs", "root", &["fs_ls", "fs_read", "fs_write"]),
    ("http", "allow_hosts", &["http_fetch"]),
    (
        "postgres",
        "postgres_url",
        &["postgres_query", "postgres_statement", "postgres_table_schema"],
    ),
];

/// A collection's `tool_type`, which by default is its name.
fn type_of(id: &SourceId, entry: &Entry) -> Result<String, ToolError> {
    Ok(entry.text("tool_type")?.unwrap_or_else(|| id.name.clone()))
}

pub(super) fn functions(id: &SourceId, entry: &Entry) -> &'static [&'static str] {
    let own = type_of(id, entry).unwrap_or_default();
    TYPES.into_iter().find(|(name, ..)| *name == own).map_or(&[], |(.., functions)| functions)
}

/// Refuses each key of the collection `name` that would have no effect. Any might be meant as a guard.
pub(super) fn check_keys(section: &Entry, name: &str) -> Result<(), ToolError> {
    let entry = section.object(name)?;
    let Ok(own) = type_of(&SourceId::new(Kind::Collection, name), &entry) else { return Ok(()) };
    let Some((_, parameter, _)) = TYPES.into_iter().find(|(name, ..)| *name == own) else {
        // Another program's collection is welcome, but not one of ours that is misspelt.
        return section.refuse_guards(name);
    };
    let takes = format!("`{own}` takes `{parameter}`, under `params`");
    if let Some(key) = entry.keys().find(|key| !SETTINGS.contains(key)) {
        let hint =
            nearest(key, [parameter].into_iter()).map(|it| format!("move `{it}` under `params`"));
        let error = entry.fault(key, "is not a setting").with_hint(hint.unwrap_or(takes));
        return Err(error.with_near_miss(key, &SETTINGS));
    }
    let params = entry.object("params")?;
    params.keys().find(|key| *key != parameter).map_or(Ok(()), |key| {
        Err(params
            .fault(key, "is not a setting")
            .with_hint(takes)
            .with_near_miss(key, &[parameter]))
    })
}

/// How well `name` would fit one of the collection's functions.
pub(super) fn fit(id: &SourceId, entry: &Entry, name: &str) -> Option<Fit> {
    functions(id, entry).iter().filter_map(|function| id.fit(function, name)).max()
}

#[cfg_attr(not(feature = "postgres"), allow(unused_variables))]
pub(super) async fn connect(
    id: &SourceId,
    entry: &Entry<'_>,
    config: &Config,
    max_wait: Duration,
) -> Result<Connection, ToolError> {
    // A variable may give the type, so the file's own check need not have known it.
    check_keys(&config.section(id.kind)?, &id.name)?;
    let params = entry.object("params")?;
    let types = TYPES.map(|(name, ..)| name);
    match type_of(id, entry)?.as_str() {
        #[cfg(feature = "fs")]
        "fs" => fs::open(&params, config.private_files()),
        #[cfg(feature = "http")]
        "http" => http::open(&params),
        #[cfg(feature = "postgres")]
        "postgres" => postgres::connect(id, &params, max_wait).await,
        known if types.contains(&known) => Err(ToolError::feature_off(&id.to_string(), known)),
        other => Err(entry
            .fault("tool_type", "must be `fs`, `http` or `postgres`")
            .with_near_miss(other, &types)),
    }
}
