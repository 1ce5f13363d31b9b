//! `fmlc clean`

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use indicatif::HumanBytes;

use crate::build::Cache;
use crate::output;

/// Empty the build cache
#[derive(Args)]
pub struct Clean {}

impl Clean {
    pub fn execute(self) -> Result<ExitCode> {
        let cache = Cache::locate()?;
        let freed = HumanBytes(cache.lock()?.empty()?);
        output::note(format_args!("Removed {freed} from `{}`", cache.folder().display()));
        Ok(ExitCode::SUCCESS)
    }
}
