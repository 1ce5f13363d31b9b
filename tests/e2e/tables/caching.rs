//! What is marked for a provider's prompt cache, and in what order it is sent.

use std::time::Duration;

use fml_tests::Folder;
use fml_tests::model_server::{ModelServer, Reply, Seen};
use serde_json::Value;

use super::program;
use crate::support::Finish;

const MODELS: [&str; 2] = ["--model=anthropic/claude-opus-5-5", "--model=openai/gpt-5.6"];
const THREE: &str = "--items=[\"a\",\"b\",\"c\"]";

fn long() -> String {
    "Refunds take ten days.\n".repeat(300)
}

async fn requests(arguments: &[&str]) -> Vec<Seen> {
    let server = ModelServer::start(|_| Reply::text("ok").after(Duration::from_millis(100))).await;
    program(&Folder::new(), "policy", &server).args(arguments).finish().await.exits(0);
    server.requests()
}

/// The texts of the blocks that end a cached prefix.
fn marked(json: &Value) -> Vec<&str> {
    match json {
        Value::Array(items) => items.iter().flat_map(marked).collect(),
        Value::Object(fields) if fields.contains_key("text") => {
            let is_marked = ["cache_control", "prompt_cache_breakpoint"]
                .iter()
                .any(|it| fields.contains_key(*it));
            json["text"].as_str().filter(|_| is_marked).into_iter().collect()
        }
        Value::Object(fields) => fields.values().flat_map(marked).collect(),
        _ => Vec::new(),
    }
}

#[tokio::test]
async fn what_items_share_is_written_once_and_then_read() {
    for model in MODELS {
        let all = requests(&[model, THREE, "--policy", &long()]).await;
        for seen in &all {
            assert_eq!(marked(&seen.body), ["Be brief.", &long()]);
            assert!(seen.body.get("cache_control").is_none());
        }
        assert!(all[0].precedes(&all[1]) && all[0].precedes(&all[2]) && all[1].overlaps(&all[2]));
        assert_eq!(all[0].body["prompt_cache_key"], all[2].body["prompt_cache_key"]);
    }
}

#[tokio::test]
async fn a_long_system_text_is_shared_too() {
    for model in MODELS {
        let all = requests(&[model, THREE, "--rules", &long()]).await;
        assert!(
            all.iter().all(|seen| marked(&seen.body) == [&seen.system] && seen.system.len() > 6000)
        );
        assert!(all[0].precedes(&all[1]));
    }
}

#[tokio::test]
async fn nothing_is_written_that_no_other_request_starts_with() {
    let unlike = serde_json::json!([format!("a{}", long()), format!("b{}", long())]).to_string();
    for model in MODELS {
        let alone = requests(&[model, "--items=a", "--rules", &long(), "--policy", &long()]).await;
        let apart = requests(&[model, "--items", &unlike]).await;
        assert!(apart[0].overlaps(&apart[1]));
        for seen in alone.iter().chain(&apart) {
            assert_eq!(marked(&seen.body), [""; 0]);
            let is_explicit = seen.body["prompt_cache_options"]["mode"] == "explicit";
            assert_eq!(is_explicit, model.contains("openai"));
        }
    }
}

#[tokio::test]
async fn a_model_without_breakpoints_is_sent_none() {
    let all = requests(&["--model=openai/gpt-5", THREE, "--policy", &long()]).await;
    assert!(all[0].precedes(&all[1]) && all[0].body["prompt_cache_key"].is_string());
    assert!(marked(&all[0].body).is_empty() && all[0].body.get("prompt_cache_options").is_none());
}

#[tokio::test]
async fn a_server_that_refuses_the_cache_fields_is_asked_without_them() {
    let server = ModelServer::start(|seen| match seen.body.get("prompt_cache_options") {
        Some(_) => Reply::error(400, "Unknown parameter: 'prompt_cache_options'."),
        None => Reply::text("ok"),
    })
    .await;
    let arguments = [MODELS[1], THREE, "--policy", &long()];
    program(&Folder::new(), "policy", &server).args(arguments).finish().await.exits(0);
    assert_eq!(server.count(), 4);
}
