//! Anthropic's Messages API, as a model whose thinking is bound to everything before it.

use std::collections::BTreeSet;
use std::sync::Mutex;

use serde_json::{Value, json};

use super::reply::{End, Turn};
use super::rules::{self, FORMATS, Verdict, is_among, items, only, require, signature, text};
use super::{Seen, ToolOutput};

/// The refusal of a signature from an old journal. It is no fault of the client, which can only
/// find out by sending it.
pub(super) const STALE: &str = "Invalid `signature` in `thinking` block";

/// The signatures that this process has given out.
static ISSUED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

pub(super) fn read(body: &Value, seen: &mut Seen) -> Verdict {
    require!(seen.has_key("x-api-key"), "the key is wrong");
    let is_vertex = seen.is_for_vertex();
    require!(body.get("model").is_none() == is_vertex, "the model is named in the wrong place");
    let version =
        if is_vertex { text(&body["anthropic_version"]) } else { seen.header("anthropic-version") };
    let expected = match body.get("temperature").or(body.get("top_p")) {
        None => "2026-10-21",
        Some(_) if is_vertex => "vertex-2023-10-16",
        Some(_) => "2023-06-01",
    };
    require!(version == expected, "the version is wrong");
    require!(body.get("temperature").and(body.get("top_p")).is_none(), "it samples in two ways");
    let budget = body["thinking"]["budget_tokens"].as_u64();
    require!(
        budget.is_none_or(|it| it >= 1024 && Some(it) < body["max_tokens"].as_u64()),
        "the budget is out of range"
    );
    only(
        body,
        "model max_tokens system messages tools tool_choice output_config container cache_control \
        stream temperature top_p thinking anthropic_version",
    )?;
    require!(body["max_tokens"].is_u64(), "max_tokens is required");
    require!(body.to_string().matches("\"cache_control\"").count() <= 4, "too many cache marks");
    rules::tool_list(body, "tool_choice")?;
    let choice = body["tool_choice"]["type"].as_str().unwrap_or("auto");
    require!(is_among(choice, "auto none"), "a tool is forced");
    for tool in items(&body["tools"]).iter().filter(|tool| tool.get("type").is_none()) {
        only(tool, "name description input_schema")?;
        rules::name(text(&tool["name"]), "_-")?;
        rules::object_root(&tool["input_schema"])?;
        rules::tool_schema(&tool["input_schema"])?;
        for (name, _) in tool["input_schema"]["properties"].as_object().into_iter().flatten() {
            rules::name(name, "_.-")?;
        }
        seen.tools.extend((choice == "auto").then(|| text(&tool["name"]).into()));
    }
    if let Some(format) = body["output_config"].get("format") {
        only(format, "type schema")?;
        require!(seen.tools.is_empty(), "a schema suppresses the tools");
        check_schema(&format["schema"])?;
        seen.schema = Some(format["schema"].clone());
    }
    seen.system = items(&body["system"]).iter().map(|block| text(&block["text"])).collect();
    read_messages(body, seen)
}

fn check_schema(root: &Value) -> Verdict {
    rules::object_root(root)?;
    require!(!rules::is_recursive(root, true), "the schema is recursive");
    let (mut optional, mut unions) = (0, 0);
    for schema in rules::schemas(root) {
        let keywords = "type title description enum const anyOf $ref $defs properties required items \
            additionalProperties default minItems pattern format";
        rules::closed(root, schema, keywords)?;
        require!(schema["minItems"].as_u64() <= Some(1), "minItems is above 1");
        require!(!text(&schema["pattern"]).contains(r"\b"), "a pattern is not supported");
        let format = schema["format"].as_str().unwrap_or("uri");
        require!(format == "uri" || is_among(format, FORMATS), "format {format} is unknown");
        let is_typed = schema.get("type").or(schema.get("properties")).is_some();
        require!(!is_typed || schema.get("anyOf").is_none(), "anyOf is beside a type");
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            optional += usize::from(!items(&schema["required"]).iter().any(|r| r == name));
            unions += usize::from(field["type"].is_array() || field.get("anyOf").is_some());
        }
    }
    require!(optional <= 24 && unions <= 16, "{optional} optional fields and {unions} unions");
    Ok(())
}

