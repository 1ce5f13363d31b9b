//! `fmlc build`

use std::env::consts::EXE_SUFFIX;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Args;
use fmlc::plan_file::PlanFile;

use super::compile::compile;
use crate::build::{Cache, Feature, Project, Settings};
use crate::files;
use crate::output;

/// Make a standalone binary of a plan
#[derive(Args)]
pub struct Build {
    /// The plan
    plan: PathBuf,
    /// Where to put the binary [default: the plan's name, in this folder]
    #[arg(short, long, value_name = "BINARY")]
    output: Option<PathBuf>,
    /// Do not optimise: a quicker build of a slower binary
    #[arg(long)]
    debug: bool,
    /// Link the C library in, so that the binary needs no other file
    #[arg(long = "static")]
    is_static: bool,
    /// Build for another platform, such as aarch64-unknown-linux-gnu
    #[arg(long, value_name = "T")]
    target: Option<String>,
    /// Add these to the binary
    #[arg(long, value_name = "F", value_enum, value_delimiter = ',')]
    features: Vec<Feature>,
}

impl Build {
    pub fn execute(self) -> Result<ExitCode> {
        let target = self.target.as_deref();
        if self.is_static && target.map_or(cfg!(target_vendor = "apple"), |it| it.contains("apple"))
        {
            bail!("Apple's systems have no static binaries; leave out `--static`");
        }
        let plan = PlanFile::read(&self.plan)?;
        let suffix =
            target.map_or(EXE_SUFFIX, |it| if it.contains("windows") { ".exe" } else { "" });
        let binary = self.output.unwrap_or_else(|| format!("{}{suffix}", plan.name()).into());
        files::check_destination(&plan.path, &binary)?;

        let project = Project::new(&compile(&plan, true)?.program, &self.features);
        let settings = Settings { optimise: !self.debug, is_static: self.is_static, target };
        let cache = Cache::locate()?;
        let lock = cache.lock()?;
        files::copy_program(&lock.build(&project, &settings)?, &binary)?;
        output::note(format_args!("Built `{}`", binary.display()));
        Ok(ExitCode::SUCCESS)
    }
}
