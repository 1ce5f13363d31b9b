//! Tools in tests. No server is configured here, so a call that got through would fail.

use fml_tests::Folder;
use fml_tests::model_server::{ModelServer, Reply, Seen};
use serde_json::json;

use super::{assert_holds, tests};
use crate::support::Finish;

/// Calls the tool that ends in `refund`.
fn agent(seen: &Seen) -> Reply {
    match seen.prompt.as_str() {
        "Refund it." if !seen.body.to_string().contains("refunded 2") => {
            Reply::call("bank_refund", json!({"id": 2}))
        }
        _ => Reply::text("Done."),
    }
}

#[tokio::test]
async fn a_stub_is_approved_and_transformed_and_never_journaled() {
    let (server, folder) = (ModelServer::start(agent).await, Folder::new());
    for flags in [&[][..], &["--journal=j"], &["--replay=j"], &["--dry-run"]] {
        tests(&folder, "pay", "approved").envs(server.env()).args(flags).finish().await.exits(0);
    }
    let journal = folder.read("j");
    for absent in ["R-1", "\"intent\"", "\"question\"", "\"call\""] {
        assert!(!journal.contains(absent), "{journal}");
    }
}

#[tokio::test]
async fn a_call_with_no_stub_fails_its_case_whoever_makes_it() {
    let (server, folder) = (ModelServer::start(agent).await, Folder::new());
    for (test, tool) in [("unstubbed", "bank:pay"), ("runaway", "bank_refund")] {
        let outcome = tests(&folder, "pay", test).envs(server.env()).finish().await;
        let complaint = format!("`{tool}` is called, and the test has no stub for it");
        assert_holds(&outcome.exits(1).stdout, &[&complaint]);
    }
}

#[tokio::test]
async fn a_model_calls_stubs_and_its_conversation_replays() {
    let (server, folder) = (ModelServer::start(agent).await, Folder::new());
    tests(&folder, "pay", "agent").envs(server.env()).arg("--journal=j").finish().await.exits(0);
    assert_eq!(server.count(), 3);
    tests(&folder, "pay", "agent").arg("--replay=j").finish().await.exits(0);
}

#[tokio::test]
async fn inner_plans_and_scripts_get_the_stub_of_their_case() {
    let (server, folder) = (ModelServer::start(agent).await, Folder::new());
    let run = async |cases: &str| {
        folder.write("stock.jsonl", cases);
        tests(&folder, "pay", "inner").envs(server.env()).arg("--journal=j").finish().await
    };
    run("{\"left\": 2, \"count\": [2, 4]}\n{\"left\": 5, \"count\": [5, 10]}").await.exits(0);
    run("{\"left\": 3, \"count\": [3, 6]}").await.exits(0);
    let wrong = run("{\"left\": 3, \"count\": []}\n{\"left\": \"few\", \"count\": []}").await;
    wrong.fails(2).says("line 2: the stub of `stock` does not fit the call at parts/stock.fml:1");
}

#[tokio::test]
async fn a_live_test_calls_what_it_has_not_stubbed() {
    let (server, folder) = (ModelServer::start(agent).await, Folder::new());
    folder.write("tools.json", r#"{"collections": {"fs": {"tool_type": "fs"}}}"#);
    folder.write("note.txt", "on disk");
    tests(&folder, "pay", "live").envs(server.env()).finish().await.exits(0);
    tests(&folder, "pay", "live").envs(server.env()).arg("--journal=j").finish().await.exits(0);
    folder.write("note.txt", "changed");
    tests(&folder, "pay", "live").arg("--replay=j").finish().await.exits(0);
    tests(&folder, "pay", "live").envs(server.env()).finish().await.exits(1);
}

#[tokio::test]
async fn a_persons_answer_must_be_given() {
    let (server, folder) = (ModelServer::start(agent).await, Folder::new());
    let outcome = tests(&folder, "pay", "person").envs(server.env()).finish().await;
    assert_holds(&outcome.exits(1).stdout, &["a test asks nobody", "`given"]);
    tests(&folder, "pay", "signed").envs(server.env()).finish().await.exits(0);
}

#[tokio::test]
async fn a_misspelt_stub_does_not_let_the_real_tool_be_called() {
    let (server, folder) = (ModelServer::start(agent).await, Folder::new());
    folder.write("tools.json", r#"{"collections": {"fs": {}}}"#);
    let outcome = tests(&folder, "pay", "typo").envs(server.env()).finish().await;
    outcome.fails(2).says("there is no tool `fs_raed` to stub").says("did you mean `fs_read`?");
}

fn chain(folder: &Folder, server: &ModelServer, price: u32) -> tokio::process::Command {
    folder.write("tools.json", r#"{"collections": {"fs": {}}}"#);
    folder.write("note.txt", "on disk");
    folder.write("prices.csv", format!("price\n{price}\n"));
    let mut command = tests(folder, "chain", "");
    command.envs(server.env()).env("CHAIN_DOC", "note.txt");
    command
}

#[tokio::test]
async fn a_stub_that_a_transformer_calls_stays_out_of_the_journal() {
    let (server, folder) = (ModelServer::start(super::labeller).await, Folder::new());
    for price in [7, 8] {
        chain(&folder, &server, price).arg("--journal=j").finish().await.exits(0);
    }
    assert_eq!(server.prompts(), [7, 8].map(|it| format!("Price {it} for note.txt, seed 0.")));
    let replay = chain(&folder, &server, 8).arg("--replay=j").finish().await;
    assert_holds(&replay.exits(1).stdout, &["the call of \"fs_read\" is not in j"]);
}

#[tokio::test]
async fn a_parameter_reaches_the_one_plan_of_several_that_has_it() {
    let (server, folder) = (ModelServer::start(super::labeller).await, Folder::new());
    folder.write("cases.csv", super::CASES);
    folder.write("params.json", r#"{"seed": 3}"#);
    for (seed, flag) in [(1, "--seed=1"), (2, "-pseed=2"), (3, "--params=params.json")] {
        let mut command = chain(&folder, &server, 7);
        command.env("TEST_SUITES", "testing/label,testing/chain").arg(flag).finish().await.exits(0);
        assert!(server.prompts().contains(&format!("Price 7 for note.txt, seed {seed}.")));
    }
}
