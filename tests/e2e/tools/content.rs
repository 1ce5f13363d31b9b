//! What a model is shown of an MCP tool's result.

use fml_tests::model_server::{Api, ModelServer, Reply, Seen};
use serde_json::{Value, json};

use super::{asking, relay, saying, shop, with_shop};
use crate::support::{Finish, plan};

const PNG: &str = "iVBORw0KGgoAAAANSUhEUg==";

fn text(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

fn image() -> Value {
    json!({ "type": "image", "data": PNG, "mimeType": "image/png" })
}

/// The request in which the model is told of `result`.
async fn told(result: Value, api: Api) -> Seen {
    let model = relay().await;
    let folder = with_shop(&["parrot"]);
    let mut command = asking(&folder, &model, "shop_say", saying(result)[1].take());
    command.args(["--model", api.model()]).finish().await.exits(0);
    model.requests().remove(1)
}

#[tokio::test]
async fn text_and_structured_content_are_both_shown_and_neither_twice() {
    let cases = [
        (vec![text("Press it.")], json!({ "pages": 1 }), "Press it.\n\n{\"pages\":1}"),
        (vec![text("{ \"b\": 2, \"a\": 1 }")], json!({ "a": 1, "b": 2 }), r#"{"a":1,"b":2}"#),
        (vec![text("Press it.")], json!({ "result": "Press it." }), r#"{"result":"Press it."}"#),
        (vec![text("1"), text("2")], json!({ "result": [1, 2] }), r#"{"result":[1,2]}"#),
        (vec![text("Found:"), text(r#"{"a":1}"#)], json!({ "a": 1 }), "Found:\n\n{\"a\":1}"),
        (vec![text("Found {\n  \"a\": 1\n}")], json!({ "a": 1 }), "Found {\n  \"a\": 1\n}"),
        (vec![text("Press it.")], json!({}), "Press it."),
    ];
    for (content, structured, expected) in cases {
        let result = json!({ "content": content, "structuredContent": structured });
        assert_eq!(told(result, Api::Chat).await.results[0].content, expected);
    }
}

#[tokio::test]
async fn an_image_goes_as_an_image_and_other_bytes_as_a_note() {
    let blob = |media_type| json!({ "type": "resource", "resource": { "uri": "file:///a", "mimeType": media_type, "blob": PNG } });
    let audio = json!({ "type": "audio", "data": PNG, "mimeType": "audio/wav" });
    for (result, images, word) in [
        (json!({ "content": [text("A logo."), image()] }), 1, "A logo."),
        (
            json!({ "content": [image()], "structuredContent": { "content": [image()] } }),
            1,
            "image",
        ),
        (json!({ "content": [blob("image/png")] }), 1, "file:///a"),
        (json!({ "content": [audio, blob("application/zip")] }), 0, "audio/wav"),
    ] {
        let seen = told(result, Api::Anthropic).await;
        let content = &seen.results[0].content;
        assert!(content.contains(word) && !content.contains(PNG), "{content}");
        assert_eq!(seen.files, vec!["image/png"; images]);
    }
}

#[tokio::test]
async fn an_image_is_shown_again_from_the_journal() {
    let (folder, model) = (with_shop(&["parrot"]), relay().await);
    let call = saying(json!({ "content": [image()] }))[1].take();
    let run = |flags: &[&str]| {
        let mut command = asking(&folder, &model, "shop_say", call.clone());
        command.args(["--model", Api::Anthropic.model()]).args(flags);
        async move { command.finish().await }
    };
    run(&["--journal=j", "--token-budget=30"]).await.fails(1);
    let output = run(&["--journal=j"]).await.json();
    assert_eq!((model.count(), model.requests()[2].files.len()), (3, 1));
    assert_eq!(folder.read("shop.log").matches("say").count(), 1);
    assert_eq!(run(&["--replay=j"]).await.json(), output);
}

#[tokio::test]
async fn a_plans_call_shows_as_much_unless_a_transformer_reshapes_it() {
    let (folder, model) = (with_shop(&[]), ModelServer::replying([Reply::text("ok")]).await);
    let parrot = shop(&folder, &["parrot"]);
    folder.write(
        "tools.json",
        json!({ "mcpServers": { "shop": parrot, "depot": parrot } }).to_string(),
    );
    let result =
        json!({ "content": [text("Press it."), image()], "structuredContent": { "pages": 77 } });
    let line = saying(result)[1]["line"].take();
    for way in ["--journal=j", "--replay=j"] {
        let mut command = plan(&folder, "tools/shows");
        command
            .envs(model.env())
            .args([way, "--line", line.as_str().unwrap()])
            .finish()
            .await
            .exits(0);
    }
    let [whole, transformed] = &model.requests()[..] else { panic!("{:?}", model.prompts()) };
    assert!(
        ["Press it.", "77", "Whole 1."].iter().all(|it| whole.prompt.contains(it)),
        "{whole:?}"
    );
    assert_eq!(whole.files, ["image/png"]);
    assert!(
        transformed.mentions("77")
            && !transformed.mentions("Press")
            && transformed.files.is_empty()
    );
}
