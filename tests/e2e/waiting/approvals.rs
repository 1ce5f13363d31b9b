//! `approve` and `by="person"`, from the command line.

use serde_json::{Value, json};

use super::{answer, invoice};
use crate::journal::World;
use crate::support::Finish;

#[tokio::test]
async fn a_run_does_all_that_it_can_and_goes_on_as_answers_come() {
    let world = World::new().await;
    let invoices = json!([invoice("A", 5_000), invoice("B", 10), invoice("C", 9_000)]);
    world.pay(&invoices, &[]).await.fails(3).says("waiting for 2 answers");
    // B has passed A in a window of one, and nothing after `pay` has begun.
    assert_eq!((world.payments().len(), world.model.prompts()), (1, vec!["Beside.".to_owned()]));

    let [a, c] = &world.pending().await[..] else { panic!() };
    assert_eq!(
        (&a["kind"], &a["session"], &a["tool"]),
        (&json!("approval"), &json!("pay"), &json!("http:http_fetch"))
    );
    assert_eq!((&a["schema"], &a["item"]), (&json!({ "type": "boolean" }), &json!(0)));
    assert!(a["arguments"]["body"].as_str().unwrap().contains("5000"), "{a}");

    world.pay(&invoices, &[(a, json!(true))]).await.fails(3);
    assert_eq!((world.pending().await, world.payments().len()), (vec![c.clone()], 2));
    let output = world.pay(&invoices, &[(a, json!(true)), (c, json!(false))]).await.json();
    let paid: Vec<_> = output["receipts"].as_array().unwrap().iter().map(Value::is_i64).collect();
    assert_eq!((paid, world.payments().len()), (vec![true, true, false], 2));
    assert_eq!(world.pending().await, [] as [Value; 0]);

    assert_eq!(
        world.paying(&invoices, &["--journal=j", "--refresh"]).finish().await.json(),
        output
    );
    assert_eq!(world.paying(&invoices, &["--replay=j"]).finish().await.json(), output);
    assert_eq!(world.count(), 4);
}

#[tokio::test]
async fn a_wrong_answer_changes_nothing() {
    let (world, invoices) = (World::new().await, json!([invoice("A", 5_000), invoice("B", 6_000)]));
    world.pay(&invoices, &[]).await.fails(3);
    let [a, b] = &world.pending().await[..] else { panic!() };
    world.pay(&invoices, &[(a, json!(false))]).await.fails(3);
    let (journal, unknown) = (world.folder.read("j"), json!({ "id": "0123" }));
    let cases = [
        (&unknown, json!(true), "has no question `0123`"),
        (b, json!("true"), "answer true or false"),
        (b, json!(false), "cannot be changed"),
        (a, json!(true), "has the answer false already"),
    ];
    for (question, value, message) in cases {
        world.pay(&invoices, &[(b, json!(true)), (question, value)]).await.fails(2).says(message);
        assert_eq!(world.folder.read("j"), journal);
    }
    assert_eq!(world.payments().len(), 0);
}

#[tokio::test]
async fn an_id_follows_its_request_and_pending_lists_only_the_last_run() {
    let world = World::new().await;
    world.pay(&json!([invoice("A", 5_000), invoice("B", 6_000)]), &[]).await.fails(3);
    let first = world.pending().await;
    let edited = json!([invoice("Z", 7_000), invoice("A", 5_000)]);
    world.pay(&edited, &[]).await.fails(3);
    let ids = |pending: &[Value]| pending.iter().map(|it| it["id"].clone()).collect::<Vec<_>>();
    let second = ids(&world.pending().await);
    assert!(second.len() == 2 && second[1] == first[0]["id"] && second[0] != first[1]["id"]);

    std::fs::remove_file(world.folder.path().join("j")).unwrap();
    world.pay(&edited, &[]).await.fails(3);
    assert_eq!(ids(&world.pending().await), second);
}

#[tokio::test]
async fn a_null_waits_for_approval_and_is_no_key() {
    let world = World::new().await;
    let outcome = world.pay(&json!([{ "number": "A" }, { "total": 5 }]), &[]).await;
    outcome.fails(3).says("the `once` key of `http_fetch` is null");
    assert_eq!((world.pending().await.len(), world.payments().len()), (1, 0));
}

#[tokio::test]
async fn without_a_journal_only_a_dry_run_starts_and_a_replay_never_waits() {
    let (world, invoices) = (World::new().await, json!([invoice("A", 5_000)]));
    world.paying(&invoices, &[]).finish().await.fails(2).says("--journal");
    world.waiting("verdict").finish().await.fails(2).says("may wait for a person");
    world
        .waiting("unoffered")
        .arg("--journal=j")
        .finish()
        .await
        .fails(2)
        .says("which is not offered");
    world.paying(&invoices, &["--dry-run"]).finish().await.exits(0);
    assert_eq!(world.waiting("verdict").arg("--dry-run").finish().await.json()["name"], "<name>");
    assert_eq!(world.count(), 0);

    world.waiting("verdict").arg("--journal=j").finish().await.fails(3);
    world.waiting("verdict").arg("--replay=j").finish().await.fails(1).says("answer of a person");
}

#[tokio::test]
async fn a_person_answers_in_the_sessions_type_and_needs_no_model() {
    let world = World::new().await;
    let run = async |value: Option<Value>| {
        let question = if value.is_some() { world.pending().await.remove(0) } else { Value::Null };
        let mut command = crate::support::plan(&world.folder, "waiting/verdict");
        command.arg("--journal=j").args(value.map(|it| answer(&(&question, it)))).finish().await
    };
    let prompt = async || world.pending().await[0]["prompt"].as_str().unwrap().to_owned();
    run(None).await.fails(3);
    assert!(prompt().await.contains("late twice") && prompt().await.ends_with("this supplier?"));
    run(Some(json!({ "keep": "no" }))).await.fails(2).says("keep");
    run(Some(json!({ "keep": false, "why": "" }))).await.fails(3);
    assert!(prompt().await.contains("was not accepted"));
    run(Some(json!({ "keep": false, "why": "late" }))).await.fails(3);
    assert_eq!(prompt().await, "Who decided that false?");
    let expected = json!({ "verdict": { "keep": false, "why": "late" }, "name": "Ada" });
    assert_eq!(run(Some(json!("Ada"))).await.json(), expected);
    assert_eq!(world.waiting("verdict").arg("--replay=j").finish().await.json(), expected);
}

#[tokio::test]
async fn a_batch_that_waits_prints_nothing_until_every_line_is_done() {
    let world = World::new().await;
    let line = |it| format!("{}\n", json!({ "invoices": [it] }));
    let lines = [invoice("A", 5), invoice("B", 5_000), invoice("A", 5)].map(line).concat();
    let run = async |answers: Vec<String>| {
        let mut command = world.waiting("pay");
        command
            .args(["--url", &world.url, "--batch=-", "--journal=j"])
            .args(answers)
            .finish_with(&lines)
            .await
    };
    run(Vec::new()).await.fails(3);
    let [question] = &world.pending().await[..] else { panic!() };
    assert_eq!((&question["line"], world.payments().len()), (&json!(2), 1));
    let outcome = run(vec![answer(&(question, json!(true)))]).await;
    assert_eq!(
        (outcome.exits(0).stdout.matches("\"output\"").count(), world.payments().len()),
        (3, 2)
    );
}
