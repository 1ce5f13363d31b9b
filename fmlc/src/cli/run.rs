//! `fmlc run`

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use clap::{Args, ValueEnum, ValueHint};
use fmlc::plan_file::PlanFile;

use super::compile::compile;
use super::watch;
use crate::build::{BackEnds, Cache, Feature, Project};
use crate::files::folder_of;
use crate::report::is_postgres_url;

/// Build a plan for quick turnaround, and run it
#[derive(Args)]
#[command(override_usage = "fmlc run [OPTIONS] <PLAN> [ARGS]...")]
pub struct Run {
    /// Add these to the binary
    #[arg(long, value_name = "F", value_enum, value_delimiter = ',')]
    features: Vec<Feature>,
    /// Run it again whenever a file that it reaches changes
    #[arg(long, alias = "fml-watch")]
    watch: bool,
    /// The plan, then its arguments, which `fmlc run PLAN --help` lists
    // One list, or clap would take a `--help` that follows the plan as its own.
    #[arg(value_name = "PLAN", required = true, trailing_var_arg = true)]
    #[arg(value_hint = ValueHint::FilePath)]
    words: Vec<OsString>,
}

impl Run {
    pub fn execute(mut self) -> Result<ExitCode> {
        let plan = PlanFile::read(Path::new(&self.words.remove(0)))?;
        let mut arguments = self.words;
        if arguments.first().is_some_and(|first| first == "--") {
            arguments.remove(0);
        }
        if has_flag(&arguments, "--serve") || has_flag(&arguments, "--mcp") {
            self.features.push(Feature::Serve);
        }
        if value_of(&arguments, "temporal").is_some_and(|address| address.contains(':')) {
            self.features.push(Feature::Temporal);
        }
        if value_of(&arguments, "store").is_some_and(|store| is_postgres_url(&store)) {
            self.features.push(Feature::Postgres);
        }
        let plans = std::slice::from_ref(&plan.path);
        if watch::take_flag(&mut arguments, plans) || self.watch {
            let features = self.features.iter().filter_map(ValueEnum::to_possible_value);
            let options = features.map(|it| format!("--features={}", it.get_name()).into());
            let command = ["run".into()].into_iter().chain(options).collect();
            return watch::repeat(command, plans, &arguments);
        }
        if !has_flag(&arguments, "--resources") {
            let mut resources = OsString::from("--resources=");
            resources.push(folder_of(&plan.path));
            arguments.insert(0, resources);
        }

        let back_ends = BackEnds::for_run(value_of(&arguments, "tools"));

        // A plan with warnings is kept under another key, so that they are printed on every run.
        let cache = Cache::locate()?;
        let place = |warns: bool| cache.binary(&plan, (&self.features, &back_ends, warns));
        if let Ok(status) = start(&place(false)?, &arguments) {
            return Ok(status);
        }
        let compiled = compile(&plan, true)?;
        let binary = place(compiled.has_warnings)?;
        if let Ok(status) = start(&binary, &arguments) {
            return Ok(status);
        }
        let project = Project::new(&compiled.program, &self.features).with_only(&back_ends);
        cache.build_if_missing(&project, &binary)?;
        start(&binary, &arguments).with_context(|| format!("cannot start `{}`", binary.display()))
    }
}

pub(super) fn has_flag(arguments: &[OsString], flag: &str) -> bool {
    arguments.iter().any(|argument| argument.to_string_lossy().split('=').next() == Some(flag))
}

/// The value of the last `--NAME` or `--fml-NAME`. It may be a parameter's, so the name alone says little.
pub(super) fn value_of(arguments: &[OsString], name: &str) -> Option<String> {
    let words: Vec<_> = arguments.iter().map(|argument| argument.to_string_lossy()).collect();
    [format!("--fml-{name}"), format!("--{name}")].iter().find_map(|flag| {
        words.iter().enumerate().rev().find_map(|(at, word)| match word.strip_prefix(flag)? {
            "" => Some(words.get(at + 1)?.to_string()),
            rest => rest.strip_prefix('=').map(str::to_owned),
        })
    })
}

/// Runs a binary of the cache. On Unix it takes this process's place, and so its signals.
pub(super) fn start(binary: &Path, arguments: &[OsString]) -> io::Result<ExitCode> {
    Cache::mark_used(binary);
    let mut command = Command::new(binary);
    command.args(arguments);
    #[cfg(unix)]
    return Err(std::os::unix::process::CommandExt::exec(&mut command));
    #[cfg(not(unix))]
    return command.status().map(|status| status.code().map_or(1, |code| code as u8).into());
}
