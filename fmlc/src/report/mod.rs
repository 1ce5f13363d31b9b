//! A journal as one HTML page. The page has no script and loads nothing, so nothing that a model or
//! a tool wrote can run in it.

mod conversation;
mod entry;
mod page;
mod run;
mod timeline;
mod units;

use std::path::Path;

use anyhow::Result;

use self::entry::Kind;
use self::run::Run;

pub fn page(journal: &Path) -> Result<String> {
    let mut runs: Vec<Run> = Vec::new();
    entry::read(journal, |entry| {
        // What is not shown, such as the tools on offer, may come ahead of its run's `plan`.
        if entry.kind == Kind::Plan || runs.is_empty() && entry.kind != Kind::Other {
            runs.push(Run::default());
        }
        if let Some(run) = runs.last_mut() {
            run.add(entry);
        }
    })?;
    Ok(page::render(&runs).into_string())
}
