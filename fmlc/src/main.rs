//! The `fmlc` command.

mod build;
mod cli;
mod files;

fn main() -> std::process::ExitCode {
    cli::main()
}
