//! A tool's images, in each provider's form.

use fml_runtime::model::{Model, Request};
use fml_tests::model_server::{Api, ModelServer, Reply, Seen};
use serde_json::json;

use super::builder;

const DATA: &str = "iVBORw0KGgouLi4u";

/// The last request that `model` makes of a conversation whose tool gave an image.
async fn shown(model: &str, media_type: &str, script: fn(&Seen) -> Reply) -> Seen {
    let server = ModelServer::start(script).await;
    let image = json!({"name": "shot", "media_type": media_type, "data": DATA});
    let calls = json!([{"id": "a", "name": "shoot", "arguments": "{}"}, {"id": "b", "name": "time", "arguments": "{}"}]);
    let results = json!([
        {"id": "a", "name": "shoot", "content": "A chart.", "images": [image]},
        {"id": "b", "name": "time", "content": "Noon."},
    ]);
    let messages = json!([
        {"user": [{"text": "Look."}]}, {"assistant": {"calls": calls}}, {"tool_results": results},
    ]);
    let mut request = Request::default();
    request.messages = serde_json::from_value(messages).unwrap();
    assert_eq!(json!(request.messages[2])["tool_results"], results);
    let provider = builder(&server, Api::Chat).build().unwrap().provider(model).unwrap();
    assert_eq!(provider.respond(&request).await.unwrap().turn.text, "ok");
    server.requests().pop().unwrap()
}

#[tokio::test]
async fn an_image_goes_as_an_image() {
    for model in Api::ALL.map(Api::model).into_iter().chain(["gemini/gemini-2.5-flash"]) {
        let seen = shown(model, "image/png", |_| Reply::text("ok")).await;
        assert!(matches!(&seen.files[..], [only] if only.starts_with("image")), "{model}");
        assert_eq!(seen.body.to_string().matches(DATA).count(), 1);
        assert!(seen.mentions("A chart.") && seen.mentions("Noon."));
    }
}

#[tokio::test]
async fn an_image_that_cannot_be_shown_becomes_a_note() {
    let blind = |seen: &Seen| match seen.files[..] {
        [] => Reply::text("ok"),
        _ => Reply::error(400, "content must be a string"),
    };
    for api in Api::ALL {
        for (media_type, refusals) in [("image/png", 1), ("image/svg+xml", 0)] {
            let seen = shown(api.model(), media_type, blind).await;
            let note = format!("A chart.\n[an image ({media_type}, 12 bytes)");
            assert!(seen.results[0].content.starts_with(&note) && !seen.mentions(DATA), "{api:?}");
            assert_eq!(seen.number, refusals);
        }
    }
}
