//! A plan inside a Rust program.

use std::sync::{Arc, Mutex};

use fml_runtime::model::{Request, Response};
use fml_runtime::{Builder, ErrorKind, Runtime};
use fml_tests::Folder;
use fml_tests::model_server::{ModelServer, Reply};
use fml_tests::plans::run::{fan_out, graph, parameters};
use serde_json::{Value, json};

use super::answer;
use super::conversation::{TOKEN, advise, adviser, shop};

fn on(server: &ModelServer) -> Builder {
    server
        .env()
        .into_iter()
        .fold(Runtime::builder(), |builder, (name, value)| builder.env(name, value))
}

fn listen(builder: Builder) -> (Builder, Arc<Mutex<Vec<Value>>>) {
    let events = Arc::new(Mutex::new(Vec::new()));
    let heard = Arc::clone(&events);
    (builder.on_event(move |event| heard.lock().unwrap().push(json!(event))), events)
}

#[tokio::test(flavor = "multi_thread")]
async fn spawned_runs_share_one_concurrency_limit() {
    let server = ModelServer::start(|seen| answer(seen).until(|all| all.len() >= 3)).await;
    let runtime = on(&server).concurrency(3).build().unwrap();
    let runs = ["a", "b", "c", "d"].map(|name| {
        let (runtime, params) = (runtime.clone(), fan_out::Params::new(vec![name.to_owned(); 5]));
        (name, tokio::spawn(async move { fan_out::run(&runtime, params).await }))
    });
    for (name, run) in runs {
        let each = run.await.unwrap().unwrap().each;
        assert_eq!(each, vec![fan_out::Each { name: name.to_uppercase() }; 5]);
    }
    assert_eq!(server.most_at_once(), 3);
}

#[tokio::test]
async fn dropping_a_run_cancels_its_requests_and_frees_their_places() {
    let server =
        ModelServer::start(|seen| if seen.number < 2 { Reply::never() } else { answer(seen) })
            .await;
    let runtime = on(&server).concurrency(2).build().unwrap();
    tokio::select! {
        _ = graph::run(&runtime, graph::Params::new()) => panic!("the run ended"),
        () = server.wait_for(|all| all.len() == 2) => {}
    }
    server.wait_for(|all| all.iter().all(|seen| seen.ended.is_some())).await;
    assert_eq!(graph::run(&runtime, graph::Params::new()).await.unwrap().fast.n, 7);
}

#[tokio::test]
async fn the_outputs_of_an_error_can_be_given_to_the_next_run() {
    let server =
        ModelServer::start(|seen| match seen.prompt.starts_with("Sum") && seen.number == 1 {
            true => Reply::error(400, "no"),
            false => answer(seen),
        })
        .await;
    let params = || fan_out::Params::new(vec!["a".to_owned()]);
    let error = fan_out::run(&on(&server).build().unwrap(), params()).await.unwrap_err();
    assert_eq!((error.session(), error.model()), (Some("sum"), Some("openai-compat/test")));
    let runtime = on(&server).given(error.outputs().clone()).build().unwrap();
    assert_eq!(fan_out::run(&runtime, params()).await.unwrap().each[0].name, "A");
    assert_eq!(server.prompts(), ["Item 0: a", "Sum of 1.", "Sum of 1."]);
}

#[tokio::test]
async fn bounds_are_enforced_on_typed_parameters() {
    let runtime = Runtime::builder().model(|_: &Request| Ok(Response::text("ok"))).build().unwrap();
    let params = parameters::Params { max_results: 0, ..parameters::Params::new("x") };
    assert_eq!(parameters::run(&runtime, params).await.unwrap_err().kind(), ErrorKind::Parameters);
    assert_eq!(parameters::run(&runtime, parameters::Params::new("x")).await.unwrap().echo, "ok");
}

#[tokio::test]
async fn a_listener_hears_each_step() {
    let server = ModelServer::start(answer).await;
    let (builder, events) = listen(on(&server));
    fan_out::run(&builder.build().unwrap(), fan_out::Params::new(vec!["a".to_owned()]))
        .await
        .unwrap();
    let events = events.lock().unwrap();
    let of_each = events.iter().filter(|event| event["session"] == "each").map(|it| &it["event"]);
    let expected = [
        "session_started",
        "items_listed",
        "prompt",
        "spent",
        "reply",
        "item_ended",
        "session_ended",
    ];
    assert_eq!(of_each.collect::<Vec<_>>(), expected);
    assert_eq!(
        events[2],
        json!({"session": "each", "item": 0, "event": "prompt", "text": "Item 0: a"})
    );
}

#[tokio::test]
async fn a_secret_is_in_no_event_error_or_journal() {
    let server = ModelServer::start(|seen| match seen.schema {
        Some(_) => Reply::error(400, &format!("I dislike {TOKEN}")),
        None => adviser(seen),
    })
    .await;
    let folder = Folder::new();
    let (builder, events) = listen(shop(&folder, &server).0.journal(folder.path().join("j")));
    let error = advise(builder).await.unwrap_err();
    assert!(server.requests()[0].prompt.contains(TOKEN));
    for text in
        [format!("{error} {error:?}"), json!(*events.lock().unwrap()).to_string(), folder.read("j")]
    {
        assert!(text.contains("[secret:token]") && !text.contains("hunter"), "{text}");
    }
}
