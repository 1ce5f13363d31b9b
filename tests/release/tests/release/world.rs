//! The model, tool server and files that the plans meet.
//!
//! The tools' names, descriptions and schemas are part of each request in the journals.

use std::future::pending;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Json, Router, routing};
use fml_tests::model_server::{ModelServer, Reply, Seen};
use fml_tests::{Folder, Outcome};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::process::Command;

pub const TOKEN: &str = "Zk9&<x> \"q\"/é+7";
pub const PATIENCE: Duration = Duration::from_secs(120);

/// What goes wrong with the prompts and calls that hold a text.
#[derive(Clone, Copy)]
pub enum Trouble {
    None,
    Rejects(&'static str),
    Hangs(&'static str),
    /// Prose, then JSON that fails the `@assert`, then a good answer.
    Stumbles(&'static str),
    Rambles(&'static str),
}

pub struct World {
    pub model: ModelServer,
    shop: Arc<Shop>,
    shop_url: String,
}

struct Shop {
    mark: Mark,
    trouble: Trouble,
    calls: Mutex<Vec<String>>,
}

/// What tells one answer from another.
#[derive(Clone, Copy)]
enum Mark {
    /// The number of the run, and then that of the request, so equal requests get unequal answers.
    Serial(usize),
    Fresh,
}

impl Mark {
    fn on(self, what: &str, number: usize) -> String {
        match self {
            Self::Serial(run) => format!("{what}-{run}-{number}"),
            Self::Fresh => format!("fresh {what}"),
        }
    }
}

impl World {
    /// Where all goes well, and every answer is "fresh".
    pub async fn new() -> Self {
        Self::start(Mark::Fresh, Trouble::None).await
    }

    pub async fn numbered(run: usize, trouble: Trouble) -> Self {
        Self::start(Mark::Serial(run), trouble).await
    }

    async fn start(mark: Mark, trouble: Trouble) -> Self {
        let shop = Arc::new(Shop { mark, trouble, calls: Mutex::default() });
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let shop_url = format!("http://{}/mcp", listener.local_addr().unwrap());
        let router = Router::new().route("/mcp", routing::post(mcp)).with_state(Arc::clone(&shop));
        tokio::spawn(axum::serve(listener, router).into_future());
        let model = ModelServer::start(move |seen| answer(seen, mark, trouble)).await;
        Self { model, shop, shop_url }
    }

    /// Each call so far, as its tool's name and its arguments.
    pub fn calls(&self) -> Vec<String> {
        self.shop.calls.lock().unwrap().clone()
    }

    pub fn program(&self, folder: &Folder, plan: &str) -> Command {
        let mut command = offline(folder, plan);
        command.envs(self.model.env()).env("SHOP_URL", &self.shop_url);
        command
    }
}

/// A plan's program, with no model, key or tool server.
pub fn offline(folder: &Folder, plan: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_released-plan"));
    command.current_dir(folder.path()).kill_on_drop(true);
    command.env_clear().env("TEST_PLAN", plan).env("SHOP_TOKEN", TOKEN);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

pub async fn finish(command: &mut Command) -> Outcome {
    let output = tokio::time::timeout(PATIENCE, command.output()).await;
    output.expect("the program hangs").unwrap().into()
}

/// A folder with the plans' resources and tools.
pub fn furnished() -> Folder {
    let folder = Folder::new();
    folder.write("notes.txt", "Mind the gap.\n");
    folder.write("logo.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR");
    folder.write("terms.pdf", b"%PDF-1.4\n\xe2\xe3\n%%EOF\n");
    folder.write("stock.csv", "sku,left\na,0\nb,3\na,0\nc,0\n");
    let tools =
        json!({ "mcpServers": { "shop": { "url": "${SHOP_URL}" } }, "collections": { "fs": {} } });
    folder.write("tools.json", tools.to_string());
    folder
}

fn answer(seen: &Seen, mark: Mark, trouble: Trouble) -> Reply {
    let is_about = |text| seen.user[0].contains(text);
    match trouble {
        Trouble::Rejects(text) if is_about(text) => return Reply::error(400, "not this one"),
        Trouble::Hangs(text) if seen.prompt.contains(text) => return Reply::never(),
        Trouble::Rambles(text) if is_about(text) => return Reply::text("Well, it depends."),
        Trouble::Stumbles(text) if is_about(text) && seen.turns < 2 => {
            return Reply::text(["Let me see.", r#"{"answer": "unfit"}"#][seen.turns]);
        }
        _ => {}
    }
    let said = mark.on("answer", seen.number);
    let stock = || ("shop_stock", json!({ "sku": "a" }));
    let may_call = !seen.tools.is_empty() && seen.results.is_empty();
    match &seen.prompt {
        prompt if may_call && prompt.contains("Look things up.") => Reply::calls([
            stock(),
            stock(),
            ("shop_broken", json!({})),
            ("shop_photo", json!({})),
            ("shop_manual", json!({})),
            ("shop_stock", json!({ "sku": 7 })),
            ("shop_unheard_of", json!({})),
        ]),
        prompt if may_call && prompt.contains("Look again.") => Reply::calls([stock()]),
        prompt if may_call && prompt.contains("Echo ") => {
            Reply::call("shop_echo", json!({ "text": TOKEN }))
        }
        prompt if let Some((_, rest)) = prompt.split_once("Repeat ") => Reply::text(rest),
        prompt if prompt.contains("Choose.") => Reply::json(json!({ "tool": "import" })),
        prompt if prompt.contains("Extra ") && seen.schema.is_some() => Reply::json(said.into()),
        _ if seen.schema.is_some() => Reply::json(json!({ "answer": said })),
        _ => Reply::text(said),
    }
}

/// An MCP server of the handshake's era.
async fn mcp(State(shop): State<Arc<Shop>>, Json(message): Json<Value>) -> Response {
    let Some(id) = message.get("id") else { return StatusCode::ACCEPTED.into_response() };
    let params = &message["params"];
    let (key, outcome) = match message["method"].as_str().unwrap() {
        "initialize" => (
            "result",
            json!({
                "protocolVersion": "2025-06-18",
                "capabilities": { "tools": {} },
                "serverInfo": { "name": "shop", "version": "1" },
            }),
        ),
        "tools/list" => ("result", json!({ "tools": tools() })),
        "tools/call" => {
            ("result", shop.call(params["name"].as_str().unwrap(), &params["arguments"]).await)
        }
        _ => ("error", json!({ "code": -32601, "message": "no such method" })),
    };
    Json(json!({ "jsonrpc": "2.0", "id": id, key: outcome })).into_response()
}

fn tools() -> Value {
    let tool = |name: &str, properties: Value| {
        let schema = json!({ "type": "object", "properties": properties });
        json!({ "name": name, "description": format!("The {name} tool."), "inputSchema": schema })
    };
    let sku = || json!({ "sku": { "type": "string" } });
    // What providers need converted must not change a request's hash.
    let dated = json!({
        "pages": { "type": "array", "items": [{ "type": "integer" }, { "type": "integer" }] },
        "zoom": { "type": "number", "minimum": 0, "exclusiveMinimum": true },
        "word": { "type": "string", "pattern": "^\\p{L}+$" },
    });
    json!([
        tool("rate", json!({})),
        tool("stock", sku()),
        tool("order", sku()),
        tool("echo", json!({})),
        tool("broken", json!({})),
        tool("photo", json!({})),
        tool("manual", dated),
    ])
}

impl Shop {
    async fn call(&self, name: &str, arguments: &Value) -> Value {
        let call = format!("{name} {arguments}");
        let serial = {
            let mut calls = self.calls.lock().unwrap();
            calls.push(call.clone());
            self.mark.on("result", calls.len())
        };
        let text = |text: &str| json!({ "type": "text", "text": text });
        let failure = json!({ "content": [text("out of order")], "isError": true });
        match (self.trouble, name) {
            (Trouble::Hangs(part), _) if call.contains(part) => pending().await,
            (Trouble::Rejects(part), _) if call.contains(part) => failure,
            (_, "broken") => failure,
            (_, "echo") => json!({ "content": [text(&arguments.to_string())] }),
            (_, "photo") => {
                let data = "iVBORw0KGgoAAAANSUhEUg==";
                let image = json!({ "type": "image", "data": data, "mimeType": "image/png" });
                json!({ "content": [text(&serial), image] })
            }
            (_, "manual") => {
                json!({ "content": [text("Press the button.")], "structuredContent": { "pages": 1 } })
            }
            _ => {
                let result = json!({ "sku": arguments["sku"], "serial": serial });
                json!({ "content": [text(&result.to_string())], "structuredContent": result })
            }
        }
    }
}
