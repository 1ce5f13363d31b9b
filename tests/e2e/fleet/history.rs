//! Waiting workflows are replayed by later releases, so what one asks of Temporal is kept for good.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::Fleet;
use crate::stores::{Stored, lines};
use crate::support::Finish;

/// The events that the workflow's code causes or reads, and where each has its payloads.
const EVENTS: [(&str, &[&str]); 5] = [
    ("workflowExecutionStarted", &["/workflowType/name", "/input", "/memo/fields/$fml"]),
    ("activityTaskScheduled", &["/activityType/name", "/input"]),
    ("activityTaskCompleted", &["/result"]),
    ("markerRecorded", &["/details/result"]),
    ("workflowExecutionCompleted", &["/result"]),
];

fn decoded(value: &Value) -> Value {
    match value.pointer("/payloads/0").unwrap_or(value)["data"].as_str() {
        Some(data) => serde_json::from_slice(&BASE64_STANDARD.decode(data).unwrap()).unwrap(),
        None => value.clone(),
    }
}

fn step(event: &Value) -> Option<Value> {
    EVENTS.iter().find_map(|(name, paths)| {
        let attributes = event.get(format!("{name}EventAttributes"))?;
        // Whether it continues as new depends on timing.
        attributes.get("continuedExecutionRunId").is_none().then_some(())?;
        let parts = paths.iter().map(|path| decoded(attributes.pointer(path).unwrap()));
        Some(json!({ *name: parts.collect::<Vec<_>>() }))
    })
}

#[tokio::test]
#[ignore = "needs Temporal"]
async fn a_run_that_waits_has_the_history_of_version_1() {
    let stored = Stored::new().await;
    stored.world.folder.write(".env", "NOTE_TOKEN=a-token-of-the-worker");
    let fleet = Fleet::start(&stored.world.folder, &stored.store).await;
    let _worker = fleet.worker("fleet/note", &stored.world.model, &[]);
    let run = async |flags: &[&str]| {
        fleet.client("fleet/note").arg("--run-id=r").args(flags).finish().await
    };
    run(&["--text=hello"]).await.exits(3);
    let id = lines(&run(&["--pending"]).await)[0]["id"].as_str().unwrap().to_owned();
    run(&[&format!("--answer={id}=true")]).await.exits(0);

    let (mut steps, mut execution) = (Vec::new(), String::new());
    loop {
        let history = fleet.workflow("show", "r", &["--run-id", &execution]).await;
        steps.splice(..0, history["events"].as_array().unwrap().iter().filter_map(step));
        let started = &history["events"][0]["workflowExecutionStartedEventAttributes"];
        let Some(earlier) = started["continuedExecutionRunId"].as_str() else { break };
        execution = earlier.to_owned();
    }
    let sealed =
        steps[0]["workflowExecutionStarted"][1]["token"]["$fml_sealed_1"].as_str().unwrap();
    let found = format!("{:#}\n", json!(steps)).replace(&id, "QUESTION").replace(sealed, "SEALED");
    assert!(found == include_str!("../../journals/workflow.v1.json"), "it has changed:\n{found}");
}
