//! Ollama's chat API. What the real server would silently drop is rejected here.

use serde_json::{Value, json};

use super::reply::{End, Turn};
use super::rules::{self, Verdict, items, only, require, text};
use super::{Seen, ToolOutput};

pub(super) fn read(body: &Value, seen: &mut Seen) -> Verdict {
    only(body, "model messages stream truncate shift tools format options think")?;
    require!(body["stream"].is_boolean(), "the reply would be streamed unasked");
    require!(body["truncate"] == false && body["shift"] == false, "long input would be cut");
    for function in items(&body["tools"]).iter().map(|tool| &tool["function"]) {
        let schemas = rules::schemas(&function["parameters"]);
        require!(schemas.iter().all(|schema| schema.get("$ref").is_none()), "a $ref would be lost");
        rules::tool_schema(&function["parameters"])?;
        seen.tools.push(text(&function["name"]).to_owned());
    }
    if let Some(schema) = body.get("format") {
        require!(seen.tools.is_empty(), "a schema suppresses the tools");
        rules::grammar(schema)?;
        seen.schema = Some(schema.clone());
    }
    for message in items(&body["messages"]) {
        only(message, "role content images thinking tool_calls tool_name tool_call_id")?;
        let content = message["content"].as_str().ok_or("content is not a string")?;
        match text(&message["role"]) {
            "system" => seen.system = content.to_owned(),
            "user" => seen.add_prompt(&[content]),
            "assistant" => {
                let has_calls = message.get("tool_calls").is_some();
                require!(has_calls || !content.trim().is_empty(), "a turn is blank");
                seen.add_turn();
            }
            "tool" if message["tool_name"].is_string() => {
                seen.results.push(ToolOutput::unflagged(content))
            }
            role => return Err(format!("a message of role `{role}` is unknown or incomplete")),
        }
        for call in items(&message["tool_calls"]) {
            require!(call["function"]["arguments"].is_object(), "arguments are not an object");
        }
        for image in items(&message["images"]) {
            require!(!text(image).contains(':'), "an image is not bare base64");
            seen.files.push("image".to_owned());
        }
    }
    Ok(())
}

pub(super) fn write(turn: &Turn, seen: &Seen) -> Value {
    let mut message = json!({"role": "assistant", "content": turn.text, "thinking": "Hmm."});
    if !turn.calls.is_empty() {
        let call =
            |(name, arguments): &_| json!({"function": {"name": name, "arguments": arguments}});
        message["tool_calls"] = turn.calls.iter().map(call).collect();
    }
    json!({
        "model": seen.model, "message": message, "done": true,
        "done_reason": if turn.end == End::Truncated { "length" } else { "stop" },
        "prompt_eval_count": 10, "eval_count": 5,
    })
}
