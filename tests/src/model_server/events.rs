//! A whole reply as the events in which its provider would stream it.

use serde_json::{Value, json};

use super::rules::{items, text};
use super::{Api, Seen};

/// Each event as it goes on the wire. Texts are cut into pieces of `size` characters.
pub(super) fn of(reply: &Value, seen: &Seen, size: usize) -> Vec<String> {
    let cut = Cut(size);
    let named = |it: &Value| format!("event: {}\ndata: {it}\n\n", text(&it["type"]));
    match seen.api {
        Api::Chat => {
            let counts = seen.body["stream_options"]["include_usage"] == true;
            let chunks = chat(reply, cut, counts).into_iter().map(|it| format!("data: {it}\n\n"));
            [": hello\n\n".to_owned()]
                .into_iter()
                .chain(chunks)
                .chain(["data: [DONE]\n\n".into()])
                .collect()
        }
        Api::Responses => responses(reply, cut).iter().map(named).collect(),
        Api::Anthropic => anthropic(reply, cut).iter().map(named).collect(),
        Api::Gemini => gemini(reply, cut).iter().map(|it| format!("data: {it}\r\n\r\n")).collect(),
        Api::Ollama => ollama(reply, cut).iter().map(|it| format!("{it}\n")).collect(),
    }
}

/// The event in which a server of this protocol says that it is overloaded.
pub fn overloaded(api: Api) -> String {
    let data = match api {
        Api::Chat => json!({"error": {"message": "Overloaded", "type": "server_error"}}),
        Api::Responses => {
            json!({"type": "error", "code": "server_error", "message": "Overloaded", "param": null})
        }
        Api::Anthropic => {
            json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}})
        }
        Api::Gemini => {
            json!({"error": {"code": 503, "status": "UNAVAILABLE", "message": "Overloaded"}})
        }
        Api::Ollama => return format!("{}\n", json!({"error": "Overloaded"})),
    };
    let name = if data["type"] == "error" { "event: error\n" } else { "" };
    format!("{name}data: {data}\n\n")
}

#[derive(Clone, Copy)]
struct Cut(usize);

impl Cut {
    fn pieces(self, whole: &Value) -> Vec<String> {
        let characters: Vec<char> = text(whole).chars().collect();
        characters.chunks(self.0).map(String::from_iter).collect()
    }
}

/// The object with these fields set.
fn with(object: &Value, fields: Value) -> Value {
    let mut object = object.clone();
    for (name, value) in fields.as_object().unwrap() {
        object[name] = value.clone();
    }
    object
}

