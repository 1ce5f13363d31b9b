//! A journal as one HTML page. The page has no script and loads nothing, so nothing that a model or
//! a tool wrote can run in it.

mod conversation;
mod journal;
mod page;
mod questions;
// The runtime's own definition of a journal, of which only the reading is needed here.
#[path = "../../runtime/src/record/mod.rs"]
#[allow(dead_code, unused_imports)]
mod record;
mod run;
mod step;
mod store;
mod timeline;
mod units;

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::{Context, Result};

use self::questions::Questions;
use self::record::Entry;
pub(crate) use self::record::stored::is_postgres_url;
use self::run::Run;

pub fn page(journal: &Path) -> Result<String> {
    let name = journal.display().to_string();
    let file = File::open(journal).with_context(|| format!("cannot read `{name}`"))?;
    render(&name, &mut BufReader::new(file))
}

pub fn page_of_run(store: &Path, id: &str) -> Result<String> {
    render(id, &mut &store::journal(store, id)?[..])
}

fn render(name: &str, lines: &mut dyn BufRead) -> Result<String> {
    let mut runs: Vec<Run> = Vec::new();
    let mut questions = Questions::default();
    journal::read(name, lines, |entry| {
        questions.add(&entry);
        // What is not shown, such as the tools on offer, may come ahead of its run's `plan`.
        let is_shown = matches!(entry, Entry::Effect(_) | Entry::Session(_) | Entry::Item(_));
        if matches!(entry, Entry::Plan(_)) || runs.is_empty() && is_shown {
            runs.push(Run::default());
        }
        if let Some(run) = runs.last_mut() {
            run.add(entry);
        }
    })?;
    Ok(page::render(&runs, &questions).into_string())
}
