//! Journals that were stored earlier. `tests/release` has more of version 1.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use fml_runtime::model::{Request, Response};
use fml_runtime::{Builder, Runtime};
use fml_tests::Folder;
use fml_tests::plans::run::calls::{Params, run};
use serde_json::{Value, json};

const FIRST: &str = include_str!("../../journals/calls.v1.jsonl");
const TOKEN: &str = "tok/\"hunter\"";

/// What `calls.fml` needs, and a count of the requests and calls that are made.
fn shop(folder: &Folder) -> (Builder, Arc<AtomicUsize>) {
    let made = Arc::new(AtomicUsize::new(0));
    let (requests, calls) = (Arc::clone(&made), Arc::clone(&made));
    let model = move |_: &Request| {
        requests.fetch_add(1, Ordering::SeqCst);
        Ok(Response::text(r#"{"price": 9}"#))
    };
    let tool = move |_: Value| std::future::ready(Ok(calls.fetch_add(1, Ordering::SeqCst) + 100));
    folder.write("notes.txt", "Mind the gap.");
    let builder = (Runtime::builder().isolated().env("SHOP_TOKEN", TOKEN).resources(folder.path()))
        .named_model("openai-compat/test", model)
        .model_name("openai-compat/test")
        .tool("rate", "Today's rate", tool.clone())
        .tool("stock", "How many are left", tool);
    (builder.journal(folder.path().join("j")), made)
}

async fn price(builder: Builder, skus: &[&str]) -> i64 {
    let params = Params { skus: skus.iter().map(|it| it.to_string()).collect(), ..Params::new() };
    run(&builder.build().unwrap(), params).await.unwrap().advise.price
}

#[tokio::test]
async fn an_upgrade_that_is_cut_off_anywhere_loses_nothing() {
    let folder = Folder::new();
    folder.write("j", FIRST);
    assert_eq!(price(shop(&folder).0, &["a", "bcd"]).await, 5);
    let upgraded = folder.read("j");
    assert!(upgraded.starts_with(&FIRST.replacen(":1}", ":2}", 1)));
    for length in (FIRST.len()..upgraded.len()).step_by(61) {
        folder.write("j", &upgraded[..length]);
        let (builder, made) = shop(&folder);
        assert_eq!(price(builder, &["a", "bcd"]).await, 5);
        assert_eq!(made.load(Ordering::SeqCst), 0, "cut at {length}");
    }
}

#[tokio::test]
async fn the_entries_of_version_1_follow_their_requests_too() {
    let folder = Folder::new();
    folder.write("j", format!("\u{feff}{}", FIRST.replace('\n', "\r\n")));
    let (builder, made) = shop(&folder);
    assert_eq!(price(builder, &["new", "bcd", "a"]).await, 9);
    // One call for the new item, and the two requests that are shown its result.
    assert_eq!(made.load(Ordering::SeqCst), 3);
    assert!(folder.read("j").starts_with("\u{feff}{\"fml_journal\":2}\r\n"));
}

#[tokio::test]
async fn the_entries_of_version_1_match_under_any_settings() {
    let folder = Folder::new();
    folder.write("j", FIRST);
    for seed in [1, 1, 2] {
        let (builder, made) = shop(&folder);
        assert_eq!(price(builder.seed(seed).temperature(0.5), &["a", "bcd"]).await, 5);
        assert_eq!(made.load(Ordering::SeqCst), 0);
    }
}

/// Journals must open in every later release, so this file is never recorded again.
#[tokio::test]
async fn a_journal_of_version_2_replays() {
    let mut command = crate::support::plan(&Folder::new(), "journal/shared");
    let journal = concat!(env!("CARGO_MANIFEST_DIR"), "/journals/shared.v2.jsonl");
    command.current_dir(env!("CARGO_MANIFEST_DIR")).args(["--count=2", "--replay", journal]);
    let output = command.arg("--document").arg("A long text. ".repeat(100)).output().await.unwrap();
    let output = fml_tests::Outcome::from(output).json();
    assert_eq!(output["as_resource"], json!(["answer", "answer"]));
}
