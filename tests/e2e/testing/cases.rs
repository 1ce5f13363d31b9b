//! Case files, and what a failure shows.

use fml_tests::Folder;
use fml_tests::model_server::{ModelServer, Reply, Seen};
use serde_json::json;

use super::{CASES, assert_holds, label, labeller, lines, tests};
use crate::support::Finish;

#[tokio::test]
async fn a_test_passes_if_its_share_of_cases_does_and_shows_the_others() {
    let (server, folder) = (ModelServer::start(labeller).await, Folder::new());
    folder.write("cases.csv", CASES);
    let outcome = label(&folder, "", &server).finish().await;
    let shown = [
        "ok    labelled",
        "3 of 4 passed: 75% (95% interval 30.1% to 95.4%), and 75% must",
        "cases.csv, row 5: text = \"a freeze\", expected = \"bug\"",
        "label.fml:13: assert $(output.label.category == case.expected)",
        "output.label.category = \"billing\"",
        "case.expected = \"bug\"",
        "2 passed, 0 failed",
    ];
    assert_holds(&outcome.exits(0).stdout, &shown);

    folder.write("cases.csv", format!("{CASES}a hang,bug\n"));
    let outcome = label(&folder, "labelled", &server).args(["--fml-format", "json"]).finish().await;
    let line = json!({"test": "labelled", "model": "openai-compat/test", "cases": 5, "passed": 3, "ok": false, "cost": null});
    assert_eq!(lines(outcome.exits(1)), [line]);
    label(&folder, "nothing", &server)
        .finish()
        .await
        .fails(1)
        .says("the tests are `labelled`, `judged`");
}

#[tokio::test]
async fn a_cell_takes_the_type_of_what_it_is_compared_with() {
    let folder = Folder::new();
    let saved_in_germany = "\u{feff}Unit Price;COUNT;Total-Price;many;limit\r\n1,5;2;3;ja;2,5\r\n0,25;;0,25;FALSCH;2\r\n";
    folder.write("cases.csv", saved_in_germany.replace("ja", "WAHR"));
    let passed = tests(&folder, "cells", "table").finish().await;
    assert_holds(&passed.exits(0).stdout, &["2 of 2 passed"]);
    folder.write("cases.csv", saved_in_germany);
    let refused = tests(&folder, "cells", "table").finish().await;
    refused
        .fails(2)
        .says("cases.csv: row 2, column D (`many`) holds \"ja\", which is not true or false");

    let objects = "{\"Cents\": 250, \"format\": \"wide\", \"given\": [\"wide\"], \"total\": 2.5}\n\n\
                   {\"cents\": \"100\", \"count\": 3, \"given\": \"plain\", \"total\": \"3\"}\n";
    folder.write("cases.jsonl", objects);
    assert_holds(
        &tests(&folder, "cells", "lines").finish().await.exits(0).stdout,
        &["2 of 2 passed"],
    );
}

#[tokio::test]
async fn flags_give_the_parameters_that_a_test_does_not() {
    let folder = Folder::new();
    tests(&folder, "cells", "flags").finish().await.fails(2).says("`unit_price` is missing");
    // The plan has a parameter `format` too.
    let flags = ["--unit-price", "2", "-p", "count=3", "--format", "json"];
    let outcome = tests(&folder, "cells", "flags").args(flags).finish().await;
    assert_eq!(lines(outcome.exits(0))[0]["ok"], true);
    let batch = tests(&folder, "cells", "flags").args(["--batch", "x"]).finish().await;
    batch.fails(2).says("--batch is for `fmlc run`");
}

#[tokio::test]
async fn a_bad_case_file_is_refused_before_any_request() {
    let (server, folder) = (ModelServer::start(labeller).await, Folder::new());
    label(&folder, "", &server).finish().await.fails(2).says("cases.csv cannot be read");
    for (cases, complaint) in [
        ("", "cases.csv is empty"),
        ("text,expected\n", "cases.csv holds no case"),
        ("text,expectd\na,bug\n", "is `expectd` meant to be `expected`?"),
        ("expected\nbug\n", "has no column for `text`"),
        ("text,expected\na,bug\nb,other\n", "row 3, column B (`expected`)"),
    ] {
        folder.write("cases.csv", cases);
        label(&folder, "", &server).finish().await.fails(2).says("test `labelled`").says(complaint);
    }
    folder.write("cases.csv", CASES);
    let over_cases = label(&folder, "", &server).args(["--report", "cases.csv"]).finish().await;
    over_cases.fails(2).says("--report would replace the file of the cases");
    assert_eq!(server.count(), 0);
}

#[tokio::test]
async fn a_run_that_fails_is_a_case_that_fails() {
    let script = |seen: &Seen| match labeller(seen) {
        _ if seen.prompt == "Label: a freeze" => Reply::text("no idea"),
        reply => reply,
    };
    let (server, folder) = (ModelServer::start(script).await, Folder::new());
    folder.write("cases.csv", CASES);
    let outcome = label(&folder, "labelled", &server).finish().await;
    assert_holds(&outcome.exits(0).stdout, &["3 of 4 passed", "the run failed: session `label`"]);
}

#[tokio::test]
async fn a_refused_key_or_a_spent_budget_stops_the_tests_and_fails_no_case() {
    let folder = Folder::new();
    folder.write("cases.csv", CASES);
    let refusing = ModelServer::start(|_| Reply::error(401, "Incorrect API key provided")).await;
    let one_by_one = ["--concurrency=1", "--format=json", "--junit=out.xml"];
    label(&folder, "", &refusing).args(one_by_one).finish().await.fails(1).says("key");
    assert_eq!(refusing.count(), 1);
    assert_holds(&folder.read("out.xml"), &["failures=\"0\" errors=\"2\""]);

    let server = ModelServer::start(labeller).await;
    let outcome =
        label(&folder, "", &server).args(["--concurrency=1", "--token-budget=1"]).finish().await;
    let stdout = &outcome.exits(1).says("token budget of 1 is spent").stdout;
    assert_holds(stdout, &["stopped after 0 of 4 cases", "0 passed, 0 failed, 2 not finished"]);
}

#[tokio::test]
async fn cases_run_side_by_side_within_the_limit() {
    let script = |seen: &Seen| labeller(seen).until(|all| all.len() >= 3);
    let (server, folder) = (ModelServer::start(script).await, Folder::new());
    folder.write("cases.csv", CASES);
    label(&folder, "labelled", &server).arg("--concurrency=3").finish().await.exits(0);
    assert_eq!(server.most_at_once(), 3);
}

#[tokio::test]
async fn a_type_or_a_variable_may_have_a_name_that_the_generated_code_has() {
    let folder = Folder::new();
    folder.write("cases.csv", "expected\ngood\n");
    super::tests(&folder, "names", "").arg("--dry-run").finish().await.exits(0);
}
