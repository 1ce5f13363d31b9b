//! Tools and resources.

mod config;
mod content;
mod dotenv;
mod files;
mod guards;
mod http;
mod mcp;
mod messages;
mod model;
mod network;
mod outages;
mod postgres;
mod reference;
mod resources;
mod secrets;
mod triggers;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Router;
use fml_runtime::model::{Request, Response};
use fml_runtime::{Builder, Runtime};
use fml_tests::Folder;
use fml_tests::model_server::{ModelServer, Reply};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::process::Command;

use crate::support::{Finish, plan};

/// The entry of `tools.json` for the test server, which logs to `shop.log` in the folder.
fn shop(folder: &Folder, modes: &[&str]) -> Value {
    let mut args = vec![json!(folder.path().join("shop.log"))];
    args.extend(modes.iter().map(|mode| json!(mode)));
    json!({ "command": env!("CARGO_BIN_EXE_shop"), "args": args })
}

/// A folder whose `tools.json` names the test server as `shop`.
fn with_shop(modes: &[&str]) -> Folder {
    let folder = Folder::new();
    let tools = json!({ "mcpServers": { "shop": shop(&folder, modes) }, "search": "shop:echo" });
    folder.write("tools.json", tools.to_string());
    folder
}

fn with_tools(tools: &Value) -> Folder {
    let folder = Folder::new();
    folder.write("tools.json", tools.to_string());
    folder
}

/// The program that makes these calls, each a tool's name and its arguments.
fn calling(folder: &Folder, calls: &Value) -> Command {
    let mut command = plan(folder, "tools/calls");
    command.arg("--calls").arg(calls.to_string());
    command
}

/// What each call gives.
async fn results(folder: &Folder, calls: Value) -> Value {
    calling(folder, &calls).finish().await.json()["results"].take()
}

/// The call that has the parrot send this result.
fn saying(result: impl std::fmt::Display) -> Value {
    json!(["say", { "line": format!(r#"{{"jsonrpc":"2.0","id":ID,"result":{result}}}"#) }])
}

/// A model for `tools/asks` and `tools/asks_db`. It makes the call that its prompt holds, and
/// answers with what it was told.
async fn relay() -> ModelServer {
    ModelServer::start(|seen| match (seen.turns, serde_json::from_str::<Value>(&seen.user[0])) {
        (0, Ok(call)) => Reply::call(call[0].as_str().unwrap(), call[1].clone()),
        _ if let Some(result) = seen.results.first() => Reply::text(&result.content),
        _ => Reply::text("done"),
    })
    .await
}

/// The program whose `model` makes one call. It offers the server `shop`, or else the collection `db`.
fn asking(folder: &Folder, model: &ModelServer, tool: &str, arguments: Value) -> Command {
    let name = if tool.starts_with("shop_") { "tools/asks" } else { "tools/asks_db" };
    let mut command = plan(folder, name);
    command.envs(model.env()).arg("--call").arg(json!([tool, arguments]).to_string());
    command
}

/// A folder whose `tools.json` has one collection, `db`.
fn with_collection(tool_type: &str, params: Value) -> Folder {
    with_tools(&json!({ "collections": { "db": { "tool_type": tool_type, "params": params } } }))
}

#[track_caller]
fn assert_failed(result: &Value, text: &str) {
    let message = result["failed"].as_str().unwrap_or_default();
    assert!(message.contains(text), "no failure with {text:?} in {result}");
}

/// The requests that a model has had.
type Requests = Arc<Mutex<Vec<Request>>>;

/// A runtime in the folder, whose model gives `replies` in turn and then says "done".
fn scripted(folder: &Folder, replies: Vec<Response>) -> (Builder, Requests) {
    let requests = Requests::default();
    let seen = Arc::clone(&requests);
    let model = move |request: &Request| {
        let mut seen = seen.lock().unwrap();
        seen.push(request.clone());
        Ok(replies.get(seen.len() - 1).cloned().unwrap_or_else(|| Response::text("done")))
    };
    let builder = Runtime::builder().model(model).resources(folder.path());
    match folder.has("tools.json") {
        true => (builder.tools_file(folder.path().join("tools.json")), requests),
        false => (builder, requests),
    }
}

/// Serves on a free port of loopback, and gives `127.0.0.1:PORT`.
async fn listen(router: Router) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    tokio::spawn(axum::serve(listener, router).into_future());
    address
}

async fn eventually(what: &str, holds: impl Fn() -> bool) {
    let waiting = async {
        while !holds() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), waiting).await.expect(what);
}

/// Where `.ci/services` has put a real service.
pub fn service(variable: &str) -> String {
    std::env::var(variable).unwrap_or_else(|_| panic!("{variable} is not set: run .ci/services"))
}
