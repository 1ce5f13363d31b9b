//! What an inner plan shares with the run, and how its place is shown.

use fml_tests::Folder;
use fml_tests::model_server::{ModelServer, Reply, Seen};
use serde_json::json;
use tokio::process::Command;

use crate::support::{Finish, plan};

fn retry(folder: &Folder, server: &ModelServer) -> Command {
    let mut command = plan(folder, "compose/retry");
    command.envs(server.env()).env("GUARD_TOKEN", "hunter2-token");
    command
}

/// The first round fails, and the second gets `second`.
async fn server(second: fn() -> Reply) -> ModelServer {
    ModelServer::start(move |seen: &Seen| {
        if seen.mentions("Try 11") { second() } else { Reply::json(json!({"ok": false})) }
    })
    .await
}

#[tokio::test]
async fn what_an_inner_plan_lacks_is_found_before_the_first_request() {
    let (server, folder) = (server(Reply::never).await, Folder::new());
    retry(&folder, &server).env_remove("GUARD_TOKEN").finish().await.fails(2).says("GUARD_TOKEN");
    retry(&folder, &server)
        .arg("--model=tries/ask=nowhere/m")
        .finish()
        .await
        .fails(2)
        .says("nowhere");
    retry(&folder, &server)
        .arg("--model=tries/aks=openai-compat/m")
        .finish()
        .await
        .fails(2)
        .says("tries/ask");
    assert_eq!(server.count(), 0);
}

#[tokio::test]
async fn the_journal_the_usage_and_the_secrets_are_the_outer_plans() {
    let (server, folder) = (server(|| Reply::json(json!({"ok": true}))).await, Folder::new());
    let outcome = retry(&folder, &server).args(["--journal=j", "--usage=u"]).finish().await;
    assert_eq!(outcome.says("tries/ask").json(), json!([true]));
    assert!(
        server.request("Try 11").mentions("hunter2-token") && !folder.read("j").contains("hunter2")
    );
    let usage: serde_json::Value = serde_json::from_str(&folder.read("u")).unwrap();
    assert_eq!(
        (&usage["requests"], &usage["sessions"]["tries/ask"]["requests"]),
        (&json!(3), &json!(2))
    );
    assert_eq!(retry(&folder, &server).arg("--replay=j").finish().await.json(), json!([true]));
    assert_eq!(server.count(), 3);
}

#[tokio::test]
async fn an_error_names_the_item_the_round_and_the_inner_session() {
    let (server, folder) = (server(|| Reply::error(400, "no")).await, Folder::new());
    retry(&folder, &server)
        .finish()
        .await
        .fails(1)
        .says("session `tries`, item 0, round 1, session `ask`: ");
}

#[tokio::test]
async fn a_timeout_covers_the_plans_that_a_round_runs() {
    let (server, folder) = (server(Reply::never).await, Folder::new());
    retry(&folder, &server).finish().await.fails(1).says("item 0, round 1: timed out after 2s");
}
