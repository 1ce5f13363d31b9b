//! Runs the plans in `tests/plans/` as programs.

use std::env;
use std::process::Stdio;
use std::time::Duration;

use fml_tests::{Folder, Outcome};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

/// The binary that is whichever plan its `TEST_PLAN` variable names.
pub const PLAN_BINARY: &str = env!("CARGO_BIN_EXE_plan");

/// A test fails, and does not hang, if its program runs for longer than this.
const PATIENCE: Duration = Duration::from_secs(180);

/// The program of `tests/plans/{name}.fml`, to be run in `folder`.
///
/// Of the environment it sees only `PATH`, so no test finds a developer's keys.
pub fn plan(folder: &Folder, name: &str) -> Command {
    let mut command = program(folder, PLAN_BINARY);
    command.env("TEST_PLAN", name);
    command
}

/// Any program, likewise.
pub fn program(folder: &Folder, path: &str) -> Command {
    let mut command = Command::new(path);
    command.current_dir(folder.path()).kill_on_drop(true);
    command.env_clear().env("PATH", env::var_os("PATH").unwrap_or_default());
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// Runs a program to its end.
pub trait Finish {
    /// With `input` on stdin.
    async fn finish_with(&mut self, input: impl AsRef<[u8]>) -> Outcome;

    /// With nothing on stdin.
    async fn finish(&mut self) -> Outcome {
        self.finish_with("").await
    }
}

impl Finish for Command {
    async fn finish_with(&mut self, input: impl AsRef<[u8]>) -> Outcome {
        let mut child = self.spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        // A program may end before it has read everything.
        let feed = async move { drop(stdin.write_all(input.as_ref()).await) };
        let both = async { tokio::join!(feed, child.wait_with_output()).1 };
        tokio::time::timeout(PATIENCE, both).await.expect("the program hangs").unwrap().into()
    }
}
