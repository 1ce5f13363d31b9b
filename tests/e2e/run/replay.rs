//! `--replay`: answering from a journal alone.

use fml_runtime::{ErrorKind, Runtime};
use fml_tests::Folder;
use fml_tests::model_server::{ModelServer, Reply};
use serde_json::json;

use super::conversation::{TOKEN, advise, adviser, shop};
use super::{answer, items, program};
use crate::support::{Finish, plan};

#[tokio::test]
async fn a_replay_needs_no_model_and_says_which_request_differs() {
    let (server, folder) = (ModelServer::start(answer).await, Folder::new());
    let (three, expected) = items(3);
    program(&folder, "fan_out", &server)
        .args(["--items", &three, "--journal=j"])
        .finish()
        .await
        .exits(0);
    let recorded = folder.read("j");
    let replay = async |flags: &[&str]| {
        plan(&folder, "run/fan_out").arg("--replay=j").args(flags).finish().await
    };

    assert_eq!(replay(&["--items", &three]).await.json(), expected);
    let edited = replay(&["--items", &three, "--ending=!"]).await;
    edited.fails(1).says("session `sum`").says("recorded: Sum of 3.").says("now:      Sum of 3!");
    replay(&["--items", &items(4).0])
        .await
        .fails(1)
        .says("item 3: the model request 1 is not in j");
    replay(&["--items", &three, "--model=openai/x"])
        .await
        .fails(1)
        .says("answered by openai-compat/test");
    replay(&["--items", &three, "--replay=absent"]).await.fails(2).says("absent");
    assert_eq!((folder.read("j"), server.count()), (recorded, 4));
}

#[tokio::test]
async fn a_replay_needs_no_tool_or_resource_and_restores_secrets() {
    let (server, folder) = (ModelServer::start(adviser).await, Folder::new());
    let journal = folder.path().join("j");
    let recorded = advise(shop(&folder, &server).0.journal(&journal)).await.unwrap();
    let replay = |token| Runtime::builder().env("SHOP_TOKEN", token).replay(&journal);
    assert_eq!(advise(replay(TOKEN)).await.unwrap(), recorded);
    let error = advise(replay("other-token")).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Replay);
    assert!(error.message().contains("a secret parameter has another value"), "{error}");
}

#[tokio::test]
async fn a_replay_fails_where_the_recorded_run_did() {
    let server = ModelServer::start(|seen| match &seen.user[0][..7] {
        "Check 1" => Reply::error(400, "no"),
        _ => Reply::json(json!({"id": 3})),
    })
    .await;
    let folder = Folder::new();
    let expected = json!({"checked": [null, null, {"id": 3}]});
    let mut record = program(&folder, "annotated", &server);
    assert_eq!(record.args(["--only=checked", "--journal=j"]).finish().await.json(), expected);
    let replayed =
        plan(&folder, "run/annotated").args(["--only=checked", "--replay=j"]).finish().await;
    assert_eq!(replayed.says("in 3 attempts").json(), expected);
}

/// Journals must open in every later release, so this file is never recorded again.
#[tokio::test]
async fn a_journal_of_the_first_release_replays() {
    let journal = concat!(env!("CARGO_MANIFEST_DIR"), "/journals/calls.v1.jsonl");
    let output = advise(Runtime::builder().env("SHOP_TOKEN", TOKEN).replay(journal)).await.unwrap();
    assert_eq!((output.advise.price, output.rate), (5, json!({"token": TOKEN})));
}
