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
    #[arg(required_unless_present = "store", conflicts_with = "store")]
    journal: Option<PathBuf>,
    /// Read a run from this store
    #[arg(long, value_name = "DIR|postgres://…", requires = "run_id")]
    store: Option<PathBuf>,
    /// The id of that run
    #[arg(long, value_name = "ID", requires = "store")]
    run_id: Option<String>,
    /// Write the page to this file, in place of stdout
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Report {
    pub fn execute(self) -> Result<ExitCode> {
        let page = match self.store.zip(self.run_id) {
            Some((store, id)) => report::page_of_run(&store, &id)?,
            None => {
                let journal = self.journal.unwrap_or_default();
                self.output.iter().try_for_each(|file| files::check_destination(&journal, file))?;
                report::page(&journal)?
            }
        };
        match &self.output {
            None => output::print(page)?,
            Some(file) => {
                files::write_private(file, page)?;
                output::note(format_args!("Wrote `{}`", file.display()));
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}
