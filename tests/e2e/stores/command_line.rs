//! A run of the command line in a store.

use std::sync::Arc;

use axum::Router;
use fml_tests::model_server::{ModelServer, Reply};
use fml_tests::{Folder, Outcome};
use serde_json::json;
use tokio::sync::{Semaphore, watch};

use super::{Stored, eventually, lines, signal};
use crate::support::{Finish, plan};

#[tokio::test]
async fn a_run_is_found_again_by_its_id_and_no_other_run_has_its_answers() {
    let stored = Stored::new().await;
    let label = async |flags: &[&str]| {
        stored.program("fleet/label").arg("--text=a").args(flags).finish().await
    };
    let first = label(&["--quiet"]).await;
    let id = first.stderr.trim().strip_prefix("run id: ").unwrap();
    assert_eq!(label(&["--run-id", id]).await.json(), first.json());
    assert_eq!(stored.world.count(), 2);
    for id in ["../../x", "a'; DROP TABLE fml_parts; --", "É/\\*", &"x".repeat(255)] {
        let output = label(&["--run-id", id]).await.json();
        assert_eq!(
            (label(&["--run-id", id]).await.json() == output, output == first.json()),
            (true, false)
        );
    }
    for id in ["", " ", "a\nb", &"x".repeat(256)] {
        label(&["--run-id", id]).await.fails(2).says("1 to 255 bytes");
    }
    stored.pay(id, &[], &[]).await.fails(2).says("belongs to the plan `label`");
}

#[tokio::test]
async fn a_batch_is_one_run() {
    let stored = Stored::new().await;
    let batch = async |input: &str| {
        lines(
            &stored
                .program("fleet/label")
                .args(["--run-id=b", "--batch=-"])
                .finish_with(input)
                .await,
        )
    };
    let first = batch("{\"text\":\"a\"}\n{\"text\":\"a\"}").await;
    let second = batch("{\"text\":\"a\"}\n{\"text\":\"a\"}\n{\"text\":\"b\"}").await;
    assert_eq!((&second[..2], stored.world.count()), (&first[..], 6));
}

#[tokio::test]
async fn a_once_key_holds_across_runs_and_an_approval_does_not() {
    let stored = Stored::new().await;
    let (one, other) =
        tokio::join!(stored.pay("1", &[("A", 5)], &[]), stored.pay("2", &[("A", 5)], &[]));
    assert_eq!((&one.json()["receipts"], stored.payments()), (&other.json()["receipts"], 1));
    stored.pay("3", &[("A", 7)], &[]).await.fails(1).says("with other arguments");

    let large = [("B", 2000)];
    stored.pay("4", &large, &[]).await.fails(3);
    stored.pay("5", &large, &[]).await.fails(3);
    let pending = async |id: &str| {
        stored.program("waiting/pay").args(["--pending", "--run-id", id]).finish().await
    };
    let question = lines(&pending("4").await)[0]["id"].as_str().unwrap().to_owned();
    stored.pay("4", &large, &[&format!("--answer={question}=false")]).await.exits(0);
    assert_eq!((lines(&pending("4").await).len(), lines(&pending("5").await).len()), (0, 1));
    stored.pay("5", &large, &[&format!("--answer={question}=true")]).await.exits(0);
    assert_eq!(stored.payments(), 2);
    pending("6").await.fails(2).says("has no run `6`");
}

