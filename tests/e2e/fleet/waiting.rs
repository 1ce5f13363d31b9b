//! Runs that wait on Temporal, and what its history holds.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use fml_tests::model_server::{BatchFaults, KEY};
use serde_json::{Value, json};

use super::{Fleet, ended};
use crate::stores::{Stored, eventually, lines};
use crate::support::Finish;

#[tokio::test]
#[ignore = "needs Temporal"]
async fn temporals_own_command_starts_a_run_and_approves_its_calls() {
    let stored = Stored::new().await;
    let fleet = Fleet::start(&stored.world.folder, &stored.store).await;
    let mut first = fleet.worker("waiting/pay", &stored.world.model, &[]);
    let input = stored.invoices(&[("A", 2000), ("B", 3000), ("C", 4000)]).to_string();
    fleet.workflow("start", "r", &["--type=pay", "--task-queue=pay", "--input", &input]).await;
    let query =
        async |name| fleet.workflow("query", "r", &["--name", name]).await["queryResult"][0].take();
    eventually(async || query("status").await["waiting"] == true).await;
    assert_eq!(fleet.workflow("describe", "r", &[]).await["pendingActivities"], Value::Null);
    first.kill().await.unwrap();
    let _second = fleet.worker("waiting/pay", &stored.world.model, &[]);

    let pending = query("pending").await;
    let id = |number: usize| pending[number]["id"].as_str().unwrap();
    let send = async |verb: &[&str], input: &str| {
        fleet
            .temporal(
                &[&["workflow"], verb, &["--workflow-id=r", "--name=answer", "--input", input]]
                    .concat(),
            )
            .await
    };
    let update = ["update", "execute"];
    send(&update, &json!({ id(0): "yes" }).to_string())
        .await
        .exits(1)
        .says("cannot have this answer");
    send(&["signal"], "17").await.exits(0);
    eventually(async || query("status").await["refused"].is_string()).await;
    assert_eq!(stored.payments(), 0);
    send(&update, &json!({ id(0): true }).to_string()).await.exits(0);
    send(&["signal"], &json!({ id(1): false }).to_string()).await.exits(0);
    let mut client = fleet.client("waiting/pay");
    let output =
        client.args(["--run-id=r", &format!("--answer={}=true", id(2))]).finish().await.json();
    assert_eq!((&output["receipts"][1], stored.payments()), (&Value::Null, 2));
    assert_eq!(fleet.workflow("result", "r", &[]).await["result"], output);
    assert_eq!(client.finish().await.json(), output);
    assert!(
        text_of(&fleet.temporal(&["workflow", "list"]).await.json()).contains("CONTINUED_AS_NEW")
    );
}

#[tokio::test]
#[ignore = "needs Temporal"]
async fn the_lines_of_a_batch_wait_apart() {
    let stored = Stored::new().await;
    let fleet = Fleet::start(&stored.world.folder, &stored.store).await;
    let _worker = fleet.worker("waiting/pay", &stored.world.model, &[]);
    let input =
        [("A", 2000), ("B", 5), ("C", 2000)].map(|it| format!("{}\n", stored.invoices(&[it])));
    stored.world.folder.write("in.jsonl", input.concat());
    let run = async |flags: &[&str]| {
        fleet.client("waiting/pay").args(["--run-id=b"]).args(flags).finish().await
    };
    run(&["--batch=in.jsonl"]).await.fails(3).says("waiting for 2 answers");
    let pending = lines(&run(&["--pending"]).await);
    let answer = |number: usize, value| {
        format!("--answer={}={value}", pending[number]["id"].as_str().unwrap())
    };
    run(&["--batch=in.jsonl", &answer(0, "true"), &answer(1, "7")]).await.fails(2);
    assert_eq!((lines(&run(&["--pending"]).await).len(), &pending[1]["line"]), (2, &json!(3)));
    run(&["--batch=in.jsonl", &answer(0, "true")]).await.fails(3).says("waiting for an answer");
    let output = lines(&run(&["--batch=in.jsonl", &answer(1, "false")]).await);
    assert_eq!((&output[2]["output"]["receipts"], stored.payments()), (&json!([null]), 2));
}

