use std::collections::HashSet;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::{Body, to_bytes};
use axum::extract::{ConnectInfo, State};
use axum::http::{HeaderMap, Request};
use axum::{Json, Router};
use fml_runtime::Runtime;
use serde_json::{Value, json};
use tokio::task::JoinSet;
use tower::ServiceExt;

use crate::routes::router;
use crate::tenant::{Account, Tenant, with_tools};

#[derive(Default)]
struct Seen {
    /// The key and the body of each request.
    requests: Vec<(String, String)>,
    connections: HashSet<SocketAddr>,
    in_flight: usize,
    most_at_once: usize,
}

/// A model that costs 100 tokens, and answers with the account that it was shown.
async fn respond(
    State(seen): State<Arc<Mutex<Seen>>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
    body: String,
) -> Json<Value> {
    let text = if body.contains("acme") { "for acme" } else { "for globex" };
    {
        let mut seen = seen.lock().unwrap();
        seen.requests.push((headers["authorization"].to_str().unwrap().to_owned(), body));
        seen.connections.insert(peer);
        seen.in_flight += 1;
        seen.most_at_once = seen.most_at_once.max(seen.in_flight);
    }
    tokio::time::sleep(Duration::from_millis(20)).await;
    seen.lock().unwrap().in_flight -= 1;
    let content = json!([{ "type": "output_text", "text": text }]);
    Json(json!({
        "status": "completed",
        "output": [{ "type": "message", "role": "assistant", "content": content }],
        "usage": { "input_tokens": 90, "output_tokens": 10 },
    }))
}

async fn send(
    service: Router,
    tenant: &str,
    path: &str,
    question: Option<String>,
) -> (u16, String) {
    let request = Request::builder()
        .method(if question.is_some() { "POST" } else { "GET" })
        .uri(path)
        .header("authorization", format!("Bearer token-of-{tenant}"))
        .header("content-type", "application/json")
        .body(Body::from(json!({ "question": question }).to_string()));
    let response = service.oneshot(request.unwrap()).await.unwrap();
    let status = response.status().as_u16();
    let body = to_bytes(response.into_body(), usize::MAX).await.unwrap();
    (status, String::from_utf8(body.to_vec()).unwrap())
}

#[tokio::test]
async fn tenants_share_connections_and_a_limit_and_nothing_else() {
    let seen = Arc::<Mutex<Seen>>::default();
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    let model = Router::new().fallback(respond).with_state(Arc::clone(&seen));
    let model = model.into_make_service_with_connect_info::<SocketAddr>();
    tokio::spawn(axum::serve(listener, model).into_future());

    let builder = Runtime::builder().isolated().env("OPENAI_BASE_URL", url);
    let runtime = with_tools(builder.model_name("openai/test").concurrency(2)).build().unwrap();
    let (journals, mut tenants) = (tempfile::tempdir().unwrap(), Vec::new());
    for (name, token_budget) in [("acme", 10_000), ("globex", 500)] {
        let (token, api_key) = (format!("token-of-{name}"), format!("key-of-{name}"));
        let account = Account { name: name.to_owned(), token, api_key, token_budget, seats: 1 };
        tenants.push(Tenant::new(&runtime, account, journals.path()).await.unwrap());
    }
    let service = router(tenants);
    let ask = |tenant: &'static str, number: u32| {
        send(service.clone(), tenant, "/ask", Some(format!("Question {number}")))
    };
    let answer = |tenant: &str| (200, json!({ "answer": format!("for {tenant}") }).to_string());

    // The same question, one after the other and over one connection.
    assert_eq!(ask("acme", 0).await, answer("acme"));
    assert_eq!(ask("globex", 0).await, answer("globex"));
    assert_eq!(seen.lock().unwrap().connections.len(), 1);

    let mut together = JoinSet::new();
    for (number, tenant) in (1..5).flat_map(|number| [(number, "acme"), (number, "globex")]) {
        let asking = ask(tenant, number);
        together.spawn(async move { assert_eq!(asking.await, answer(tenant)) });
    }
    together.join_all().await;
    assert_eq!(seen.lock().unwrap().most_at_once, 2);

    // One budget is spent and the other is not. What a journal holds is still free.
    assert_eq!(ask("globex", 5).await.0, 402);
    assert_eq!(ask("globex", 4).await, answer("globex"));
    assert_eq!(ask("acme", 5).await, answer("acme"));
    assert_eq!(ask("nobody", 5).await.0, 401);
    assert_eq!(runtime.usage().total(), 1_100);

    for (tenant, other, requests) in [("acme", "globex", 6), ("globex", "acme", 5)] {
        let activity = send(service.clone(), tenant, "/activity", None).await.1;
        assert_eq!(serde_json::from_str::<Value>(&activity).unwrap()["tokens"], requests * 100);
        let journal = std::fs::read_to_string(journals.path().join(format!("{tenant}.jsonl")));
        let key = format!("Bearer key-of-{tenant}");
        let all = seen.lock().unwrap().requests.clone();
        let bodies: Vec<_> = all.into_iter().filter(|it| it.0 == key).map(|it| it.1).collect();
        assert_eq!(bodies.len(), requests);
        for text in bodies.into_iter().chain([activity, journal.unwrap()]) {
            assert!(
                text.contains(tenant) && !text.contains(other) && !text.contains("key-of"),
                "{text}"
            );
        }
    }
}
