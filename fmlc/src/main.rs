//! The `fmlc` command.

mod build;
mod cli;
mod files;
mod graph;
mod lsp;
mod report;

fn main() -> std::process::ExitCode {
    cli::main()
}
