//! `--serve` and `--mcp`.

mod access;
mod http;
mod mcp;

use fml_tests::Folder;
use fml_tests::model_server::{ModelServer, Reply, Seen};
use reqwest::{Client, RequestBuilder, Response};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use crate::support::{Finish, plan};

/// A model for `serve/greet`, to which some names mean something.
async fn greeter() -> ModelServer {
    ModelServer::start(|seen: &Seen| {
        match seen.prompt.strip_prefix("Greet ").map(|name| name.trim_end_matches('.')) {
            None => Reply::text("Welcome"),
            Some("Never") => Reply::never(),
            Some("Broken") => Reply::error(400, "no such person"),
            Some(name) => Reply::json(json!({ "name": name })).until({
                let is_held = name == "Held";
                move |all| !is_held || all.iter().any(|seen| seen.model == "release")
            }),
        }
    })
    .await
}

async fn wait_for_greeting(model: &ModelServer, name: &str) {
    model.wait_for(|all| all.iter().any(|seen| seen.prompt.contains(name))).await;
}

async fn wait_for_cancellation(model: &ModelServer) {
    model.wait_for(|all| all.iter().all(|seen| seen.ended.is_some())).await;
}

/// Lets the greeting of "Held" through.
async fn release(model: &ModelServer) {
    let folder = Folder::new();
    let mut other = plan(&folder, "serve/greet");
    other.args(["--people", "[]", "--model", "openai-compat/release"]);
    other.envs(model.env()).finish().await.exits(0);
}

fn params(name: &str) -> Value {
    json!({ "people": [{ "name": name }] })
}

fn output(name: &str) -> Value {
    json!({ "opening": "Welcome", "greetings": [{ "name": name }] })
}

async fn terminate(child: &Child) {
    let id = child.id().unwrap().to_string();
    assert!(Command::new("sh").args(["-c", "kill $0", &id]).status().await.unwrap().success());
}

/// `serve/greet` on a free port.
struct Service {
    model: ModelServer,
    child: Child,
    url: String,
    client: Client,
    _folder: Folder,
}

impl Service {
    async fn start(env: &[(&str, &str)]) -> Self {
        let (folder, model) = (Folder::new(), greeter().await);
        let mut command = plan(&folder, "serve/greet");
        command.args(["--serve", "127.0.0.1:0"]).envs(model.env()).envs(env.iter().copied());
        let mut child = command.spawn().unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
        let line = lines.next_line().await.unwrap().unwrap();
        let url = line.strip_prefix("listening on ").expect(&line).to_owned();
        Self { model, child, url, client: client(), _folder: folder }
    }

    fn get(&self, path: &str) -> RequestBuilder {
        self.client.get(format!("{}{path}", self.url))
    }

    fn post(&self, body: impl ToString) -> RequestBuilder {
        let request = self.client.post(format!("{}/run", self.url));
        request.header("content-type", "application/json").body(body.to_string())
    }
}

pub fn client() -> Client {
    #[allow(deprecated)]
    drop(rustls::crypto::ring::default_provider().install_default());
    Client::builder().no_proxy().tls_certs_only([]).build().unwrap()
}

/// The status, and the body, which is always JSON.
pub async fn answer(request: RequestBuilder) -> (u16, Value) {
    let response: Response = request.send().await.unwrap();
    assert_eq!(response.headers()["content-type"], "application/json");
    (response.status().as_u16(), serde_json::from_slice(&response.bytes().await.unwrap()).unwrap())
}
