//! The program behind `fmlc test`.
//!
//! Everything that can be wrong with the tests is found before the first request: `case` reads their
//! inputs, and `runner` sets up their scopes. The results are then written in each format asked for.

mod case;
mod flags;
mod junit;
mod outcome;
mod report;
mod results;
mod runner;
mod statistics;
mod text;
mod transcript;

use std::process::ExitCode;

use self::flags::Options;
use self::results::{Results, TestResult};
use self::runner::Runner;
use super::executor::Executor;
use super::flags::Flags;
use super::output::Output;
use super::progress::Progress;
use super::{FAILED, INTERRUPTED, REFUSED};
use crate::error::{Error, ErrorKind, Result};
use crate::plan::Suite;

/// Runs the tests of these plans as a program, by its command line.
pub fn run_tests(suites: &[&'static Suite]) -> ExitCode {
    let command = flags::command(suites);
    let matches = command.clone().get_matches();
    let tests = suites.iter().flat_map(|suite| suite.tests).map(|test| &test.checks.signature);
    let plans = suites.iter().map(|suite| suite.plan.signature()).chain(tests);
    let other_plans: &Vec<_> = &plans.map(|plan| plan.outline).collect();
    let flags = Flags { other_plans, ..Flags::new(&matches) };
    let progress = Progress::for_tests(flags.verbosity());
    let code = Options::read(&command, &flags).and_then(|it| start(suites, &it, &progress));
    ExitCode::from(code.unwrap_or_else(|error| {
        progress.fail(&error);
        if error.kind() == ErrorKind::Interrupted { INTERRUPTED } else { REFUSED }
    }))
}

/// An error here was found before any request.
fn start(suites: &[&'static Suite], options: &Options<'_>, progress: &Progress) -> Result<u8> {
    let chosen = options.choose(suites)?;
    let Some(first) = chosen.first() else {
        let names = suites.iter().flat_map(|suite| suite.tests).map(|test| test.name);
        let names = crate::error::tool::listing(names.collect::<Vec<_>>().into_iter());
        let error = Error::configuration(format!("no test has `{}` in its name", options.filter));
        progress.fail(&error.with_hint(format!("the tests are {names}")));
        return Ok(FAILED);
    };
    let files = Files::open(options)?;
    // A live `once` call needs a journal, and a test is not to need a file.
    let remembers = chosen.iter().any(|it| it.test.is_live && it.plan().outline.can_wait());
    let builder = options.flags.builder(first.plan().outline)?.remember_without_journal(remembers);
    let runtime = builder.for_command_line([progress.listener()].into_iter()).build()?;
    let work = Box::pin(async {
        let results =
            async { Ok(Runner::new(&runtime, chosen, options, progress).await?.run().await) };
        let results = results.await;
        runtime.shutdown().await;
        results
    });
    let results = Executor::start()?.run(progress, &|| runtime.stop(), work);
    let results = results.unwrap_or_else(|| Err(Error::interrupted()));
    progress.close();
    Ok(finish(&results?, files, options, progress))
}

fn finish(results: &Results, files: Files, options: &Options<'_>, progress: &Progress) -> u8 {
    let written = files.write(results, options, progress);
    progress.explain_costs(results.is_dry);
    let has_passed = results.tests.iter().all(TestResult::is_ok);
    if results.is_dry && !has_passed {
        progress.say("note: a dry run's answers are placeholders, so an assertion on what a model says may fail");
    }
    written.iter().for_each(|error| progress.fail(error));
    let Some(error) = &results.stopped_by else {
        return if has_passed && written.is_empty() { 0 } else { FAILED };
    };
    progress.fail(error);
    match error.kind() {
        ErrorKind::Interrupted => INTERRUPTED,
        ErrorKind::Configuration if !progress.has_spent() => REFUSED,
        _ => FAILED,
    }
}

/// Where the results go. Each is known to be writable before anything is paid for.
struct Files {
    output: Output,
    junit: Option<Output>,
    report: Option<Output>,
    usage: Option<Output>,
}

impl Files {
    fn open(Options { flags, .. }: &Options<'_>) -> Result<Self> {
        let open = |name| flags.path(name).map(|file| Output::open(Some(file))).transpose();
        Ok(Self {
            output: Output::open(flags.output())?,
            junit: open("junit")?,
            report: open("report")?,
            usage: open("usage")?,
        })
    }

    /// One that cannot be written does not keep the others from it.
    fn write(self, results: &Results, options: &Options<'_>, progress: &Progress) -> Vec<Error> {
        let printed = if options.wants_json { results.json_lines() } else { text::render(results) };
        let files = [
            Some((self.output, printed)),
            self.junit.map(|file| (file, junit::render(results))),
            self.report.map(|file| (file, report::render(results))),
            self.usage.map(|file| (file, format!("{}\n", progress.usage()))),
        ];
        let write = |(mut file, text): (Output, String)| {
            file.write_text(&text).and_then(|()| file.commit()).err()
        };
        files.into_iter().flatten().filter_map(write).collect()
    }
}
