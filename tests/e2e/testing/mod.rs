//! The tests that stand in plans, as `fmlc test` runs them.

mod cases;
mod evaluation;
mod examples;
mod reports;
mod stubs;

use fml_tests::model_server::{ModelServer, Reply, Seen};
use fml_tests::{Folder, Outcome};
use serde_json::{Value, json};
use tokio::process::Command;

/// The tests of `plans/testing/{name}.fml`, as if that lay in `folder`.
fn tests(folder: &Folder, name: &str, filter: &str) -> Command {
    let mut command = crate::support::plan(folder, "");
    command.env("TEST_SUITES", format!("testing/{name}")).args(["--filter", filter]);
    command
}

/// Those of `label.fml`, with `server` as their model.
fn label(folder: &Folder, filter: &str, server: &ModelServer) -> Command {
    let mut command = tests(folder, "label", filter);
    command.envs(server.env());
    command
}

/// Takes a text for a bug if it says "crash". The model `blind` takes everything for one.
fn labeller(seen: &Seen) -> Reply {
    let is_bug = seen.prompt.contains("crash") || seen.body["model"] == "blind";
    match seen.prompt.split([':', ' ']).next() {
        Some("Label") => Reply::json(json!({ "category": if is_bug { "bug" } else { "billing" } })),
        Some("Grade") => Reply::json(json!({ "pass": true, "why": "it is short" })),
        _ => Reply::text(format!("Noted by {}.", seen.body["model"])),
    }
}

/// The last of these is one that `labeller` gets wrong.
const CASES: &str =
    "text,expected\na crash,bug\na charge,billing\nan invoice,billing\na freeze,bug\n";

/// What `--format json` printed.
fn lines(outcome: &Outcome) -> Vec<Value> {
    outcome.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[track_caller]
fn assert_holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}
