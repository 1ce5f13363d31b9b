//! A fault of the machinery fails the work that met it. No model is told, and no journal keeps it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering};
use std::time::Duration;

use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn};
use axum::response::IntoResponse;
use axum::{Json, Router};
use fml_tests::Folder;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::process::{Child, Command};
use tokio::sync::watch;

use super::messages::parrot_router;
use super::{asking, calling, listen, relay, with_collection, with_shop, with_tools};
use crate::support::{Finish, plan};

/// Passes connections on to a server. While it is shut, it breaks them.
pub struct Gate {
    pub address: String,
    is_open: watch::Sender<bool>,
}

impl Gate {
    pub async fn before(server: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (address, server) = (listener.local_addr().unwrap().to_string(), server.to_owned());
        let (is_open, state) = watch::channel(true);
        tokio::spawn(async move {
            while let Ok((mut near, _)) = listener.accept().await {
                let (mut far, mut state) =
                    (TcpStream::connect(&server).await.unwrap(), state.clone());
                tokio::spawn(async move {
                    tokio::select! {
                        biased;
                        _ = state.wait_for(|is_open| !is_open) => {}
                        _ = copy_bidirectional(&mut near, &mut far) => {}
                    }
                });
            }
        });
        Self { address, is_open }
    }

    pub fn shut(&self) {
        self.is_open.send_replace(false);
    }

    pub fn open(&self) {
        self.is_open.send_replace(true);
    }
}

/// `tools/asks` or `tools/asks_db` as a service.
pub struct Served {
    url: String,
    client: reqwest::Client,
    _child: Child,
}

impl Served {
    pub async fn start(command: &mut Command) -> Self {
        let mut child = command.args(["--serve", "127.0.0.1:0"]).spawn().unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
        let line = lines.next_line().await.unwrap().unwrap();
        let url = line.strip_prefix("listening on ").expect(&line).to_owned();
        #[allow(deprecated)]
        drop(rustls::crypto::ring::default_provider().install_default());
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        Self { url, client, _child: child }
    }

    /// The status of a run whose model makes this call.
    pub async fn run(&self, call: Value) -> u16 {
        let request = self.client.post(format!("{}/run", self.url)).json(&json!({ "call": call }));
        request.send().await.unwrap().status().as_u16()
    }

