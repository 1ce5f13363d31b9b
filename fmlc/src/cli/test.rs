//! `fmlc test`

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::{Args, ValueHint};
use fmlc::compile::Program;
use fmlc::plan_file::PlanFile;

use super::compile::compile_with_tests;
use super::run::{start, value_of};
use super::watch;
use crate::build::{BackEnds, Cache, Project};

/// The built program reads these, since a plan's parameters may have the same names.
const FLAGS: &str = "\
After the plans:
      --filter <TEXT>    Run only the tests whose names hold this
      --repeat <N>       Ask anew this many times, and mark the unsteady cases
      --compare <MODEL>  Run the plans on this model; repeat it to compare
      --format <FORMAT>  text, or json for a line for each test and model
      --junit <FILE>     Write the results as JUnit XML
      --report <FILE>    Write the results as one HTML page

A run's own flags work too, such as --model, --journal, --replay and --dry-run.
`fmlc test PLAN --help` lists them all.";

/// Run the tests that stand in plans
#[derive(Args)]
#[command(override_usage = "fmlc test <PLAN>... [FLAGS]", after_help = FLAGS)]
pub struct Test {
    /// Run them again whenever a file that they reach changes
    #[arg(long, alias = "fml-watch")]
    watch: bool,
    /// The plans, then the flags
    #[arg(
        value_name = "PLAN",
        required = true,
        trailing_var_arg = true,
        allow_hyphen_values = true
    )]
    #[arg(value_hint = ValueHint::FilePath)]
    words: Vec<OsString>,
}

impl Test {
    pub fn execute(self) -> Result<ExitCode> {
        let (paths, mut arguments) = split(self.words);
        if paths.is_empty() {
            bail!("name the plans to test, as in `fmlc test plan.fml`");
        }
        if watch::take_flag(&mut arguments, &paths) || self.watch {
            return watch::repeat(vec!["test".into()], &paths, &arguments);
        }
        let (mut programs, mut places) = (Vec::new(), Vec::new());
        for path in &paths {
            let program = compile_with_tests(&PlanFile::read(path)?)?.program;
            if program.tests > 0 {
                programs.push(program);
                places.push(OsString::from_iter(["--fml-plan=".as_ref(), path.as_os_str()]));
            }
        }
        if programs.is_empty() {
            let names: Vec<_> = paths.iter().map(|path| format!("`{}`", path.display())).collect();
            bail!(
                "there is no test in {}; add `test(\"name\") {{ assert $(…) }}`",
                names.join(" or ")
            );
        }
        places.append(&mut arguments);

        // All the plans are one program, so they share a journal, a budget and a report.
        let project = Project::new(&Program::test_runner(&programs), &[]);
        let back_ends = BackEnds::for_run(value_of(&places, "tools"));
        let binary = Cache::locate()?.helper(&project.with_only(&back_ends))?;
        start(&binary, &places).with_context(|| format!("cannot start `{}`", binary.display()))
    }
}

/// The plans, each once, and the flags. Plans stand first, or else are known by their extension.
fn split(mut words: Vec<OsString>) -> (Vec<PathBuf>, Vec<OsString>) {
    let is_flag = |word: &OsString| word.as_encoded_bytes().starts_with(b"-");
    let named: Vec<_> = match words.iter().position(is_flag).unwrap_or(words.len()) {
        0 => {
            let is_plan = |it: &OsString| Path::new(it).extension().is_some_and(|it| it == "fml");
            words.extract_if(.., |word| !is_flag(word) && is_plan(word)).collect()
        }
        first_flag => words.drain(..first_flag).collect(),
    };
    words.retain(|word| word != "--");
    let mut plans: Vec<PathBuf> = Vec::new();
    for path in named.into_iter().map(PathBuf::from) {
        if !plans.contains(&path) {
            plans.push(path);
        }
    }
    (plans, words)
}