/// All the text of a history, with its payloads decoded.
fn text_of(json: &Value) -> String {
    match json {
        Value::String(text) => format!(
            "{text} {}",
            String::from_utf8_lossy(&BASE64_STANDARD.decode(text).unwrap_or_default())
        ),
        Value::Array(items) => items.iter().map(text_of).collect(),
        Value::Object(fields) => fields.values().map(text_of).collect(),
        _ => String::new(),
    }
}

#[tokio::test]
#[ignore = "needs Temporal"]
async fn secrets_enter_no_history_and_large_values_and_files_reach_the_workers() {
    const SECRET: &str = "tiger-lily-42";
    let stored = Stored::new().await;
    let fleet = Fleet::start(&stored.world.folder, &stored.store).await;
    let _worker = fleet.worker("fleet/note", &stored.world.model, &[]);
    stored.world.folder.write("doc.txt", "A file's text.");
    for (id, text) in [("small", "a".to_owned()), ("large", "é".repeat(1_200_000))] {
        stored.world.folder.write("params.json", json!({ "text": text }).to_string());
        let mut client = fleet.client("fleet/note");
        client.args(["--params=params.json", "--doc=doc.txt", "--token", SECRET, "--run-id", id]);
        client.finish().await.fails(3);
        let pending =
            lines(&fleet.client("fleet/note").args(["--pending", "--run-id", id]).finish().await);
        let output = client
            .arg(format!("--answer={}=true", pending[0]["id"].as_str().unwrap()))
            .finish()
            .await
            .json();
        assert!(output["note"].as_str().unwrap().contains(SECRET) && output["text"] == text);
    }
    assert!(stored.world.model.requests().iter().any(|seen| seen.mentions("A file's text.")));
    let mut histories = String::new();
    for workflow in fleet.temporal(&["workflow", "list"]).await.json().as_array().unwrap() {
        histories += &text_of(
            &fleet
                .workflow("show", workflow["execution"]["workflowId"].as_str().unwrap(), &[])
                .await,
        );
    }
    assert!(
        histories.contains("[secret:token]")
            && !histories.contains(SECRET)
            && !histories.contains(KEY)
    );
}

#[tokio::test]
#[ignore = "needs Temporal"]
async fn a_deferred_batch_is_polled_by_a_timer() {
    let stored = Stored::new().await;
    let (fleet, model) =
        (Fleet::start(&stored.world.folder, &stored.store).await, &stored.world.model);
    let _worker = fleet.worker("fleet/label", model, &["--model=anthropic/test"]);
    model.set_batch_faults(BatchFaults { holds: true, ..BatchFaults::default() });
    stored.world.folder.write("in.jsonl", "{\"text\":\"a\"}\n{\"text\":\"b\"}\n");
    let client =
        fleet.client("fleet/label").args(["--batch=in.jsonl", "--deferred", "--run-id=b"]).spawn();
    model.wait_for_batch(1, true).await;
    assert!(text_of(&fleet.workflow("show", "b", &[]).await).contains("TIMER_FIRED"));
    model.set_batch_faults(BatchFaults::default());
    assert_eq!(lines(&ended(client.unwrap()).await).len(), 2);
    assert_eq!(model.batches().iter().map(|batch| batch.prompts.len()).collect::<Vec<_>>(), [2, 2]);
}

#[tokio::test]
#[ignore = "needs Temporal"]
async fn an_answer_that_only_the_store_has_is_found() {
    let stored = Stored::new().await;
    let fleet = Fleet::start(&stored.world.folder, &stored.store).await;
    let _worker = fleet.worker("waiting/pay", &stored.world.model, &[]);
    stored.world.folder.write("params.json", stored.invoices(&[("A", 2000)]).to_string());
    let mut client = fleet.client("waiting/pay");
    client.args(["--run-id=r", "--params=params.json"]).finish().await.fails(3);
    let pending =
        lines(&fleet.client("waiting/pay").args(["--run-id=r", "--pending"]).finish().await);
    let answer = format!("--answer={}=true", pending[0]["id"].as_str().unwrap());
    stored.pay("r", &[("A", 1)], &[&answer]).await.fails(2).says("other parameters");
    let output = stored.pay("r", &[("A", 2000)], &[&answer]).await.json();
    assert_eq!((client.finish().await.json(), stored.payments()), (output, 1));
}
