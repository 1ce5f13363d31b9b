//! The flags that every compiled plan has.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Arg, ArgAction, ArgGroup, ArgMatches, Command, value_parser};

use super::progress::Verbosity;
use super::{input, parameters, terminal, waiting};
use crate::error::{Error, Result};
use crate::journal::check_run_id;
use crate::model::Reasoning;
use crate::model::is_provider;
use crate::outline::Outline;
use crate::plan::Signature;
use crate::runtime::{Builder, Runtime};
use crate::suggest::nearest;

/// The flags that the first release did not have, whose names its plans may use for parameters.
const ADDED: &[&str] = &[
    "refresh",
    "price",
    "max-cost",
    "usage",
    "temperature",
    "seed",
    "reasoning",
    "events",
    "pending",
    "answer",
    "deferred",
    "store",
    "run-id",
    "runs",
    "remove-runs",
    "temporal",
    "worker",
    "task-queue",
];

const EFFORTS: [Reasoning; 4] =
    [Reasoning::None, Reasoning::Low, Reasoning::Medium, Reasoning::High];

/// What the program is asked to do.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Action<'a> {
    Run,
    Schema,
    Pending,
    Runs,
    /// Those that have not been written for this long.
    RemoveRuns(Option<Duration>),
    Batch(&'a Path),
    Serve(&'a str),
    Mcp,
    Worker,
}

pub(super) fn command(plan: &Signature) -> Command {
    let (outline, common) = (plan.outline, common());
    let is_added = |arg: &Arg| ADDED.contains(&arg.get_id().as_str());
    let (own, flagless) = parameters::flags(plan, common.iter().filter(|arg| !is_added(arg)));
    let common =
        common.into_iter().map(|arg| if is_added(&arg) { make_way(arg, &own) } else { arg });
    let common: Vec<_> = common.collect();
    Command::new(outline.name)
        .about(format!("Runs the plan {} and prints its output as JSON", outline.file))
        .after_help("Exit status: 0 done, 1 a session failed, 2 bad arguments or configuration, 3 waiting, 130 interrupted")
        .args_override_self(true)
        .disable_help_flag(true)
        .args(own)
        .args(common)
        .group(ArgGroup::new("kept").args(["journal", "store", "temporal"]).multiple(true))
        .group(ArgGroup::new("named").args(["journal", "run-id"]).multiple(true))
        .mut_arg("param", |arg| arg.help(format!("Set a parameter{flagless}")))
}

/// Gives an added flag whichever of `--NAME` and `--fml-NAME` no parameter has.
fn make_way(arg: Arg, parameters: &[Arg]) -> Arg {
    let name = arg.get_id().to_string();
    let is_free = |long: &String| parameters.iter().all(|it| it.get_long() != Some(long));
    let mut longs = [name.clone(), format!("fml-{name}")].into_iter().filter(is_free);
    let first = longs.next().unwrap_or_else(|| format!("fml-fml-{name}"));
    arg.long(first).aliases(longs)
}

pub(super) fn common() -> Vec<Arg> {
    let option = |name, value, help| Arg::new(name).long(name).value_name(value).help(help);
    let file = |name, help| option(name, "FILE", help).value_parser(value_parser!(PathBuf));
    let count =
        |name, least, help| option(name, "N", help).value_parser(value_parser!(u32).range(least..));
    let switch = |name, help| Arg::new(name).long(name).help(help).action(ArgAction::SetTrue);
    let not_served = ["batch", "output", "journal"];
    let not_managed = ["batch", "serve", "temporal", "pending", "answer", "events"];
    let groups = [
        (
            "Input",
            vec![
                Arg::new("param").short('p').value_name("NAME=VALUE").action(ArgAction::Append),
                file("params", "Take parameters from a JSON object (- for stdin); flags win"),
                file("given", "Take outputs from a JSON object; those sessions do not run"),
                file("tools", "MCP servers and collections [default: tools.json]"),
                file("resources", "The folder that resources are relative to").value_name("DIR"),
            ],
        ),
        (
            "Models",
            vec![
                option(
                    "model",
                    "[SESSION=]PROVIDER/NAME",
                    "A comma list gives fallbacks [env: FML_MODEL]",
                )
                .action(ArgAction::Append),
                count("concurrency", 1, "Model requests in flight [default: 16]"),
                option("timeout", "DURATION", "For one model request or tool call [default: 10m]")
                    .value_parser(duration),
                count("max-tokens", 1, "For one reply"),
                option("temperature", "X", "From 0 to 2, for sessions with no @temperature")
                    .value_parser(temperature)
                    .allow_negative_numbers(true),
                option("seed", "N", "For sessions with no @seed")
                    .value_parser(value_parser!(i64))
                    .allow_negative_numbers(true),
                option("reasoning", "EFFORT", "For sessions with no @reasoning")
                    .value_parser(EFFORTS.map(Reasoning::as_str)),
                count("retries", 0, "Per request, after a transient fault [default: 4]"),
                count("reasks", 0, "Per prompt, after an invalid answer [default: 2]"),
                option("token-budget", "N", "Start nothing new once this many tokens are spent")
                    .value_parser(value_parser!(u64)),
                option("max-cost", "DOLLARS", "Start nothing new once this much is spent")
                    .value_parser(dollars),
                option(
                    "price",
                    "MODEL=IN/OUT",
                    "Add or override a price, in dollars for a million tokens",
                )
                .value_parser(price)
                .action(ArgAction::Append),
            ],
        ),
        (
            "Ways to run",
            vec![
                switch("dry-run", "Print each prompt and make up the outputs; no model, no tools")
                    .conflicts_with_all(["journal", "replay"]),
                file("journal", "Record every answer, and reuse those that are there"),
                switch(
                    "refresh",
                    "Make read-only and idempotent calls again, though the journal has them",
                )
                .requires("kept")
                .conflicts_with_all(["replay", "dry-run", "serve", "temporal"]),
                switch("pending", "Print what the journal's last run waits for, a JSON line each")
                    .requires("named")
                    .conflicts_with_all(["answer", "replay", "dry-run"]),
                option("answer", "ID=JSON", "Answer one of those, and go on")
                    .value_parser(waiting::parse_answer)
                    .action(ArgAction::Append)
                    .requires("named")
                    .conflicts_with_all(["replay", "dry-run"]),
                switch(
                    "deferred",
                    "Send model requests through batch APIs: half the price, within a day",
                )
                .conflicts_with_all(["serve", "mcp"]),
                file("replay", "Answer from a journal alone").conflicts_with("journal"),
                file(
                    "batch",
                    "Run once for each row of a .csv or .tsv, or each JSON line (- for stdin)",
                ),
                option("serve", "ADDR", "Serve the plan over HTTP")
                    .conflicts_with_all(not_served)
                    .hide(!cfg!(feature = "serve")),
                switch("mcp", "Serve the plan as an MCP tool on stdio")
                    .conflicts_with_all(not_served)
                    .conflicts_with("serve")
                    .hide(!cfg!(feature = "serve")),
                switch("schema", "Print the JSON Schemas of the parameters and the output"),
            ],
        ),
        (
            "Stores and fleets",
            vec![
                file("store", "Keep a journal for each run, in a folder or in PostgreSQL")
                    .value_name("DIR|postgres://…")
                    .conflicts_with_all(["journal", "replay", "dry-run", "mcp"]),
                option("run-id", "ID", "The run to start, or to go on with [default: a new one]")
                    .value_parser(run_id)
                    .requires("kept")
                    .conflicts_with_all(["journal", "serve", "worker"]),
                switch("runs", "List the plan's runs in the store, a JSON line each")
                    .requires("store")
                    .conflicts_with_all(not_managed),
                option(
                    "remove-runs",
                    "AGE",
                    "Remove those not written for this long, or that of --run-id",
                )
                .num_args(0..=1)
                .value_parser(duration)
                .requires("store")
                .conflicts_with("runs")
                .conflicts_with_all(not_managed),
                option(
                    "temporal",
                    "HOST:PORT",
                    "Hand the work to the workers on this Temporal server",
                )
                .conflicts_with_all(["journal", "replay", "dry-run", "given", "serve", "mcp"])
                .hide(!cfg!(feature = "temporal")),
                switch("worker", "Be one of those workers")
                    .requires("temporal")
                    .requires("store")
                    .conflicts_with_all(["batch", "output", "events", "pending", "answer"])
                    .hide(!cfg!(feature = "temporal")),
                option("task-queue", "NAME", "Their task queue [default: the plan's name]")
                    .requires("temporal")
                    .hide(!cfg!(feature = "temporal")),
            ],
        ),
        (
            "Output",
            vec![
                file(
                    "output",
                    "Replace this file with the output, on success only; a .csv gets a table",
                ),
                file(
                    "usage",
                    "Write the cost and the tokens to this file as JSON, also after a failure",
                ),
                switch("events", "Print progress, partial answers and the output as lines of JSON")
                    .conflicts_with_all(["serve", "mcp", "schema"]),
                switch("quiet", "Print no progress").overrides_with("verbose"),
                switch("verbose", "Print prompts, replies and tool calls too"),
                Arg::new("help").short('h').long("help").help("Print help").action(ArgAction::Help),
            ],
        ),
    ];
    let under =
        |(heading, args): (_, Vec<Arg>)| args.into_iter().map(move |arg| arg.help_heading(heading));
    groups.into_iter().flat_map(under).collect()
}

/// A command line that has been parsed.
pub(super) struct Flags<'a> {
    pub matches: &'a ArgMatches,
    /// More plans whose sessions `--model` may name.
    pub other_plans: &'a [&'static Outline],
}

