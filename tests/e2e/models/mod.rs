//! Providers, and what models and networks do wrong.

mod classes;
mod failures;
mod images;
mod limits;
mod openapi;
mod pacing;
mod protocols;
mod quirks;
mod real;
mod replies;
mod retries;
mod schemas;
mod settings;
mod telemetry;
mod tool_schemas;

use std::sync::{Arc, Mutex};

use fml_runtime::model::Usage;
use fml_runtime::{Builder, Error, EventKind, Runtime};
use fml_tests::model_server::{Api, ModelServer};
use fml_tests::plans::models::{lookup, say};
use serde_json::{Value, json};

/// A runtime whose every provider is `server`, with a model that speaks `api`.
fn builder(server: &ModelServer, api: Api) -> Builder {
    let builder = Runtime::builder().model_name(api.model());
    server.env().into_iter().fold(builder, |builder, (name, value)| builder.env(name, value))
}

/// Adds up the tokens that are spent.
fn counting(builder: Builder) -> (Builder, Arc<Mutex<Usage>>) {
    let total = Arc::new(Mutex::new(Usage::default()));
    let sum = Arc::clone(&total);
    let builder = builder.on_event(move |event| {
        if let EventKind::Spent { usage, .. } = event.kind {
            *sum.lock().unwrap() += usage;
        }
    });
    (builder, total)
}

/// Runs a plan of one prompt and no schema.
async fn say(builder: Builder) -> Result<String, Error> {
    Ok(say::run(&builder.build()?, say::Params::new()).await?.say)
}

/// Runs a plan with a tool loop. Its tool knows the prices of tea and coffee.
async fn quote(builder: Builder) -> Result<i64, Error> {
    let builder = builder.tool("lookup", "Gives a price.", |arguments: Value| async move {
        match arguments["item"].as_str() {
            Some("tea") => Ok(json!({"price": 3})),
            Some("coffee") => Ok(json!({"price": 4})),
            _ => Err("no such item".into()),
        }
    });
    Ok(lookup::run(&builder.build()?, lookup::Params::new()).await?.quote.price)
}

/// Asserts that the error's message or hint holds `text`.
#[track_caller]
fn assert_says(error: &Error, text: &str) {
    let all = format!("{error}\n{}", error.hint().unwrap_or_default());
    assert!(all.contains(text), "no {text:?} in: {all}");
}
