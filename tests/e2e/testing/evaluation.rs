//! `--compare`, `--repeat`, and what a journal saves.

use std::sync::atomic::{AtomicUsize, Ordering};

use fml_tests::Folder;
use fml_tests::model_server::{ModelServer, Reply, Seen};
use serde_json::json;

use super::{CASES, assert_holds, label, labeller, lines, tests};
use crate::support::Finish;

const BOTH: [&str; 2] = ["--compare=openai-compat/test", "--compare=openai-compat/blind"];

#[tokio::test]
async fn compared_models_stand_side_by_side_and_judges_keep_their_model() {
    let (server, folder) = (ModelServer::start(labeller).await, Folder::new());
    folder.write("cases.csv", CASES);
    let outcome =
        label(&folder, "", &server).args(BOTH).arg("--model=openai-compat/judge").finish().await;
    let shown = [
        "openai-compat/blind  2 of 4",
        "does better than openai-compat/test on 1 case and worse on 2, which is no more than chance",
        "better: row 5",
        "worse: row 3, row 4",
    ];
    assert_holds(&outcome.exits(1).stdout, &shown);
    let is_judges = |seen: &Seen| seen.prompt.starts_with("Grade");
    assert!(
        server.requests().iter().all(|seen| is_judges(seen) == (seen.body["model"] == "judge"))
    );
    assert_eq!(server.requests().iter().filter(|seen| is_judges(seen)).count(), 2);

    let charges: String = (0..8).map(|number| format!("charge {number},billing\n")).collect();
    folder.write("cases.csv", format!("text,expected\n{charges}"));
    let outcome = label(&folder, "labelled", &server).args(BOTH).finish().await;
    assert_holds(
        &outcome.stdout,
        &["worse on 8, which is more than chance (sign test, p = 0.008)"],
    );
}

#[tokio::test]
async fn a_model_can_be_chosen_for_a_judge_alone() {
    let (server, folder) = (ModelServer::start(labeller).await, Folder::new());
    let choice = "--model=judge/grade=openai-compat/strict";
    let outcome = label(&folder, "judged", &server).arg(choice).finish().await;
    assert!(!outcome.exits(0).stderr.contains("warning"), "{outcome:?}");
    assert_eq!(server.request("Grade").body["model"], "strict");
    assert_eq!(server.request("Label").body["model"], "test");
}

#[tokio::test]
async fn a_journal_pays_only_for_what_has_changed_and_replays_with_no_key() {
    let (server, folder) = (ModelServer::start(labeller).await, Folder::new());
    let run = async |cases: &str| {
        folder.write("cases.csv", cases);
        let prices = ["test", "blind"].map(|it| format!("--price=openai-compat/{it}=1000/1000"));
        let before = server.count();
        let mut command = label(&folder, "", &server);
        let outcome =
            command.args(BOTH).args(prices).args(["--journal=j", "--format=json"]).finish().await;
        (server.count() - before, lines(&outcome))
    };
    let (requests, first) = run(CASES).await;
    assert!(requests >= 18 && first[0]["cost"].as_f64().unwrap() > 0.0, "{requests} {first:?}");
    let (requests, second) = run(CASES).await;
    assert_eq!((requests, &second[0]["cost"], &second[0]["passed"]), (0, &json!(0.0), &json!(3)));

    let moved_and_edited =
        "text,expected\na freeze,billing\na refund,billing\na charge,billing\na crash,bug\n";
    let (requests, third) = run(moved_and_edited).await;
    assert_eq!((requests, &third[0]["passed"]), (4, &json!(4)));

    let replay = async || {
        tests(&folder, "label", "").args(BOTH).args(["--replay=j", "--format=json"]).finish().await
    };
    let passed = |lines: &[serde_json::Value]| {
        lines.iter().map(|it| it["passed"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(passed(&lines(&replay().await)), passed(&third));

    // Four of five would be enough, were the fifth a failure like any other.
    folder.write("cases.csv", format!("{moved_and_edited}never asked,bug\n"));
    let stale = lines(replay().await.exits(1));
    assert_eq!((&stale[0]["passed"], &stale[0]["ok"]), (&json!(4), &json!(false)));
}

#[tokio::test]
async fn each_repeat_asks_anew_and_is_journaled_apart() {
    let asked = AtomicUsize::new(0);
    let script = move |seen: &Seen| match seen.prompt.as_str() {
        "Label: a charge" if asked.fetch_add(1, Ordering::Relaxed) == 1 => {
            Reply::json(json!({"category": "bug"}))
        }
        _ => labeller(seen),
    };
    let (server, folder) = (ModelServer::start(script).await, Folder::new());
    folder.write("cases.csv", "text,expected\na crash,bug\na charge,billing\n");
    for (repeats, requests) in [(1, 4), (3, 12), (3, 12), (2, 12)] {
        let flags = [format!("--repeat={repeats}"), "--journal=j".into()];
        let outcome = label(&folder, "labelled", &server).args(flags).finish().await;
        assert_eq!(server.count(), requests);
        if repeats == 3 {
            let shown = ["5 of 6 passed", "unsteady: row 3", "it passed 2 of 3 times"];
            assert_holds(&outcome.exits(0).stdout, &shown);
        }
    }
}

#[tokio::test]
async fn equal_cases_keep_their_own_answers() {
    let script = |seen: &Seen| match (seen.prompt.starts_with("Label"), seen.number) {
        (true, 0) => Reply::json(json!({"category": "bug"})),
        _ => labeller(seen),
    };
    let (server, folder) = (ModelServer::start(script).await, Folder::new());
    folder.write("cases.csv", "text,expected\nsame,bug\nsame,billing\n");
    label(&folder, "labelled", &server)
        .args(["--journal=j", "--concurrency=1"])
        .finish()
        .await
        .exits(0);
    tests(&folder, "label", "labelled").arg("--replay=j").finish().await.exits(0);
}

#[tokio::test]
async fn a_case_that_failed_while_another_session_was_under_way_replays_as_it_was() {
    let script = |seen: &Seen| match seen.prompt.as_str() {
        "Label: bad" => Reply::error(400, "refused"),
        "First step of bad." => Reply::text("Done.")
            .until(|all| all.iter().any(|it| it.prompt == "Label: bad"))
            .after(std::time::Duration::from_millis(500)),
        _ => Reply::text("Done."),
    };
    let (server, folder) = (ModelServer::start(script).await, Folder::new());
    folder.write("texts.csv", "text\ngood\nbad\n");
    for flag in ["--journal=j", "--replay=j"] {
        let outcome = tests(&folder, "branches", "").envs(server.env()).arg(flag).finish().await;
        assert_holds(&outcome.exits(0).stdout, &["refused"]);
    }
}
