//! The built-in collections: `fs`, `http` and `postgres`.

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
use super::config::Entry;
use super::source::{Connection, Fit, SourceId};

/// Each type and its functions, known without connecting and whichever features are on.
const TYPES: [(&str, &[&str]); 3] = [
    ("fs", &["fs_ls", "fs_read", "fs_write"]),
    ("http", &["http_fetch"]),
    ("postgres", &["postgres_query", "postgres_statement", "postgres_table_schema"]),
];

/// A collection's `tool_type`, which by default is its name.
fn type_of(id: &SourceId, entry: &Entry) -> Result<String, ToolError> {
    Ok(entry.text("tool_type")?.unwrap_or_else(|| id.name.clone()))
}

pub(super) fn functions(id: &SourceId, entry: &Entry) -> &'static [&'static str] {
    let own = type_of(id, entry).unwrap_or_default();
    TYPES.into_iter().find(|(name, _)| *name == own).map_or(&[], |(_, functions)| functions)
}

/// How well `name` would fit one of the collection's functions.
pub(super) fn fit(id: &SourceId, entry: &Entry, name: &str) -> Option<Fit> {
    functions(id, entry).iter().filter_map(|function| id.fit(function, name)).max()
}

#[cfg_attr(not(feature = "postgres"), allow(unused_variables))]
pub(super) async fn connect(
    id: &SourceId,
    entry: &Entry<'_>,
    patience: Duration,
) -> Result<Connection, ToolError> {
    entry.refuse_misspellings(&["tool_type", "params", "disabled"])?;
    let params = entry.object("params")?;
    let types = TYPES.map(|(name, _)| name);
    match type_of(id, entry)?.as_str() {
        #[cfg(feature = "fs")]
        "fs" => fs::open(&params),
        #[cfg(feature = "http")]
        "http" => http::open(&params),
        #[cfg(feature = "postgres")]
        "postgres" => postgres::connect(id, &params, patience).await,
        known if types.contains(&known) => Err(ToolError::feature_off(&id.to_string(), known)),
        other => Err(entry
            .fault("tool_type", "must be `fs`, `http` or `postgres`")
            .with_near_miss(other, &types)),
    }
}
