//! What the builder's settings do, and a journal that a program wrote through them.

use std::fs;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fml_runtime::model::{
    Message, Model, ModelError, ModelErrorKind, Part, Request, Response, ToolCall, Usage,
};
use fml_runtime::{Builder, Error, ErrorKind, Runtime};
use fml_tests::Folder;
use serde_json::{Value, json};

use crate::journals::{kept, recorded};
use crate::world::{TOKEN, furnished};

fml_macros::include_fml!("plans/advise.fml");
fml_macros::include_fml!(mod note = "plans/note.fml");

mod emitted {
    include!("../../emitted/advise.rs");
}

/// What a test's models, tools or listener have been given.
struct Log<T>(Arc<Mutex<Vec<T>>>);

impl<T: Clone> Log<T> {
    fn new() -> Self {
        Self(Arc::default())
    }

    fn share(&self) -> Self {
        Self(Arc::clone(&self.0))
    }

    /// Gives how many there are now.
    fn add(&self, entry: T) -> usize {
        let mut entries = self.0.lock().unwrap();
        entries.push(entry);
        entries.len()
    }

    fn all(&self) -> Vec<T> {
        self.0.lock().unwrap().clone()
    }
}

/// Calls a tool twice, and then answers with the prompt that it began with.
struct Adviser(Log<Request>);