fn chat(reply: &Value, cut: Cut, counts: bool) -> Vec<Value> {
    let (choice, message) = (&reply["choices"][0], &reply["choices"][0]["message"]);
    let mut deltas = vec![json!({"role": "assistant", "content": null})];
    deltas.extend(cut.pieces(&message["content"]).iter().map(|it| json!({"content": it})));
    for (index, call) in items(&message["tool_calls"]).iter().enumerate() {
        let function = with(&call["function"], json!({"arguments": ""}));
        deltas.push(
            json!({"tool_calls": [with(call, json!({"index": index, "function": function}))]}),
        );
        let piece = |it| json!({"tool_calls": [{"index": index, "function": {"arguments": it}}]});
        deltas.extend(cut.pieces(&call["function"]["arguments"]).into_iter().map(piece));
    }
    let chunk = |choices: Value, usage: &Value| {
        with(reply, json!({"object": "chat.completion.chunk", "choices": choices, "usage": usage}))
    };
    let choices = deltas.iter().map(|it| json!([{"index": 0, "delta": it, "finish_reason": null}]));
    let last = json!([{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]);
    let chunks = choices.chain([last]).map(|it| chunk(it, &Value::Null));
    chunks.chain(counts.then(|| chunk(json!([]), &reply["usage"]))).collect()
}

fn responses(reply: &Value, cut: Cut) -> Vec<Value> {
    let begun = with(reply, json!({"status": "in_progress", "output": [], "usage": null}));
    let mut events =
        vec![("created", json!({"response": begun})), ("in_progress", json!({"response": begun}))];
    for (index, item) in items(&reply["output"]).iter().enumerate() {
        let place = json!({"item_id": item["id"], "output_index": index});
        let added = |fields| {
            ("output_item.added", json!({"output_index": index, "item": with(item, fields)}))
        };
        match text(&item["type"]) {
            "message" => {
                let (part, place) =
                    (&item["content"][0], with(&place, json!({"content_index": 0})));
                events.push(added(json!({"content": [], "status": "in_progress"})));
                events.push((
                    "content_part.added",
                    with(&place, json!({"part": with(part, json!({"text": ""}))})),
                ));
                let piece =
                    |it| ("output_text.delta", with(&place, json!({"delta": it, "logprobs": []})));
                events.extend(cut.pieces(&part["text"]).into_iter().map(piece));
                events.push((
                    "output_text.done",
                    with(&place, json!({"text": part["text"], "logprobs": []})),
                ));
                events.push(("content_part.done", with(&place, json!({"part": part}))));
            }
            "function_call" => {
                events.push(added(json!({"arguments": ""})));
                let piece =
                    |it| ("function_call_arguments.delta", with(&place, json!({"delta": it})));
                events.extend(cut.pieces(&item["arguments"]).into_iter().map(piece));
            }
            _ => events.push(added(json!({"encrypted_content": "partial"}))),
        }
        events.push(("output_item.done", json!({"output_index": index, "item": item})));
    }
    events.push((text(&reply["status"]), json!({"response": reply})));
    let number = |(number, (name, fields))| {
        with(&json!({"type": format!("response.{name}"), "sequence_number": number}), fields)
    };
    events.into_iter().enumerate().map(number).collect()
}

fn anthropic(reply: &Value, cut: Cut) -> Vec<Value> {
    let usage = with(&reply["usage"], json!({"output_tokens": 1}));
    let begun = with(reply, json!({"content": [], "stop_reason": null, "usage": usage}));
    let mut events =
        vec![json!({"type": "message_start", "message": begun}), json!({"type": "ping"})];
    for (index, block) in items(&reply["content"]).iter().enumerate() {
        let deltas = |name: &str, field: &str, whole: &Value| -> Vec<_> {
            cut.pieces(whole).iter().map(|it| json!({"type": name, field: it})).collect()
        };
        let (empty, deltas) = match text(&block["type"]) {
            "text" => (json!({"text": ""}), deltas("text_delta", "text", &block["text"])),
            "tool_use" => {
                let input = block["input"].to_string().into();
                (json!({"input": {}}), deltas("input_json_delta", "partial_json", &input))
            }
            _ => {
                let mut deltas = deltas("thinking_delta", "thinking", &block["thinking"]);
                deltas.push(json!({"type": "signature_delta", "signature": block["signature"]}));
                (json!({"thinking": "", "signature": ""}), deltas)
            }
        };
        events.push(json!({"type": "content_block_start", "index": index, "content_block": with(block, empty)}));
        events.extend(
            deltas
                .iter()
                .map(|it| json!({"type": "content_block_delta", "index": index, "delta": it})),
        );
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let usage = json!({"input_tokens": null, "output_tokens": reply["usage"]["output_tokens"]});
    let delta = json!({"stop_reason": reply["stop_reason"], "stop_sequence": null});
    events.push(json!({"type": "message_delta", "delta": delta, "usage": usage}));
    events.push(json!({"type": "message_stop"}));
    events
}

fn gemini(reply: &Value, cut: Cut) -> Vec<Value> {
    let (candidate, mut parts) = (&reply["candidates"][0], Vec::new());
    for part in items(&candidate["content"]["parts"]) {
        let mut plain = part.clone();
        let is_signed = plain.as_object_mut().unwrap().remove("thoughtSignature").is_some();
        parts.extend(cut.pieces(&part["text"]).iter().map(|it| with(&plain, json!({"text": it}))));
        match part.get("text") {
            Some(_) => parts.extend(is_signed.then(|| with(part, json!({"text": ""})))),
            None => parts.push(part.clone()),
        }
    }
    let mut usage = reply["usageMetadata"].clone();
    let input = json!({"promptTokenCount": usage["promptTokenCount"], "cachedContentTokenCount": usage["cachedContentTokenCount"]});
    let chunk = |part| json!({"candidates": [{"content": {"role": "model", "parts": [part]}}], "usageMetadata": input});
    let mut chunks: Vec<_> = parts.into_iter().map(chunk).collect();
    usage.as_object_mut().unwrap().remove("cachedContentTokenCount");
    let last = chunks.last_mut().unwrap();
    last["candidates"][0]["finishReason"] = candidate["finishReason"].clone();
    last["usageMetadata"] = usage;
    chunks
}

fn ollama(reply: &Value, cut: Cut) -> Vec<Value> {
    let (message, empty) = (&reply["message"], json!({"role": "assistant", "content": ""}));
    let pieces = |field: &'static str| {
        cut.pieces(&message[field]).into_iter().map(move |it| json!({field: it}))
    };
    let calls = items(&message["tool_calls"]).iter().map(|it| json!({"tool_calls": [it]}));
    let line =
        |fields| json!({"model": reply["model"], "message": with(&empty, fields), "done": false});
    let lines = pieces("thinking").chain(pieces("content")).chain(calls).map(line);
    lines.chain([with(reply, json!({"message": empty}))]).collect()
}
