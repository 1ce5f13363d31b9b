//! Order, overlap and isolation.

use fml_tests::Folder;
use fml_tests::model_server::{ModelServer, Reply, Seen};
use serde_json::json;

use super::{answer, items, program};
use crate::support::Finish;

fn has_arrived(text: &'static str) -> impl Fn(&[Seen]) -> bool {
    move |all| all.iter().any(|seen| seen.prompt.contains(text))
}

#[tokio::test]
async fn a_session_starts_when_its_own_dependencies_end() {
    let server = ModelServer::start(|seen| match seen.prompt.as_str() {
        "Slow." => Reply::text("slowly").until(has_arrived("Next")),
        _ => answer(seen),
    })
    .await;
    let output = program(&Folder::new(), "graph", &server).finish().await;
    // Keys are in source order, under the target, and the skipped session has none.
    let expected = r#"{"slow":"slowly","fast":{"n":7},"next":"ok","join":"ok"}"#;
    assert_eq!(output.exits(0).stdout.trim_end(), expected);
    let [slow, quick, next, join] = ["Slow.", "Quick", "Next", "Join"].map(|it| server.request(it));
    assert!(quick.precedes(&next) && slow.overlaps(&next) && slow.precedes(&join));
    assert_eq!((join.prompt.as_str(), server.count()), ("Join slowly and null.", 4));
}

#[tokio::test]
async fn a_session_sees_only_what_it_comes_after() {
    let server = ModelServer::start(|seen| match seen.prompt.as_str() {
        "Slow." => Reply::text("slowly"),
        _ => answer(seen)
            .until(|all| all.iter().any(|it| it.prompt == "Slow." && it.ended.is_some())),
    })
    .await;
    program(&Folder::new(), "graph", &server).finish().await.exits(0);
    let next = server.request("Next");
    assert_eq!(next.user, ["<context>\n{\"fast\":{\"n\":7}}\n</context>\n\nNext after 7."]);
    assert!(server.requests().iter().all(|seen| seen.turns == 0 && seen.system == "You help Ada."));
}

#[tokio::test]
async fn an_open_gate_has_a_key_even_if_it_answers_null() {
    for gated in [json!({"why": "asked"}), json!(null)] {
        let reply = gated.clone();
        let server = ModelServer::start(move |seen| match seen.prompt.as_str() {
            "Gated." => Reply::json(reply.clone()),
            _ => answer(seen),
        })
        .await;
        let output = program(&Folder::new(), "graph", &server).arg("--deep").finish().await.json();
        assert_eq!(output.get("gated"), Some(&gated));
        assert!(output.as_object().unwrap().keys().eq(["slow", "fast", "next", "gated", "join"]));
        assert_eq!(server.request("Join").prompt, format!("Join ok and {gated}."));
    }
}

#[tokio::test]
async fn a_parameter_that_holds_a_template_stays_text() {
    let server = ModelServer::start(answer).await;
    let who = "{{ .params.deep }} $(params.deep)";
    program(&Folder::new(), "graph", &server).args(["--who", who]).finish().await.exits(0);
    let quick = server.request("Quick");
    assert_eq!(
        (quick.prompt, quick.system),
        (format!("Quick, for {who}."), format!("You help {who}."))
    );
}

#[tokio::test]
async fn a_fan_out_is_concurrent_bounded_ordered_and_isolated() {
    // The first item ends last, and holds up none of the others.
    let server = ModelServer::start(|seen| match seen.prompt.as_str() {
        "Item 0: i0" => answer(seen).until(|all| all.len() == 12),
        _ => answer(seen).until(|all| all.len() >= 3),
    })
    .await;
    let ((items, expected), folder) = (items(12), Folder::new());
    let mut run = program(&folder, "fan_out", &server);
    assert_eq!(run.args(["--items", &items, "--concurrency", "3"]).finish().await.json(), expected);
    assert_eq!((server.most_at_once(), server.count()), (3, 13));
    assert!(server.requests().iter().all(|seen| seen.user.len() == 1 && seen.turns == 0));
    assert_eq!(server.request("Item 5").schema.unwrap()["type"], "object");
}

#[tokio::test]
async fn an_empty_fan_out_gives_an_empty_list_and_the_plan_goes_on() {
    let server = ModelServer::start(answer).await;
    let output = program(&Folder::new(), "fan_out", &server).args(["--items", "[]"]).finish().await;
    assert_eq!(output.json(), items(0).1);
    assert_eq!(server.prompts(), ["Sum of 0."]);
}
