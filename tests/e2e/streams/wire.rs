//! When a stream is asked for, and the forms in which it comes.

use std::time::Duration;

use fml_tests::model_server::{Api, ModelServer, Reply};
use fml_tests::plans::models::{lookup, say};
use serde_json::{Value, json};

use super::{NOTE, builder, listened, whole_note, write_note};

#[tokio::test]
async fn the_vendors_always_stream_and_the_others_only_for_a_listener() {
    for api in Api::ALL {
        let server = ModelServer::replying([Reply::text(NOTE)]).await;
        let (alone, heard) =
            (builder(&server, api).build().unwrap(), listened(&server, api).build().unwrap());
        write_note(&alone).await.unwrap();
        say::run(&heard, say::Params::new()).await.unwrap();
        write_note(&heard).await.unwrap();
        let always = !matches!(api, Api::Chat | Api::Ollama);
        let streams: Vec<_> = server.requests().iter().map(|it| it.streams).collect();
        assert_eq!(streams, [always, always, true], "{api:?}");
        assert_eq!((heard.usage().input_tokens, heard.usage().output_tokens), (20, 10), "{api:?}");
    }
}

#[tokio::test]
async fn a_request_that_was_cut_while_idle_is_streamed_from_then_on() {
    for api in [Api::Chat, Api::Ollama] {
        for (first, streams) in [
            (Reply::error(504, "gateway time-out"), true),
            (Reply::error(502, "no answer").after(Duration::from_millis(1100)), true),
            (Reply::cut_while_idle(), true),
            (Reply::error(500, "broken"), false),
        ] {
            let server = ModelServer::replying([first, Reply::text(NOTE)]).await;
            let runtime = builder(&server, api).build().unwrap();
            for _ in 0..2 {
                assert_eq!(write_note(&runtime).await.unwrap(), whole_note());
            }
            let asked: Vec<_> = server.requests().iter().map(|it| it.streams).collect();
            assert_eq!(asked, [false, streams, streams], "{api:?}");
        }
    }
}

#[tokio::test]
async fn every_reply_case_comes_to_the_same_whole_and_split_at_every_byte() {
    let second = r#"{"title":"Second","count":0,"tags":[],"level":"high"}"#;
    for line in include_str!("../models/replies.jsonl").lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let reply = Reply::text(case["reply"].as_str().unwrap());
        let reply = match case["finish"].as_str() {
            Some("length") => reply.truncated(),
            Some(_) => reply.filtered(),
            None => reply,
        };
        for api in Api::ALL {
            let mut outcomes = Vec::new();
            for first in [
                reply.clone().unstreamed(),
                reply.clone().in_pieces(1),
                reply.clone().in_pieces(80).byte_by_byte(),
            ] {
                let server = ModelServer::replying([first, Reply::text(second)]).await;
                let runtime = listened(&server, api).build().unwrap();
                let outcome = write_note(&runtime)
                    .await
                    .map_err(|it| (it.kind(), it.reply().map(str::to_owned)));
                outcomes.push((outcome, server.count(), runtime.usage().tokens));
            }
            assert!(
                outcomes.iter().all(|it| *it == outcomes[0]),
                "{} on {api:?}: {outcomes:#?}",
                case["name"]
            );
            assert!(case.get("value").is_none_or(|value| outcomes[0].0.as_ref() == Ok(value)));
        }
    }
}

#[tokio::test]
async fn a_streamed_turn_goes_back_as_a_whole_one_does() {
    let calls = Reply::calls([("lookup", json!({"item": "téa"})), ("lookup", json!({}))]);
    let replies = [calls, Reply::text("It is 3."), Reply::json(json!({"price": 3}))];
    for api in Api::ALL {
        let mut bodies = Vec::new();
        for form in [Reply::unstreamed, |it: Reply| it.in_pieces(2).byte_by_byte()] {
            let cut = [Reply::error(504, "gateway time-out")];
            let server =
                ModelServer::replying(cut.into_iter().chain(replies.clone().map(form))).await;
            let runtime = builder(&server, api).tool("lookup", "", |it: Value| async { Ok(it) });
            lookup::run(&runtime.build().unwrap(), lookup::Params::new()).await.unwrap();
            let last = server.requests().pop().unwrap();
            assert!(last.streams);
            bodies.push(last.body);
        }
        if api == Api::Gemini {
            // Its signature came on a part of its own, which stays apart.
            let parts = bodies[1]["contents"][3]["parts"].as_array_mut().unwrap();
            let signed = parts.pop().unwrap();
            assert_eq!(signed["text"], "");
            parts[1]["thoughtSignature"] = signed["thoughtSignature"].clone();
        }
        for message in bodies.iter_mut().filter_map(|it| it["messages"].as_array_mut()).flatten() {
            message.as_object_mut().unwrap().retain(|_, it| !it.is_null());
        }
        assert_eq!(bodies[0], bodies[1], "{api:?}");
    }
}