impl Model for Adviser {
    async fn respond(&self, request: &Request) -> Result<Response, ModelError> {
        self.0.add(request.clone());
        let Some(Message::User(first)) = request.messages.first() else { panic!("{request:?}") };
        let stock = |sku| ToolCall::new("stock", json!({ "sku": sku }).to_string());
        let response = match (request.messages.len(), request.may_call_tools()) {
            (1, _) => Response::calls([stock("c"), stock("none")]),
            (_, true) => Response::text("Done."),
            (_, false) => {
                let prompt = first.last().and_then(Part::as_text);
                Response::text(json!({ "answer": prompt }).to_string())
            }
        };
        Ok(response.with_usage(Usage::new(7, 3)))
    }
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Product {
    /// As printed on the box.
    sku: String,
}

fn shop(folder: &Folder) -> (Builder, Log<Request>, Log<String>) {
    let (requests, calls) = (Log::new(), Log::new());
    let (of_stock, of_whoami) = (calls.share(), calls.share());
    let builder = Runtime::builder()
        .model(Adviser(requests.share()))
        .resources(folder.path())
        .tools_file(folder.write("no-tools.json", "{}"))
        .env("SHOP_TOKEN", TOKEN)
        .tool("stock", "How many are left", move |Product { sku }| {
            let serial = of_stock.add(sku.clone());
            async move { if sku == "none" { Err("no such product".into()) } else { Ok(serial) } }
        })
        .tool("whoami", "Who is asking", move |(): ()| {
            of_whoami.add("whoami".to_owned());
            async { Ok("Ada") }
        });
    (builder, requests, calls)
}

async fn advise(builder: Builder) -> Value {
    let runtime = builder.build().unwrap();
    let output = advise::run(&runtime, advise::Params::default()).await.unwrap();
    runtime.shutdown().await;
    json!(output)
}

async fn note(builder: Builder) -> Result<note::Output, Error> {
    note::run(&builder.build()?, note::Params::new()).await
}

fn saying(text: &'static str) -> impl Model {
    move |_: &Request| Ok(Response::text(text).with_usage(Usage::new(7, 3)))
}

#[tokio::test]
async fn a_model_is_given_the_conversation_and_a_listener_hears_it() {
    let (folder, events) = (furnished(), Log::new());
    let ((builder, requests, _), heard) = (shop(&folder), events.share());
    advise(builder.on_event(move |event| _ = heard.add(json!(event)))).await;

    let [first, _, last] = &requests.all()[..] else { panic!("{:?}", requests.all()) };
    assert_eq!((&*first.system, first.max_tokens, first.search), ("Be brief.", Some(300), false));
    assert_eq!(first.tools[0].schema["properties"]["sku"]["description"], "As printed on the box.");
    assert_eq!((first.schema(), last.prompt()), (None, "Advise."));
    assert_eq!(last.schema().unwrap()["properties"]["answer"]["type"], "string");
    let [Message::User(parts), Message::Assistant(turn), Message::ToolResults(results), ..] =
        &last.messages[..]
    else {
        panic!("{last:?}")
    };
    assert!(parts.iter().any(|it| matches!(it, Part::Pdf(file) if file.name == "terms.pdf")));
    assert!(parts.iter().any(|it| matches!(it, Part::Image(it) if it.media_type == "image/png")));
    assert_eq!((&results[0].id, results[0].is_error), (&turn.calls[0].id, false));
    assert!(results[1].is_error && results[1].content.contains("no such product"));

    let events = events.all();
    for wanted in [
        json!({ "event": "tool_call", "name": "whoami", "arguments": "{}" }),
        json!({ "event": "session_started", "session": "count" }),
        json!({ "event": "items_listed", "session": "count", "count": 3 }),
        json!({ "event": "item_ended", "session": "count", "item": 2 }),
        json!({ "event": "session_ended", "session": "count", "state": "finished" }),
        json!({ "event": "system", "text": "Be brief." }),
        json!({ "event": "tool_result", "session": "advice", "name": "stock", "failed": true }),
        json!({ "event": "reply", "model": "custom", "text": "Done.", "reused": false }),
        json!({ "event": "prompt", "text": "Advise." }),
        json!({ "event": "spent", "usage": { "input_tokens": 7, "output_tokens": 3 } }),
    ] {
        let fields = wanted.as_object().unwrap();
        let fits = |event: &Value| fields.iter().all(|(key, value)| event[key] == *value);
        assert!(events.iter().any(fits), "no {wanted} in {events:#?}");
    }
    assert!(!json!(events).to_string().contains("Zk9"));
}

#[tokio::test]
async fn a_module_that_was_emitted_then_passes_its_call_results_on() {
    let folder = furnished();
    let runtime = shop(&folder).0.build().unwrap();
    let output = emitted::run(&runtime, emitted::Params::default()).await.unwrap();
    assert_eq!(output.caller, "Ada");
    assert!(output.advice.answer.starts_with("Look up [2,3,4] with"), "{output:?}");
}

#[tokio::test]
async fn models_are_chosen_by_name() {
    let named = || {
        let builder = Runtime::builder().env("FML_MODEL", "mine/usual");
        builder.named_model("mine/usual", saying("1")).named_model("mine/fast", saying("2"))
    };
    let cases = [
        (named(), ("1", 2)),
        (named().model_name("mine/usual"), ("1", 1)),
        (named().model(saying("3")).session_model_name("title", "mine/fast"), ("2", 3)),
    ];
    for (builder, expected) in cases {
        let output = note(builder).await.unwrap();
        assert_eq!((&*output.title, output.notes[0]), expected);
    }
}

#[tokio::test]
async fn an_error_has_its_place_and_outputs_that_can_be_given() {
    let error = note(Runtime::builder().model(saying("prose")).reasks(0)).await.unwrap_err();
    assert_eq!(
        (error.kind(), error.session(), error.item(), error.model(), error.reply()),
        (ErrorKind::InvalidReply, Some("notes"), Some(0), Some("custom"), Some("prose"))
    );
    assert!(error.to_string().contains(error.message()));
    assert_eq!(json!(error)["message"], error.message());
    let resumed = note(Runtime::builder().model(saying("4")).given(error.outputs().clone())).await;
    assert_eq!(json!(resumed.unwrap()), json!({ "title": "prose", "notes": [4] }));
}

#[tokio::test]
async fn the_kind_of_a_models_error_decides_what_follows() {
    use ModelErrorKind::*;
    let cases = [
        (RateLimited, ErrorKind::Model, 2),
        (Unavailable, ErrorKind::Model, 2),
        (Timeout, ErrorKind::Timeout, 2),
        (Malformed, ErrorKind::Model, 2),
        (Configuration, ErrorKind::Configuration, 1),
        (Credentials, ErrorKind::Credentials, 1),
        (Quota, ErrorKind::Budget, 1),
        (Budget, ErrorKind::Budget, 1),
        (Rejected, ErrorKind::Model, 1),
        (ContextOverflow, ErrorKind::Model, 1),
        (Truncated, ErrorKind::Truncated, 1),
        (Refused, ErrorKind::Refused, 1),
    ];
    for (cause, kind, tries) in cases {
        let (attempts, wait) = (Log::new(), Duration::from_millis(1));
        let counted = attempts.share();
        let model = move |_: &Request| {
            counted.add(());
            Err(ModelError::new(cause, "no luck").with_retry_after(wait).with_hint("pray"))
        };
        let error = note(Runtime::builder().model(model).retries(1)).await.unwrap_err();
        assert_eq!((error.kind(), attempts.all().len()), (kind, tries), "{cause:?}");
        assert!(error.message().contains("no luck") && error.hint() == Some("pray"), "{error}");
    }
}

#[tokio::test]
async fn limits_and_a_dry_run_apply() {
    let spent = note(Runtime::builder().model(saying("1")).token_budget(10)).await;
    assert_eq!(spent.unwrap_err().kind(), ErrorKind::Budget);
    let refused = Runtime::builder().concurrency(0).build();
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::Configuration);
    let model = |request: &Request| Ok(Response::text(json!(request.max_tokens).to_string()));
    assert_eq!(note(Runtime::builder().model(model).max_tokens(9)).await.unwrap().notes, [9]);
    assert_eq!(note(Builder::default().dry_run(true)).await.unwrap().title, "<title>");
}

#[tokio::test]
async fn a_programs_journal_replays_and_resumes() {
    let (folder, expected) = (furnished(), recorded("library"));
    let copy = folder.write("j", fs::read(kept("library", "jsonl")).unwrap());
    let replay = || advise(Runtime::builder().env("SHOP_TOKEN", TOKEN).replay(&copy));
    assert_eq!(replay().await, expected);
    for _ in 0..2 {
        let (builder, requests, calls) = shop(&folder);
        assert_eq!(advise(builder.journal(&copy)).await, expected);
        assert_eq!((requests.all().len(), calls.all()), (0, Vec::new()));
    }
    assert_eq!(replay().await, expected);
}

#[tokio::test]
#[ignore = "writes the journal if it is missing; run it at a release"]
async fn record() {
    let (folder, journal) = (furnished(), kept("library", "jsonl"));
    if !journal.exists() {
        let output = advise(shop(&folder).0.journal(journal)).await;
        fs::write(kept("library", "json"), format!("{output:#}\n")).unwrap();
    }
}
