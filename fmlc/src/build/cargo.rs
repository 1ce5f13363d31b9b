//! Runs cargo, and explains its failures.

use std::env;
use std::fmt::Write;
use std::io::{BufRead, BufReader, ErrorKind, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow, bail};
use serde_json::Value;

use super::progress::Progress;
use super::project::{PACKAGE, SOURCE_VARIABLE};

/// How to build. The default is the quickest build for this machine.
#[derive(Default)]
pub struct Settings<'a> {
    pub optimise: bool,
    pub is_static: bool,
    pub target: Option<&'a str>,
}

/// Builds the project in `folder`, whose code has the digest `source`, and gives its binary.
pub fn build(folder: &Path, target: &Path, source: &str, settings: &Settings) -> Result<PathBuf> {
    let mut messages = tempfile::tempfile_in(folder).context("cannot write to the cache")?;
    let mut command = command(target, settings);
    // From the project's folder, cargo reads no settings of a crate that the user stands in.
    command.current_dir(folder).env(SOURCE_VARIABLE, source);
    // Stdin may hold the plan's parameters.
    command.stdin(Stdio::null()).stdout(messages.try_clone()?).stderr(Stdio::piped());
    let mut cargo = command.spawn().map_err(|error| match error.kind() {
        ErrorKind::NotFound => anyhow!(
            "`cargo` is not on the PATH. Building a plan needs Rust {} or later: \
             install it from https://rustup.rs",
            env!("CARGO_PKG_RUST_VERSION")
        ),
        _ => anyhow!(error).context("cannot start `cargo`"),
    })?;

    let mut progress = Progress::default();
    let mut log = String::new();
    for line in cargo.stderr.take().into_iter().flat_map(|pipe| BufReader::new(pipe).split(b'\n')) {
        let line = line.context("cannot read cargo's output")?;
        let line = String::from_utf8_lossy(&line);
        if !progress.show(&line) {
            writeln!(log, "{line}")?;
        }
    }
    drop(progress);
    let status = cargo.wait()?;
    if !status.success() {
        bail!("cargo failed ({status}):\n{log}{}", advice(&log));
    }

    messages.rewind()?;
    let messages = BufReader::new(messages).lines().map_while(Result::ok);
    let message = messages.filter(|line| line.contains(r#""executable":""#)).last();
    let message: Value = serde_json::from_str(&message.context("cargo built no binary")?)?;
    message["executable"].as_str().map(PathBuf::from).context("cargo did not name the binary")
}

fn command(target_folder: &Path, settings: &Settings) -> Command {
    let mut command = Command::new("cargo");
    command.args(["rustc", "--message-format=json-render-diagnostics", "--color=never"]);
    command.arg("--target-dir").arg(target_folder);
    command.env("CARGO_TERM_QUIET", "false").env("CARGO_TERM_PROGRESS_WHEN", "never");
    // `cargo run` sets these for fmlc, and a dependency that watches them would be built again.
    let describes_fmlc =
        |name: &str| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
    for (name, _) in env::vars_os().filter(|(name, _)| name.to_str().is_some_and(describes_fmlc)) {
        command.env_remove(name);
    }
    command.args(settings.optimise.then_some("--release"));
    command.args(settings.target.map(|target| format!("--target={target}")));
    // Only the last link differs, so static and ordinary builds share their dependencies.
    command.arg("--").args(settings.is_static.then_some("-Ctarget-feature=+crt-static"));
    command
}

/// Help for the failures that cargo's output does not explain.
fn advice(log: &str) -> &'static str {
    if log.contains("target may not be installed") {
        "help: `--target` needs that target's standard library, and a C compiler and linker for it"
    } else if log.contains("error: linker") || log.contains("failed to find tool") {
        "help: building needs a C compiler and linker, such as Debian's `build-essential`"
    } else if log.contains("failed to download") || log.contains("failed to get `") {
        "help: the first build downloads the runtime's dependencies; later ones need no network"
    } else if log.contains(&format!("could not compile `{PACKAGE}`"))
        && log.contains("src/main.rs:")
    {
        "help: this is a bug in fmlc, not in the plan; please report it, with the plan"
    } else {
        ""
    }
}
