//! `fmlc new`

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::Args;

use crate::files::folder_of;
use crate::output;

const PLAN: &str = include_str!("new.fml");

/// Write a small plan with a test, to start from
#[derive(Args)]
pub struct New {
    /// The plan's name or path; `.fml` is added
    name: PathBuf,
}

impl New {
    pub fn execute(self) -> Result<ExitCode> {
        let written = self.name.to_string_lossy();
        if self.name.file_name().is_none() || written.ends_with(std::path::is_separator) {
            bail!("`{written}` names no file; try `fmlc new tickets`");
        }
        let path = match self.name.extension().is_some_and(|it| it == "fml") {
            true => self.name.clone(),
            false => self.name.with_added_extension("fml"),
        };
        let (name, folder) = (path.display(), folder_of(&path));
        fs::create_dir_all(folder)
            .with_context(|| format!("cannot make `{}`", folder.display()))?;
        match File::create_new(&path).and_then(|mut file| file.write_all(PLAN.as_bytes())) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                bail!("`{name}` exists already; choose another name")
            }
            outcome => outcome.with_context(|| format!("cannot write `{name}`"))?,
        }
        output::note(format_args!(
            "Wrote `{name}`. Next:\n\n  \
             fmlc run {name} --dry-run               # shows the prompts; needs no key\n  \
             fmlc test {name} --dry-run              # tests the wiring\n  \
             fmlc test {name} --model PROVIDER/NAME  # tests it on a model"
        ));
        Ok(ExitCode::SUCCESS)
    }
}
