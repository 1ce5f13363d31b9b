//! Transient errors: retries, the shared pace, fallbacks and the token budget.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use fml_runtime::ErrorKind;
use fml_tests::model_server::{Api, ModelServer, Reply, Seen};
use fml_tests::plans::models::fan;
use serde_json::json;

use super::{assert_says, builder, quote, say};

fn busy(status: u16) -> Reply {
    Reply::error(status, "busy").header("retry-after-ms", 1)
}

fn number(seen: &Seen) -> i64 {
    let (_, rest) = seen.user[0].split_once("Double ").unwrap();
    rest.lines().next().unwrap().parse().unwrap()
}

fn doubled(seen: &Seen) -> Reply {
    Reply::json(json!({"twice": number(seen) * 2}))
}

/// How long after `first` its retry arrives.
async fn wait_after(api: Api, first: Reply) -> Duration {
    let server = ModelServer::replying([first, Reply::text("done")]).await;
    assert_eq!(say(builder(&server, api)).await.unwrap(), "done");
    let [first, second] = &server.requests()[..] else { panic!("{:?}", server.prompts()) };
    // One that was cut before any reply is streamed the next time.
    let [sent, again] = [first, second].map(|it| {
        let mut body = it.body.as_object().unwrap().clone();
        body.retain(|name, _| !name.starts_with("stream"));
        body
    });
    assert_eq!(sent, again);
    second.arrived - first.arrived
}

#[tokio::test]
async fn transient_errors_are_retried() {
    let discarded = json!({"content": [{"type": "text", "text": "x"}], "stop_reason": "schema_enforcement_failed"});
    let mut cases = vec![
        (Api::Chat, Reply::raw(200, json!({"error": {"code": 502, "message": "upstream"}}))),
        (Api::Chat, Reply::raw(200, json!({"choices": []}))),
        (Api::Chat, Reply::call("lookup", json!({}))),
        (Api::Chat, Reply::error(400, "odd").header("x-should-retry", true)),
        (Api::Chat, Reply::error(402, "topping up").header("retry-after", 0)),
        (
            Api::Responses,
            Reply::raw(
                200,
                json!({"status": "failed", "output": [], "error": {"code": "server_error"}}),
            ),
        ),
        (Api::Anthropic, Reply::raw(200, discarded)),
        (
            Api::Gemini,
            Reply::raw(200, json!({"candidates": [{"finishReason": "MALFORMED_RESPONSE"}]})),
        ),
        (Api::Ollama, Reply::raw(200, json!({"error": "the runner stopped"}))),
    ];
    for api in Api::ALL {
        let junk = [
            "<html>Bad gateway",
            "",
            "[]",
            "7",
            r#"{"choices":1,"output":2,"content":3,"candidates":[4]}"#,
        ];
        cases.extend(junk.map(|body| (api, Reply::raw(200, body))));
        cases.extend([408, 409, 429, 500, 502, 503, 529].map(|status| (api, busy(status))));
        cases.push((api, Reply::dropped()));
    }
    let runs = cases.into_iter().map(|(api, reply)| wait_after(api, reply));
    futures_util::future::join_all(runs).await;
}

#[tokio::test]
async fn a_retry_waits_as_long_as_the_server_asks() {
    let limited = || Reply::error(429, "slow down");
    let date = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(8));
    let in_body = json!({"error": {"details": [{"retryDelay": "1.5s"}]}});
    let waits = tokio::join!(
        wait_after(Api::Chat, limited().header("retry-after", 1.5)),
        wait_after(Api::Chat, limited().header("retry-after", 0).header("retry-after-ms", 1500)),
        wait_after(Api::Chat, limited().header("retry-after", date)),
        wait_after(Api::Gemini, Reply::raw(429, in_body)),
    );
    assert!(<[_; 4]>::from(waits).iter().all(|wait| wait.as_millis() >= 1500), "{waits:?}");
}

#[tokio::test]
async fn retries_come_to_an_end() {
    let server = ModelServer::replying([busy(503)]).await;
    let error = say(builder(&server, Api::Chat).retries(2)).await.unwrap_err();
    assert_eq!((error.kind(), server.count()), (ErrorKind::Model, 3));
    assert_says(&error, "busy (after 3 attempts)");
}

