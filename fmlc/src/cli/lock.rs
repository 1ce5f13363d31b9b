//! `fmlc lock`

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::SystemTime;

use anyhow::{Context, Result, bail};
use clap::Args;
use fmlc::compile::decode;
use fmlc::lock::{self, Tool};
use fmlc::plan_file::PlanFile;
use fmlc::sources;
use fmlc::syntax::ast;

use crate::output;
use crate::{files, lister};

/// Write the signatures of a plan's tools to PLAN.lock, so that its calls are checked
#[derive(Args)]
pub struct Lock {
    /// The plans
    #[arg(value_name = "PLAN", required = true)]
    plans: Vec<PathBuf>,
    /// The servers and collections [default: tools.json]
    #[arg(long, value_name = "FILE")]
    tools: Option<PathBuf>,
    /// Write nothing: exit with 1 if a lock is missing or out of date
    #[arg(long)]
    check: bool,
}

impl Lock {
    pub fn execute(self) -> Result<ExitCode> {
        let mut passed = true;
        let mut fail = |error: anyhow::Error| {
            output::error(&error);
            passed = false;
        };
        let mut plans = Vec::new();
        let mut seen = HashSet::new();
        for path in &self.plans {
            let Ok(mut reached) = parse(path).map_err(&mut fail) else { continue };
            reached.retain(|(path, file)| names_tools(file) || lock_path(path).exists());
            if reached.is_empty() {
                output::note(format_args!(
                    "`{}` names no tool, so it needs no lock",
                    path.display()
                ));
            }
            plans.extend(
                reached.into_iter().filter(|(path, _)| seen.insert(path.canonicalize().ok())),
            );
        }
        let locks = lister::list(self.tools.as_deref(), plans.iter().map(|(_, file)| file))?;
        for ((path, _), lock) in plans.iter().zip(locks) {
            let lock = lock.with_context(|| format!("cannot lock `{}`", path.display()));
            lock.and_then(|lock| self.update(path, &lock)).unwrap_or_else(&mut fail);
        }
        Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    fn update(&self, path: &Path, new: &lock::Lock) -> Result<()> {
        let lock_path = lock_path(path);
        let (name, lock_name) = (path.display(), lock_path.display());
        let old = fs::read(&lock_path).ok().map(|bytes| lock::Lock::parse(&bytes));
        let state = match &old {
            None => Some("is missing".to_owned()),
            Some(Err(cause)) => Some(cause.clone()),
            Some(Ok(old)) => (old.to_json() != new.to_json())
                .then(|| format!("is out of date{}", changes(old, new))),
        };
        match state {
            Some(state) if self.check => bail!("`{lock_name}` {state}; run `fmlc lock {name}`"),
            Some(_) => {
                files::write(&lock_path, new.to_json())?;
                output::note(format_args!("Wrote `{lock_name}`"));
            }
            None => output::note(format_args!("`{lock_name}` is up to date")),
        }
        if old.is_none() {
            // Cargo watches the plan, and could not watch a lock that did not exist.
            let _ = File::options()
                .append(true)
                .open(path)
                .and_then(|it| it.set_modified(SystemTime::now()));
        }
        if !self.check {
            let plan = PlanFile::read(path)?;
            output::diagnostics(&plan, &plan.check().diagnostics);
        }
        Ok(())
    }
}

/// The plan and those that it runs. They need only parse: other errors may come from an old lock.
fn parse(path: &Path) -> Result<Vec<(PathBuf, ast::File)>> {
    let plan = &PlanFile::read(path)?;
    let errors = match decode(&plan.bytes).map(|source| sources::plans(source, plan.disk.files())) {
        Ok(Ok(plans)) => {
            return Ok(plans
                .into_iter()
                .map(|(path, file)| (plan.disk.full_path(&path), file))
                .collect());
        }
        Ok(Err(errors)) => errors,
        Err(error) => vec![error],
    };
    output::diagnostics(plan, &errors);
    bail!("`{}` does not parse, so it was not locked", plan.path.display())
}

fn names_tools(file: &ast::File) -> bool {
    file.calls().any(|call| call.body.code.is_empty())
        || file.tool_uses().any(|it| it.name.is_some())
}

fn lock_path(plan: &Path) -> PathBuf {
    plan.with_file_name(lock::file_name(&plan.file_name().unwrap_or_default().to_string_lossy()))
}

/// The first few tools that differ, in parentheses.
fn changes(old: &lock::Lock, new: &lock::Lock) -> String {
    const MAX_LISTED: usize = 8;
    fn by_name(lock: &lock::Lock) -> BTreeMap<String, &Tool> {
        let tools = lock
            .sources
            .iter()
            .flat_map(|source| source.tools.iter().map(move |tool| (source, tool)));
        tools.map(|(source, tool)| (format!("{}:{}", source.name, tool.name), tool)).collect()
    }
    let (old, new) = (by_name(old), by_name(new));
    let gone =
        old.keys().filter(|name| !new.contains_key(*name)).map(|name| format!("`{name}` is gone"));
    let others = new.iter().filter_map(|(name, tool)| match old.get(name) {
        None => Some(format!("`{name}` is new")),
        Some(before) => (before != tool).then(|| format!("`{name}` has changed")),
    });
    let mut changes: Vec<String> = gone.chain(others).collect();
    if changes.len() > MAX_LISTED {
        changes.splice(MAX_LISTED.., ["…".to_owned()]);
    }
    if changes.is_empty() { String::new() } else { format!(" ({})", changes.join(", ")) }
}
