//! The flags that every compiled plan has, and what a command line with them asks for.

mod definitions;
mod values;

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::ArgMatches;

use self::definitions::EFFORTS;
pub(super) use self::definitions::command;
#[cfg(feature = "test")]
pub(super) use self::definitions::command_for;
#[cfg(feature = "temporal")]
pub(super) use self::definitions::common;
use super::progress::Verbosity;
use super::{input, terminal};
use crate::error::{Error, Result};
use crate::model::is_provider;
use crate::outline::Outline;
use crate::runtime::{Builder, Runtime};
use crate::suggest::nearest;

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

/// A command line that has been parsed.
pub(super) struct Flags<'a> {
    pub matches: &'a ArgMatches,
    /// More plans whose sessions `--model` may name, and whose parameters may be given.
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
            && terminal::is_interactive()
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
            self.path(name).map_or(Ok(()), |file| {
                self.check_distinct_files("usage", &format!("--{name}"), file)
            })?;
        }
        ["journal", "replay", "batch"].into_iter().try_for_each(|name| {
            self.path(name)
                .map_or(Ok(()), |file| self.check_not_overwritten(&format!("--{name}"), file))
        })
    }

    /// Refuses to write over the file that `reader` names.
    pub(super) fn check_not_overwritten(&self, reader: &str, file: &Path) -> Result<()> {
        self.check_distinct_files("output", reader, file)
            .and_then(|()| self.check_distinct_files("usage", reader, file))
    }

    pub(super) fn check_distinct_files(
        &self,
        writer: &str,
        other: &str,
        file: &Path,
    ) -> Result<()> {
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
