//! Reading a run's journal from a store.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::record::Entry;
use super::record::stored::{
    LOGS_FOLDER, RUN_PREFIX, STORE_MARKER, STORE_VERSION, is_postgres_url, join_journals, part_file,
};
use crate::build::{Cache, Project};

pub(super) fn journal(store: &Path, id: &str) -> Result<Vec<u8>> {
    match store.to_str().filter(|store| is_postgres_url(store)) {
        Some(url) => from_postgres(url, id),
        None => from_folder(store, id),
    }
}

/// The command has no client for PostgreSQL, so a program that links the runtime asks it.
fn from_postgres(url: &str, id: &str) -> Result<Vec<u8>> {
    let program = Cache::locate()?.helper(&Project::exporter())?;
    let child = Command::new(&program)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn();
    let mut child = child.with_context(|| format!("cannot start `{}`", program.display()))?;
    child
        .stdin
        .take()
        .context("it has no stdin")?
        .write_all(json!([url, id]).to_string().as_bytes())?;
    let output = child.wait_with_output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(output.stdout)
}

fn from_folder(store: &Path, id: &str) -> Result<Vec<u8>> {
    // What is no folder may be a mistyped URL, with a password.
    ensure!(store.is_dir(), "the store is neither a folder nor a postgres:// URL");
    let name = store.display();
    let marker =
        fs::read(store.join(STORE_MARKER)).with_context(|| format!("`{name}` is not a store"))?;
    if serde_json::from_slice::<Value>(&marker).unwrap_or_default()["fml_store"] != STORE_VERSION {
        bail!("`{name}` is not a version {STORE_VERSION} store; a newer fmlc may read it");
    }
    let mut logs = Vec::new();
    for entry in fs::read_dir(store.join(LOGS_FOLDER))? {
        let entry = entry?;
        if entry.file_name().to_string_lossy().starts_with(RUN_PREFIX)
            && is_of_run(&entry.path(), id)
        {
            logs.push(entry.path());
        }
    }
    ensure!(
        !logs.is_empty(),
        "`{name}` has no run `{id}`; the plan's --runs, with --store, lists them"
    );
    logs.sort();
    let read = |log: &Path| {
        let parts = (0..).map(|number| log.join(part_file(number))).take_while(|it| it.exists());
        parts.map(fs::read).collect::<Result<Vec<_>, _>>().map(|parts| parts.concat())
    };
    Ok(join_journals(logs.iter().map(|log| read(log)).collect::<Result<_, _>>()?))
}

/// The line after a journal's header names its run.
fn is_of_run(log: &Path, id: &str) -> bool {
    let second =
        || BufReader::new(File::open(log.join(part_file(0))).ok()?).split(b'\n').nth(1)?.ok();
    matches!(second().map(|line| Entry::parse(&line)), Some(Ok(Entry::Open(opening))) if opening.id == id)
}
