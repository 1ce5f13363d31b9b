//! What the command does without cargo.

use serde_json::Value;

use crate::support::{Folder, fmlc};

#[test]
fn check_goes_on_past_a_plan_that_cannot_be_read() {
    let folder = Folder::new();
    folder.write("latin.fml", b"# caf\xe9\n");
    let outcome = fmlc(&folder, &["check", "absent.fml", "latin.fml"]);
    outcome.fails(1).says("cannot read the plan `absent.fml`").says("latin.fml:1:6");
}

#[test]
fn check_prints_json_with_the_place() {
    let folder = Folder::new();
    folder.write("latin.fml", b"\n# caf\xe9\n");
    let outcome = fmlc(&folder, &["check", "latin.fml", "--format", "json"]);
    let line: Value = serde_json::from_str(&outcome.exits(1).stdout).unwrap();
    assert_eq!(line["severity"], "error");
    assert_eq!(line["file"], "latin.fml");
    assert_eq!((line["line"].as_u64(), line["column"].as_u64()), (Some(2), Some(6)));
    assert!(line["code"].is_string() && line["message"].is_string() && line["help"].is_string());
}

#[test]
fn completions_name_the_subcommands() {
    let outcome = fmlc(&Folder::new(), &["completions", "bash"]);
    assert!(outcome.exits(0).stdout.contains("--deny-warnings"));
}
