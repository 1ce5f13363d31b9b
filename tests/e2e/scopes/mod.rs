//! Callers that share a runtime, and what a program that embeds a plan can learn and control.

mod errors;
mod limits;
mod settings;

use std::sync::{Arc, Mutex};

use fml_runtime::{Builder, Error, Runtime};
use fml_tests::model_server::ModelServer;
use fml_tests::plans::models::say;
use serde_json::{Value, json};

fn on(server: &ModelServer) -> Builder {
    let variables = server.env().into_iter();
    variables.fold(Runtime::builder().isolated(), |builder, (name, value)| builder.env(name, value))
}

async fn say(runtime: &Runtime) -> Result<String, Error> {
    Ok(say::run(runtime, say::Params::new()).await?.say)
}

/// Each event as JSON, with its run.
fn listen(builder: Builder) -> (Builder, Arc<Mutex<Vec<Value>>>) {
    let events = Arc::new(Mutex::new(Vec::new()));
    let heard = Arc::clone(&events);
    let builder = builder.on_event(move |event| {
        let mut json = json!(event);
        json["run"] = json!(event.run);
        heard.lock().unwrap().push(json);
    });
    (builder, events)
}

fn of_kind(events: &Mutex<Vec<Value>>, kind: &str) -> Vec<Value> {
    events.lock().unwrap().iter().filter(|event| event["event"] == kind).cloned().collect()
}
