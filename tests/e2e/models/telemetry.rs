//! The `otel` feature, against a collector on loopback that decodes what it is sent.

use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::http::StatusCode;
use fml_tests::model_server::{ModelServer, Reply};
use fml_tests::{Folder, Outcome};
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::{KeyValue, any_value};
use opentelemetry_proto::tonic::trace::v1::span::SpanKind;
use opentelemetry_proto::tonic::trace::v1::status::StatusCode as SpanStatus;
use opentelemetry_proto::tonic::trace::v1::{ResourceSpans, Span};
use prost::Message;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::process::Command;

use crate::support::{Finish, plan};

/// Runs a fan-out of `items`, with a collector that answers `status`.
async fn run(items: i64, reply: Reply, status: StatusCode) -> (Outcome, Vec<ResourceSpans>) {
    run_with(items, reply, status, |_, _| {}).await
}

async fn run_with(
    items: i64,
    reply: Reply,
    status: StatusCode,
    prepare: impl FnOnce(&Folder, &mut Command),
) -> (Outcome, Vec<ResourceSpans>) {
    let received = Arc::new(Mutex::new(Vec::new()));
    let store = Arc::clone(&received);
    let collect = async move |body: Bytes| {
        store
            .lock()
            .unwrap()
            .extend(ExportTraceServiceRequest::decode(body).unwrap().resource_spans);
        status
    };
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let endpoint = format!("http://{}", listener.local_addr().unwrap());
    let router = axum::Router::new().route("/v1/traces", axum::routing::post(collect));
    tokio::spawn(async { axum::serve(listener, router).await });

    let (folder, server) = (Folder::new(), ModelServer::replying([reply]).await);
    let mut command = plan(&folder, "models/fan");
    command.envs(server.env()).env("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint);
    command.args([
        "--model",
        "gemini/gemini-3-test",
        "--numbers",
        &json!(Vec::from_iter(0..items)).to_string(),
    ]);
    prepare(&folder, &mut command);
    let outcome = command.finish().await;
    (outcome, received.lock().unwrap().clone())
}

fn named<'a>(all: &'a [ResourceSpans], name: &str) -> Vec<&'a Span> {
    let spans = all.iter().flat_map(|batch| &batch.scope_spans).flat_map(|scope| &scope.spans);
    spans.filter(|span| span.name == name).collect()
}

fn attribute(all: &[KeyValue], key: &str) -> Value {
    match all.iter().find(|pair| pair.key == key).and_then(|pair| pair.value.clone()?.value) {
        Some(any_value::Value::StringValue(text)) => text.into(),
        Some(any_value::Value::IntValue(number)) => number.into(),
        _ => Value::Null,
    }
}

#[tokio::test]
async fn a_run_is_one_trace_with_the_genai_attributes_and_no_content() {
    let (outcome, batches) = run(2, Reply::json(json!({"twice": 2})), StatusCode::OK).await;
    outcome.exits(0);
    assert_eq!(attribute(&batches[0].resource.as_ref().unwrap().attributes, "service.name"), "fan");
    let levels = ["invoke_workflow fan", "session double", "item", "chat gemini-3-test"]
        .map(|name| named(&batches, name));
    assert_eq!(levels.each_ref().map(Vec::len), [1, 1, 2, 2]);
    for pair in levels.windows(2) {
        assert!(
            pair[1]
                .iter()
                .all(|span| pair[0].iter().any(|parent| parent.span_id == span.parent_span_id))
        );
    }
    let chat = levels[3][0];
    assert_eq!(chat.kind(), SpanKind::Client);
    for (key, value) in [
        ("gen_ai.operation.name", json!("chat")),
        ("gen_ai.provider.name", json!("gcp.gemini")),
        ("gen_ai.request.model", json!("gemini-3-test")),
        ("gen_ai.output.type", json!("json")),
        ("gen_ai.usage.input_tokens", json!(10)),
        ("gen_ai.usage.cache_read.input_tokens", json!(4)),
        ("gen_ai.usage.output_tokens", json!(5)),
        ("gen_ai.usage.reasoning.output_tokens", json!(2)),
    ] {
        assert_eq!(attribute(&chat.attributes, key), value, "{key}");
    }
    assert!(attribute(&levels[2][0].attributes, "fml.item").is_i64());
    let everything = format!("{batches:?}");
    assert!(!everything.contains("Double") && !everything.contains("twice"));
}

#[tokio::test]
async fn a_failure_is_exported_too() {
    let (outcome, batches) = run(1, Reply::text("cut").truncated(), StatusCode::OK).await;
    outcome.fails(1);
    for name in ["invoke_workflow fan", "chat gemini-3-test"] {
        let span = named(&batches, name)[0];
        assert_eq!(span.status.as_ref().unwrap().code(), SpanStatus::Error);
        assert_eq!(attribute(&span.attributes, "error.type"), "truncated");
    }
}

#[tokio::test]
async fn a_collector_that_refuses_costs_only_a_warning() {
    let (outcome, _) = run(1, Reply::json(json!({"twice": 0})), StatusCode::BAD_REQUEST).await;
    assert_eq!(
        outcome.says("OTEL_EXPORTER_OTLP_ENDPOINT").json(),
        json!({"double": [{"twice": 0}]})
    );
}

#[tokio::test]
async fn nothing_is_exported_unless_otlp_is_among_the_exporters() {
    for (exporters, exports) in
        [("none", false), (" NONE", false), ("console", false), ("console, otlp", true)]
    {
        let choose = |_: &Folder, command: &mut Command| {
            command.env("OTEL_TRACES_EXPORTER", exporters);
        };
        let reply = Reply::json(json!({"twice": 0}));
        let (outcome, batches) = run_with(1, reply, StatusCode::OK, choose).await;
        outcome.exits(0);
        assert_eq!(!batches.is_empty(), exports, "{exporters}");
    }
}

#[tokio::test]
async fn exporting_can_be_turned_off_in_the_env_file() {
    for line in ["OTEL_TRACES_EXPORTER=none", "OTEL_SDK_DISABLED=true"] {
        let write = |folder: &Folder, _: &mut Command| drop(folder.write(".env", line));
        let reply = Reply::json(json!({"twice": 0}));
        let (outcome, batches) = run_with(1, reply, StatusCode::OK, write).await;
        assert_eq!((outcome.code, batches.len()), (Some(0), 0), "{line}");
    }
}
