//! What a model is offered, shown and told.

use fml_runtime::model::{Message, Part, Request, Response, ToolCall, ToolResult};
use fml_runtime::{Builder, ErrorKind};
use fml_tests::Folder;
use fml_tests::plans::tools::{agent, destinations, search};
use serde_json::{Value, json};

use super::{Requests, scripted, shop, with_shop};

fn with_greet(builder: Builder) -> Builder {
    let greet = |arguments: Value| async move { Ok(format!("hello {}", arguments["who"])) };
    builder.tool("greet", "Greets.", greet)
}

/// Runs the agent, whose model makes these calls in one turn.
async fn agent_calls(folder: &Folder, calls: &[(&str, &str)]) -> Requests {
    let calls = calls.iter().map(|(name, arguments)| ToolCall::new(*name, *arguments));
    let (builder, requests) = scripted(folder, vec![Response::calls(calls)]);
    let runtime = with_greet(builder).build().unwrap();
    agent::run(&runtime, agent::Params::new()).await.unwrap();
    runtime.shutdown().await;
    requests
}

fn answers(request: &Request) -> &[ToolResult] {
    match request.messages.last() {
        Some(Message::ToolResults(results)) => results,
        other => panic!("no results: {other:?}"),
    }
}

#[tokio::test]
async fn the_model_sees_the_allowlist_and_its_calls_run_in_parallel() {
    let requests = agent_calls(&with_shop(&[]), &[("shop_meet", "{}"); 3]).await;
    let requests = requests.lock().unwrap();
    let names: Vec<_> = requests[0].tools.iter().map(|tool| &tool.name).collect();
    assert_eq!(names, ["shop_add", "shop_meet", "shop_disk_full", "shop_stock_list", "greet"]);
    assert_eq!(requests[0].tools[0].description, "Adds two numbers.");
    assert_eq!(requests[0].tools[0].schema["required"], json!(["a", "b"]));
    let contents: Vec<_> = answers(&requests[1]).iter().map(|it| &it.content).collect();
    assert_eq!(contents, ["met"; 3]);
}

#[tokio::test]
async fn every_call_of_the_model_gets_an_answer() {
    let cases = [
        (("shop_add", r#"{"a": 1, "b": 2}"#), false, r#"{"sum":3}"#),
        (("shop_add", r#"{"a": 1}"#), true, "`b`"),
        (("shop_add", r#"{"a": 1, "b""#), true, "not valid JSON"),
        (("shop_add", "[1, 2]"), true, "object"),
        (("shop_die", "{}"), true, "there is no tool `shop_die`"),
        (("shop_disk_full", "{}"), true, "disk full"),
        (("shop_stock_list", ""), false, r#""sku":"A""#),
        (("greet", r#"{"who": 1}"#), false, "hello 1"),
    ];
    let folder = with_shop(&[]);
    let requests = agent_calls(&folder, &cases.map(|case| case.0)).await;
    let requests = requests.lock().unwrap();
    assert_eq!(answers(&requests[1]).len(), cases.len());
    for (answer, (_, is_error, text)) in answers(&requests[1]).iter().zip(cases) {
        assert!(answer.is_error == is_error && answer.content.contains(text), "{answer:?}");
    }
    let log = folder.read("shop.log");
    let mut ran: Vec<_> = log.lines().skip(1).collect();
    ran.sort_unstable();
    assert_eq!(ran, ["add", "disk_full", "stock.list"]);
}

#[tokio::test]
async fn each_destination_gets_its_transformed_result_and_runs_share_a_server() {
    let folder = with_shop(&[]);
    let (builder, requests) = scripted(&folder, Vec::new());
    let runtime = builder.build().unwrap();
    let run = || destinations::run(&runtime, destinations::Params::new());
    let (output, _) = tokio::try_join!(run(), run()).unwrap();
    runtime.shutdown().await;
    assert_eq!(json!(output), json!({ "stock": ["A"], "tell": "done" }));
    assert_eq!(folder.read("shop.log").matches("start").count(), 1);

    let requests = requests.lock().unwrap();
    let [Message::User(parts)] = &requests[0].messages[..] else { panic!("{requests:?}") };
    let texts: Vec<_> = parts.iter().filter_map(Part::as_text).collect();
    assert!(texts[0].contains("only shown") && texts[1].contains("shown and kept"), "{texts:?}");
    assert_eq!(texts[2..], [r#"14 9 12 42 ["A"]"#]);
}

#[tokio::test]
async fn search_is_the_tool_that_the_file_names() {
    let call = ToolCall::new("shop_echo", r#"{"text": "found"}"#);
    let folder = with_shop(&[]);
    let (builder, requests) = scripted(&folder, vec![Response::calls([call])]);
    search::run(&builder.build().unwrap(), search::Params::new()).await.unwrap();
    let requests = requests.lock().unwrap();
    assert_eq!((requests[0].tools.len(), requests[0].search), (1, false));
    assert_eq!(answers(&requests[1])[0].content, "found");
}

#[tokio::test]
async fn what_is_missing_is_named_before_any_request() {
    let folder = Folder::new();
    let entry = shop(&folder, &[]);
    for (tools, message) in [
        (json!({ "mcpServers": { "shops": entry } }), "did you mean `shops`?"),
        (json!({ "mcpServers": { "shop": { "disabled": true } } }), "disables the MCP server"),
        (json!({ "collections": { "shop": {} } }), "write `collection shop`"),
        (json!({ "mcpServers": { "shop": entry } }), "there is no tool `greet`"),
    ] {
        folder.write("tools.json", tools.to_string());
        let (builder, requests) = scripted(&folder, Vec::new());
        let error = agent::run(&builder.build().unwrap(), agent::Params::new()).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Configuration);
        assert!(error.to_string().contains(message), "{error}");
        assert!(requests.lock().unwrap().is_empty());
    }
}