impl<'a> Flags<'a> {
    pub(super) fn new(matches: &'a ArgMatches) -> Self {
        Self { matches, other_plans: &[] }
    }

    pub(super) fn action(&self) -> Action<'a> {
        match (self.path("batch"), self.matches.get_one::<String>("serve")) {
            _ if self.matches.get_flag("schema") => Action::Schema,
            _ if self.matches.get_flag("pending") => Action::Pending,
            _ if self.matches.get_flag("runs") => Action::Runs,
            _ if self.matches.contains_id("remove-runs") => {
                Action::RemoveRuns(self.matches.get_one("remove-runs").copied())
            }
            _ if self.matches.get_flag("worker") => Action::Worker,
            _ if self.matches.get_flag("mcp") => Action::Mcp,
            (Some(file), _) => Action::Batch(file),
            (_, Some(address)) => Action::Serve(address),
            _ => Action::Run,
        }
    }

    pub(super) fn verbosity(&self) -> Verbosity {
        let is_on = |name| self.matches.get_flag(name);
        Verbosity {
            quiet: is_on("quiet"),
            verbose: is_on("verbose"),
            dry_run: is_on("dry-run"),
            advises_refresh: self.journal().or(self.store()).is_some() && !is_on("refresh"),
        }
    }

    pub(super) fn output(&self) -> Option<&'a Path> {
        self.path("output").filter(|path| !input::is_standard(path))
    }

    pub(super) fn usage(&self) -> Option<&'a Path> {
        self.path("usage")
    }

    pub(super) fn journal(&self) -> Option<&'a Path> {
        self.path("journal")
    }

    pub(super) fn store(&self) -> Option<&'a Path> {
        self.path("store")
    }

    pub(super) fn run_id(&self) -> Option<&'a str> {
        self.text("run-id")
    }

    pub(super) fn temporal(&self) -> Option<&'a str> {
        self.text("temporal")
    }

    pub(super) fn refreshes(&self) -> bool {
        self.matches.get_flag("refresh")
    }

    pub(super) fn wants_events(&self) -> bool {
        self.matches.get_flag("events")
    }

    pub(super) fn answers(&self) -> Vec<(String, serde_json::Value)> {
        self.matches.get_many("answer").into_iter().flatten().cloned().collect()
    }

    /// Whether model requests go through batch APIs. A dry run and a replay make none.
    pub(super) fn defers(&self) -> bool {
        self.matches.get_flag("deferred")
            && !self.matches.get_flag("dry-run")
            && self.path("replay").is_none()
    }

    /// Whether there is a person to put questions to.
    pub(super) fn may_ask(&self) -> bool {
        let reads_stdin = |name| self.path(name).is_some_and(input::is_standard);
        matches!(self.action(), Action::Run | Action::Batch(_))
            && !["params", "given", "batch"].into_iter().any(reads_stdin)
            && terminal::is_attended()
    }

    /// Whether a failure loses nothing that was paid for.
    pub(super) fn keeps_answers(&self) -> bool {
        self.matches.contains_id("kept")
            || self.path("replay").is_some()
            || self.matches.get_flag("dry-run")
    }

    /// Refuses files that would get in each other's way.
    pub(super) fn check_files(&self) -> Result<()> {
        let reads_stdin = |name: &&str| self.path(name).is_some_and(input::is_standard);
        if let [one, other, ..] =
            ["params", "given", "batch"].into_iter().filter(reads_stdin).collect::<Vec<_>>()[..]
        {
            return Err(Error::configuration(format!(
                "--{one} and --{other} cannot both read stdin"
            )));
        }
        if self.usage().is_some_and(input::is_standard) {
            return Err(Error::configuration(
                "--usage takes a file, since stdout is for the output",
            ));
        }
        for name in ["params", "given", "tools", "output"] {
            self.path(name)
                .map_or(Ok(()), |file| self.check_apart("usage", &format!("--{name}"), file))?;
        }
        ["journal", "replay", "batch"].into_iter().try_for_each(|name| {
            self.path(name).map_or(Ok(()), |file| self.check_spared(&format!("--{name}"), file))
        })
    }

    /// Refuses to write over the file that `reader` names.
    pub(super) fn check_spared(&self, reader: &str, file: &Path) -> Result<()> {
        self.check_apart("output", reader, file)
            .and_then(|()| self.check_apart("usage", reader, file))
    }

    pub(super) fn check_apart(&self, writer: &str, other: &str, file: &Path) -> Result<()> {
        let written = self.path(writer).filter(|path| !input::is_standard(path));
        let place = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
        match written.and_then(place).is_some_and(|it| Some(it) == place(file)) {
            true => {
                Err(Error::configuration(format!("--{writer} would replace the file of {other}")))
            }
            false => Ok(()),
        }
    }

    pub(super) fn builder(&self, outline: &'static Outline) -> Result<Builder> {
        let mut builder = Runtime::builder().dry_run(self.matches.get_flag("dry-run"));
        builder = builder.remember_without_journal(outline.can_wait() && self.may_ask());
        if self.defers() && !self.matches.contains_id("kept") {
            let error = Error::configuration(
                "--deferred needs a journal, so that no batch is lost or bought twice",
            );
            return Err(error.with_hint("name a file with --journal, or a store with --store"));
        }
        builder = builder.deferred(self.defers());
        builder = builder.refresh(self.refreshes() && self.journal().is_some());
        builder = self.apply::<PathBuf>(builder, "tools", Builder::tools_file);
        builder = self.apply::<PathBuf>(builder, "resources", Builder::resources);
        builder = self.apply::<PathBuf>(builder, "journal", Builder::journal);
        builder = self.apply::<PathBuf>(builder, "replay", Builder::replay);
        if let Some(file) = self.path("given") {
            builder = builder.given(input::object("--given", file)?);
        }
        self.tune(builder, outline)
    }

    /// Applies the flags that say how models are asked.
    pub(super) fn tune(&self, mut builder: Builder, outline: &'static Outline) -> Result<Builder> {
        builder = self.apply(builder, "concurrency", |it, n: u32| it.concurrency(n as usize));
        builder = self.apply(builder, "timeout", Builder::timeout);
        builder = self.apply(builder, "max-tokens", Builder::max_tokens);
        builder = self.apply(builder, "temperature", Builder::temperature);
        builder = self.apply(builder, "seed", Builder::seed);
        builder = self.apply(builder, "reasoning", |it, word: String| {
            EFFORTS
                .into_iter()
                .filter(|effort| effort.as_str() == word)
                .fold(it, Builder::reasoning)
        });
        builder = self.apply(builder, "retries", Builder::retries);
        builder = self.apply(builder, "reasks", Builder::reasks);
        builder = self.apply(builder, "token-budget", Builder::token_budget);
        builder = self.apply(builder, "max-cost", Builder::max_cost);
        for (model, input, output) in
            self.matches.get_many::<(String, f64, f64)>("price").into_iter().flatten()
        {
            builder = builder.price(model, *input, *output);
        }
        let mut choices = self.matches.get_many::<String>("model").into_iter().flatten();
        choices.try_fold(builder, |builder, choice| {
            choose_model(builder, self.plan_for(choice).unwrap_or(outline), choice)
        })
    }

    fn plan_for(&self, choice: &str) -> Option<&'static Outline> {
        let (session, _) = choice.split_once('=')?;
        self.other_plans.iter().copied().find(|plan| plan.alternatives_to(session).is_none())
    }

    fn apply<T>(&self, builder: Builder, name: &str, set: fn(Builder, T) -> Builder) -> Builder
    where
        T: Clone + Send + Sync + 'static,
    {
        match self.matches.get_one::<T>(name) {
            Some(value) => set(builder, value.clone()),
            None => builder,
        }
    }

    pub(super) fn text(&self, name: &str) -> Option<&'a str> {
        self.matches.get_one::<String>(name).map(String::as_str)
    }

    pub(super) fn path(&self, name: &str) -> Option<&'a Path> {
        self.matches.get_one::<PathBuf>(name).map(PathBuf::as_path)
    }
}

