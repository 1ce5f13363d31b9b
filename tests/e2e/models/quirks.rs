//! Replies that are well formed and would still be misread, and histories that servers refuse.

use std::sync::{Arc, Mutex};

use fml_runtime::EventKind;
use fml_tests::model_server::{Api, ModelServer, Reply};
use fml_tests::plans::models::echo;
use serde_json::{Value, json};

use super::{builder, counting, quote, say};

fn chat(message: Value) -> Reply {
    Reply::raw(200, json!({"choices": [{"message": message, "finish_reason": "stop"}]}))
}

fn price() -> Reply {
    Reply::json(json!({"price": 7}))
}

/// The note that comes of this prompt and first reply; `again` if the model is asked again.
async fn note(api: Api, prompt: &str, first: Reply) -> String {
    let server = ModelServer::replying([first, Reply::json(json!({"note": "again"}))]).await;
    let runtime = builder(&server, api).build().unwrap();
    echo::run(&runtime, echo::Params::new(prompt)).await.unwrap().echo.note
}

#[tokio::test]
async fn tokens_that_only_the_total_shows_are_counted() {
    let choices = json!([{"message": {"content": "hi"}}]);
    let output = json!([{"type": "message", "content": [{"type": "output_text", "text": "hi"}]}]);
    let candidates = json!([{"content": {"parts": [{"text": "hi"}]}}]);
    let chat = |usage| (Api::Chat, json!({"choices": choices, "usage": usage}));
    let details = json!({"reasoning_tokens": 2000});
    let responses = json!({"input_tokens": 10, "output_tokens": 5, "total_tokens": 2015});
    let gemini =
        json!({"promptTokenCount": 10, "candidatesTokenCount": 5, "totalTokenCount": 2015});
    for (api, body) in [
        chat(json!({"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 2015})),
        chat(json!({"prompt_tokens": 10.0, "completion_tokens": 2005.0, "total_tokens": 0})),
        chat(
            json!({"prompt_tokens": 10, "completion_tokens": 5, "completion_tokens_details": details}),
        ),
        (Api::Responses, json!({"output": output, "usage": responses})),
        (Api::Gemini, json!({"candidates": candidates, "usageMetadata": gemini})),
    ] {
        let server = ModelServer::replying([Reply::raw(200, &body)]).await;
        let (builder, usage) = counting(builder(&server, api));
        say(builder).await.unwrap();
        let usage = *usage.lock().unwrap();
        assert_eq!((usage.input_tokens, usage.output_tokens), (10, 2005), "{body}");
    }
}

#[tokio::test]
async fn reasoning_is_no_part_of_a_text_answer() {
    let kept = ["Write <thought>so</thought>.", "End with </think>\n\nlike that.", "<b>x</b> y"];
    let cases = [
        "<thought>hm</thought>Yes.",
        "\n<think>a</think>\n<thought>b</thought>\nYes.",
        "<reasoning>hm</reasoning> Yes.",
        "[THINK]hm[/THINK]Yes.",
        "◁think▷hm◁/think▷Yes.",
        "<seed:think>hm</seed:think>Yes.",
        "<|channel>thought\nhm<channel|>Yes.",
        "<|channel|>analysis<|message|>hm<|end|><|start|>assistant<|channel|>final<|message|>Yes.",
        "The template opened it.\n</think>\n\nYes.",
        "<think>It never ends",
    ];
    for (reply, answer) in cases.map(|it| (it, "Yes.")).into_iter().chain(kept.map(|it| (it, it))) {
        let second = Reply::text(if reply.ends_with("ends") { "Yes." } else { "Asked again." });
        let server = ModelServer::replying([Reply::text(reply), second]).await;
        assert_eq!(say(builder(&server, Api::Chat)).await.unwrap(), answer, "{reply}");
    }
    let draft = Reply::text(r#"<thought>{"note": "draft"}</thought>{"note": "final"}"#);
    assert_eq!(note(Api::Gemini, "Go.", draft).await, "final");
}

#[tokio::test]
async fn json_that_a_server_took_for_reasoning_is_the_answer() {
    let answer = r#"{"note": "here"}"#;
    let ollama = json!({"message": {"content": "", "thinking": answer}, "done": true});
    let reasoning = json!({"type": "reasoning", "content": [{"text": answer}]});
    for (api, reply, expected) in [
        (Api::Chat, chat(json!({"content": "", "reasoning_content": answer})), "here"),
        (Api::Chat, chat(json!({"content": null, "reasoning": format!("\n{answer}")})), "here"),
        (Api::Ollama, Reply::raw(200, ollama), "here"),
        (Api::Responses, Reply::raw(200, json!({"output": [reasoning]})), "here"),
        (Api::Chat, chat(json!({"reasoning_content": format!("Maybe {answer}? No.")})), "again"),
    ] {
        assert_eq!(note(api, "Go.", reply).await, expected);
    }
}

/// The server itself refuses a blank turn.
#[tokio::test]
async fn a_blank_turn_never_goes_back() {
    for api in Api::ALL {
        for blank in ["", " \n", "<think>hm</think>"].map(Reply::text) {
            let call = Reply::call("lookup", json!({"item": "tea"}));
            let server = ModelServer::replying([call, blank.clone(), blank, price()]).await;
            assert_eq!(quote(builder(&server, api)).await.unwrap(), 7);
            // Some chat templates need the roles to alternate, so the turn is not just left out.
            assert_eq!(server.requests()[3].turns, 3, "{api:?}");
        }
    }
}

#[tokio::test]
async fn a_call_written_as_text_gets_a_warning() {
    for (text, expected) in [
        (r#"<tool_call>{"name": "lookup", "arguments": {}}</tool_call>"#, 1),
        ("Let me see. <function=lookup>{}</function>", 1),
        ("[TOOL_CALLS]lookup[ARGS]{}", 1),
        (r#"{"name": "lookup", "parameters": {"item": "tea"}}"#, 1),
        (r#"{"name": "tea", "arguments": 3}"#, 0),
        ("I need no lookup.", 0),
    ] {
        let server = ModelServer::replying([Reply::text(text), price()]).await;
        let warnings = Arc::new(Mutex::new(Vec::new()));
        let heard = Arc::clone(&warnings);
        let builder = builder(&server, Api::Chat).on_event(move |event| {
            if let EventKind::Warning { message, .. } = event.kind {
                heard.lock().unwrap().push(message.to_owned());
            }
        });
        quote(builder).await.unwrap();
        let warnings = warnings.lock().unwrap();
        assert_eq!(warnings.iter().filter(|it| it.contains("parse tool calls")).count(), expected);
    }
}

#[tokio::test]
async fn a_backslash_that_was_not_doubled_is_asked_about() {
    for (prompt, written, expected) in [
        ("Go.", r"\frac{1}{2} \beta", "again"),
        (r"Simplify \frac{2}{4}.", r"\frac{1}{2}", "again"),
        ("Go.", r"C:\backup", "again"),
        ("Go.", r"2 \times 3", "again"),
        ("Go.", r"\nabla f", "again"),
        ("Go.", r"\rho", "again"),
        ("Go.", r"\\frac{1}{2}", r"\frac{1}{2}"),
        ("Go.", r"a\tb\r\nnext\nequal", "a\tb\r\nnext\nequal"),
        ("Go.", r"a\u000cb", "a\u{c}b"),
        ("Copy a\u{c}b", r"a\fb", "a\u{c}b"),
        (r#"Copy {"text": "one\fTwo"}"#, r"one\fTwo", "one\u{c}Two"),
    ] {
        let reply = Reply::text(format!(r#"{{"note": "{written}"}}"#));
        assert_eq!(note(Api::Chat, prompt, reply).await, expected, "{written}");
    }
}

#[tokio::test]
async fn a_tool_is_not_given_a_formula_that_lost_its_backslash() {
    let call = Reply::call("lookup", json!(r#"{"item": "tea", "share": "\frac{1}{2}"}"#));
    let server = ModelServer::replying([call, Reply::text("ok"), price()]).await;
    quote(builder(&server, Api::Chat)).await.unwrap();
    let result = &server.requests()[1].results[0];
    assert!(result.is_error && result.content.contains("backslash"), "{result:?}");
}

#[tokio::test]
async fn encrypted_reasoning_is_asked_for_unless_the_model_refuses() {
    let server = ModelServer::start(|seen| match (seen.body.get("include"), seen.turns) {
        (Some(_), _) => Reply::error(400, "Encrypted content is not supported with this model."),
        (None, 0) => Reply::text("ok"),
        (None, _) => price(),
    })
    .await;
    quote(builder(&server, Api::Responses).retries(0)).await.unwrap();
    assert_eq!(server.requests()[0].body["include"], json!(["reasoning.encrypted_content"]));
    // The server refuses reasoning that comes back without its content.
    assert_eq!(server.count(), 3);
}

#[tokio::test]
async fn reasoning_whose_signature_is_refused_is_left_out() {
    let server = ModelServer::start(|seen| match (seen.turns, seen.mentions("thinking")) {
        (0, _) => Reply::text("They cost 3 and 4."),
        (_, true) => Reply::error(400, "Invalid `signature` in `thinking` block"),
        (_, false) => price(),
    })
    .await;
    quote(builder(&server, Api::Anthropic).retries(0)).await.unwrap();
    assert!(server.requests()[2].mentions("They cost 3 and 4."));
}
