//! Batches on workers.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use fml_tests::Folder;
use fml_tests::model_server::{ModelServer, Reply};
use serde_json::json;
use tokio::process::Command;

use super::{Fleet, ended, setting};
use crate::stores::{eventually, lines, new_store, signal};
use crate::support::{Finish, plan};

fn input(count: usize) -> String {
    (0..count)
        .map(|number| format!("{}\n", json!({ "text": format!("ticket {number}") })))
        .collect()
}

async fn echo(delay: Duration) -> ModelServer {
    ModelServer::start(move |seen| Reply::text(format!("<{}>", seen.prompt)).after(delay)).await
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Temporal and PostgreSQL, which it restarts"]
async fn a_batch_outlives_a_killed_worker_a_paused_one_and_a_restart_of_both_servers() {
    const AT_ONCE: usize = 4;
    let (folder, restart_postgres) = (Folder::new(), setting("FML_TEST_RESTART_POSTGRES"));
    let (store, model) = (new_store(&folder).await, echo(Duration::from_millis(80)).await);
    folder.write("in.jsonl", input(500));
    let quick = echo(Duration::ZERO).await;
    let local =
        plan(&folder, "fleet/label").envs(quick.env()).arg("--batch=in.jsonl").finish().await;
    let mut fleet = Fleet::start(&folder, &store).await;
    let flags = [&*format!("--concurrency={AT_ONCE}")];
    let [mut killed, paused, _last] = [(); 3].map(|()| fleet.worker("fleet/label", &model, &flags));
    let mut command = fleet.client("fleet/label");
    command.args(["--batch=in.jsonl", "--run-id=b"]);
    let mut client = command.spawn().unwrap();
    let after = async |requests| eventually(async || model.count() >= requests).await;

    after(100).await;
    killed.kill().await.unwrap();
    client.kill().await.unwrap();
    let client = command.spawn().unwrap();
    after(200).await;
    signal(&paused, "STOP").await;
    tokio::time::sleep(Duration::from_secs(16)).await;
    signal(&paused, "CONT").await;
    assert!(model.count() < 950, "the batch is over too soon to be disturbed");
    assert!(Command::new("sh").args(["-c", &restart_postgres]).status().await.unwrap().success());
    fleet.restart_server().await;

    assert_eq!(ended(client).await.exits(0).stdout, local.exits(0).stdout);
    assert!(model.count() <= 1000 + 2 * AT_ONCE, "{} requests", model.count());
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Temporal"]
async fn twenty_thousand_lines_stay_far_under_the_limits_of_a_history() {
    let folder = Folder::new();
    let (store, model) = (
        new_store(&folder).await,
        ModelServer::replying([Reply::json(json!({ "label": "a" }))]).await,
    );
    let fleet = Fleet::start(&folder, &store).await;
    let _workers =
        [(); 2].map(|()| fleet.worker("fleet/changed/label", &model, &["--concurrency=64"]));
    // More than one payload can hold.
    folder.write("in.jsonl", input(20_000).replace("ticket", &"ticket ".repeat(16)));
    let client =
        fleet.client("fleet/changed/label").args(["--batch=in.jsonl", "--run-id=b"]).spawn();
    let output = lines(&ended(client.unwrap()).await);
    assert_eq!((output.len(), model.count()), (20_000, 20_000));
    assert!((1..).zip(&output).all(|(number, line)| line["line"] == number));
    let info = &fleet.workflow("describe", "b", &[]).await["workflowExecutionInfo"];
    let figure = |name: &str| info[name].as_str().unwrap().parse::<u64>().unwrap();
    assert!(figure("historyLength") < 2000 && figure("historySizeBytes") < 1 << 20, "{info}");
}

#[tokio::test]
#[ignore = "needs Temporal"]
async fn a_table_comes_out_as_it_would_here_and_only_what_failed_or_changed_is_run_again() {
    let folder = Folder::new();
    let model = ModelServer::start(|seen| match seen.prompt.contains("bad") {
        true => Reply::error(400, "no"),
        false => Reply::text(format!("<{}>", seen.prompt)),
    })
    .await;
    let store = new_store(&folder).await;
    let fleet = Fleet::start(&folder, &store).await;
    let _worker = fleet.worker("fleet/label", &model, &[]);
    folder.write("in.csv", "id,text\n1,a\n2,bad\n3,a\n");
    plan(&folder, "fleet/label")
        .envs(model.env())
        .args(["--batch=in.csv", "--output=local.csv"])
        .finish()
        .await
        .exits(1);
    let run = async |flags: &[&str]| {
        fleet
            .client("fleet/label")
            .args(["--batch=in.csv", "--run-id=b"])
            .args(flags)
            .finish()
            .await
    };
    run(&["--output=fleet.csv", "--usage=usage.json"]).await.exits(1).says("1 of 3 rows failed");
    assert_eq!((folder.read("fleet.csv"), model.count()), (folder.read("local.csv"), 10));
    assert!(folder.read("usage.json").contains(r#""requests":4"#));
    folder.write("in.csv", "id,text\n1,a\n2,good\n3,a\n");
    assert_eq!((lines(&run(&["--store", &store]).await).len(), model.count()), (3, 12));
    folder.write("in.csv", "id,text\n0,new\n1,a\n2,good\n3,a\n");
    run(&[]).await.fails(2).says("another number of lines");
    run(&["--max-cost=1"]).await.fails(2).says("give each worker its own");

    let mut manage = plan(&folder, "fleet/label");
    manage.args(["--store", &store, "--remove-runs=1ms"]);
    assert_eq!(lines(&manage.finish().await)[0]["state"], "finished");
}

#[tokio::test]
#[ignore = "needs Temporal"]
async fn a_line_that_fails_or_is_corrected_makes_no_other_pay_again() {
    let (folder, is_down) = (Folder::new(), AtomicBool::new(true));
    let model = ModelServer::start(move |seen| match seen.prompt.as_str() {
        "Label ticket 2" => Reply::error(400, "never"),
        "Label ticket 3" if is_down.swap(false, Ordering::SeqCst) => Reply::error(503, "later"),
        _ => Reply::json(json!({ "label": "a" })),
    })
    .await;
    let store = new_store(&folder).await;
    let fleet = Fleet::start(&folder, &store).await;
    let _worker = fleet.worker("fleet/changed/label", &model, &["--retries=0"]);
    let mut client = fleet.client("fleet/changed/label");
    client.args(["--batch=-", "--run-id=b"]);
    // Two lines to a slice.
    client
        .finish_with(input(258).replacen("text", "txet", 1))
        .await
        .exits(1)
        .says("2 of 258 lines failed");
    assert_eq!(model.count(), 258);
    client.finish_with(input(258)).await.exits(1).says("1 of 258 lines failed");
    assert_eq!(model.count(), 260);
}

#[tokio::test]
#[ignore = "needs Temporal"]
async fn a_line_whose_file_is_missing_fails_alone() {
    let (folder, model) = (Folder::new(), echo(Duration::ZERO).await);
    folder.write("here.txt", "text");
    let store = new_store(&folder).await;
    let fleet = Fleet::start(&folder, &store).await;
    let _worker = fleet.worker("fleet/read", &model, &[]);
    let input = "{\"path\": \"absent.txt\"}\n{\"path\": \"here.txt\"}\n";
    let outcome = fleet.client("fleet/read").arg("--batch=-").finish_with(input).await;
    assert!(outcome.exits(1).says("1 of 2 lines failed").stdout.contains("Read it."));
}
