//! `--watch`: the same command again, whenever a file that its plans reach changes.
//!
//! The files are polled. They are few, and that also works where a folder sends no events, or an
//! editor saves by renaming.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};
use std::{env, thread};

use anyhow::{Context, Result};
use fmlc::plan_file::PlanFile;
use fmlc::sources;
use fmlc::syntax::ast::{Item, ResourceSource, Statement};
use signal_hook::consts::SIGTERM;

use super::run::{has_flag, value_of};
use crate::files::folder_of;
use crate::output;

const PERIOD: Duration = Duration::from_millis(150);

/// Takes `--watch` out of the arguments, unless it is a parameter's flag, and tells if it was there.
pub fn take_flag(arguments: &mut Vec<OsString>, plans: &[PathBuf]) -> bool {
    let before = arguments.len();
    arguments.retain(|word| {
        let name = word.to_str().and_then(|word| word.strip_prefix("--"));
        !name.is_some_and(|name| matches!(name, "watch" | "fml-watch") && is_free(plans, name))
    });
    arguments.len() < before
}

/// Runs `fmlc COMMAND PLANS ARGUMENTS` until this process is ended.
pub fn repeat(
    command: Vec<OsString>,
    plans: &[PathBuf],
    arguments: &[OsString],
) -> Result<ExitCode> {
    let fmlc = env::current_exe().context("cannot find fmlc itself")?;
    let serves = ["--serve", "--mcp", "--fml-worker"].iter().any(|it| has_flag(arguments, it))
        || has_flag(arguments, "--worker") && is_free(plans, "worker");
    let resources = value_of(arguments, "resources").map(PathBuf::from);
    // A server would outlive a signal that only this process gets, and keep its port.
    let is_ending = Arc::new(AtomicBool::new(false));
    if serves {
        signal_hook::flag::register(SIGTERM, Arc::clone(&is_ending))
            .context("cannot catch signals")?;
    }
    loop {
        // Taken first, so that an edit during the run is seen.
        let mut files =
            Snapshot::of(plans.iter().flat_map(|plan| reached_from(plan, resources.as_deref())));
        let child = Command::new(&fmlc).args(&command).args(plans).args(arguments).spawn();
        let mut child = child.context("cannot start fmlc")?;
        // A run is left to finish, since its answers are paid for. A server never would.
        if !serves {
            child.wait()?;
            output::note("Watching for changes; Ctrl-C ends");
        }
        let changed = files.wait_for_change(&is_ending);
        if serves {
            child.kill().and_then(|()| child.wait()).context("cannot stop the server")?;
        }
        let Some(changed) = changed else { return Ok(ExitCode::SUCCESS) };
        output::note(format_args!("\n`{}` has changed", changed.display()));
    }
}

/// Each file's time and size, if it exists.
struct Snapshot(BTreeMap<PathBuf, Option<(SystemTime, u64)>>);

impl Snapshot {
    fn of(paths: impl Iterator<Item = PathBuf>) -> Self {
        Self(paths.map(|path| (path.clone(), stamp(&path))).collect())
    }

    /// Gives the first file to change, once the writing is over.
    fn wait_for_change(&mut self, is_ending: &AtomicBool) -> Option<PathBuf> {
        let mut first = None;
        while !is_ending.load(Ordering::Relaxed) {
            thread::sleep(PERIOD);
            match (self.refresh(), &first) {
                (None, Some(_)) => return first,
                (changed, None) => first = changed,
                (Some(_), Some(_)) => {}
            }
        }
        None
    }

    fn refresh(&mut self) -> Option<PathBuf> {
        let mut changed = None;
        for (path, known) in &mut self.0 {
            let now = stamp(path);
            if std::mem::replace(known, now) != now {
                changed.get_or_insert_with(|| path.clone());
            }
        }
        changed
    }
}

fn stamp(path: &Path) -> Option<(SystemTime, u64)> {
    let metadata = path.metadata().ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}

/// The plan, its imports, inner plans and locks, its case files, and the resources that it spells
/// out. One that is missing counts, since it may yet be written.
fn reached_from(path: &Path, resources: Option<&Path>) -> Vec<PathBuf> {
    let mut paths = vec![path.to_owned()];
    let Ok(plan) = PlanFile::read(path) else { return paths };
    paths.extend(plan.paths_tried());
    let trees = sources::plans(&String::from_utf8_lossy(&plan.bytes), plan.disk.files());
    let trees = trees.unwrap_or_default();
    let (folder, resources) = (folder_of(path), resources.unwrap_or(folder_of(path)));
    for item in trees.iter().flat_map(|(_, tree)| &tree.items) {
        match item {
            Item::Test(test) => paths.extend(test.cases().map(|it| folder.join(&it.value))),
            Item::Session(session) => paths.extend(session.body.iter().filter_map(|it| match it {
                Statement::Resource(it) if let ResourceSource::Path(path) = &it.source => {
                    Some(resources.join(&path.value))
                }
                _ => None,
            })),
            _ => {}
        }
    }
    paths
}

/// Whether no plan has a parameter with this flag.
fn is_free(plans: &[PathBuf], flag: &str) -> bool {
    !plans.iter().any(|plan| has_parameter(plan, flag))
}

/// Whether `--flag` is that of one of the plan's parameters.
fn has_parameter(path: &Path, flag: &str) -> bool {
    let Ok(plan) = PlanFile::read(path) else { return false };
    let is_it = |name: &str| name.replace('_', "-") == flag;
    match plan.check().project {
        // A plan that declares none has those that it reads.
        Some(project) => {
            let mut roots = project.roots.iter().filter_map(|&file| project.plan(file));
            roots.any(|it| project.types[it.params].fields.iter().any(|field| is_it(&field.name)))
        }
        None => {
            let (tree, _) = fmlc::syntax::parse(&String::from_utf8_lossy(&plan.bytes));
            tree.items
                .iter()
                .any(|item| matches!(item, Item::Parameter(it) if is_it(&it.name.value)))
        }
    }
}
