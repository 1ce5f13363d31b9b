//! Runs the `fmlc` command.

use std::path::Path;
use std::process::Command;

pub use crate::folder::{Folder, Outcome};

/// The command, to be run in `folder`. All tests share one cache, so the runtime is built once.
pub fn command(folder: &Folder) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_fmlc"));
    command.current_dir(folder.path());
    command.env("FMLC_CACHE_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
    command.env_remove("FML_MODEL").env_remove("FML_BASE_URL").env_remove("CLICOLOR_FORCE");
    command
}

/// Runs `fmlc` to its end.
pub fn fmlc(folder: &Folder, arguments: &[&str]) -> Outcome {
    command(folder).args(arguments).output().unwrap().into()
}