#[tokio::test]
async fn what_gateways_do_to_a_stream_changes_nothing() {
    let edits: [fn(&mut Vec<String>); 6] = [
        |all| all.iter_mut().for_each(|it| *it = it.replace("\r\n", "\n").replace('\n', "\r")),
        |all| {
            all.iter_mut().for_each(|it| {
                *it = format!(": alive\nvia: proxy\nid: 1\n{it}").replace("data: ", "data:")
            })
        },
        |all| all.insert(0, "\u{feff}".into()),
        |all| {
            all.insert(
                2,
                "event: keepalive\ndata: still here\n\ndata:\n\ndata: {\"type\":\"new\"}\n\n"
                    .into(),
            )
        },
        |all| *all = vec![all.concat().trim_end().to_owned()],
        |all| all.push("data: [DONE]\n\n".into()),
    ];
    for (number, edit) in edits.into_iter().enumerate() {
        for api in [Api::Chat, Api::Responses, Api::Anthropic, Api::Gemini] {
            let server = ModelServer::replying([Reply::text(NOTE).edited(edit)]).await;
            let note = write_note(&listened(&server, api).retries(0).build().unwrap()).await;
            assert_eq!(note.unwrap(), whole_note(), "{number} on {api:?}");
        }
    }
    let as_list =
        |all: &mut Vec<String>| *all = vec![format!("[{}]", all.join(",").replace("data: ", ""))];
    let server = ModelServer::replying([Reply::text(NOTE).edited(as_list)]).await;
    assert_eq!(
        write_note(&builder(&server, Api::Gemini).build().unwrap()).await.unwrap(),
        whole_note()
    );
}

/// The calls in a stream of these deltas, as they go back.
async fn calls_of(deltas: &[Value]) -> Value {
    let chunks =
        deltas.iter().map(|it| format!("data: {}\n\n", json!({"choices": [{"delta": it}]})));
    let stream =
        format!("data: {{\"choices\":null}}\n\n{}data: [DONE]\n\n", chunks.collect::<String>());
    let replies = [
        Reply::error(504, ""),
        Reply::raw(200, stream),
        Reply::text("ok"),
        Reply::json(json!({"price": 3})),
    ];
    let server = ModelServer::replying(replies).await;
    let runtime = builder(&server, Api::Chat).tool("lookup", "", |it: Value| async { Ok(it) });
    lookup::run(&runtime.build().unwrap(), lookup::Params::new()).await.unwrap();
    let messages = server.requests()[2].body["messages"].clone();
    messages.as_array().unwrap().iter().find(|it| it["role"] == "assistant").unwrap().clone()
}

#[tokio::test]
async fn calls_are_told_apart_however_a_server_numbers_them() {
    let piece = |index: Option<u8>, id: Option<&str>, name: Option<&str>, arguments: &str| json!({"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": arguments}}]});
    let (name, a, b) = (Some("lookup"), Some("a"), Some("b"));
    for deltas in [
        [
            piece(Some(0), a, name, "{\"n\""),
            piece(Some(1), b, name, "{\"n\""),
            piece(Some(0), None, None, ":1}"),
            piece(Some(1), None, None, ":2}"),
        ],
        [
            piece(Some(0), a, name, "{\"n\""),
            piece(Some(0), Some(""), Some(""), ":1}"),
            piece(Some(0), b, name, "{\"n\""),
            piece(Some(0), None, None, ":2}"),
        ],
        [
            piece(None, a, name, "{\"n\""),
            piece(None, a, name, ":1}"),
            piece(None, b, name, "{\"n\""),
            piece(None, b, name, ":2}"),
        ],
        [
            piece(None, None, name, "{\"n\":1}"),
            Value::Null,
            piece(None, None, name, "{\"n\""),
            piece(None, None, None, ":2}"),
        ],
    ] {
        let turn = calls_of(&deltas).await;
        let functions: Vec<_> = turn["tool_calls"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["function"].clone())
            .collect();
        let expected =
            [1, 2].map(|n| json!({"name": "lookup", "arguments": format!("{{\"n\":{n}}}")}));
        assert_eq!(functions, expected, "{deltas:?}");
    }
}

#[tokio::test]
async fn reasoning_and_signatures_in_pieces_go_back_whole() {
    let signed = json!({"google": {"thought_signature": "c2ln"}});
    let detail = |field: &str, text: &str| json!({"reasoning_details": [{"type": "reasoning.text", "index": 0, field: text}]});
    let turn = calls_of(&[
        json!({"reasoning_content": "Let me "}),
        json!({"reasoning_content": "look.", "content": [{"type": "text", "text": "One moment."}]}),
        detail("text", "Let me "),
        detail("text", "look."),
        detail("signature", "c2ln"),
        json!({"tool_calls": [{"id": "a", "function": {"name": "lookup"}, "extra_content": signed}]}),
    ])
    .await;
    assert_eq!(
        (&turn["reasoning_content"], &turn["content"]),
        (&json!("Let me look."), &json!("One moment."))
    );
    let details = json!([{"type": "reasoning.text", "index": 0, "text": "Let me look.", "signature": "c2ln"}]);
    assert_eq!(
        (&turn["reasoning_details"], &turn["tool_calls"][0]["extra_content"]),
        (&details, &signed)
    );
}

#[tokio::test]
async fn a_server_that_refuses_streams_or_their_options_is_asked_without() {
    for (api, field, message) in [
        (Api::Chat, "stream_options", "Unrecognized request argument supplied: stream_options"),
        (Api::Chat, "stream", "Streaming is not supported with response_format"),
        (Api::Responses, "stream", "Your organization must be verified to stream this model."),
    ] {
        let server = ModelServer::start(move |seen| match seen.body.get(field) {
            Some(_) => Reply::error(400, message),
            None => Reply::text(NOTE),
        })
        .await;
        let runtime = listened(&server, api).retries(0).build().unwrap();
        for _ in 0..2 {
            assert_eq!(write_note(&runtime).await.unwrap(), whole_note());
        }
        assert_eq!(server.count(), 3);
        assert!(server.requests()[2].schema.is_some());
    }
}