#[tokio::test]
async fn a_rate_limit_holds_back_every_request_to_the_model() {
    let pause = Duration::from_millis(600);
    let server = ModelServer::start(move |seen| match seen.number {
        0..8 => Reply::error(429, "slow down")
            .header("retry-after-ms", pause.as_millis())
            .until(|all| all.len() >= 8),
        _ => doubled(seen),
    })
    .await;
    let runtime = builder(&server, Api::Chat).concurrency(8).build().unwrap();
    fan::run(&runtime, fan::Params::new(Vec::from_iter(0..40))).await.unwrap();
    let requests = server.requests();
    assert_eq!(requests.len(), 48);
    assert!(requests[8].arrived - requests[7].arrived >= pause);
    // After the pause, they go one by one.
    assert!(requests[15].arrived - requests[7].arrived >= pause + Duration::from_millis(150));
}

#[tokio::test]
async fn a_fallback_answers_once_the_retries_are_spent() {
    let server = ModelServer::start(|seen| match seen.model.as_str() {
        "down" => busy(503),
        "locked" => Reply::error(401, "no"),
        "terse" => Reply::text("cut").truncated(),
        _ => Reply::text("done"),
    })
    .await;
    let with = |models: &str| builder(&server, Api::Chat).retries(1).model_name(models);
    assert_eq!(say(with("openai/down, anthropic/locked,ollama/up")).await.unwrap(), "done");
    let asked: Vec<_> = server.requests().into_iter().map(|seen| seen.model).collect();
    assert_eq!(asked, ["down", "down", "locked", "up"]);

    let error = say(with("openai/down,anthropic/locked")).await.unwrap_err();
    assert_says(&error, "openai/down");
    assert_says(&error, "anthropic/locked");
    assert_eq!(say(with("openai/terse,ollama/up")).await.unwrap_err().kind(), ErrorKind::Truncated);
}

#[tokio::test]
async fn a_conversation_that_has_fallen_back_stays_with_its_new_model() {
    let server = ModelServer::start(|seen| match (seen.model.as_str(), &seen.schema) {
        ("down", _) => busy(503),
        (_, Some(_)) => Reply::json(json!({"price": 7})),
        _ => Reply::text("I know them."),
    })
    .await;
    let models = "openai-compat/down,openai-compat/up";
    assert_eq!(quote(builder(&server, Api::Chat).retries(0).model_name(models)).await.unwrap(), 7);
    let asked: Vec<_> = server.requests().into_iter().map(|seen| seen.model).collect();
    assert_eq!(asked, ["down", "up", "up"]);
}

#[tokio::test]
async fn nothing_starts_once_the_token_budget_is_spent() {
    let server = ModelServer::start(doubled).await;
    let runtime = builder(&server, Api::Chat).concurrency(1).token_budget(40).build().unwrap();
    let error = fan::run(&runtime, fan::Params::new(Vec::from_iter(0..10))).await.unwrap_err();
    assert_eq!((error.kind(), server.count()), (ErrorKind::Budget, 3));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_thousand_items_come_right_while_a_fifth_of_requests_fail() {
    // Each item has its own seed, so its fate does not depend on the order of arrival.
    let dice = Mutex::new(HashMap::new());
    let server = ModelServer::start(move |seen| {
        let (mut dice, item) = (dice.lock().unwrap(), number(seen));
        match dice.entry(item).or_insert_with(|| fastrand::Rng::with_seed(item as u64)).u8(..25) {
            0 => busy(429),
            1 => Reply::error(503, "overloaded"),
            2 => Reply::dropped(),
            3 => Reply::raw(200, "<html>"),
            4 => Reply::text("Happy to help!"),
            _ => doubled(seen),
        }
    })
    .await;
    let runtime = builder(&server, Api::Chat).concurrency(64).retries(8).reasks(8).build().unwrap();
    let output = fan::run(&runtime, fan::Params::new(Vec::from_iter(0..1000))).await.unwrap();
    assert!(output.double.iter().map(|item| item.twice).eq((0..1000).map(|n| n * 2)));
    assert!((1200..1300).contains(&server.count()), "{} requests", server.count());
    assert!(server.most_at_once() <= 64);
}
