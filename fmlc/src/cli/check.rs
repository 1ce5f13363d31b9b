//! `fmlc check`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, ValueEnum};
use fmlc::plan_file::PlanFile;

use crate::output;

/// Report the mistakes in plans
#[derive(Args)]
pub struct Check {
    /// The plans to check
    #[arg(value_name = "PLAN", required = true)]
    plans: Vec<PathBuf>,
    /// How to report
    #[arg(long, value_enum, default_value_t = Format::Human)]
    format: Format,
    /// Exit with 1 on a warning too
    #[arg(long)]
    deny_warnings: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// With excerpts, on stderr
    Human,
    /// One object a line, on stdout
    Json,
}

impl Check {
    pub fn execute(self) -> Result<ExitCode> {
        let mut passed = true;
        for path in &self.plans {
            match PlanFile::read(path) {
                Ok(plan) => passed &= self.report(&plan)?,
                Err(error) => {
                    output::error(&error.into());
                    passed = false;
                }
            }
        }
        Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    /// Prints a plan's diagnostics, and says whether it passes.
    fn report(&self, plan: &PlanFile) -> Result<bool> {
        let diagnostics = plan.check().diagnostics;
        let Some(first) = diagnostics.iter().min_by_key(|each| !each.is_error()) else {
            return Ok(true);
        };
        match self.format {
            Format::Json => {
                let lines = plan.render(&diagnostics, |renderer, each| renderer.json(each) + "\n");
                output::print(lines.concat())?;
            }
            Format::Human => {
                output::diagnostics(plan, &diagnostics);
                output::note(format_args!(
                    "`{}` has {}. For more, try `fmlc explain {}`.",
                    plan.path.display(),
                    output::tally(&diagnostics),
                    first.code.id(),
                ));
            }
        }
        Ok(!first.is_error() && !self.deny_warnings)
    }
}
