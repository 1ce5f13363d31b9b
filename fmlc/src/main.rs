//! The `fmlc` command.

mod build;
mod cli;
mod files;
mod report;

fn main() -> std::process::ExitCode {
    cli::main()
}
