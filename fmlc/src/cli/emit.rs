//! `fmlc emit`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use fmlc::plan_file::PlanFile;

use super::compile::compile;
use crate::build::{Feature, Project};
use crate::files;
use crate::output;

/// Print a plan's Rust, or write a cargo project that builds alone
#[derive(Args)]
pub struct Emit {
    /// The plan
    plan: PathBuf,
    /// Write the module to this file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write a cargo project, with the runtime's source, to this folder
    #[arg(long = "crate", value_name = "DIR", conflicts_with = "output")]
    project: Option<PathBuf>,
    /// Add these to the project's binary
    #[arg(long, value_name = "F", value_enum, value_delimiter = ',', requires = "project")]
    features: Vec<Feature>,
}

impl Emit {
    pub fn execute(self) -> Result<ExitCode> {
        let plan = PlanFile::read(&self.plan)?;
        let program = compile(&plan, self.project.is_some())?.program;
        match (&self.project, &self.output) {
            (Some(folder), _) => {
                Project::new(&program, &self.features).export(&plan.name(), folder)?
            }
            (None, Some(file)) => {
                files::check_destination(&plan.path, file)?;
                files::write(file, program.pretty())?;
            }
            (None, None) => output::print(program.pretty())?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
