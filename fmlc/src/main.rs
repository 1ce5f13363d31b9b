//! The `fmlc` command.

#![allow(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]

mod build;
mod cli;
mod files;
mod graph;
mod lister;
mod lsp;
mod output;
mod report;

fn main() -> std::process::ExitCode {
    cli::main()
}
