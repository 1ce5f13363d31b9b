//! Prices, budgets in dollars, and where a cost is shown.

use fml_runtime::model::{Request, Response, Usage};
use fml_runtime::{EventKind, Runtime};
use fml_tests::Folder;
use fml_tests::model_server::{ModelServer, Reply};
use fml_tests::plans::tables::policy;
use serde_json::{Value, json};

use super::program;
use crate::support::Finish;

/// A request to the scripted server takes 10 tokens in and 5 out, so at this price it costs $0.02.
const PRICED: [&str; 2] = ["--model=openai-compat/m", "--price=openai-compat/m=1000/2000"];
const THREE: &str = "--items=[\"a\",\"b\",\"c\"]";

async fn server() -> ModelServer {
    ModelServer::start(|_| Reply::text("ok")).await
}

fn usage(folder: &Folder) -> Value {
    serde_json::from_str(&folder.read("u.json")).unwrap()
}

/// `scripts/prices.py` writes the cases, with the results of the Python package.
#[tokio::test]
async fn costs_agree_with_genai_prices() {
    let cases: Vec<Value> =
        include_str!("prices.jsonl").lines().map(|it| serde_json::from_str(it).unwrap()).collect();
    assert!(cases.len() > 200);
    for case in cases {
        let [input, read, written, output, reasoning] =
            serde_json::from_value(case["tokens"].clone()).unwrap();
        let mut usage = Usage::new(input, output);
        (usage.cache_read_tokens, usage.cache_write_tokens, usage.reasoning_tokens) =
            (read, written, reasoning);
        // It stands in for the provider's model, so the address is only ever looked up.
        let model = move |_: &Request| Ok(Response::text("ok").with_usage(usage));
        let name = case["model"].as_str().unwrap();
        let builder = Runtime::builder().isolated().named_model(name, model).model_name(name);
        let runtime =
            builder.env("FML_BASE_URL", case["url"].as_str().unwrap_or("")).build().unwrap();
        policy::run(&runtime, policy::Params::new(vec!["a".to_owned()])).await.unwrap();
        match (runtime.usage().cost, case["cost"].as_f64()) {
            (Some(ours), Some(theirs)) => {
                assert!((ours - theirs).abs() < 1e-10, "{ours} for {case}")
            }
            (ours, theirs) => assert_eq!(ours, theirs, "{case}"),
        }
    }
}

#[tokio::test]
async fn cost_is_in_the_summary_and_the_usage_file_and_a_journal_says_what_it_saved() {
    let (folder, server) = (Folder::new(), server().await);
    let mut run = program(&folder, "policy", &server);
    run.args(PRICED).args([THREE, "--usage=u.json", "--journal=j"]);
    run.finish()
        .await
        .exits(0)
        .says("45 tokens, $0.06, ")
        .says("an estimate, from list prices of 20");
    let line = json!({
        "cost": 0.06, "requests": 3, "input_tokens": 30, "output_tokens": 15,
        "cache_read_tokens": 0, "cache_write_tokens": 0, "reused": 0, "saved": 0.0,
    });
    let first = usage(&folder);
    assert_eq!(first["sessions"], json!({ "each": line }));
    assert_eq!(first["models"], json!({ "openai-compat/m": line }));
    assert_eq!((&first["cost"], &first["requests"]), (&json!(0.06), &json!(3)));
    assert!(folder.read("j").contains("\"cost\":0.02"));

    run.arg("--items=d").finish().await.exits(0).says("the journal saved $0.06, on 3 requests");
    let second = usage(&folder);
    assert_eq!(
        [&second["cost"], &second["reused"], &second["saved"]],
        [&json!(0.02), &json!(3), &json!(0.06)]
    );
}

#[tokio::test]
async fn an_unknown_price_is_never_zero_and_cannot_be_limited() {
    let (folder, server) = (Folder::new(), server().await);
    let mut run = program(&folder, "policy", &server);
    run.args([PRICED[0], THREE, "--fml-usage=u.json"]);
    let outcome = run.finish().await;
    outcome.exits(0).says("unknown").says("--price openai-compat/m=IN/OUT");
    assert!(!outcome.stderr.contains('$') && usage(&folder)["cost"].is_null());

    run.arg("--max-cost=1").finish().await.fails(2).says("the price of openai-compat/m is unknown");
    assert_eq!((server.count(), &usage(&folder)["requests"]), (3, &json!(0)));
}

#[tokio::test]
async fn nothing_new_starts_once_the_budget_is_spent() {
    let (folder, server) = (Folder::new(), server().await);
    let mut run = program(&folder, "policy", &server);
    run.args(PRICED).args([THREE, "--usage=u.json", "--concurrency=1", "--max-cost=0.04"]);
    run.finish().await.fails(1).says("the budget of $0.04 is spent").says("raise --max-cost");
    assert_eq!((server.count(), &usage(&folder)["cost"]), (2, &json!(0.04)));
}

#[tokio::test]
async fn a_bad_price_budget_or_usage_file_is_refused() {
    let (folder, server) = (Folder::new(), server().await);
    for flag in [
        "--price=m=1",
        "--price=m=-1/2",
        "--price==1/2",
        "--max-cost=NaN",
        "--usage=no/u",
        "--usage=j",
    ] {
        program(&folder, "policy", &server)
            .args([THREE, "--journal=j", flag])
            .finish()
            .await
            .fails(2);
    }
    assert_eq!(server.count(), 0);
}

#[tokio::test]
async fn a_dry_run_ends_with_its_requests_and_the_cost_of_their_input() {
    let (folder, server) = (Folder::new(), server().await);
    let policy = format!("--policy={}", "x".repeat(3979));
    let mut run = crate::support::plan(&folder, "tables/policy");
    run.args([THREE, &policy, "--dry-run"]);
    let last = |stderr: String| stderr.lines().last().unwrap().to_owned();
    assert!(last(run.finish().await.stderr).ends_with("unknown until --model names a model"));
    let line = last(run.envs(server.env()).args(PRICED).finish().await.stderr);
    let start =
        "dry run: 3 requests, with about 3,000 tokens of input, which would cost roughly $3.00";
    assert!(line.starts_with(start), "{line}");
}

#[tokio::test]
async fn a_scope_has_its_own_cost_and_budget_and_events_tell_each_cost() {
    let model = |_: &Request| Ok(Response::text("ok").with_usage(Usage::new(1_000_000, 0)));
    let runtime =
        Runtime::builder().isolated().model(model).price("custom", 0.25, 9.0).build().unwrap();
    let (sender, costs) = std::sync::mpsc::channel();
    let scope = runtime.scope().max_cost(0.25).on_event(move |event| {
        if let EventKind::Spent { cost, .. } = event.kind {
            sender.send(cost).unwrap();
        }
    });
    let (scope, params) = (scope.build().unwrap(), || policy::Params::new(vec!["a".to_owned()]));
    policy::run(&scope, params()).await.unwrap();
    assert_eq!(
        policy::run(&scope, params()).await.unwrap_err().hint(),
        Some("raise `Builder::max_cost`")
    );
    policy::run(&runtime, params()).await.unwrap();
    assert_eq!((scope.usage().cost, runtime.usage().cost), (Some(0.25), Some(0.5)));
    assert_eq!((costs.try_iter().collect(), scope.usage().total()), (vec![Some(0.25)], 1_000_000));
}
