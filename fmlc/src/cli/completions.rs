//! `fmlc completions`

use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, CommandFactory};
use clap_complete::Shell;

use super::Command;
use crate::output;

/// Print a shell's completion script
#[derive(Args)]
pub struct Completions {
    /// The shell
    shell: Shell,
}

impl Completions {
    pub fn execute(self) -> Result<ExitCode> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Command::command(), "fmlc", &mut script);
        output::print(script)?;
        Ok(ExitCode::SUCCESS)
    }
}
