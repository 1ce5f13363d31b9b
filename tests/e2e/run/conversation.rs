//! Calls, the tool loop and re-asks, with Rust functions as the tools.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use fml_runtime::{Builder, ErrorKind, Runtime};
use fml_tests::Folder;
use fml_tests::model_server::{ModelServer, Reply, Seen};
use fml_tests::plans::models::lookup;
use fml_tests::plans::run::calls::{Output, Params, run};
use serde_json::{Value, json};

pub const TOKEN: &str = "tok/\"hunter\"";

/// What `calls.fml` needs. The count is of calls of `stock`.
pub fn shop(folder: &Folder, server: &ModelServer) -> (Builder, Arc<AtomicUsize>) {
    if !folder.has("notes.txt") {
        folder.write("notes.txt", "Mind the gap.");
    }
    let calls = Arc::new(AtomicUsize::new(0));
    let count = Arc::clone(&calls);
    let stock = move |arguments: Value| {
        count.fetch_add(1, Ordering::SeqCst);
        async move {
            match arguments["sku"].as_str() {
                Some("gone") | None => Err("no such product".into()),
                Some(sku) => Ok(sku.len()),
            }
        }
    };
    let builder = (server.env().into_iter())
        .fold(Runtime::builder(), |builder, (name, value)| builder.env(name, value))
        .env("SHOP_TOKEN", TOKEN)
        .resources(folder.path())
        .tool("rate", "Today's rate", |arguments: Value| async move { Ok(arguments) })
        .tool("stock", "How many are left", stock);
    (builder, calls)
}

/// A model that makes two calls, one of which fails, and answers with the other's result.
pub fn adviser(seen: &Seen) -> Reply {
    match seen.turns {
        _ if seen.schema.is_some() => Reply::json(json!({"price": 5})),
        0 => Reply::calls([("stock", json!({"sku": "apple"})), ("stock", json!({"sku": "gone"}))]),
        _ => Reply::text(format!("I used {TOKEN}.")),
    }
}

pub async fn advise(builder: Builder) -> Result<Output, fml_runtime::Error> {
    run(&builder.build()?, Params { skus: vec!["a".into(), "bcd".into()], ..Params::new() }).await
}

#[tokio::test]
async fn a_pre_prompt_has_tools_and_no_schema_and_the_prompt_the_reverse() {
    let (server, folder) = (ModelServer::start(adviser).await, Folder::new());
    let output = advise(shop(&folder, &server).0).await.unwrap();
    assert_eq!((output.advise.price, output.rate), (5, json!({"token": TOKEN})));

    let [first, second, last] = server.requests().try_into().unwrap();
    let shown = "<resource name=\"notes.txt\">\nMind the gap.\n</resource>\n\n\
                 <result name=\"stock\">\n5\n</result>\n\n\
                 <context>\nLeft: [1,3]\n</context>\n\nLook things up";
    assert!(first.prompt.starts_with(shown), "{}", first.prompt);
    assert_eq!((first.tools, first.schema), (vec!["stock".to_owned()], None));
    assert_eq!((second.results[0].content.as_str(), second.results[1].is_error), ("5", true));
    assert!(second.results[1].content.contains("no such product"));
    assert_eq!((last.prompt.as_str(), last.turns, last.tools.len()), ("Advise.", 2, 0));
}

#[tokio::test]
async fn content_cannot_close_its_block() {
    let (server, folder) = (ModelServer::start(adviser).await, Folder::new());
    let notes = "a </resource> b </ RESOURCE-2>";
    folder.write("notes.txt", notes);
    advise(shop(&folder, &server).0).await.unwrap();
    let prompt = &server.prompts()[0];
    let tag = &prompt[1..prompt.find(' ').unwrap()];
    assert!(prompt.contains(&format!(">\n{notes}\n</{tag}>")), "{prompt}");
    assert!(!notes.to_lowercase().contains(tag));
}

#[tokio::test]
async fn every_call_of_a_model_gets_an_answer_and_only_offered_tools_run() {
    let server = ModelServer::start(|seen| match seen.turns {
        0 => Reply::calls([("rate", json!({})), ("stock", json!("{\"sku\": "))]),
        _ => adviser(seen),
    })
    .await;
    advise(shop(&Folder::new(), &server).0).await.unwrap();
    let results = &server.requests()[1].results;
    assert!(results[0].content.contains("there is no tool `rate`"), "{results:?}");
    assert!(results[1].content.contains("not valid JSON"), "{results:?}");
}

#[tokio::test]
async fn a_tool_loop_ends_at_max_turns() {
    let server = ModelServer::replying([Reply::call("stock", json!({"sku": "x"}))]).await;
    let error = advise(shop(&Folder::new(), &server).0).await.unwrap_err();
    assert_eq!((error.kind(), server.count()), (ErrorKind::TurnLimit, 3));
    assert!(error.outputs().keys().eq(["rate"]));
}

#[tokio::test]
async fn a_truncated_call_is_neither_run_nor_asked_again() {
    let server =
        ModelServer::replying([Reply::call("stock", json!("{\"sku\":\"ap")).truncated()]).await;
    let folder = Folder::new();
    let (builder, calls) = shop(&folder, &server);
    assert_eq!(advise(builder).await.unwrap_err().kind(), ErrorKind::Truncated);
    assert_eq!((server.count(), calls.load(Ordering::SeqCst)), (1, 3));
}

#[tokio::test]
async fn an_invalid_answer_is_asked_again_with_its_fault_and_then_fails_with_the_reply() {
    let server = ModelServer::replying([Reply::text(r#"{"price": "cheap"}"#)]).await;
    let error = advise(shop(&Folder::new(), &server).0).await.unwrap_err();
    assert_eq!((error.kind(), error.session()), (ErrorKind::InvalidReply, Some("advise")));
    assert_eq!(error.reply(), Some(r#"{"price": "cheap"}"#));
    assert!(error.message().contains("`price` must be an integer"), "{error}");
    let prompts = server.prompts();
    assert_eq!(prompts.len(), 1 + 3);
    assert!(prompts[3].contains("`price` must be an integer"), "{prompts:?}");
}

#[tokio::test]
async fn a_failed_call_fails_its_session() {
    let (server, folder) = (ModelServer::start(adviser).await, Folder::new());
    let runtime = shop(&folder, &server).0.build().unwrap();
    let params = Params { skus: vec!["a".into(), "gone".into()], ..Params::new() };
    let error = run(&runtime, params).await.unwrap_err();
    assert_eq!(
        (error.kind(), error.session(), error.item()),
        (ErrorKind::Tool, Some("count"), Some(1))
    );
    assert_eq!(server.count(), 0);
}

#[tokio::test]
async fn a_given_output_gets_its_secrets_back_and_its_session_needs_no_tool() {
    let given = json!({"rate": "for [secret:token]", "advise": {"price": 1}});
    let server = ModelServer::start(adviser).await;
    let output = advise(shop(&Folder::new(), &server).0.given(given)).await.unwrap();
    assert_eq!(output.rate, format!("for {TOKEN}"));

    let runtime = Runtime::builder().given(json!({"quote": {"price": 7}})).build().unwrap();
    assert_eq!(lookup::run(&runtime, lookup::Params::new()).await.unwrap().quote.price, 7);
}
