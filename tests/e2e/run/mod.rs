//! Running plans: scheduling, the command line, failures, the journal and batches.

mod annotations;
mod batch;
mod command_line;
mod conversation;
mod failure;
mod journal;
mod library;
mod parameters;
mod replay;
mod scheduling;

use fml_tests::Folder;
use fml_tests::model_server::{ModelServer, Reply, Seen};
use serde_json::{Value, json};
use tokio::process::{Child, Command};

/// The program of `plans/run/{name}.fml`, with `server` as its model.
fn program(folder: &Folder, name: &str, server: &ModelServer) -> Command {
    let mut command = crate::support::plan(folder, &format!("run/{name}"));
    command.envs(server.env());
    command
}

/// A good answer to each prompt of `graph.fml` and `fan_out.fml`.
fn answer(seen: &Seen) -> Reply {
    let prompt = seen.user[0].lines().next().unwrap();
    match prompt.split_once(": ") {
        Some((_, item)) => Reply::json(json!({"name": item.to_uppercase()})),
        None if prompt.starts_with("Quick") => Reply::json(json!({"n": 7})),
        None if prompt == "Gated." => Reply::json(json!({"why": "asked"})),
        None => Reply::text("ok"),
    }
}

/// The `--items` of `fan_out.fml`, and the output that [`answer`] leads to.
fn items(count: usize) -> (String, Value) {
    let names = || (0..count).map(|index| format!("i{index}"));
    let each: Value = names().map(|name| json!({"name": name.to_uppercase()})).collect();
    (names().collect::<Value>().to_string(), json!({"each": each, "sum": "ok"}))
}

async fn interrupt(child: &Child) {
    let id = child.id().unwrap().to_string();
    assert!(Command::new("kill").args(["-INT", &id]).status().await.unwrap().success());
}
