//! Chat Completions, with the rules of both OpenAI and llama.cpp.

use serde_json::{Value, json};

use super::reply::{End, Turn, as_text};
use super::rules::{self, Verdict, items, only, require, text};
use super::{Seen, ToolOutput};

pub(super) fn read(body: &Value, seen: &mut Seen) -> Verdict {
    only(
        body,
        "model messages tools tool_choice response_format max_tokens max_completion_tokens \
        stream stream_options temperature top_p seed reasoning_effort",
    )?;
    require!(seen.streams || body.get("stream_options").is_none(), "options are for no stream");
    rules::tool_list(body, "tool_choice")?;
    for tool in items(&body["tools"]) {
        let function = &tool["function"];
        require!(tool["type"] == "function", "a tool is not a function");
        rules::name(text(&function["name"]), "_-")?;
        rules::object_root(&function["parameters"])?;
        rules::tool_schema(&function["parameters"])?;
        rules::grammar(&function["parameters"])?;
        seen.tools.extend((body["tool_choice"] != "none").then(|| text(&function["name"]).into()));
    }
    if let Some(format) = body.get("response_format") {
        require!(format["type"] == "json_schema", "the format's type is unknown");
        require!(seen.tools.is_empty(), "a schema suppresses the tools");
        rules::openai_format(&format["json_schema"])?;
        rules::grammar(&format["json_schema"]["schema"])?;
        seen.schema = Some(format["json_schema"]["schema"].clone());
    }
    let mut unanswered: Vec<&str> = Vec::new();
    for message in items(&body["messages"]) {
        let (role, content) = (text(&message["role"]), &message["content"]);
        require!(role == "tool" || unanswered.is_empty(), "{unanswered:?} have no result");
        match role {
            "system" => seen.system = text(content).to_owned(),
            "user" => read_prompt(content, seen)?,
            "assistant" => {
                seen.add_turn();
                for call in items(&message["tool_calls"]) {
                    let id = text(&call["id"]);
                    require!(
                        !id.is_empty() && !unanswered.contains(&id),
                        "a call has no id of its own"
                    );
                    let arguments =
                        serde_json::from_str::<Value>(text(&call["function"]["arguments"]));
                    require!(arguments.is_ok(), "a call's arguments do not parse");
                    unanswered.push(id);
                }
                require!(
                    !rules::is_blank(content) || content.is_null() && !unanswered.is_empty(),
                    "a turn is blank"
                );
            }
            "tool" => {
                let answered = unanswered.iter().position(|id| message["tool_call_id"] == *id);
                unanswered.remove(answered.ok_or("a result answers no call")?);
                seen.results
                    .push(ToolOutput::unflagged(content.as_str().ok_or("a result is not text")?));
            }
            _ => return Err(format!("the role `{role}` is unknown")),
        }
    }
    require!(unanswered.is_empty(), "{unanswered:?} have no result");
    Ok(())
}

fn read_prompt(content: &Value, seen: &mut Seen) -> Verdict {
    let mut texts = Vec::from_iter(content.as_str());
    for part in items(content) {
        match text(&part["type"]) {
            "text" => texts.push(text(&part["text"])),
            "image_url" => seen.files.push(rules::media_type(&part["image_url"]["url"])?),
            "file" => seen.files.push(rules::media_type(&part["file"]["file_data"])?),
            other => return Err(format!("the part `{other}` is unknown")),
        }
    }
    seen.add_prompt(&texts);
    Ok(())
}

pub(super) fn write(turn: &Turn, seen: &Seen) -> Value {
    let mut message = json!({"role": "assistant", "content": turn.text, "refusal": null});
    if !turn.calls.is_empty() {
        let call = |(position, (name, arguments)): (usize, &(String, Value))| {
            let function = json!({"name": name, "arguments": as_text(arguments)});
            json!({"id": format!("call_{}_{position}", seen.turns), "type": "function", "function": function})
        };
        message["content"] = Value::Null;
        message["tool_calls"] = turn.calls.iter().enumerate().map(call).collect();
    }
    let reason = match turn.end {
        End::Finished if turn.calls.is_empty() => "stop",
        End::Finished => "tool_calls",
        End::Truncated => "length",
        End::Filtered => "content_filter",
    };
    json!({
        "id": "chatcmpl-1", "object": "chat.completion", "created": 0, "model": seen.model,
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15},
    })
}