    /// Asks for `/health` until it has this status, and gives its body.
    pub async fn await_health(&self, status: u16) -> Value {
        let asking = async {
            loop {
                let response =
                    self.client.get(format!("{}/health", self.url)).send().await.unwrap();
                if response.status() == status {
                    return response.json().await.unwrap();
                }
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
        };
        tokio::time::timeout(Duration::from_secs(30), asking).await.expect("health never changed")
    }
}

#[tokio::test]
async fn a_crash_fails_the_lines_that_met_it_and_the_others_wait_for_the_server() {
    let (folder, model) = (with_shop(&["parrot"]), relay().await);
    let line = |n| json!({ "call": [if n == 3 { "shop_die" } else { "shop_say" }, { "n": n }] });
    folder.write("lines", (1..=100).map(|n| format!("{}\n", line(n))).collect::<String>());
    let run = async || {
        let mut command = plan(&folder, "tools/asks");
        command.envs(model.env()).args(["--batch=lines", "--journal=j", "--concurrency=2"]);
        let outcome = command.finish().await;
        let lines = outcome.exits(1).stdout.lines().map(|line| line.parse::<Value>().unwrap());
        lines.filter(|line| line.get("error").is_some()).collect::<Vec<_>>()
    };
    let failed = run().await;
    assert!(failed.len() < 50 && failed.iter().any(|it| it["line"] == 3), "{failed:#?}");
    assert!(failed.iter().all(|it| it["error"]["message"].to_string().contains("exit status: 7")));
    assert_eq!(folder.read("shop.log").matches("start").count(), 2);
    run().await;
    assert_eq!(folder.read("shop.log").matches("die").count(), 2);
    let results = model.requests().into_iter().flat_map(|seen| seen.results);
    assert!(results.into_iter().all(|result| result.content == "well"));
}

#[tokio::test]
async fn a_script_cannot_catch_a_crash() {
    let outcome = calling(&with_shop(&[]), &json!([["die"]])).finish().await;
    outcome.fails(1).says("exit status: 7").says("the ledger is corrupt");
    let in_a_transformer = plan(&with_shop(&["parrot"]), "tools/rescues").finish().await;
    in_a_transformer.fails(1).says("exit status: 7");
}

#[tokio::test]
async fn a_model_is_not_told_of_a_server_that_hangs() {
    let (folder, model) = (with_shop(&[]), relay().await);
    let outcome =
        asking(&folder, &model, "shop_hang", json!({})).arg("--timeout=4s").finish().await;
    outcome.fails(1).says("timed out after 4s");
    assert_eq!(model.count(), 1);
}

#[tokio::test]
async fn health_says_so_while_a_server_cannot_be_started_again() {
    let (folder, model) = (with_shop(&["parrot"]), relay().await);
    let served = Served::start(plan(&folder, "tools/asks").envs(model.env())).await;
    let down = folder.write("down", "");
    assert_eq!(served.run(json!(["shop_die", {}])).await, 500);
    assert_eq!(served.await_health(503).await, json!({ "status": "down", "down": ["shop"] }));
    assert_eq!(served.run(json!(["shop_say", {}])).await, 500);
    let starts = folder.read("shop.log").matches("start").count();
    assert!((3..30).contains(&starts), "{starts}");

    std::fs::remove_file(down).unwrap();
    served.await_health(200).await;
    assert_eq!(served.run(json!(["shop_say", {}])).await, 200);
}

fn with_remote(address: &str) -> Folder {
    with_tools(&json!({ "mcpServers": { "shop": { "url": format!("http://{address}/events") } } }))
}

#[tokio::test]
async fn a_remote_server_is_reached_again_after_a_broken_connection() {
    let (gate, model) = (Gate::before(&listen(parrot_router()).await).await, relay().await);
    let folder = with_remote(&gate.address);
    let served = Served::start(plan(&folder, "tools/asks").envs(model.env())).await;
    gate.shut();
    assert_eq!(served.run(json!(["shop_say", {}])).await, 500);
    served.await_health(503).await;
    gate.open();
    assert_eq!(served.run(json!(["shop_say", {}])).await, 200);
    assert_eq!(model.count(), 1 + 3);
}

#[tokio::test]
async fn what_a_gateway_says_is_no_answer_but_a_lost_session_is_opened_again() {
    // The status of the next call, which the server then does not see.
    let next = Arc::new(AtomicU16::new(0));
    let status = Arc::clone(&next);
    let gateway = move |request: Request, next: Next| {
        let status = Arc::clone(&status);
        async move {
            let (head, body) = request.into_parts();
            let body = axum::body::to_bytes(body, usize::MAX).await.unwrap();
            let is_call = String::from_utf8_lossy(&body).contains("tools/call");
            if is_call && let Ok(status) = StatusCode::from_u16(status.swap(0, Ordering::SeqCst)) {
                let error = json!({ "code": -32000, "message": "No valid session" });
                return (status, Json(json!({ "jsonrpc": "2.0", "error": error }))).into_response();
            }
            let response = next.run(Request::from_parts(head, body.into())).await;
            ([("mcp-session-id", "1")], response).into_response()
        }
    };
    let folder = with_remote(&listen(parrot_router().layer(from_fn(gateway))).await);
    let model = relay().await;
    for (status, code) in [(502, 1), (429, 1), (401, 1), (202, 1), (404, 0), (400, 0)] {
        next.store(status, Ordering::SeqCst);
        let mut command = asking(&folder, &model, "shop_say", json!({}));
        let outcome = command.arg("--timeout=20s").finish().await;
        assert!(!outcome.exits(code).stderr.contains("timed out"), "{status}");
    }
    assert!(model.requests().iter().flat_map(|seen| &seen.results).all(|it| !it.is_error));
}

#[tokio::test]
async fn a_dead_site_is_an_answer_unless_it_is_one_that_the_collection_is_for() {
    let (gate, model) = (Gate::before(&listen(Router::new()).await).await, relay().await);
    gate.shut();
    let fetch = json!({ "method": "GET", "url": format!("http://{}", gate.address) });
    for (params, code) in [(json!({}), 0), (json!({ "allow_hosts": gate.address }), 1)] {
        let folder = with_collection("http", params);
        asking(&folder, &model, "db_http_fetch", fetch.clone()).finish().await.exits(code);
    }
    assert_eq!(model.count(), 3 + 1);
}
