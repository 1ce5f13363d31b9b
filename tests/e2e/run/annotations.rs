//! A session's annotations, and the choice of its model.

use std::time::Duration;

use fml_tests::model_server::{Api, ModelServer, Reply, Seen};
use fml_tests::{Folder, Outcome};
use serde_json::json;

use super::program;
use crate::support::Finish;

async fn only(session: &str, server: &ModelServer, flags: &[&str]) -> Outcome {
    let folder = Folder::new();
    program(&folder, "annotated", server).args(["--only", session]).args(flags).finish().await
}

fn id(seen: &Seen) -> i64 {
    seen.user[0].split([' ', '.']).nth(1).unwrap().parse().unwrap()
}

#[tokio::test]
async fn the_model_is_the_sessions_flag_then_the_flag_then_the_annotation_then_the_variable() {
    let cases: [(&[&str], _); 3] = [
        (&[], ["pinned", "test"]),
        (&["--model", "openai/all"], ["all", "all"]),
        (&["--model", "pinned=ollama/own", "--model", "openai/all"], ["own", "all"]),
    ];
    for (flags, models) in cases {
        let server = ModelServer::replying([Reply::text("ok")]).await;
        only("pinned", &server, flags).await.exits(0);
        assert_eq!(["Pinned", "Plain"].map(|prompt| server.request(prompt).model), models);
    }
}

#[tokio::test]
async fn max_tokens_of_the_session_wins_over_the_flag() {
    let server = ModelServer::replying([Reply::text("ok")]).await;
    only("pinned", &server, &["--max-tokens", "99", "--model", Api::Anthropic.model()])
        .await
        .exits(0);
    let limits =
        ["Pinned", "Plain"].map(|prompt| server.request(prompt).body["max_tokens"].clone());
    assert_eq!(limits, [77, 99]);
}

#[tokio::test]
async fn an_answer_that_fails_an_assertion_is_sent_back() {
    let server = ModelServer::start(|seen| {
        let id = if id(seen) == 2 && seen.turns == 0 { 9 } else { id(seen) };
        Reply::json(json!({"id": id})).until(|all| all.len() >= 2)
    })
    .await;
    let output = only("checked", &server, &[]).await.json();
    assert_eq!(output, json!({"checked": [{"id": 1}, {"id": 2}, {"id": 3}]}));
    assert!(server.request("`reply.id == it`").user[0].starts_with("Check 2."));
    assert_eq!((server.count(), server.most_at_once()), (4, 2));
}

#[tokio::test]
async fn a_failed_item_is_null_in_its_place_and_is_reported() {
    let server = ModelServer::start(|seen| match id(seen) {
        2 => Reply::error(400, "not this one"),
        id => Reply::json(json!({"id": id})),
    })
    .await;
    let outcome = only("checked", &server, &["--quiet"]).await;
    assert_eq!(outcome.json(), json!({"checked": [{"id": 1}, null, {"id": 3}]}));
    outcome.says("warning: checked[1]").says("not this one");
}

#[tokio::test]
async fn nothing_is_skipped_if_every_item_fails_or_the_key_is_refused() {
    let server = ModelServer::replying([Reply::error(400, "none of them")]).await;
    only("checked", &server, &[]).await.fails(1).says("every item failed").says("none of them");
    let server = ModelServer::start(|seen| match id(seen) {
        3 => Reply::error(401, "bad key"),
        id => Reply::json(json!({"id": id})),
    })
    .await;
    only("checked", &server, &[]).await.fails(1).says("session `checked`, item 2");
}

#[tokio::test]
async fn a_failed_session_counts_as_skipped() {
    let server = ModelServer::replying([Reply::text("no JSON")]).await;
    let outcome = only("optional", &server, &["--reasks", "0"]).await;
    assert_eq!(outcome.says("warning: optional").json(), json!({"last": "no JSON"}));
    assert_eq!(server.prompts(), ["Optional.", "Last, with null."]);
}

#[tokio::test]
async fn a_timeout_ends_a_body_that_hangs() {
    let server = ModelServer::replying([Reply::never()]).await;
    only("hasty", &server, &[]).await.fails(1).says("session `hasty`").says("`@timeout`");
}

#[tokio::test]
async fn waiting_in_the_queue_does_not_count_towards_a_timeout() {
    // One request at a time, and the first takes longer than the `@timeout` of those behind it.
    let server = ModelServer::start(|seen| match seen.prompt.as_str() {
        "Optional." => Reply::json(json!({"id": 1})).after(Duration::from_millis(3500)),
        _ => Reply::json(json!("done")),
    })
    .await;
    let output = only("optional hasty", &server, &["--concurrency", "1"]).await.json();
    assert_eq!(output["hasty"], json!(["done", "done", "done"]));
    assert_eq!(server.prompts()[0], "Optional.");
}
