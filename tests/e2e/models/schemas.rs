//! Schemas in each provider's form. The server itself rejects a form that its provider would.

use fml_tests::model_server::{Api, ModelServer, Reply, Seen};
use fml_tests::plans::models::{note, shapes};
use serde_json::{Value, json};

use super::builder;

fn answers() -> Value {
    let maker = json!({"address": {"city": "Oslo"}});
    json!({
        "list": [{"sku": "A", "qty": 2}],
        "word": "high",
        "nothing": {"value": 7},
        "map": {"stock": {"tea": 1, "cups": [2]}},
        "anything": {"value": [1, "two"]},
        "order": {"summary": "s", "grade": 1, "inner": {"zebra": true}},
        "keywords": {"title": "a", "type": "b", "default": 1, "pattern": "c", "maxLength": 2},
        "chain": {"lines": [{"part": {"maker": maker}}]},
        "tree": {"name": "root", "kids": [{"name": "leaf", "kids": []}]},
        "links": [{"name": "a", "next": {"name": "b"}}],
        "bounds": {"stars": 5, "essay": "e", "code": "AB", "tags": ["x", "y"]},
    })
}

/// Runs every shape. A first request for a session in `first` gets that text.
async fn run(api: Api, first: &'static [(&str, &str)]) -> (ModelServer, Value) {
    let server = ModelServer::start(move |seen| {
        let name = seen.user[0].lines().next().unwrap();
        match first.iter().find(|(session, _)| *session == name && seen.turns == 0) {
            Some((_, text)) => Reply::text(*text),
            None => Reply::json(answers()[name].take()),
        }
    })
    .await;
    let output = shapes::run(&builder(&server, api).build().unwrap(), shapes::Params::new()).await;
    (server, json!(output.unwrap()))
}

fn fields(schema: &Value) -> Vec<&str> {
    schema["properties"].as_object().unwrap().keys().map(String::as_str).collect()
}

fn is_described(seen: &Seen) -> bool {
    seen.user[0].contains("JSON Schema")
}

#[tokio::test]
async fn every_shape_comes_back_whole_from_every_provider() {
    for api in Api::ALL {
        let (server, output) = run(api, &[]).await;
        assert_eq!((output, server.count()), (answers(), 11), "{api:?}");

        let order = server.request("order").schema.unwrap();
        assert_eq!(fields(&order), ["summary", "grade", "inner"]);
        assert_eq!(fields(&order["properties"]["inner"]), ["zebra", "apple"]);
        let keywords = server.request("keywords").schema.unwrap();
        assert_eq!(fields(&keywords), ["title", "type", "default", "pattern", "maxLength"]);
        assert!(server.request("chain").schema.unwrap().to_string().contains("city"));
        let bounds = server.request("bounds");
        assert!(bounds.mentions("50000") && !bounds.mentions("hidden"), "{api:?}");
    }
}

#[tokio::test]
async fn what_a_provider_cannot_enforce_is_described_or_left_open() {
    let (chat, _) = run(Api::Chat, &[]).await;
    let is_strict =
        |name| chat.request(name).body["response_format"]["json_schema"]["strict"] == true;
    assert!(is_strict("tree") && is_strict("list") && !is_strict("map"));
    assert!(is_described(&chat.request("order")));

    let (openai, _) = run(Api::Responses, &[]).await;
    assert_eq!(openai.request("map").schema.unwrap()["properties"]["stock"], json!({}));
    assert!(!is_described(&openai.request("order")));

    let (anthropic, _) = run(Api::Anthropic, &[]).await;
    for seen in ["map", "tree", "links"].map(|name| anthropic.request(name)) {
        assert!(seen.schema.is_none() && is_described(&seen), "{}", seen.prompt);
    }

    let (gemini, _) = run(Api::Gemini, &[]).await;
    assert!(gemini.request("tree").schema.is_none() && is_described(&gemini.request("tree")));
    assert_eq!(gemini.request("links").schema.unwrap()["type"], "array");
}

#[tokio::test]
async fn a_root_that_is_no_object_is_read_with_or_without_its_wrapper() {
    let first = &[
        ("list", r#"[{sku:"A",note:null,qty:2}]"#),
        ("word", "HIGH"),
        ("nothing", r#"{"value": 7}"#),
        ("links", r#"Here: {"value": [{"name": "a", "next": {"name": "b", "next": null}}]}"#),
    ];
    let (server, output) = run(Api::Chat, first).await;
    assert_eq!((output, server.count()), (answers(), 11));
    for null in [&[("nothing", "null")], &[("nothing", r#"{"value_": null}"#)]] {
        assert_eq!(run(Api::Chat, null).await.1["nothing"], Value::Null);
    }
}

#[tokio::test]
async fn bounds_that_were_kept_off_the_wire_still_hold() {
    let first = &[("bounds", r#"{"stars": 6, "essay": "e", "code": "abc", "tags": ["x", "x"]}"#)];
    let (server, output) = run(Api::Anthropic, first).await;
    assert_eq!(output, answers());
    let reask = server.request("not accepted").prompt;
    assert!(["stars", "code", "tags"].iter().all(|field| reask.contains(field)), "{reask}");
}

#[tokio::test]
async fn a_schema_that_the_server_refuses_is_described_and_not_sent_again() {
    for api in Api::ALL {
        let server = ModelServer::start(|seen| match seen.schema {
            Some(_) => Reply::error(400, "failed to parse grammar"),
            None => Reply::json(json!({"title": "t", "count": 1, "tags": [], "level": "low"})),
        })
        .await;
        let runtime = builder(&server, api).retries(0).build().unwrap();
        for _ in 0..2 {
            assert_eq!(note::run(&runtime, note::Params::new()).await.unwrap().note.count, 1);
        }
        assert_eq!(server.count(), 3);
        assert!(is_described(&server.requests()[1]));
    }
}