fn choose_model(builder: Builder, outline: &Outline, choice: &str) -> Result<Builder> {
    let Some((session, names)) = choice.split_once('=') else {
        return Ok(builder.model_name(choice));
    };
    let Some(others) = outline.alternatives_to(session) else {
        return Ok(builder.session_model_name(session, names));
    };
    // A model's own name may hold a `=`, as in `provider/name?key=value`.
    if session.split_once('/').is_some_and(|(prefix, _)| is_provider(prefix)) {
        return Ok(builder.model_name(choice));
    }
    let hint = match nearest(session, others.iter().map(String::as_str)) {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!("the sessions are: {}", others.join(", ")),
    };
    Err(Error::configuration(format!("--model: there is no session `{session}`")).with_hint(hint))
}

fn run_id(text: &str) -> Result<String, String> {
    check_run_id(text).map(|()| text.to_owned()).map_err(|error| error.message().to_owned())
}

fn dollars(text: &str) -> Result<f64, &'static str> {
    let amount = text.trim().trim_start_matches('$').parse().ok();
    amount
        .filter(|it: &f64| it.is_finite() && *it >= 0.0)
        .ok_or("expected dollars, such as 5 or 0.25")
}

fn price(text: &str) -> Result<(String, f64, f64), &'static str> {
    let parse = || {
        let (model, rates) = text.rsplit_once('=').filter(|(model, _)| !model.trim().is_empty())?;
        let (input, output) = rates.split_once('/')?;
        Some((model.trim().to_owned(), dollars(input).ok()?, dollars(output).ok()?))
    };
    parse().ok_or(
        "expected a model and its dollars for a million tokens, such as openai/gpt-5=1.25/10",
    )
}

