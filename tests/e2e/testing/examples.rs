//! The examples' own tests: one from its journal, and the others dry.

use std::path::Path;
use std::{env, fs};

use fml_tests::Folder;
use fml_tests::model_server::{ModelServer, Reply, Seen};
use serde_json::json;
use tokio::process::Command;

use super::lines;
use crate::support::{Finish, plan};

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/plans");

fn tests_of(folder: &Folder, names: &[&str]) -> Command {
    let suites: Vec<_> = names.iter().map(|name| format!("examples/{name}")).collect();
    let mut command = plan(folder, "");
    command.env("TEST_SUITES", suites.join(",")).arg("--format=json");
    command.args(names.iter().map(|name| format!("--fml-plan={EXAMPLES}/{name}.fml")));
    command
}

#[tokio::test]
async fn every_example_has_tests_that_pass_dry() {
    let all = fml_tests::plans::ALL.iter().filter_map(|(name, _)| name.strip_prefix("examples/"));
    let names: Vec<_> = all.filter(|name| *name != "help_desk").collect();
    let outcome = tests_of(&Folder::new(), &names).arg("--dry-run").finish().await;
    assert!(lines(outcome.exits(0)).len() >= names.len());
}

/// Goes by keywords, and so gets some cases wrong.
fn help_desk(seen: &Seen) -> Reply {
    let has = |words: &[&str]| words.iter().any(|word| seen.prompt.contains(word));
    if has(&["Does this reply"]) {
        return Reply::json(json!({"reason": "It names no sum and no day.", "promises": false}));
    }
    let team = match () {
        () if has(&["charged", "invoice", "card ", "refund was", "discount"]) => "billing",
        () if has(&["parcel", "courier", "ship", "tracking"]) => "delivery",
        () => "product",
    };
    match has(&["Which team"]) {
        true => Reply::json(
            json!({"team": team, "urgent": has(&["charged", "never", "cannot", "today", "Nobody"])}),
        ),
        false => Reply::text(format!("Thank you for writing. Our {team} team has your message.")),
    }
}

/// `UPDATE_GOLDEN=1` records the journal again.
#[tokio::test]
async fn the_help_desk_passes_its_evaluation_from_its_journal() {
    let (folder, journal) = (Folder::new(), Path::new(EXAMPLES).join("data/help_desk.journal"));
    if env::var_os("UPDATE_GOLDEN").is_some() {
        let server = ModelServer::start(help_desk).await;
        let flags = ["--model=openai-compat/scripted", "--journal=j", "--concurrency=1"];
        tests_of(&folder, &["help_desk"]).envs(server.env()).args(flags).finish().await.exits(0);
        fs::write(&journal, folder.read("j")).unwrap();
    }
    let outcome = tests_of(&folder, &["help_desk"]).arg("--replay").arg(journal).finish().await;
    let line = &lines(outcome.exits(0))[0];
    assert_eq!((&line["cases"], &line["passed"]), (&json!(20), &json!(18)));
}