fn read_messages(body: &Value, seen: &mut Seen) -> Verdict {
    let messages = items(&body["messages"]);
    // All of it may be left out, but not some.
    let has_thinking = messages.iter().any(|message| message["content"][0]["type"] == "thinking");
    let mut unanswered = Vec::new();
    for (position, message) in messages.iter().enumerate() {
        let (blocks, mut texts) = (items(&message["content"]), Vec::new());
        require!(!blocks.is_empty(), "a message is empty");
        require!(blocks.iter().any(|it| it["type"] != "thinking"), "a turn is only thinking");
        if message["role"] == "assistant" {
            require!(unanswered.is_empty(), "{unanswered:?} have no result");
            seen.add_turn();
        }
        for block in blocks {
            match text(&block["type"]) {
                "text" => {
                    require!(!rules::is_blank(&block["text"]), "a text block is blank");
                    texts.push(text(&block["text"]));
                }
                "thinking" => {
                    let is_intact = block["signature"] == sign(body, &messages[..position]);
                    let is_ours = ISSUED.lock().unwrap().contains(text(&block["signature"]));
                    require!(is_intact || is_ours, "{STALE}");
                    require!(is_intact, "a thinking block's prefix has changed");
                }
                "tool_use" => {
                    rules::name(text(&block["id"]), "_-")?;
                    require!(block["input"].is_object(), "a call's input is not an object");
                    let is_own = text(&block["id"]).starts_with("toolu_");
                    require!(
                        !is_own || !has_thinking || blocks[0]["type"] == "thinking",
                        "a turn has lost its thinking"
                    );
                    unanswered.push(&block["id"]);
                }
                "tool_result" => {
                    require!(texts.is_empty(), "a result comes after text");
                    let answered = unanswered.iter().position(|id| block["tool_use_id"] == **id);
                    unanswered.remove(answered.ok_or("a result answers no call")?);
                    let mut content = text(&block["content"]).to_owned();
                    for part in items(&block["content"]) {
                        content += text(&part["text"]);
                        seen.files.extend(part["source"]["media_type"].as_str().map(str::to_owned));
                    }
                    seen.results.push(ToolOutput { content, is_error: block["is_error"] == true });
                }
                "image" | "document" => {
                    only(&block["source"], "type media_type data")?;
                    require!(
                        !text(&block["source"]["data"]).contains(':'),
                        "data is not bare base64"
                    );
                    seen.files.push(text(&block["source"]["media_type"]).to_owned());
                }
                "server_tool_use" | "web_search_tool_result" => {}
                other => return Err(format!("the block `{other}` is unknown")),
            }
        }
        if message["role"] == "user" && !texts.is_empty() {
            seen.add_prompt(&texts);
        }
    }
    require!(unanswered.is_empty(), "{unanswered:?} have no result");
    let last = messages.last().ok_or("there is no message")?;
    let is_paused = items(&last["content"]).last().is_some_and(|b| b["type"] == "server_tool_use");
    require!(last["role"] == "user" || is_paused, "the last turn is the assistant's");
    Ok(())
}

fn sign(body: &Value, earlier: &[Value]) -> String {
    signature([&body["model"], &body["system"], &body["tools"]].into_iter().chain(earlier))
}

pub(super) fn write(turn: &Turn, seen: &Seen) -> Value {
    let messages = items(&seen.body["messages"]);
    let continues = messages.last().is_some_and(|last| last["role"] == "assistant");
    let signed = sign(&seen.body, &messages[..messages.len() - usize::from(continues)]);
    ISSUED.lock().unwrap().insert(signed.clone());
    let mut content = vec![json!({"type": "thinking", "thinking": "", "signature": signed})];
    content.extend(turn.calls.is_empty().then(|| json!({"type": "text", "text": turn.text})));
    content.extend(turn.calls.iter().enumerate().map(|(position, (name, input))| {
        let id = format!("toolu_{}_{position}", seen.turns);
        json!({"type": "tool_use", "id": id, "name": name, "input": input})
    }));
    let reason = match turn.end {
        End::Finished if turn.calls.is_empty() => "end_turn",
        End::Finished => "tool_use",
        End::Truncated => "max_tokens",
        End::Filtered => "refusal",
    };
    json!({
        "id": "msg_1", "type": "message", "role": "assistant", "model": seen.model,
        "content": content, "stop_reason": reason,
        "usage": {
            "input_tokens": 3, "cache_read_input_tokens": 4, "cache_creation_input_tokens": 3,
            "output_tokens": 5,
        },
    })
}
