//! No message from an MCP server leaves a call waiting, on any transport.

use axum::extract::Path;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::{Json, Router, routing};
use fml_tests::{Folder, Outcome, parrot};
use serde_json::{Value, json};

use super::{assert_failed, calling, listen, results, saying, with_shop, with_tools};
use crate::support::Finish;

/// The parrot at `/json` and at `/events`.
pub fn parrot_router() -> Router {
    let answer = |Path(form): Path<String>, Json(message): Json<Value>| async move {
        match (parrot::answer(&message), form.as_str()) {
            (None, _) => StatusCode::ACCEPTED.into_response(),
            (Some(bytes), "json") => {
                ([("content-type", "application/json")], bytes).into_response()
            }
            (Some(bytes), _) => {
                let event = [b"data: ", &bytes[..], b"\n\n"].concat();
                ([("content-type", "text/event-stream")], event).into_response()
            }
        }
    };
    Router::new().route("/{form}", routing::post(answer))
}

async fn each_transport() -> [Folder; 3] {
    let address = listen(parrot_router()).await;
    let at = |form| {
        with_tools(
            &json!({ "mcpServers": { "shop": { "url": format!("http://{address}/{form}") } } }),
        )
    };
    [with_shop(&["parrot"]), at("json"), at("events")]
}

async fn finish(folder: &Folder, calls: &Value) -> Outcome {
    calling(folder, calls).arg("--timeout=20s").finish().await
}

fn text(json_text: &str) -> Value {
    saying(format!(r#"{{"content":[{{"type":"text","text":"{json_text}"}}]}}"#))
}

#[tokio::test]
async fn what_is_not_a_character_becomes_the_replacement_character() {
    let cases = [
        (text(r"a\ud83d"), json!("a\u{fffd}")),
        (text(r"\uDE00\ud83d\ud83d\ude00\\ud83d"), json!("\u{fffd}\u{fffd}😀\\ud83d")),
        (text("aBYTE"), json!("a\u{fffd}")),
        (text(r#"[\"\\ud83d\"]"#), json!(["\u{fffd}"])),
        (saying(r#"{"structuredContent":{"\ud83d":1}}"#), json!({ "\u{fffd}": 1 })),
        (
            saying(r#"{"content":[{"type":"video","uri":"a"}]}"#),
            json!({ "type": "video", "uri": "a" }),
        ),
        (
            saying(r#"{"structuredContent":[123456789012345678901]}"#),
            json!(["123456789012345678901"]),
        ),
    ];
    let (calls, expected): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
    for folder in each_transport().await {
        assert_eq!(finish(&folder, &json!(calls)).await.json()["results"], json!(expected));
    }
}

#[tokio::test]
async fn an_answer_that_cannot_be_read_fails_its_call_at_once() {
    let line = |line: &str| json!(["say", { "line": line }]);
    let cases = [
        saying(r#"{"structuredContent":{"a":NaN}}"#),
        saying(format!(r#"{{"structuredContent":{}{}}}"#, "[".repeat(200), "]".repeat(200))),
        saying(r#"{"content":"text"}"#),
        line(r#"{"result":{"content":[Infinity]},"jsonrpc":"2.0","id":ID}"#),
        line(r#"{"jsonrpc":"2.0","id":ID,"result":{"content":[{"ty"#),
        line(r#"{"jsonrpc":"2.0","id":ID}"#),
        line(r#"{"jsonrpc":"2.0","id":ID,"error":"no"}"#),
        line(r#"{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"Parse error"}}"#),
        line(r#"Working...{"jsonrpc":"2.0","id":ID,"result":{"content":[]}}"#),
    ];
    let folders = each_transport().await;
    let each = folders.iter().flat_map(|folder| cases.iter().map(move |call| (folder, call)));
    let failing = each.map(|(folder, call)| async move {
        let outcome = finish(folder, &json!([call])).await;
        assert!(!outcome.fails(1).stderr.contains("timed out"), "{call}: {}", outcome.stderr);
    });
    futures_util::future::join_all(failing).await;
}

#[tokio::test]
async fn a_server_may_log_its_messages_on_stdout() {
    let answer = r#"{"jsonrpc":"2.0","id":ID,"result":{"structuredContent":{"a":1}}}"#;
    let other = answer.replace(":1", ":2");
    let line = format!("sending {other}\n{{\"level\":\"info\",\"id\":ID}}\n{answer}");
    let found = results(&with_shop(&["parrot"]), json!([["say", { "line": line }]])).await;
    assert_eq!(found, json!([{ "a": 1 }]));
}

#[tokio::test]
async fn a_tool_that_is_listed_badly_spoils_no_other() {
    let calls = json!([["say"], ["bare"], ["odd"], ["broken"]]);
    let found = results(&with_shop(&["parrot", "untidy"]), calls).await;
    assert_eq!(found.as_array().unwrap()[..3], ["well"; 3]);
    assert_failed(&found[3], "there is no tool `broken`");
}
