//! Runs the `fmlc` command.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use similar::TextDiff;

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

/// Fails with a diff unless the file holds `actual`. With `UPDATE_GOLDEN` set, writes it first.
pub fn assert_golden(path: &Path, actual: &str) {
    if env::var_os("UPDATE_GOLDEN").is_some() {
        fs::write(path, actual).unwrap();
    }
    let golden = fs::read_to_string(path).unwrap();
    assert!(
        golden == actual,
        "{} differs; UPDATE_GOLDEN=1 accepts the change\n{}",
        path.display(),
        TextDiff::from_lines(golden.as_str(), actual).unified_diff().header("golden", "actual")
    );
}
