//! Runs over HTTP.

use serde_json::{Value, json};

use super::{
    Service, answer, output, params, release, terminate, wait_for_cancellation, wait_for_greeting,
};

/// The name and data of each server-sent event.
async fn events(service: &Service, params: Value) -> Vec<(String, Value)> {
    let response = service.post(params).header("accept", "text/event-stream").send().await.unwrap();
    assert_eq!(response.headers()["content-type"], "text/event-stream");
    let event = |text: &str| {
        let (name, data) = text.strip_prefix("event: ")?.split_once("\ndata: ")?;
        Some((name.to_owned(), serde_json::from_str(data).unwrap()))
    };
    response.text().await.unwrap().split("\n\n").filter_map(event).collect()
}

#[tokio::test]
async fn a_run_takes_typed_parameters_and_gives_the_output() {
    let service = Service::start(&[]).await;
    assert_eq!(answer(service.post(params("Ada"))).await, (200, output("Ada")));
    assert_eq!(service.model.prompts(), ["Open 1.", "Greet Ada."]);
    let saved_on_windows = format!("\u{feff}{}\r\n", params("Żaneta"));
    assert_eq!(answer(service.post(saved_on_windows)).await, (200, output("Żaneta")));
    assert_eq!(answer(service.get("/health")).await, (200, json!({ "status": "ok" })));
}

#[tokio::test]
async fn a_bad_request_gets_a_json_error_and_costs_nothing() {
    let service = Service::start(&[]).await;
    let plain = service.client.post(format!("{}/run", service.url)).body(params("Ada").to_string());
    for (request, status, message) in [
        (service.post(""), 400, "people"),
        (service.post("{}").header("accept", "text/event-stream"), 400, "people"),
        (service.post(json!({ "people": [{ "name": [] }] })), 400, "people[0].name"),
        (service.post(json!({ "people": [], "time": 2 })), 400, "times"),
        (service.post("[]"), 400, "object"),
        (service.post("{\"people\":"), 400, "not JSON"),
        (service.post("[".repeat(100_000)), 400, "not JSON"),
        (service.post(" ".repeat((16 << 20) + 1)), 413, "limit of 16 MiB"),
        (plain, 415, "Content-Type: application/json"),
        (service.get("/run"), 405, "POST /run"),
        (service.get("/"), 404, "POST /run"),
    ] {
        let (found, body) = answer(request).await;
        assert!(found == status && body["error"].to_string().contains(message), "{found} {body}");
    }
    assert_eq!(service.model.count(), 0);
}

#[tokio::test]
async fn a_failed_run_names_its_place_and_keeps_what_was_finished() {
    let service = Service::start(&[]).await;
    let (status, body) = answer(service.post(params("Broken"))).await;
    assert_eq!((status, &body["outputs"]), (502, &json!({ "opening": "Welcome" })));
    assert_eq!(
        (&body["error"]["session"], &body["error"]["item"]),
        (&json!("greetings"), &json!(0))
    );
    assert_eq!(events(&service, params("Broken")).await.pop(), Some(("error".to_owned(), body)));
    assert_eq!(answer(service.post(params("Ada"))).await.0, 200);
}

#[tokio::test]
async fn progress_comes_as_events_ahead_of_the_output() {
    let service = Service::start(&[]).await;
    let mut events = events(&service, params("Ada")).await;
    assert_eq!(events.pop(), Some(("output".to_owned(), output("Ada"))));
    let started = json!({ "session": "opening", "event": "session_started" });
    assert_eq!(events[0], ("progress".to_owned(), started));
    assert!(events.iter().any(|(_, data)| data["event"] == "item_ended"));
    assert!(!json!(events).to_string().contains("Ada"));
}

#[tokio::test]
async fn a_caller_that_leaves_cancels_its_run_and_frees_its_place() {
    for accept in ["application/json", "text/event-stream"] {
        let service = Service::start(&[("FML_SERVE_MAX_RUNS", "1")]).await;
        let request = service.post(params("Never")).header("accept", accept);
        let caller = tokio::spawn(async { request.send().await?.text().await });
        wait_for_greeting(&service.model, "Never").await;
        assert_eq!(answer(service.post(params("Ada"))).await.0, 429);
        caller.abort();
        wait_for_cancellation(&service.model).await;
        assert_eq!(answer(service.post(params("Ada"))).await.0, 200);
    }
}

#[tokio::test]
async fn sigterm_lets_runs_finish_and_takes_no_more() {
    let mut service = Service::start(&[]).await;
    let caller = tokio::spawn(answer(service.post(params("Held"))));
    wait_for_greeting(&service.model, "Held").await;
    terminate(&service.child).await;
    while service.get("/health").send().await.is_ok() {}
    release(&service.model).await;
    assert_eq!(caller.await.unwrap(), (200, output("Held")));
    assert_eq!(service.child.wait().await.unwrap().code(), Some(0));
}

#[tokio::test]
async fn the_openapi_document_has_the_plans_schemas() {
    let service = Service::start(&[]).await;
    let (_, document) = answer(service.get("/openapi.json")).await;
    let follow = |schema: &Value| document.pointer(&schema["$ref"].as_str().unwrap()[1..]).unwrap();
    let run = &document["paths"]["/run"]["post"];
    let params = follow(&run["requestBody"]["content"]["application/json"]["schema"]);
    assert_eq!(params["required"], json!(["people"]));
    let output = follow(&run["responses"]["200"]["content"]["application/json"]["schema"]);
    assert_eq!(follow(&output["properties"]["greetings"]["items"])["required"], json!(["name"]));
    assert!(!document.to_string().contains("$defs"));
}
