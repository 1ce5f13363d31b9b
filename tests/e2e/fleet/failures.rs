//! What is tried again, and what is not.

use std::time::Duration;

use fml_tests::Folder;
use fml_tests::model_server::{ModelServer, Reply};
use serde_json::json;

use super::{Fleet, ended, free_port};
use crate::stores::{Stored, eventually, new_store, signal};
use crate::support::Finish;

#[tokio::test]
#[ignore = "needs Temporal"]
async fn a_transient_failure_is_tried_again_and_the_plans_own_is_not() {
    let folder = Folder::new();
    let replies = [
        Reply::text("a"),
        Reply::error(503, "later"),
        Reply::text("b"),
        Reply::error(400, "never"),
    ];
    let (store, model) = (new_store(&folder).await, ModelServer::replying(replies).await);
    let fleet = Fleet::start(&folder, &store).await;
    let _worker = fleet.worker("fleet/label", &model, &["--retries=0"]);
    let run = async |plan, flags: &[&str]| fleet.client(plan).args(flags).finish().await;
    let good = ["--text=a", "--run-id=good", "--model=openai-compat/other"];
    for _ in 0..2 {
        assert_eq!(
            run("fleet/label", &good).await.says("\ntotal ").json(),
            json!({ "label": "a", "check": "b" })
        );
    }
    assert!(model.requests().iter().all(|seen| seen.model == "other"));
    run("fleet/label", &["--text=b", "--run-id=good"]).await.fails(2).says("other parameters");
    run("fleet/label", &["--text=b"])
        .await
        .fails(1)
        .says("session `label`")
        .says("never")
        .says("run id: ");
    run("fleet/label", &[]).await.fails(2).says("`text` is missing");
    run("fleet/changed/label", &["--text=c"])
        .await
        .fails(2)
        .says("other parameter or output types");
    assert_eq!(model.count(), 4);

    for flags in [&["--text=a"][..], &["--worker", "--store", &store]] {
        let mut command = fleet.client("fleet/label");
        command.envs(model.env()).args(flags).arg(format!("--temporal=127.0.0.1:{}", free_port()));
        command.finish().await.fails(2).says("cannot use Temporal");
    }
    let mut elsewhere = fleet.client("fleet/label");
    elsewhere
        .env("TEMPORAL_NAMESPACE", "absent")
        .arg("--text=a")
        .finish()
        .await
        .fails(2)
        .says("absent");
    // A key turns TLS on, which this server does not speak.
    let outcome = fleet
        .client("fleet/label")
        .env("TEMPORAL_API_KEY", "key-1234")
        .arg("--text=a")
        .finish()
        .await;
    assert!(!outcome.fails(2).stderr.contains("key-1234"));
}

#[tokio::test]
#[ignore = "needs Temporal"]
async fn cancelling_stops_a_run_and_keeps_what_was_in_flight() {
    let folder = Folder::new();
    let replies = [Reply::text("a").after(Duration::from_secs(12)), Reply::text("b")];
    let (store, model) = (new_store(&folder).await, ModelServer::replying(replies).await);
    let fleet = Fleet::start(&folder, &store).await;
    let _worker = fleet.worker("fleet/label", &model, &[]);
    let mut command = fleet.client("fleet/label");
    let client = command.args(["--text=a", "--run-id=r"]).spawn().unwrap();
    eventually(async || {
        let described = fleet.temporal(&["workflow", "describe", "--workflow-id=r"]).await;
        described.stdout.contains("heartbeatDetails")
    })
    .await;
    fleet.temporal(&["workflow", "cancel", "--workflow-id=r"]).await.exits(0);
    ended(client).await.fails(1).says("was cancelled");
    model.wait_for(|all| all[0].ended.is_some()).await;
    tokio::time::sleep(Duration::from_secs(1)).await;
    assert_eq!(model.count(), 1);
    assert_eq!(
        (command.finish().await.json(), model.count()),
        (json!({ "label": "a", "check": "b" }), 2)
    );
}

#[tokio::test]
#[ignore = "needs Temporal"]
async fn a_worker_that_drains_finishes_its_request_and_hands_the_run_on() {
    let folder = Folder::new();
    let slow = ModelServer::replying([Reply::text("a").after(Duration::from_secs(15))]).await;
    let (store, quick) =
        (new_store(&folder).await, ModelServer::replying([Reply::text("b")]).await);
    let fleet = Fleet::start(&folder, &store).await;
    let draining = fleet.worker("fleet/label", &slow, &[]);
    let client = fleet.client("fleet/label").arg("--text=a").spawn().unwrap();
    slow.wait_for(|all| all.len() == 1).await;
    signal(&draining, "TERM").await;
    let _next = fleet.worker("fleet/label", &quick, &[]);
    ended(draining).await.exits(0);
    assert_eq!(ended(client).await.json(), json!({ "label": "a", "check": "b" }));
    assert_eq!((slow.count(), quick.count()), (1, 1));
}

#[tokio::test]
#[ignore = "needs Temporal"]
async fn the_run_of_a_paused_worker_goes_on_elsewhere_and_that_worker_calls_nothing() {
    let stored = Stored::new().await;
    let fleet = Fleet::start(&stored.world.folder, &stored.store).await;
    let model = ModelServer::start(|seen| match seen.number {
        0 => Reply::text("stale").until(|all| all.len() >= 3),
        _ => Reply::text("fresh"),
    })
    .await;
    let paused = fleet.worker("fleet/bill", &model, &[]);
    let client = fleet.client("fleet/bill").args(["--url", &stored.world.url]).spawn().unwrap();
    model.wait_for(|all| all.len() == 1).await;
    signal(&paused, "STOP").await;
    let _other = fleet.worker("fleet/bill", &model, &[]);
    assert_eq!(ended(client).await.json()["draft"], "fresh");
    signal(&paused, "CONT").await;
    signal(&paused, "TERM").await;
    ended(paused).await.exits(0);
    assert_eq!((stored.world.since(0), model.count()), (vec!["POST fresh".to_owned()], 3));
    let requests = model.requests();
    println!("it went on after {:.1?}", requests[1].arrived - requests[0].arrived);
}
