//! Streamed replies, partial answers and generation settings.

mod clients;
mod clouds;
mod doors;
mod faults;
mod partials;
mod settings;
mod wire;

use std::sync::{Arc, Mutex};

use fml_runtime::{Builder, Error, EventKind, Runtime};
use fml_tests::model_server::{Api, ModelServer};
use fml_tests::plans::streams::note;
use serde_json::{Value, json};

const NOTE: &str = r#"{"title":"Tides ¶ and \"moons\" \ud83c\udf19","count":1234,"tags":["sea","sky"],"level":"lower"}"#;

fn whole_note() -> Value {
    serde_json::from_str(NOTE).unwrap()
}

/// What a listener was told.
#[derive(Clone, Default)]
struct Heard {
    partials: Arc<Mutex<Vec<Value>>>,
    warnings: Arc<Mutex<Vec<String>>>,
}

impl Heard {
    fn listen(&self, builder: Builder) -> Builder {
        let heard = self.clone();
        builder.on_event(move |event| match event.kind {
            EventKind::Partial { value, .. } => heard.partials.lock().unwrap().push(value.clone()),
            EventKind::Warning { message, .. } => {
                heard.warnings.lock().unwrap().push(message.into())
            }
            _ => {}
        })
    }

    fn partials(&self) -> Vec<Value> {
        self.partials.lock().unwrap().clone()
    }

    fn warnings(&self) -> Vec<String> {
        self.warnings.lock().unwrap().clone()
    }
}

fn builder(server: &ModelServer, api: Api) -> Builder {
    let builder = Runtime::builder().isolated().model_name(api.model());
    server.env().into_iter().fold(builder, |builder, (name, value)| builder.env(name, value))
}

/// One with a listener, so that every provider streams.
fn listened(server: &ModelServer, api: Api) -> Builder {
    builder(server, api).on_event(|_| {})
}

async fn write_note(runtime: &Runtime) -> Result<Value, Error> {
    Ok(json!(note::run(runtime, note::Params::new()).await?.note))
}
