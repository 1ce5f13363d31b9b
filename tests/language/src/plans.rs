//! The compiled plans, behind one signature. A warning in their Rust fails the build.

#![deny(warnings)]

use std::pin::Pin;

use fml_runtime::{Error, Runtime};
use serde_json::Value;

type Outcome = Result<Value, Error>;
type Run = fn(&Runtime, Value) -> Pin<Box<dyn Future<Output = Outcome> + Send + '_>>;

macro_rules! entry {
    ($plan:ident) => {
        (stringify!($plan), |runtime, params| {
            Box::pin(async move {
                let output = $plan::run(runtime, serde_json::from_value(params).unwrap()).await?;
                Ok(serde_json::to_value(output).unwrap())
            })
        })
    };
}

include!(concat!(env!("OUT_DIR"), "/plans.rs"));

pub async fn run(name: &str, runtime: &Runtime, params: Value) -> Outcome {
    let (_, run) = PLANS.iter().find(|plan| plan.0 == name).unwrap();
    run(runtime, params).await
}

/// One of the lists that the build script left: `typed`, `untyped` or `random`.
pub fn manifest(name: &str) -> Vec<Value> {
    let text = include_str!(concat!(env!("OUT_DIR"), "/manifest.json"));
    serde_json::from_value(serde_json::from_str::<Value>(text).unwrap()[name].take()).unwrap()
}