#[tokio::test]
async fn a_run_waits_for_another_that_is_making_its_once_call_and_asks_if_that_one_dies() {
    let mut stored = Stored::new().await;
    let (calls, gate) = (watch::Sender::new(0), Arc::new(Semaphore::new(0)));
    let (count, held) = (calls.clone(), Arc::clone(&gate));
    let bank = move || {
        count.send_modify(|calls| *calls += 1);
        let held = Arc::clone(&held);
        async move { held.acquire().await.map(|permit| permit.forget()).map_or("", |()| "7") }
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    stored.world.url = format!("http://{}/", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, Router::new().fallback(bank)).into_future());

    let first = stored.paying("1", &[("A", 5)]).spawn().unwrap();
    calls.subscribe().wait_for(|calls| *calls == 1).await.unwrap();
    let second = stored.paying("2", &[("A", 5)]).spawn().unwrap();
    stored.world.model.wait_for(|all| all.len() == 2).await;
    gate.add_permits(1);
    for run in [first, second] {
        assert_eq!(
            Outcome::from(run.wait_with_output().await.unwrap()).json()["receipts"],
            json!([7])
        );
    }

    let mut killed = stored.paying("3", &[("B", 5)]).spawn().unwrap();
    calls.subscribe().wait_for(|calls| *calls == 2).await.unwrap();
    killed.kill().await.unwrap();
    // In PostgreSQL the dead one's lease outlasts the session's time-out, and the item is skipped.
    eventually(async || {
        stored.pay("4", &[("B", 5)], &[]).await.stderr.contains("it is unknown whether")
    })
    .await;
    assert_eq!(*calls.borrow(), 2);
}

#[tokio::test]
async fn a_writer_that_was_thought_dead_cannot_write_or_call() {
    let stored = Stored::new().await;
    let model = ModelServer::start(|seen| match seen.number {
        0 => Reply::text("stale").until(|all| all.len() >= 3),
        _ => Reply::text("fresh"),
    })
    .await;
    let program = || {
        let mut command = stored.program("fleet/bill");
        command.envs(model.env()).args(["--run-id=r", "--url", &stored.world.url]);
        command
    };
    let paused = program().spawn().unwrap();
    model.wait_for(|all| all.len() == 1).await;
    signal(&paused, "STOP").await;
    eventually(async || {
        let outcome = program().finish().await;
        outcome.code == Some(0) || outcome.fails(2).says("in use by another writer").code.is_none()
    })
    .await;
    signal(&paused, "CONT").await;
    Outcome::from(paused.wait_with_output().await.unwrap())
        .fails(1)
        .says("taken over by another writer");
    assert_eq!(program().finish().await.json()["draft"], "fresh");
    assert_eq!((stored.world.since(0), model.count()), (vec!["POST fresh".to_owned()], 3));
}

#[tokio::test]
async fn runs_are_listed_and_removed_but_for_those_that_wait() {
    let stored = Stored::new().await;
    stored.pay("done", &[("A", 5)], &[]).await.exits(0);
    stored.pay("failed", &[("A", 6)], &[]).await.exits(1);
    stored.pay("waits", &[("B", 2000)], &[]).await.exits(3);
    stored.program("fleet/label").arg("--text=a").finish().await.exits(0);
    let manage = async |flags: &[&str]| {
        let runs = lines(&stored.program("waiting/pay").args(flags).finish().await);
        runs.iter()
            .map(|run| format!("{} {}", run["id"], run["state"]).replace('"', ""))
            .collect::<Vec<_>>()
    };
    assert_eq!(manage(&["--runs"]).await, ["done finished", "failed failed", "waits waiting"]);
    assert_eq!(manage(&["--remove-runs=1d"]).await.len(), 0);
    assert_eq!(manage(&["--remove-runs=1ms"]).await.len(), 2);
    assert_eq!(manage(&["--remove-runs", "--run-id=waits"]).await, ["waits waiting"]);
    assert_eq!(manage(&["--runs"]).await.len(), 0);
    assert_eq!(lines(&stored.program("fleet/label").arg("--runs").finish().await).len(), 1);
    stored.program("waiting/pay").arg("--remove-runs").finish().await.fails(2).says("which runs");
    stored.pay("done", &[("A", 5)], &[]).await.exits(0);
    assert_eq!(stored.payments(), 1);
}

