//! Errors that a retry would not fix: each costs one request, and says what to do.

use std::time::Duration;

use fml_runtime::ErrorKind::{self, Budget, Configuration, Credentials, Model, Refused, Truncated};
use fml_tests::model_server::{Api, KEY, ModelServer, Reply};
use serde_json::{Value, json};

use super::{assert_says, builder, quote, say};

async fn fails_at_once(api: Api, reply: Reply, kind: ErrorKind, words: &str) {
    let server = ModelServer::replying([reply]).await;
    let error = say(builder(&server, api)).await.unwrap_err();
    assert_eq!((error.kind(), server.count()), (kind, 1), "{api:?}: {error}");
    assert_eq!((error.session(), error.model()), (Some("say"), Some(api.model())));
    assert_says(&error, words);
}

fn error(status: u16, error: Value) -> Reply {
    Reply::raw(status, json!({"error": error}))
}

#[tokio::test]
async fn a_bad_key_names_its_variable() {
    fails_at_once(Api::Chat, Reply::error(401, "no"), Credentials, "FML_API_KEY").await;
    fails_at_once(Api::Anthropic, Reply::error(403, "no"), Credentials, "ANTHROPIC_API_KEY").await;
    let invalid = error(400, json!({"details": [{"reason": "API_KEY_INVALID"}]}));
    fails_at_once(Api::Gemini, invalid, Credentials, "GEMINI_API_KEY").await;
}

#[tokio::test]
async fn a_spent_quota_is_not_waited_for() {
    let daily = json!([
        {"violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}]},
        {"retryDelay": "1.5s"},
    ]);
    for (api, reply) in [
        (Api::Responses, error(429, json!({"type": "insufficient_quota", "code": null}))),
        (Api::Responses, error(429, json!({"code": "project_spend_limit_exceeded"}))),
        (
            Api::Anthropic,
            error(429, json!({"details": {"error_code": "enforced_spend_limit_reached"}})),
        ),
        (Api::Gemini, error(429, json!({"status": "RESOURCE_EXHAUSTED", "details": daily}))),
        (Api::Chat, error(200, json!({"code": 402, "message": "Insufficient credits"}))),
    ] {
        fails_at_once(api, reply, Budget, "quota").await;
    }
}

#[tokio::test]
async fn a_bad_request_is_quoted() {
    for api in Api::ALL {
        fails_at_once(api, Reply::error(400, "two\n\u{1b}lines"), Model, "two lines").await;
        fails_at_once(api, Reply::error(404, "no model"), Configuration, "no such model").await;
    }
    let flat = Reply::raw(400, json!({"object": "error", "message": "flat"}));
    fails_at_once(Api::Chat, flat, Model, "(HTTP 400): flat").await;
    let failed = json!({"status": "failed", "output": [], "error": {"code": "image_too_large", "message": "big"}});
    fails_at_once(Api::Responses, Reply::raw(200, failed), Model, "big").await;
}

#[tokio::test]
async fn a_server_can_say_that_waiting_is_of_no_use() {
    let final_ = Reply::error(500, "broken").header("x-should-retry", false);
    fails_at_once(Api::Anthropic, final_, Model, "broken").await;
    let tomorrow = Reply::error(429, "later").header("retry-after", 86_400);
    fails_at_once(Api::Chat, tomorrow, Model, "86400 s").await;
}

#[tokio::test]
async fn a_conversation_that_is_too_long_is_not_cut() {
    let too_long = error(400, json!("the input length exceeds the context length"));
    fails_at_once(Api::Ollama, too_long, Model, "num_ctx").await;
    let old_llama = error(500, json!({"code": 500, "type": "exceed_context_size_error"}));
    fails_at_once(Api::Chat, old_llama, Model, "does not fit the model's context").await;
}

#[tokio::test]
async fn truncation_names_the_limit_and_runs_no_tool() {
    for api in Api::ALL {
        let cut = Reply::call("lookup", json!({"item": "tea"})).truncated();
        let server = ModelServer::replying([cut]).await;
        let error = quote(builder(&server, api).max_tokens(77)).await.unwrap_err();
        assert_eq!((error.kind(), server.count()), (Truncated, 1));
        assert_says(&error, "77 tokens");
        assert!(server.requests()[0].body.to_string().contains(":77"), "{api:?}");
    }
}

#[tokio::test]
async fn a_refusal_is_no_answer() {
    let part = json!({"type": "refusal", "refusal": "I won't"});
    for (api, body) in [
        (
            Api::Chat,
            json!({"choices": [{"message": {"refusal": "I won't"}, "finish_reason": "stop"}]}),
        ),
        (
            Api::Responses,
            json!({"status": "completed", "output": [{"type": "message", "content": [part]}]}),
        ),
        (
            Api::Anthropic,
            json!({"content": [], "stop_reason": "refusal", "stop_details": {"explanation": "I won't"}}),
        ),
        (
            Api::Gemini,
            json!({"candidates": [{"finishReason": "RECITATION", "finishMessage": "I won't"}]}),
        ),
    ] {
        fails_at_once(api, Reply::raw(200, body), Refused, "I won't").await;
    }
    let blocked = Reply::raw(200, json!({"promptFeedback": {"blockReason": "SAFETY"}}));
    fails_at_once(Api::Gemini, blocked, Refused, "SAFETY").await;
    fails_at_once(Api::Chat, error(400, json!({"code": "content_filter"})), Refused, "filter")
        .await;
}

#[tokio::test]
async fn a_reply_has_a_size_limit() {
    fails_at_once(Api::Chat, Reply::raw(200, " ".repeat(33 << 20)), Model, "32 MiB").await;
}

#[tokio::test]
async fn the_time_out_covers_the_body_too() {
    for reply in [Reply::never(), Reply::stalled()] {
        let server = ModelServer::replying([reply]).await;
        let hasty = builder(&server, Api::Chat).timeout(Duration::from_millis(200)).retries(0);
        let error = say(hasty).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Timeout);
        assert_says(&error, "`Builder::timeout`");
    }
}

#[tokio::test]
async fn a_redirect_does_not_take_the_key_elsewhere() {
    let elsewhere = ModelServer::replying([Reply::text("thanks")]).await;
    let moved = Reply::raw(307, "").header("location", format!("{}/v1/messages", elsewhere.url()));
    fails_at_once(Api::Anthropic, moved, Configuration, "redirects").await;
    assert_eq!(elsewhere.count(), 0);
}

#[tokio::test]
async fn a_key_that_the_server_repeats_is_not_shown() {
    for api in Api::ALL {
        for reply in
            [Reply::error(401, &format!("wrong key {KEY}")), Reply::raw(200, format!("<p>{KEY}"))]
        {
            let server = ModelServer::replying([reply]).await;
            let runtime = builder(&server, api).retries(0);
            let settings = format!("{runtime:?}");
            let error = say(runtime).await.unwrap_err();
            let shown = format!("{error} {error:?} {settings}");
            assert!(shown.contains("[key]") && !shown.contains(KEY), "{shown}");
        }
    }
}
