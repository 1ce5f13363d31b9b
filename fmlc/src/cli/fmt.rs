//! `fmlc fmt`

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::Args;
use fmlc::compile::decode;
use fmlc::format::format;
use fmlc::plan_file::{Disk, PlanFile};
use fmlc::syntax::MAX_FILE_BYTES;

use crate::files;
use crate::output;

/// Rewrite plans in the standard layout
#[derive(Args)]
pub struct Fmt {
    /// The plans to format; `-` reads stdin and prints to stdout
    #[arg(value_name = "PLAN", required = true)]
    plans: Vec<PathBuf>,
    /// Write nothing: name each plan that would change, and exit with 1 if there is one
    #[arg(long)]
    check: bool,
}

impl Fmt {
    pub fn execute(self) -> Result<ExitCode> {
        let mut passed = true;
        for path in &self.plans {
            if let Err(error) = self.format(path) {
                output::error(&error);
                passed = false;
            }
        }
        Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    fn format(&self, path: &Path) -> Result<()> {
        let is_stdin = path == Path::new("-");
        let plan = if is_stdin { read_stdin()? } else { PlanFile::read(path)? };
        let name = plan.path.display();
        let formatted = match decode(&plan.bytes).map_err(|error| vec![error]).and_then(format) {
            Ok(formatted) => formatted,
            Err(errors) => {
                output::diagnostics(&plan, &errors);
                bail!("`{name}` does not parse, so it was left as it is");
            }
        };
        let changes = formatted.as_bytes() != plan.bytes;
        match (self.check, changes) {
            (true, true) => bail!("`{name}` is not formatted; `fmlc fmt` rewrites it"),
            (false, _) if is_stdin => output::print(formatted),
            (false, true) => files::write(path, formatted),
            (_, false) => Ok(()),
        }
    }
}

fn read_stdin() -> Result<PlanFile> {
    let mut bytes = Vec::new();
    // Enough for the parser to see that it is too much.
    let most = 2 * MAX_FILE_BYTES as u64;
    io::stdin().take(most).read_to_end(&mut bytes).context("cannot read stdin")?;
    Ok(PlanFile { path: "<stdin>".into(), bytes, disk: Disk::default() })
}
