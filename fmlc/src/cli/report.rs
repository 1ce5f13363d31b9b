//! `fmlc report`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;

use crate::output;
use crate::{files, report};

/// Turn a journal into one HTML page: timeline, usage, failures and conversations
#[derive(Args)]
pub struct Report {
    /// A file that a plan wrote with `--journal`
    journal: PathBuf,
    /// Write the page to this file, in place of stdout
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Report {
    pub fn execute(self) -> Result<ExitCode> {
        let Some(file) = &self.output else {
            output::print(report::page(&self.journal)?)?;
            return Ok(ExitCode::SUCCESS);
        };
        files::check_destination(&self.journal, file)?;
        files::write_private(file, report::page(&self.journal)?)?;
        output::note(format_args!("Wrote `{}`", file.display()));
        Ok(ExitCode::SUCCESS)
    }
}
