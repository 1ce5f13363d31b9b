//! The command line of tests: a run's own, without the other ways to run, and with a few more flags.

use std::path::{Path, PathBuf};

use clap::parser::ValueSource;
use clap::{Arg, ArgAction, Command, value_parser};
use indexmap::IndexSet;

use crate::cli::flags::{self, Flags};
use crate::error::{Error, Result};
use crate::plan::{Signature, Suite, Test};

/// The flags that name a file to write.
const WRITERS: [&str; 4] = ["junit", "report", "output", "usage"];

pub(super) struct Options<'a> {
    pub flags: &'a Flags<'a>,
    pub filter: &'a str,
    pub repeats: u32,
    /// Those of `--compare`.
    pub models: Vec<&'a str>,
    pub wants_json: bool,
}

/// A test that is to run.
#[derive(Clone)]
pub(super) struct Chosen {
    pub suite: &'static Suite,
    pub test: &'static Test,
    /// The plan's, as the user wrote it.
    pub path: PathBuf,
}

pub(super) fn command(suites: &[&'static Suite]) -> Command {
    let plans: Vec<_> = suites.iter().map(|suite| suite.plan.signature()).collect();
    let command = plans.split_first().map(|(plan, others)| flags::command_for(plan, others));
    let command = command.unwrap_or_default();
    let own = own();
    let is_ours = |long: &str| own.iter().any(|it| it.get_id() == long.trim_start_matches("fml-"));
    // These flags must mean the same for every plan. `-p` still reaches a parameter of such a name.
    let adapt = |arg: Arg| match arg.get_long().map(str::to_owned) {
        Some(long) if is_ours(&long) => arg.long(format!("parameter {long}")).hide(true),
        _ if !applies(&arg) => arg.hide(true),
        _ => arg,
    };
    command
        .mut_args(adapt)
        .mut_arg("output", |arg| arg.help("Write the results to this file, in place of stdout"))
        .mut_arg("dry-run", |arg| arg.help("Make up the answers and unstubbed results; no model, no tools"))
        .args(own)
        .bin_name("fmlc test PLAN...")
        .about("Runs the tests that stand in the plans")
        .after_help("Exit status: 0 all passed, 1 a test failed or there is none, 2 bad arguments or cases, 130 interrupted")
}

fn own() -> Vec<Arg> {
    let option = |name, value, help| {
        let arg = Arg::new(name).long(name).alias(format!("fml-{name}"));
        arg.value_name(value).help(help).help_heading("Tests")
    };
    let file = |name, help| option(name, "FILE", help).value_parser(value_parser!(PathBuf));
    vec![
        option("filter", "TEXT", "Run only the tests whose names hold this"),
        option("repeat", "N", "Ask anew this many times, and mark the unsteady cases")
            .value_parser(value_parser!(u32).range(1..=1000)),
        option("compare", "MODEL", "Run the plans on this model; repeat it to compare")
            .action(ArgAction::Append),
        option("format", "FORMAT", "With json, a line for each test and model")
            .value_parser(["human", "json"]),
        file("junit", "Write the results as JUnit XML"),
        file("report", "Write the results as one HTML page"),
        // Where each plan lies, in order, for the files beside it.
        Arg::new("fml-plan")
            .long("fml-plan")
            .value_parser(value_parser!(PathBuf))
            .action(ArgAction::Append)
            .hide(true),
    ]
}

/// Whether a run's flag means anything for tests.
fn applies(arg: &Arg) -> bool {
    match (arg.get_id().as_str(), arg.get_help_heading()) {
        ("dry-run" | "journal" | "refresh" | "replay", _) => true,
        ("events", _) => false,
        (_, heading) => {
            matches!(heading, None | Some("Parameters" | "Input" | "Models" | "Output" | "Tests"))
        }
    }
}

impl<'a> Options<'a> {
    pub(super) fn read(command: &Command, flags: &'a Flags<'a>) -> Result<Self> {
        let matches = flags.matches;
        let is_given = |arg: &&Arg| {
            matches.value_source(arg.get_id().as_str()) == Some(ValueSource::CommandLine)
        };
        if let Some(arg) = command.get_arguments().filter(is_given).find(|arg| !applies(arg)) {
            let message = format!("--{} is for `fmlc run`, and not for tests", arg.get_id());
            return Err(Error::configuration(message));
        }
        let models = matches.get_many::<String>("compare").into_iter().flatten();
        let options = Self {
            flags,
            filter: flags.text("filter").unwrap_or_default(),
            repeats: matches.get_one("repeat").copied().unwrap_or(1),
            models: models.map(|it| it.trim()).collect::<IndexSet<_>>().into_iter().collect(),
            wants_json: flags.text("format") == Some("json"),
        };
        flags.check_files()?;
        for name in WRITERS.into_iter().chain(["journal", "replay", "params", "given", "tools"]) {
            let Some(file) = flags.path(name) else { continue };
            let mut writers = WRITERS.into_iter().filter(|writer| *writer != name);
            writers.try_for_each(|writer| {
                flags.check_distinct_files(writer, &format!("--{name}"), file)
            })?;
        }
        Ok(options)
    }

    pub(super) fn choose(&self, suites: &[&'static Suite]) -> Result<Vec<Chosen>> {
        let mut paths = self.flags.matches.get_many::<PathBuf>("fml-plan").into_iter().flatten();
        let mut chosen = Vec::new();
        for &suite in suites {
            let path = paths.next().cloned().unwrap_or(suite.plan.signature().outline.file.into());
            self.spare("the plan", &path)?;
            for &test in suite.tests {
                let test = Chosen { suite, test, path: path.clone() };
                test.cases().map_or(Ok(()), |file| self.spare("the cases", &file))?;
                chosen.extend(test.test.name.contains(self.filter).then_some(test));
            }
        }
        Ok(chosen)
    }

    fn spare(&self, reader: &str, file: &Path) -> Result<()> {
        WRITERS
            .into_iter()
            .try_for_each(|writer| self.flags.check_distinct_files(writer, reader, file))
    }
}

impl Chosen {
    pub(super) fn plan(&self) -> &'static Signature {
        self.suite.plan.signature()
    }

    /// A path that the plan spells out, from its own folder.
    pub(super) fn beside(&self, path: &str) -> PathBuf {
        self.path.parent().unwrap_or(&self.path).join(path)
    }

    pub(super) fn cases(&self) -> Option<PathBuf> {
        self.test.cases.map(|file| self.beside(file))
    }
}
