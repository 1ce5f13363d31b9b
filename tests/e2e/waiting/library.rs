//! A run that waits, inside a Rust program.

use std::sync::{Arc, Mutex};

use fml_runtime::model::{Message, Request, Response, ToolCall};
use fml_runtime::{Builder, ErrorKind, Pending, PendingKind, Runtime};
use fml_tests::Folder;
use fml_tests::plans::waiting::{agent, reshaped, send};
use serde_json::{Value, json};

type Calls = Arc<Mutex<Vec<Value>>>;

fn office(folder: &Folder) -> (Builder, Calls) {
    let calls = Calls::default();
    let log = Arc::clone(&calls);
    let tool = move |arguments: Value| {
        let log = Arc::clone(&log);
        async move {
            tokio::task::yield_now().await;
            log.lock().unwrap().push(arguments);
            Ok("done")
        }
    };
    let builder = Runtime::builder().isolated().journal(folder.path().join("j"));
    let builder =
        ["send", "look", "pay"].iter().fold(builder, |it, name| it.tool(*name, "", tool.clone()));
    (builder, calls)
}

async fn send(runtime: &Runtime, ids: &[i64]) -> Result<Value, Vec<Pending>> {
    let letters: Vec<_> = ids.iter().map(|id| json!({ "id": id, "text": "Hello" })).collect();
    let params = serde_json::from_value(json!({ "letters": letters })).unwrap();
    send::run(runtime, params).await.map(|it| json!(it.sent)).map_err(|error| {
        assert_eq!(error.kind(), ErrorKind::Waiting, "{error}");
        error.pending().to_vec()
    })
}

#[tokio::test]
async fn an_approval_allows_one_call_with_the_arguments_that_it_showed() {
    let folder = Folder::new();
    let (builder, calls) = office(&folder);
    let runtime = builder.build().unwrap();
    let pending = send(&runtime, &[1, 2]).await.unwrap_err();
    assert_eq!((pending.len(), pending[0].kind), (2, PendingKind::Approval));
    assert_eq!(pending[0].arguments, Some(json!({ "text": "Hello!", "key": "[secret:key]" })));
    assert_eq!(runtime.pending().unwrap(), pending);
    assert_eq!(runtime.answer(&pending[0].id, 1).unwrap_err().kind(), ErrorKind::Parameters);

    let (first, second): (Vec<_>, Vec<_>) = pending.into_iter().partition(|it| it.item == Some(0));
    runtime.answer(&first[0].id, true).unwrap();
    // Two resumes at once, as after a double click.
    let (one, other) = tokio::join!(send(&runtime, &[1, 2]), send(&runtime, &[1, 2]));
    assert_eq!((one.unwrap_err(), other.unwrap_err()), (second.clone(), second.clone()));
    runtime.answer(&second[0].id, false).unwrap();
    assert_eq!(send(&runtime, &[1, 2]).await.unwrap(), json!(["done", null]));

    // Other items take over the two results, and the approvals that those used up allow no more.
    assert_eq!(send(&runtime, &[3, 4, 5]).await.unwrap_err().len(), 1);
    assert_eq!(*calls.lock().unwrap(), [json!({ "text": "Hello!", "key": "hunter22" })]);
    assert!(!folder.read("j").contains("hunter"));
}

#[tokio::test]
async fn a_models_call_waits_too_and_the_model_is_told_when_it_is_declined() {
    let model = |request: &Request| {
        let results = request.messages.iter().find_map(|message| match message {
            Message::ToolResults(results) => Some(results.iter().map(|it| it.content.as_str())),
            _ => None,
        });
        let call = |(name, sum)| ToolCall::new(name, json!({ "sum": sum }).to_string());
        Ok(match results {
            None => Response::calls([("look", 0), ("pay", 1), ("pay", 2)].map(call)),
            Some(results) => Response::text(results.collect::<Vec<_>>().join("|")),
        })
    };
    let folder = Folder::new();
    let (builder, calls) = office(&folder);
    let runtime = builder.model(model).build().unwrap();
    let error = agent::run(&runtime, agent::Params::new()).await.unwrap_err();
    assert_eq!(
        (error.message(), calls.lock().unwrap().len()),
        ("the run is waiting for 2 answers", 1)
    );
    for question in error.pending() {
        runtime.answer(&question.id, question.arguments == Some(json!({ "sum": 2 }))).unwrap();
    }
    let output = agent::run(&runtime, agent::Params::new()).await.unwrap();
    assert_eq!(output.agent, "done|A person declined this call, so it was not made.|done");
    assert_eq!(*calls.lock().unwrap(), [json!({ "sum": 0 }), json!({ "sum": 2 })]);
}

#[tokio::test]
async fn a_call_that_a_model_repeats_after_a_failure_needs_its_own_approval() {
    let model = |request: &Request| {
        Ok(match request.messages.len() {
            1 | 3 => Response::calls([ToolCall::new("pay", r#"{"sum": 1}"#)]),
            _ => Response::text("Over."),
        })
    };
    let (folder, calls) = (Folder::new(), Calls::default());
    let log = Arc::clone(&calls);
    let builder = office(&folder).0.model(model).tool("pay", "", move |arguments: Value| {
        log.lock().unwrap().push(arguments);
        async { Err::<(), _>("the bank timed out".into()) }
    });
    let runtime = builder.build().unwrap();
    let run = async || agent::run(&runtime, agent::Params::new()).await;
    runtime.answer(&run().await.unwrap_err().pending()[0].id, true).unwrap();
    let second = run().await.unwrap_err().pending().to_vec();
    assert_eq!(run().await.unwrap_err().pending()[0].id, second[0].id);
    runtime.answer(&second[0].id, false).unwrap();
    run().await.unwrap();
    assert_eq!(calls.lock().unwrap().len(), 1);
}

#[tokio::test]
async fn an_approval_is_used_up_by_a_call_whose_transformer_fails() {
    let folder = Folder::new();
    let (builder, calls) = office(&folder);
    let runtime = builder.build().unwrap();
    let run = async || reshaped::run(&runtime, reshaped::Params::new()).await.unwrap_err();
    runtime.answer(&run().await.pending()[0].id, true).unwrap();
    assert_eq!(run().await.kind(), ErrorKind::Tool);
    assert_eq!((run().await.pending().len(), calls.lock().unwrap().len()), (1, 1));
}