fn temperature(text: &str) -> Result<f64, &'static str> {
    text.trim()
        .parse()
        .ok()
        .filter(|it| (0.0..=2.0).contains(it))
        .ok_or("expected a number from 0 to 2")
}

/// Numbers with units, as in `1m30s`, or a number of seconds.
fn duration(text: &str) -> Result<Duration, &'static str> {
    let (mut rest, mut seconds) = (text.trim(), 0.0);
    while !rest.is_empty() {
        let unit_on = rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        let after = unit_on.trim_start_matches(|c: char| c.is_ascii_alphabetic());
        let unit = match &unit_on[..unit_on.len() - after.len()] {
            "ms" => 0.001,
            "s" => 1.0,
            "" if rest == text.trim() && after.is_empty() => 1.0,
            "m" => 60.0,
            "h" => 3600.0,
            "d" => 86400.0,
            _ => f64::NAN,
        };
        seconds += unit * rest[..rest.len() - unit_on.len()].parse().unwrap_or(f64::NAN);
        rest = if seconds.is_nan() { "" } else { after.trim_start() };
    }
    let duration = Duration::try_from_secs_f64(seconds).ok().filter(|it| !it.is_zero());
    duration.ok_or("expected a time above zero, such as 500ms, 30s, 10m or 1h30m")
}

#[cfg(test)]
mod tests {
    use super::duration;

    #[test]
    fn reads_durations() {
        for (text, ms) in [("500ms", 500), ("1m30s", 90_000), ("1.5h", 5_400_000), ("45", 45_000)] {
            assert_eq!(duration(text).unwrap().as_millis(), ms);
        }
        for text in ["", "0s", "-1s", "m", "1m30", "ten", "5 parsecs", "1e400", "1é"] {
            assert!(duration(text).is_err(), "{text}");
        }
    }
}
