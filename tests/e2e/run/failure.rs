//! What happens after a failure, an interrupt or the end of the budget.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use fml_tests::model_server::{ModelServer, Reply};
use fml_tests::{Folder, Outcome};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, ChildStderr};

use super::{answer, interrupt, items, program};
use crate::support::Finish;

#[tokio::test]
async fn after_a_failure_nothing_starts_and_what_is_in_flight_is_kept() {
    let server = ModelServer::start(|seen| match seen.prompt.as_str() {
        "Slow." => Reply::error(400, "not today").until(|all| all.len() == 2),
        _ => answer(seen)
            .until(|all| all.iter().any(|seen| seen.ended.is_some()))
            .after(Duration::from_secs(2)),
    })
    .await;
    let outcome = program(&Folder::new(), "graph", &server).finish().await;
    outcome.fails(1).says("error: session `slow`: openai-compat/test").says("not today");
    outcome.says("\n{\"fast\":{\"n\":7}}\n");
    assert_eq!(server.count(), 2);
}

#[tokio::test]
async fn a_failed_item_stops_the_rest_and_is_named() {
    let server = ModelServer::start(|seen| match seen.prompt.as_str() {
        "Item 2: i2" => Reply::text("Happy to help!"),
        _ => answer(seen),
    })
    .await;
    let folder = Folder::new();
    let mut run = program(&folder, "fan_out", &server);
    let outcome =
        run.args(["--items", &items(9).0, "--concurrency=1", "--reasks=0"]).finish().await;
    outcome.fails(1).says("session `each`, item 2").says("reply: Happy to help!");
    assert_eq!(server.count(), 3);
}

#[tokio::test]
async fn nothing_starts_once_the_token_budget_is_spent() {
    let (server, folder) = (ModelServer::start(answer).await, Folder::new());
    let mut run = program(&folder, "fan_out", &server);
    run.args(["--items", &items(9).0, "--concurrency=1", "--token-budget=40"]);
    run.finish().await.fails(1).says("token budget of 40").says("--token-budget");
    assert_eq!(server.count(), 3);
}

/// Sends Ctrl-C, and waits until the program says that it has it.
async fn stop(child: &mut Child) -> BufReader<ChildStderr> {
    interrupt(child).await;
    let (mut stderr, mut said) = (BufReader::new(child.stderr.take().unwrap()), String::new());
    while !said.contains("Ctrl-C again") {
        assert!(stderr.read_line(&mut said).await.unwrap() > 0, "{said}");
    }
    stderr
}

#[tokio::test]
async fn ctrl_c_lets_requests_finish_into_the_journal() {
    let released = Arc::new(AtomicBool::new(false));
    let is_released = Arc::clone(&released);
    let server = ModelServer::start(move |seen| {
        let is_released = Arc::clone(&is_released);
        answer(seen).until(move |_| is_released.load(Ordering::SeqCst))
    })
    .await;
    let ((items, expected), folder) = (items(5), Folder::new());
    let flags = ["--items", &items, "--concurrency=2", "--journal=j"];
    let mut child = program(&folder, "fan_out", &server).args(flags).spawn().unwrap();
    server.wait_for(|all| all.len() == 2).await;
    let _stderr = stop(&mut child).await;
    released.store(true, Ordering::SeqCst);
    // A request of another run has the server look at its conditions again.
    program(&folder, "fan_out", &server).arg("--items=[]").finish().await.exits(0);
    Outcome::from(child.wait_with_output().await.unwrap()).fails(130);
    assert_eq!(server.count(), 2 + 1);

    assert_eq!(program(&folder, "fan_out", &server).args(flags).finish().await.json(), expected);
    assert_eq!(server.count(), 2 + 1 + 4);
}

#[tokio::test]
async fn a_second_ctrl_c_ends_at_once() {
    let (server, folder) = (ModelServer::replying([Reply::never()]).await, Folder::new());
    let mut child = program(&folder, "graph", &server).spawn().unwrap();
    server.wait_for(|all| all.len() == 2).await;
    let _stderr = stop(&mut child).await;
    assert!(child.try_wait().unwrap().is_none());
    interrupt(&child).await;
    let ended = tokio::time::timeout(Duration::from_secs(60), child.wait_with_output()).await;
    Outcome::from(ended.unwrap().unwrap()).fails(130);
}
