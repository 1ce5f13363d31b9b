//! Each flag, with its help and the others that it needs or excludes.

use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgGroup, Command, value_parser};

use super::values::{dollars, duration, price, run_id, temperature};
use crate::cli::{parameters, waiting};
use crate::model::Reasoning;
use crate::plan::Signature;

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

pub(super) const EFFORTS: [Reasoning; 4] =
    [Reasoning::None, Reasoning::Low, Reasoning::Medium, Reasoning::High];

pub(in crate::cli) fn command(plan: &Signature) -> Command {
    command_for(plan, &[])
}

/// With flags for the parameters of `others` too.
pub(in crate::cli) fn command_for(plan: &Signature, others: &[&Signature]) -> Command {
    let (outline, common) = (plan.outline, common());
    let is_added = |arg: &Arg| ADDED.contains(&arg.get_id().as_str());
    let is_fixed = |arg: &&Arg| !is_added(arg);
    let (mut own, flagless) = parameters::flags(plan, common.iter().filter(is_fixed));
    for other in others {
        let (more, _) = parameters::flags(other, own.iter().chain(common.iter().filter(is_fixed)));
        own.extend(more);
    }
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

pub(in crate::cli) fn common() -> Vec<Arg> {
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

// An `Arg` is large, and each step of building one copies it. Inlined, that adds up in every program.
#[inline(never)]
fn option(name: &'static str, value: &'static str, help: &'static str) -> Arg {
    Arg::new(name).long(name).value_name(value).help(help)
}

#[inline(never)]
fn file(name: &'static str, help: &'static str) -> Arg {
    option(name, "FILE", help).value_parser(value_parser!(PathBuf))
}

#[inline(never)]
fn count(name: &'static str, least: i64, help: &'static str) -> Arg {
    option(name, "N", help).value_parser(value_parser!(u32).range(least..))
}

#[inline(never)]
fn switch(name: &'static str, help: &'static str) -> Arg {
    Arg::new(name).long(name).help(help).action(ArgAction::SetTrue)
}
