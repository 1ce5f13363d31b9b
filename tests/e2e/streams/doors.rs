//! Partial answers on `--events`, over HTTP and on a terminal.

use std::sync::Arc;

use fml_tests::Folder;
use fml_tests::model_server::{ModelServer, Reply};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::sync::Notify;

use super::{NOTE, whole_note};
use crate::support::{Finish, PLAN_BINARY, plan};

/// A model that stops in the middle of its title until the gate opens.
pub(super) async fn gated() -> (ModelServer, Arc<Notify>) {
    let gate = Arc::new(Notify::new());
    (ModelServer::replying([Reply::text(NOTE).in_pieces(8).held_at('¶', &gate)]).await, gate)
}

/// The plan as a service, and its address.
pub(super) async fn serve(folder: &Folder, name: &str, server: &ModelServer) -> (Child, String) {
    let mut child =
        plan(folder, name).args(["--serve", "127.0.0.1:0"]).envs(server.env()).spawn().unwrap();
    let line =
        BufReader::new(child.stderr.take().unwrap()).lines().next_line().await.unwrap().unwrap();
    (child, line.strip_prefix("listening on ").expect(&line).to_owned())
}

fn events(stdout: &str) -> Vec<Value> {
    stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn data_of(events: &[Value], name: &str) -> Vec<Value> {
    events.iter().filter(|it| it["event"] == name).map(|it| it["data"].clone()).collect()
}

#[tokio::test]
async fn events_are_printed_as_they_happen() {
    let (folder, (server, gate)) = (Folder::new(), gated().await);
    let mut child = plan(&folder, "streams/note")
        .args(["--events", "--output=out.json"])
        .envs(server.env())
        .spawn()
        .unwrap();
    let (mut lines, mut all) = (BufReader::new(child.stdout.take().unwrap()).lines(), Vec::new());
    while let Some(line) = lines.next_line().await.unwrap() {
        all.extend(events(&line));
        if line.contains("\"partial\"") {
            gate.notify_one();
        }
    }
    assert!(child.wait().await.unwrap().success());
    assert_eq!(
        all[0],
        json!({"event": "progress", "data": {"session": "note", "event": "session_started"}})
    );
    let partials = data_of(&all, "partial");
    assert_eq!(partials[0], json!({"session": "note", "item": null, "value": {"title": "Tides "}}));
    assert_eq!(partials.last().unwrap()["value"], whole_note());
    let output = json!({"note": whole_note()});
    assert_eq!(all.last().unwrap(), &json!({"event": "output", "data": output}));
    assert_eq!(events(&folder.read("out.json")), [output]);
}

#[tokio::test]
async fn events_end_in_an_error_whenever_the_program_fails() {
    let (folder, server) =
        (Folder::new(), ModelServer::replying([Reply::text("ok"), Reply::error(400, "no")]).await);
    let failed = plan(&folder, "streams/essay").arg("--events").envs(server.env()).finish().await;
    let last = events(&failed.exits(1).stdout).pop().unwrap();
    assert_eq!(
        (&last["event"], &last["data"]["error"]["kind"]),
        (&json!("error"), &json!("model"))
    );
    assert_eq!(last["data"]["outputs"], json!({"outline": "ok"}));
    let refused = plan(&folder, "streams/essay").arg("--events").finish().await;
    assert_eq!(data_of(&events(&refused.exits(2).stdout), "error").len(), 1);
}

#[tokio::test]
async fn a_dry_run_and_a_batch_have_events_too() {
    let folder = Folder::new();
    let mut batch = plan(&folder, "streams/essay");
    let outcome = batch
        .args(["--events", "--dry-run", "--batch=-"])
        .finish_with("{\"parts\":2}\n{\"parts\":\"x\"}\n")
        .await;
    let all = events(&outcome.exits(1).stdout);
    let partials =
        [0, 1].map(|item| json!({"line": 1, "session": "parts", "item": item, "value": "<parts>"}));
    assert_eq!(data_of(&all, "partial"), partials);
    assert_eq!(data_of(&all, "output")[0]["output"]["parts"], json!(["<parts>", "<parts>"]));
    assert_eq!(data_of(&all, "error")[0]["line"], 2);
}

#[tokio::test]
async fn a_run_ends_though_nobody_reads_its_events() {
    let (folder, server) = (
        Folder::new(),
        ModelServer::replying([Reply::text("x".repeat(200_000)).in_pieces(50_000)]).await,
    );
    let mut child = plan(&folder, "streams/essay")
        .args(["--events", "--parts=40"])
        .envs(server.env())
        .spawn()
        .unwrap();
    let mut stderr = BufReader::new(child.stderr.take().unwrap()).lines();
    while !stderr.next_line().await.unwrap().unwrap().starts_with("parts: finished") {}
    let mut stdout = String::new();
    child.stdout.take().unwrap().read_to_string(&mut stdout).await.unwrap();
    let all = events(&stdout);
    assert!((1..30).contains(&data_of(&all, "partial").len()));
    assert_eq!(data_of(&all, "output")[0]["parts"].as_array().unwrap().len(), 40);
}

#[tokio::test]
async fn over_http_they_are_partial_events() {
    let (folder, (server, gate)) = (Folder::new(), gated().await);
    let (_child, url) = serve(&folder, "streams/note", &server).await;
    #[allow(deprecated)]
    drop(rustls::crypto::ring::default_provider().install_default());
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let post = || client.post(format!("{url}/run"));
    let (mut response, mut text) =
        (post().header("accept", "text/event-stream").send().await.unwrap(), String::new());
    while let Some(chunk) = response.chunk().await.unwrap() {
        text += str::from_utf8(&chunk).unwrap();
        if text.contains("event: partial\ndata: {\"session\":\"note\",\"item\":null,\"value\":{\"title\":\"Tides \"}}\n\n") {
            gate.notify_one();
        }
    }
    assert!(
        text.ends_with(&format!("event: output\ndata: {}\n\n", json!({"note": whole_note()}))),
        "{text}"
    );
    assert!(post().send().await.unwrap().status().is_success());
    assert!(!server.requests()[1].streams);
}

#[tokio::test]
#[ignore = "needs Python"]
async fn a_terminal_shows_the_text_so_far() {
    let (folder, (server, gate)) = (Folder::new(), gated().await);
    let mut command = Command::new("python3");
    command
        .args(["-c", "import pty, sys; pty.spawn(sys.argv[1:])", PLAN_BINARY])
        .current_dir(folder.path());
    command
        .envs(server.env())
        .env("TEST_PLAN", "streams/note")
        .env("TERM", "xterm")
        .kill_on_drop(true);
    let mut child = command
        .stdin(std::process::Stdio::piped())
        .stdout(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    let (mut lines, mut was_shown) = (BufReader::new(child.stdout.take().unwrap()), false);
    let watch = async {
        let mut screen = Vec::new();
        while lines.read_buf(&mut screen).await.unwrap() > 0 {
            if !was_shown && String::from_utf8_lossy(&screen).contains("│ title: Tides") {
                was_shown = true;
                gate.notify_one();
            }
        }
    };
    tokio::time::timeout(std::time::Duration::from_secs(60), watch).await.unwrap();
    assert!(was_shown);
}
