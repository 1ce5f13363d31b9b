//! Calls, compared with the live tools before any request.

use axum::routing::post;
use axum::{Json, Router};
use fml_runtime::{Error, ErrorKind};
use fml_tests::Folder;
use fml_tests::plans::corrected::lookup;
use fml_tests::plans::typed::{locked, untyped};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::Seen;
use crate::support::{Finish, plan};

/// A folder whose `tools.json` names an MCP server, `crm`, with this one tool.
async fn serving(tool: Value) -> Folder {
    let answer = async move |Json(request): Json<Value>| {
        let result = match request["method"].as_str().unwrap() {
            "initialize" => {
                json!({ "protocolVersion": "2025-11-25", "capabilities": { "tools": {} }, "serverInfo": { "name": "crm", "version": "1" } })
            }
            "tools/list" => json!({ "tools": [tool] }),
            "tools/call" => {
                json!({ "content": [], "structuredContent": { "name": "Ada", "mood": "glad", "age": 36, "title": "t", "links": ["l"] } })
            }
            _ => {
                return Json(
                    json!({ "jsonrpc": "2.0", "id": request["id"], "error": { "code": -32601, "message": "no" } }),
                );
            }
        };
        Json(json!({ "jsonrpc": "2.0", "id": request["id"], "result": result }))
    };
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, Router::new().route("/mcp", post(answer))).into_future());
    let folder = Folder::new();
    folder.write("tools.json", json!({ "mcpServers": { "crm": { "url": url } } }).to_string());
    folder
}

/// The tool of `locked.fml.lock`, with these values put at these pointers. Null removes one.
fn changed(changes: &Value) -> Value {
    let lock: Value =
        serde_json::from_str(include_str!("../../plans/typed/locked.fml.lock")).unwrap();
    let mut tool = lock["mcpServers"]["crm"]["find"].clone();
    for (pointer, value) in changes.as_object().unwrap() {
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        let parent = tool.pointer_mut(parent).unwrap().as_object_mut().unwrap();
        drop(if value.is_null() {
            parent.remove(key)
        } else {
            parent.insert(key.into(), value.clone())
        });
    }
    json!({ "name": "find", "inputSchema": tool["arguments"], "outputSchema": tool["result"] })
}

async fn run_locked(changes: &Value) -> (Result<locked::Output, Error>, Seen) {
    let (folder, seen) = (serving(changed(changes)).await, Seen::default());
    let runtime = seen.builder().tools_file(folder.path().join("tools.json")).build().unwrap();
    (locked::run(&runtime, locked::Params::new()).await, seen)
}

#[tokio::test]
async fn a_change_that_breaks_the_plan_is_found_before_any_request() {
    for (changes, said) in [
        (json!({ "/arguments/required": ["id", "page"] }), "`page` is missing"),
        (
            json!({ "/arguments/properties/id": { "type": "string" } }),
            "`id` must have the type string",
        ),
        (json!({ "/arguments/properties/tier": null }), "`tier` is not in its schema"),
        (json!({ "/arguments/properties/tier/enum": ["free", "gold"] }), "`tier` must be one of"),
        (json!({ "/result/properties/name": null }), "`name` is not in its schema"),
        (json!({ "/result/properties/name": { "type": "array" } }), "`name` has the type array"),
        (json!({ "/result/properties/name/type": ["string", "null"] }), "`name` may be null"),
        (json!({ "/result/required": ["mood"] }), "`name` may be absent"),
        (json!({ "/result/properties/mood/enum": ["glad", "cross"] }), "`mood` may be \"cross\""),
    ] {
        let (outcome, seen) = run_locked(&changes).await;
        let error = outcome.expect_err(said);
        assert_eq!(
            (error.kind(), seen.prompts().as_str()),
            (ErrorKind::Configuration, ""),
            "{error}"
        );
        let text = error.to_string();
        assert!(
            text.contains(said) && text.contains("locked.fml:8") && text.contains("`find`"),
            "{text}"
        );
    }
}

#[tokio::test]
async fn any_other_change_is_fine() {
    for changes in [
        json!({}),
        json!({ "/arguments/properties/page": null, "/arguments/properties/new": { "type": "string" }, "/arguments/required": [] }),
        json!({ "/arguments/properties/id": { "anyOf": [{ "type": "number" }, { "type": "string" }] } }),
        json!({ "/result/properties/age": null, "/result/properties/title": { "type": "string" }, "/result/required": ["name", "mood"] }),
        json!({ "/result/properties/mood": { "$ref": "#/$defs/m" }, "/result/$defs": { "m": { "const": "glad" } } }),
        json!({ "/result": null }),
    ] {
        let (outcome, seen) = run_locked(&changes).await;
        outcome.unwrap_or_else(|error| panic!("{changes}: {error}"));
        assert!(seen.prompts().contains("Greet Ada, who is glad."));
        seen.assert_warned(&[]);
    }
}

#[tokio::test]
async fn a_written_schema_may_know_more_than_the_tool_but_not_contradict_it() {
    for (name, fits) in [
        (json!({ "type": ["string", "null"] }), true),
        (json!({}), true),
        (json!({ "type": "boolean" }), false),
    ] {
        let (input, output) =
            (json!({ "properties": { "id": {} } }), json!({ "properties": { "name": name } }));
        let folder =
            serving(json!({ "name": "account", "inputSchema": input, "outputSchema": output }))
                .await;
        let runtime =
            Seen::default().builder().tools_file(folder.path().join("tools.json")).build().unwrap();
        assert_eq!(lookup::check(&runtime).await.is_ok(), fits, "{name}");
    }
}

#[tokio::test]
async fn with_no_signature_only_a_sure_rejection_stops_the_run() {
    let page = |schema: Value| serving(json!({ "name": "page", "inputSchema": schema }));
    let folder = page(json!({ "properties": { "id": { "type": "integer", "minimum": 2 } } })).await;
    let mut program = plan(&folder, "typed/untyped");
    // The run ends before any request, so the model's address need only be one of the test's own.
    let tools: Value = serde_json::from_str(&folder.read("tools.json")).unwrap();
    program
        .env("FML_MODEL", "ollama/none")
        .env("FML_BASE_URL", tools["mcpServers"]["crm"]["url"].as_str().unwrap());
    program.finish().await.fails(2).says("untyped.fml:3").says("`id` must be at least 2");

    for (schema, said) in [
        (
            json!({ "properties": { "id": {}, "langs": {} } }),
            &["`lang` is not in its schema, which has `langs`"][..],
        ),
        (
            json!({ "properties": { "id": {} }, "additionalProperties": false }),
            &["`lang` is not allowed"],
        ),
        (
            json!({ "properties": { "id": {}, "lang": { "enum": ["fr"] } } }),
            &["`lang` must be one of"],
        ),
        (
            json!({ "properties": { "id": { "type": "number" } }, "additionalProperties": true }),
            &[],
        ),
    ] {
        let (folder, seen) = (page(schema).await, Seen::default());
        let runtime = seen.builder().tools_file(folder.path().join("tools.json")).build().unwrap();
        untyped::check(&runtime).await.unwrap();
        seen.assert_warned(said);
    }
}
