//! The command line: one file for each subcommand.

mod build;
mod check;
mod clean;
mod compile;
mod completions;
mod emit;
mod explain;
mod fmt;
mod graph;
mod lock;
mod lsp;
mod new;
mod report;
mod run;
mod test;
mod tips;
mod watch;

use std::process::ExitCode;

use clap::Parser;

use crate::output;

/// Compiles FML plans to Rust
#[derive(Parser)]
#[command(name = "fmlc", version)]
enum Command {
    New(new::New),
    Check(check::Check),
    Run(run::Run),
    Test(test::Test),
    Build(build::Build),
    Emit(emit::Emit),
    Lock(lock::Lock),
    Explain(explain::Explain),
    Report(report::Report),
    Fmt(fmt::Fmt),
    Graph(graph::Graph),
    Lsp(lsp::Lsp),
    Clean(clean::Clean),
    Completions(completions::Completions),
}

pub fn main() -> ExitCode {
    let command = Command::try_parse().unwrap_or_else(|error| tips::for_unknown_flag(error).exit());
    let outcome = match command {
        Command::New(command) => command.execute(),
        Command::Check(command) => command.execute(),
        Command::Run(command) => command.execute(),
        Command::Test(command) => command.execute(),
        Command::Build(command) => command.execute(),
        Command::Emit(command) => command.execute(),
        Command::Lock(command) => command.execute(),
        Command::Explain(command) => command.execute(),
        Command::Report(command) => command.execute(),
        Command::Fmt(command) => command.execute(),
        Command::Graph(command) => command.execute(),
        Command::Lsp(command) => command.execute(),
        Command::Clean(command) => command.execute(),
        Command::Completions(command) => command.execute(),
    };
    outcome.unwrap_or_else(|error| {
        output::error(&error);
        ExitCode::FAILURE
    })
}
