//! Budgets, concurrency, rate limits, usage and stopping.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use fml_runtime::model::{Model, ModelError, ModelErrorKind, Request, Response, Usage};
use fml_runtime::{ErrorKind, Runtime};
use fml_tests::Folder;
use fml_tests::model_server::{ModelServer, Reply};
use fml_tests::plans::run::fan_out;
use serde_json::json;
use tokio::sync::Semaphore;

use super::{listen, of_kind, on, say};

/// Answers once it is let through, for 15 tokens.
struct Gate {
    open: Semaphore,
    arrived: AtomicUsize,
}

impl Gate {
    fn closed() -> Arc<Self> {
        Arc::new(Self { open: Semaphore::new(0), arrived: AtomicUsize::new(0) })
    }

    async fn holds(&self, count: usize) {
        for _ in 0..1_000 {
            tokio::task::yield_now().await;
        }
        assert_eq!(self.arrived.load(Ordering::SeqCst), count);
    }
}

impl Model for Gate {
    async fn respond(&self, _: &Request) -> Result<Response, ModelError> {
        self.arrived.fetch_add(1, Ordering::SeqCst);
        self.open.acquire().await.unwrap().forget();
        Ok(Response::text(r#"{"name": "x"}"#).with_usage(Usage::new(10, 5)))
    }
}

fn spawn(runtime: &Runtime, items: usize) -> tokio::task::JoinHandle<Result<(), ErrorKind>> {
    let (runtime, params) = (runtime.clone(), fan_out::Params::new(vec!["a".to_owned(); items]));
    tokio::spawn(
        async move { fan_out::run(&runtime, params).await.map(drop).map_err(|it| it.kind()) },
    )
}

#[tokio::test]
async fn a_scope_is_held_to_its_own_limit_and_to_its_parents() {
    let gate = Gate::closed();
    let runtime = Runtime::builder().model(Arc::clone(&gate)).concurrency(5).build().unwrap();
    let narrow = runtime.scope().concurrency(2).build().unwrap();
    let within = narrow.scope().concurrency(50).build().unwrap();
    let mut runs = vec![spawn(&narrow, 9), spawn(&within, 9), spawn(&within, 9), spawn(&narrow, 9)];
    gate.holds(2).await;
    runs.push(spawn(&runtime.scope().concurrency(50).build().unwrap(), 9));
    gate.holds(5).await;
    gate.open.add_permits(50);
    for run in runs {
        run.await.unwrap().unwrap();
    }
    assert_eq!([&within, &narrow, &runtime].map(|it| it.usage().total()), [300, 600, 750]);
}

#[tokio::test]
async fn a_budget_stops_its_own_scope_and_those_within_it() {
    let server = ModelServer::replying([Reply::text("hi")]).await;
    let runtime = on(&server).token_budget(40).build().unwrap();
    let [poor, rich] =
        [10, 1_000].map(|tokens| runtime.scope().token_budget(tokens).build().unwrap());
    say(&poor).await.unwrap();
    let error = say(&poor).await.unwrap_err();
    assert_eq!(
        (error.kind(), error.hint()),
        (ErrorKind::Budget, Some("raise `Builder::token_budget`"))
    );
    say(&rich).await.unwrap();
    say(&rich).await.unwrap();
    assert_eq!(say(&rich).await.unwrap_err().kind(), ErrorKind::Budget);
    assert_eq!(server.count(), 3);
}

#[tokio::test]
async fn a_rate_limit_pauses_one_key() {
    let server = ModelServer::start(|seen| match seen.number {
        0 => Reply::error(429, "slow down").header("retry-after", 100),
        _ => Reply::text("hi"),
    })
    .await;
    let runtime = on(&server).concurrency(1).build().unwrap();
    let under = |key: &str| runtime.scope().env("FML_API_KEY", key);
    let (limited, events) = listen(under("key-of-one"));
    let first = spawn(&limited.build().unwrap(), 1);
    while of_kind(&events, "retry").is_empty() {
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
    let same_key = spawn(&under("key-of-one").build().unwrap(), 1);
    say(&under("key-of-two").build().unwrap()).await.unwrap();
    let keys: Vec<_> =
        server.requests().iter().map(|it| it.header("authorization").to_owned()).collect();
    assert_eq!(keys, ["Bearer key-of-one", "Bearer key-of-two"]);
    runtime.stop();
    assert_eq!([first.await.unwrap(), same_key.await.unwrap()], [Err(ErrorKind::Interrupted); 2]);
}

#[tokio::test]
async fn a_stop_lets_what_is_in_flight_finish_and_leaves_other_scopes_alone() {
    let (gate, folder) = (Gate::closed(), Folder::new());
    let runtime = Runtime::builder().model(Arc::clone(&gate)).build().unwrap();
    let scope = || runtime.scope().concurrency(3).journal(folder.path().join("j")).build().unwrap();
    let stopped = scope();
    let run = spawn(&stopped, 10);
    gate.holds(3).await;
    stopped.stop();
    gate.open.add_permits(100);
    assert_eq!(run.await.unwrap(), Err(ErrorKind::Interrupted));
    assert_eq!(say(&stopped).await.unwrap_err().kind(), ErrorKind::Interrupted);
    assert_eq!(stopped.usage().total(), 3 * 15);
    drop(stopped);
    spawn(&scope(), 10).await.unwrap().unwrap();
    gate.holds(11).await;
}

#[tokio::test]
async fn each_attempt_is_counted_under_its_model_as_soon_as_it_is_over() {
    let (gate, folder) = (Gate::closed(), Folder::new());
    let failing = |_: &Request| {
        Err(ModelError::new(ModelErrorKind::Rejected, "no").with_usage(Usage::new(1_000, 0)))
    };
    let builder = Runtime::builder().named_model("a/first", failing);
    let builder = builder.named_model("b/second", Arc::clone(&gate)).model_name("a/first,b/second");
    let (builder, events) = listen(builder.journal(folder.path().join("j")));
    let runtime = builder.build().unwrap();
    let spent = || -> Vec<_> {
        let events = of_kind(&events, "spent");
        events.iter().map(|it| json!([it["model"], it["usage"]["input_tokens"]])).collect()
    };
    let dropped = spawn(&runtime, 1);
    gate.holds(1).await;
    dropped.abort();
    assert_eq!((spent(), runtime.usage().total()), (vec![json!(["a/first", 1_000])], 1_000));
    assert!(folder.read("j").contains(r#""model":"a/first","usage":{"input_tokens":1000"#));

    gate.open.add_permits(1);
    say(&runtime).await.unwrap();
    assert_eq!(spent()[1..], [json!(["a/first", 1_000]), json!(["b/second", 10])]);
}
