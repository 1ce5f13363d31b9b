//! `once`.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::Router;
use axum::http::StatusCode;
use serde_json::{Value, json};
use tokio::process::Command;

use super::invoice;
use crate::journal::World;
use crate::support::{Finish, PLAN_BINARY};

#[tokio::test]
async fn a_key_is_paid_once_and_other_arguments_for_it_fail() {
    let world = World::new().await;
    let output = world.pay(&json!([invoice("A", 5), invoice("A", 5)]), &[]).await.json();
    assert_eq!(output["receipts"][0], output["receipts"][1]);
    let outcome = world.pay(&json!([invoice("A", 7)]), &[]).await;
    outcome.fails(1).says("with other arguments").says(r#"total\":5"#).says(r#"total\":7"#);
    assert_eq!(world.payments().len(), 1);
}

/// A bank that fails this many times, after it has perhaps paid.
async fn failing_bank(world: &mut World, failures: usize) -> Arc<AtomicUsize> {
    let calls = Arc::new(AtomicUsize::new(0));
    let count = Arc::clone(&calls);
    let answer = move || {
        std::future::ready(match count.fetch_add(1, Ordering::SeqCst) < failures {
            true => (StatusCode::BAD_GATEWAY, "try later"),
            false => (StatusCode::OK, "1"),
        })
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    world.url = format!("http://{}/", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());
    calls
}

#[tokio::test]
async fn a_call_that_failed_once_it_was_sent_waits_for_a_retry_or_its_result() {
    let (mut world, invoices) = (World::new().await, json!([invoice("A", 5)]));
    let calls = failing_bank(&mut world, 2).await;
    for _ in 0..2 {
        world.pay(&invoices, &[]).await.fails(3).says("HTTP 502");
    }
    let first = world.pending().await.remove(0);
    assert_eq!((&first["kind"], calls.load(Ordering::SeqCst)), (&json!("outcome"), 1));
    for _ in 0..2 {
        world.pay(&invoices, &[(&first, json!("retry"))]).await.fails(3);
    }
    let second = world.pending().await.remove(0);
    for wrong in [json!(true), json!({ "result": "paid" }), json!({})] {
        world.pay(&invoices, &[(&second, wrong)]).await.fails(2);
    }
    let output = world.pay(&invoices, &[(&second, json!({ "result": 42 }))]).await.json();
    assert_eq!((&output["receipts"], calls.load(Ordering::SeqCst)), (&json!([42]), 2));
}

/// A limit on the size of files kills the process at the write that would pass it. Blank space at
/// the start of the journal moves that point through every entry of the run.
#[tokio::test]
async fn wherever_the_process_dies_the_tool_never_acts_twice() {
    const LIMIT: usize = 8 * 512;
    let (invoices, mut seen) = (json!([invoice("A", 5)]), std::collections::BTreeSet::new());
    for room in (0..LIMIT - 100).step_by(70) {
        let world = World::new().await;
        let header = "{\"fml_journal\":2}\n";
        world
            .folder
            .write("j", format!("{header}{}\n", " ".repeat(LIMIT - header.len() - 1 - room)));
        let mut limited = Command::new("sh");
        limited.args(["-c", "ulimit -c 0; ulimit -f 8; exec \"$@\"", "sh", PLAN_BINARY]);
        limited.args(["--url", &world.url, "--invoices", &invoices.to_string(), "--journal=j"]);
        limited
            .current_dir(world.folder.path())
            .env("TEST_PLAN", "waiting/pay")
            .envs(world.model.env());
        if limited.output().await.unwrap().status.success() {
            break;
        }
        let (paid, resumed) = (world.payments().len(), world.pay(&invoices, &[]).await);
        seen.insert((paid, resumed.code));
        if resumed.code == Some(3) {
            assert_eq!(world.payments().len(), paid);
            let question = world.pending().await.remove(0);
            let answer: Value = if paid == 1 { json!({ "result": 1 }) } else { json!("retry") };
            world.pay(&invoices, &[(&question, answer)]).await.exits(0);
        }
        assert_eq!(world.payments().len(), 1, "killed after {room} bytes");
    }
    // Before the intent, between the call and its outcome, and after the outcome.
    assert!(seen.is_superset(&[(0, Some(0)), (1, Some(3)), (1, Some(0))].into()), "{seen:?}");
}

#[tokio::test]
async fn a_process_that_is_killed_while_the_tool_works_does_not_call_it_again() {
    let (mut world, invoices) = (World::new().await, json!([invoice("A", 5)]));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    world.url = format!("http://{}/", listener.local_addr().unwrap());
    let mut child = world.paying(&invoices, &["--journal=j"]).spawn().unwrap();
    let _connection = listener.accept().await.unwrap();
    child.kill().await.unwrap();
    world.paying(&invoices, &["--journal=j"]).finish().await.fails(3).says("it is unknown whether");
    assert!(futures_util::FutureExt::now_or_never(listener.accept()).is_none());
}
