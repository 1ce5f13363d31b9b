//! `--watch`: the same command again, whenever a file that its plans reach changes.
//!
//! The files are polled. They are few, and that also works where a folder sends no events, or an
//! editor saves by renaming.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::{Duration, SystemTime};
use std::{env, thread};

use anyhow::{Context, Result};
use fmlc::plan_file::PlanFile;
use fmlc::sources;
use fmlc::syntax::ast::{Item, ResourceSource, Statement};

use super::run::has_flag;
use crate::files::folder_of;
use crate::output;

const PERIOD: Duration = Duration::from_millis(150);

/// Takes `--watch` out of the arguments, unless it is a parameter's flag, and tells if it was there.
pub fn take_flag(arguments: &mut Vec<OsString>, plans: &[PathBuf]) -> bool {
    let is_free = |flag: &str| !plans.iter().any(|plan| has_parameter(plan, flag));
    let before = arguments.len();
    arguments.retain(|word| {
        let name = word.to_str().and_then(|word| word.strip_prefix("--"));
        !name.is_some_and(|name| matches!(name, "watch" | "fml-watch") && is_free(name))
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
    let serves = has_flag(arguments, "--serve") || has_flag(arguments, "--mcp");
    loop {
        // Taken first, so that an edit during the run is seen.
        let mut files = Snapshot::of(plans.iter().flat_map(|plan| reached_from(plan)));
        let child = Command::new(&fmlc).args(&command).args(plans).args(arguments).spawn();
        let mut child = child.context("cannot start fmlc")?;
        // A run is left to finish, since its answers are paid for. A server never would.
        if !serves {
            child.wait()?;
            output::note("Watching for changes; Ctrl-C ends");
        }
        let changed = files.wait_for_change();
        if serves {
            child.kill().and_then(|()| child.wait()).context("cannot stop the server")?;
        }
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
    fn wait_for_change(&mut self) -> PathBuf {
        let mut first = None;
        loop {
            thread::sleep(PERIOD);
            match (self.refresh(), &first) {
                (None, Some(path)) => return PathBuf::clone(path),
                (changed, None) => first = changed,
                (Some(_), Some(_)) => {}
            }
        }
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
fn reached_from(path: &Path) -> Vec<PathBuf> {
    let mut paths = vec![path.to_owned()];
    let Ok(plan) = PlanFile::read(path) else { return paths };
    paths.extend(plan.paths_tried());
    let trees = sources::plans(&String::from_utf8_lossy(&plan.bytes), plan.disk.files());
    let trees = trees.unwrap_or_default();
    let texts = trees.iter().flat_map(|(_, tree)| &tree.items).flat_map(|item| match item {
        Item::Test(test) => Vec::from_iter(test.cases()),
        Item::Session(session) => Vec::from_iter(session.body.iter().filter_map(|it| match it {
            Statement::Resource(it) if let ResourceSource::Path(path) = &it.source => Some(path),
            _ => None,
        })),
        _ => Vec::new(),
    });
    paths.extend(texts.map(|text| folder_of(path).join(&text.value)));
    paths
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
