//! Each provider's conversation: tools, reasoning, search, files, caching and usage.

use std::borrow::Cow;

use fml_runtime::{Builder, ErrorKind};
use fml_tests::Folder;
use fml_tests::model_server::{Api, ModelServer, Reply, Seen};
use fml_tests::plans::models::{fan, files, lookup, scan, search};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Value, json};

use super::{assert_says, builder, counting, quote, say};

/// Calls the tool three times at once, and needs a re-ask. It invents a price if it gets a schema
/// before it has had its tools.
fn shopper(seen: &Seen) -> Reply {
    match seen.turns {
        0 if seen.schema.is_some() => Reply::json(json!({"price": 0})),
        0 => Reply::calls(["tea", "coffee", "rum"].map(|item| ("lookup", json!({"item": item})))),
        1 => Reply::text("They cost 3 and 4."),
        2 => Reply::text(""),
        _ => Reply::json(json!({"price": 7})),
    }
}

#[tokio::test]
async fn a_tool_loop_ends_in_a_request_without_tools() {
    for api in Api::ALL {
        let server = ModelServer::start(shopper).await;
        let (builder, usage) = counting(builder(&server, api));
        assert_eq!(quote(builder).await.unwrap(), 7, "{api:?}");

        let [first, second, last, _reask] = &server.requests()[..] else { panic!("{api:?}") };
        assert_eq!(
            (first.system.as_str(), &first.tools[..]),
            ("Be exact.", &["lookup".to_owned()][..])
        );
        let results: Vec<_> =
            second.results.iter().map(|r| (r.content.as_str(), r.is_error)).collect();
        assert_eq!(results[..2], [(r#"{"price":3}"#, false), (r#"{"price":4}"#, false)]);
        assert!(results[2].1 && results[2].0.contains("no such item"));
        assert!(
            last.tools.is_empty() && last.schema.is_some() && last.mentions("They cost 3 and 4.")
        );
        let keeps_tools = !matches!(api, Api::Chat | Api::Ollama);
        assert_eq!(last.body.get("tools"), first.body.get("tools").filter(|_| keeps_tools));

        let usage = *usage.lock().unwrap();
        assert_eq!((usage.input_tokens, usage.output_tokens), (40, 20), "{api:?}");
        assert_eq!(usage.cache_read_tokens, if keeps_tools { 16 } else { 0 });
    }
}

#[tokio::test]
async fn reasoning_goes_back_as_it_came() {
    let marks = [
        (Api::Responses, "\"encrypted_content"),
        (Api::Anthropic, "signature"),
        (Api::Gemini, "c2ln"),
        (Api::Ollama, "Hmm."),
    ];
    for (api, mark) in marks {
        let server = ModelServer::start(shopper).await;
        quote(builder(&server, api)).await.unwrap();
        assert_eq!(server.requests()[1].body.to_string().matches(mark).count(), 1, "{api:?}");
    }
}

#[tokio::test]
async fn gemini_2_gets_no_tools_beside_its_schema() {
    let server = ModelServer::start(shopper).await;
    quote(builder(&server, Api::Gemini).model_name("gemini/gemini-2.5-flash")).await.unwrap();
    assert_eq!(server.requests()[2].body.get("tools"), None);
}

#[tokio::test]
async fn any_provider_can_take_over_a_conversation_from_any_other() {
    for (first, second) in
        Api::ALL.into_iter().flat_map(|a| Api::ALL.map(|b| (a, b))).filter(|(a, b)| a != b)
    {
        let server = ModelServer::start(move |seen| match seen.api == first && seen.turns > 0 {
            true => Reply::error(503, "down"),
            false if seen.turns < 2 => shopper(seen),
            false => Reply::json(json!({"price": 7})),
        })
        .await;
        let models = format!("{},{}", first.model(), second.model());
        assert_eq!(quote(builder(&server, first).model_name(models).retries(0)).await.unwrap(), 7);
        assert_eq!(server.requests()[2].results.len(), 3);
    }
}

#[tokio::test]
async fn calls_from_a_careless_server_get_ids_and_answers() {
    let call = |arguments: Value| json!({"index": 0, "function": {"name": "lookup", "arguments": arguments}});
    let calls =
        [json!({"item": "tea"}), json!(r#"{"item": "coffee"}"#), json!(""), json!("{\"item")];
    let message = json!({"tool_calls": calls.map(call), "reasoning_content": "think"});
    let careless =
        Reply::raw(200, json!({"choices": [{"message": message, "finish_reason": "stop"}]}));
    let server =
        ModelServer::replying([careless, Reply::text("ok"), Reply::json(json!({"price": 7}))])
            .await;
    quote(builder(&server, Api::Chat)).await.unwrap();
    let requests = server.requests();
    let failed: Vec<_> = requests[1].results.iter().map(|result| result.is_error).collect();
    assert_eq!(failed, [false, false, true, true]);
    assert_eq!(requests[1].body["messages"][2]["reasoning_content"], "think");
    assert_eq!(requests[1].body["messages"][2], requests[2].body["messages"][2]);
}

#[tokio::test]
async fn a_compatible_server_that_refuses_a_form_is_sent_the_other_from_then_on() {
    let server =
        ModelServer::start(|seen| match (seen.body.get("max_tokens"), seen.body.get("tools")) {
            (Some(_), _) => Reply::error(
                400,
                "'max_tokens' is not supported. Use 'max_completion_tokens' instead.",
            ),
            (_, None) => {
                Reply::error(400, "Anthropic doesn't support tool calling without `tools=` param")
            }
            _ => shopper(seen),
        })
        .await;
    assert_eq!(quote(builder(&server, Api::Chat).max_tokens(99).retries(0)).await.unwrap(), 7);
    let last = server.requests().pop().unwrap().body;
    assert_eq!(
        (&last["tool_choice"], &last["max_completion_tokens"]),
        (&json!("none"), &json!(99))
    );
    assert_eq!(server.count(), 4 + 2);
}

#[derive(serde::Deserialize)]
struct Awkward {}

impl JsonSchema for Awkward {
    fn schema_name() -> Cow<'static, str> {
        "Awkward".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let node = json!({"type": "object", "properties": {"next": {"$ref": "#/$defs/Node"}}});
        generator.definitions_mut().insert("Node".to_owned(), node);
        json_schema!({
            "type": "object",
            "properties": {
                "$filter": {"type": "string", "pattern": "[a-z]"},
                "page": {"type": "object", "properties": {"body": {"type": "string", "maxLength": 50000}}},
                "node": {"$ref": "#/$defs/Node"},
            },
            "anyOf": [{"required": ["page"]}, {"required": ["node"]}],
        })
    }
}

#[tokio::test]
async fn a_tool_with_an_awkward_schema_can_be_offered_to_every_provider() {
    for api in Api::ALL {
        let server =
            ModelServer::replying([Reply::text("ok"), Reply::json(json!({"price": 1}))]).await;
        let runtime = builder(&server, api).tool("lookup", "", |_: Awkward| async { Ok(0) });
        lookup::run(&runtime.build().unwrap(), lookup::Params::new()).await.unwrap();
        let tools = server.requests()[0].body["tools"].to_string();
        assert!(["$filter", "50000", "next"].iter().all(|word| tools.contains(word)), "{tools}");
    }
}

async fn tide(builder: Builder) -> Result<String, fml_runtime::Error> {
    Ok(search::run(&builder.build()?, search::Params::new()).await?.news.time)
}

#[tokio::test]
async fn use_search_is_the_providers_own_search() {
    let tools = [
        (Api::Responses, json!({"type": "web_search"})),
        (Api::Anthropic, json!({"type": "web_search_20250305", "name": "web_search"})),
        (Api::Gemini, json!({"googleSearch": {}})),
    ];
    for (api, tool) in tools {
        let server =
            ModelServer::replying([Reply::text("6:10"), Reply::json(json!({"time": "6:10"}))])
                .await;
        assert_eq!(tide(builder(&server, api)).await.unwrap(), "6:10");
        assert_eq!(server.requests()[0].body["tools"], json!([tool]));
    }
    let server = ModelServer::replying([Reply::text("")]).await;
    let error = tide(builder(&server, Api::Ollama)).await.unwrap_err();
    assert_eq!((error.kind(), server.count()), (ErrorKind::Configuration, 0));
}

#[tokio::test]
async fn what_a_model_cannot_do_is_found_before_the_run() {
    let server = ModelServer::replying([Reply::text("")]).await;
    for (model, fault) in [("ollama/any", "takes no PDF"), ("gemini/gemini-2.5-pro", "web search")]
    {
        let lookup = |arguments: Value| async move { Ok(arguments) };
        let builder = builder(&server, Api::Chat).model_name(model).tool("lookup", "", lookup);
        let error = scan::run(&builder.build().unwrap(), scan::Params::new()).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Configuration);
        assert!(error.message().contains(fault), "{error}");
    }
}

fn paused() -> Reply {
    let content =
        json!([{"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {}}]);
    let usage = json!({"input_tokens": 100, "output_tokens": 1});
    Reply::raw(
        200,
        json!({"content": content, "stop_reason": "pause_turn", "container": {"id": "box"}, "usage": usage}),
    )
}

#[tokio::test]
async fn a_paused_turn_is_continued_but_not_for_ever() {
    let busy = Reply::error(529, "overloaded").header("retry-after-ms", 1);
    let replies = [paused(), busy, Reply::text("6:10"), Reply::json(json!({"time": "6:10"}))];
    let server = ModelServer::replying(replies).await;
    let (counted, usage) = counting(builder(&server, Api::Anthropic));
    tide(counted).await.unwrap();
    let requests = server.requests();
    assert_eq!(requests[1].body["messages"][1]["content"][0]["id"], "srvtoolu_1");
    assert_eq!((requests[1].user.len(), &requests[1].body["container"]), (1, &json!("box")));
    assert_eq!(requests[1].body, requests[2].body);
    assert_eq!(requests[3].body["messages"][1]["content"].as_array().unwrap().len(), 3);
    assert_eq!(usage.lock().unwrap().input_tokens, 120);

    let server = ModelServer::replying([paused()]).await;
    assert_says(&tide(builder(&server, Api::Anthropic)).await.unwrap_err(), "10 continuations");
    assert_eq!(server.count(), 11);
}

#[tokio::test]
async fn gemini_continues_a_long_reply_from_its_token() {
    for reason in [Some("CONTINUATION"), None] {
        let content = json!({"parts": [{"text": "first half, "}]});
        let candidate =
            json!({"content": content, "finishReason": reason, "continuationToken": "dG9r"});
        let server = ModelServer::replying([
            Reply::raw(200, json!({"candidates": [candidate]})),
            Reply::text("second"),
        ])
        .await;
        assert_eq!(say(builder(&server, Api::Gemini)).await.unwrap(), "first half, second");
        assert_eq!(server.requests()[1].body["continuationToken"], "dG9r");
    }
}

#[tokio::test]
async fn documents_and_images_go_in_each_providers_form() {
    let folder = Folder::new();
    folder.write("a.png", b"\x89PNG\r\n\x1a\n....");
    folder.write("a.pdf", b"%PDF-1.7\n%%EOF\n");
    for api in Api::ALL {
        let server = ModelServer::replying([Reply::text("a thing")]).await;
        let runtime = builder(&server, api).resources(folder.path()).build().unwrap();
        files::run(&runtime, files::Params::new("a.png")).await.unwrap();
        assert!(server.requests()[0].files[0].starts_with("image"));
        assert!(server.requests()[0].mentions("iVBORw0KGgouLi4u"));
        let document = files::run(&runtime, files::Params::new("a.pdf")).await;
        if api == Api::Ollama {
            assert_says(&document.unwrap_err(), "takes no PDF");
        } else {
            assert_eq!(server.requests()[1].files, ["application/pdf"]);
        }
    }
}

#[tokio::test]
async fn anthropic_caches_what_a_later_request_will_repeat() {
    let server = ModelServer::start(shopper).await;
    quote(builder(&server, Api::Anthropic)).await.unwrap();
    let cached: Vec<_> =
        server.requests().iter().map(|seen| seen.body.get("cache_control").is_some()).collect();
    assert_eq!(cached, [true, true, false, false]);

    let server = ModelServer::replying([Reply::json(json!({"twice": 2}))]).await;
    fan::run(&builder(&server, Api::Anthropic).build().unwrap(), fan::Params::new(vec![1]))
        .await
        .unwrap();
    let body = &server.requests()[0].body;
    let blocks = [
        &body["system"][0],
        &body["messages"][0]["content"][0],
        &body["messages"][0]["content"][1],
    ];
    assert_eq!(blocks.map(|block| block.get("cache_control").is_some()), [true, true, false]);
}

#[tokio::test]
async fn text_survives_arriving_a_byte_at_a_time() {
    let server =
        ModelServer::replying([Reply::text("<think>hm</think>żółw 🐢").byte_by_byte()]).await;
    assert_eq!(say(builder(&server, Api::Chat)).await.unwrap(), "żółw 🐢");
}