#[tokio::test]
async fn a_folder_that_goes_away_is_waited_for() {
    let folder = Folder::new();
    let (store, away) = (folder.path().join("store"), folder.path().join("away"));
    let paths = (store.clone(), away.clone());
    let model = ModelServer::start(move |seen| {
        if seen.number == 0 {
            std::fs::rename(&paths.0, &paths.1).unwrap();
        }
        Reply::text("a")
    })
    .await;
    let mut command = plan(&folder, "fleet/label");
    command.envs(model.env()).args(["--store=store", "--run-id=r", "--text=a"]);
    let mut child = command.spawn().unwrap();
    let mut said =
        tokio::io::AsyncBufReadExt::lines(tokio::io::BufReader::new(child.stderr.take().unwrap()));
    while !said.next_line().await.unwrap().unwrap().contains("the store is away") {}
    assert_eq!(model.count(), 1);
    std::fs::rename(away, store).unwrap();
    assert!(child.wait().await.unwrap().success());
    command.finish().await.exits(0);
    assert_eq!(model.count(), 2);
}

#[tokio::test]
async fn a_store_that_cannot_be_used_is_refused_at_the_start() {
    let stored = Stored::new().await;
    stored.world.folder.write("newer/fml-store.json", r#"{"fml_store": 2}"#);
    let closed = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap().local_addr().unwrap();
    for (store, why) in [
        ("newer", "version 2"),
        ("tools.json", "it is a file"),
        ("mysql://ada:hunter22@db/x", "neither a folder nor"),
        (&format!("postgres://ada:hunter22@{closed}/x"), "refused"),
    ] {
        let outcome =
            stored.program("fleet/label").args(["--text=a", "--store", store]).finish().await;
        assert!(!outcome.fails(2).says(why).stderr.contains("hunter22"));
    }
    assert_eq!(stored.world.count(), 0);
}

#[tokio::test]
async fn a_parameter_keeps_its_flag() {
    let stored = Stored::new().await;
    let mut command = plan(&stored.world.folder, "fleet/shop");
    let outcome =
        command.args(["--store=corner", "--fml-store", &stored.store, "--run-id=r"]).finish().await;
    assert_eq!((outcome.json(), stored.world.folder.has("corner")), (json!("corner"), false));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_database_that_takes_no_writes_is_refused_at_the_start() {
    let (stored, direct) = (Stored::new().await, std::env::var("FML_TEST_POSTGRES").unwrap());
    stored.program("fleet/label").arg("--text=a").finish().await.exits(0);
    let (server, database) =
        (direct.rsplit_once('/').unwrap().0, stored.store.rsplit_once('/').unwrap().1);
    let store = format!("--store={server}/{database}?options=-cdefault_transaction_read_only%3Don");
    stored
        .program("fleet/label")
        .args(["--text=a", &store])
        .finish()
        .await
        .fails(2)
        .says("read-only");
    assert_eq!(
        lines(&stored.program("fleet/label").args(["--runs", &store]).finish().await).len(),
        1
    );
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_server_that_acknowledges_early_is_made_to_wait_for_its_disk() {
    let stored = Stored::new().await;
    let sql = async |sql: &str| {
        let mut psql = tokio::process::Command::new("psql");
        psql.args(["-qAt", &stored.store, "-c", sql]);
        Outcome::from(psql.output().await.unwrap()).exits(0).stdout.clone()
    };
    stored.pay("first", &[("A", 1)], &[]).await.exits(0);
    // The first trigger stands for the server's setting, and the second runs at the commit.
    sql("CREATE TABLE modes (mode text);
        CREATE FUNCTION relax() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN SET LOCAL synchronous_commit = off; RETURN NEW; END';
        CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN INSERT INTO modes SELECT current_setting(''synchronous_commit''); RETURN NEW; END';
        CREATE TRIGGER relax BEFORE INSERT ON fml_parts FOR EACH ROW EXECUTE FUNCTION relax();
        CREATE CONSTRAINT TRIGGER note AFTER INSERT ON fml_parts INITIALLY DEFERRED
            FOR EACH ROW EXECUTE FUNCTION note()")
    .await;
    stored.pay("second", &[("B", 1)], &[]).await.exits(0);
    assert_eq!(sql("SELECT DISTINCT mode FROM modes").await, "on\n");
}
