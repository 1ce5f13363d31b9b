//! OpenAI's Responses API, as a model that reasons before every turn.

use serde_json::{Value, json};

use super::reply::{End, Turn, as_text};
use super::rules::{self, Verdict, items, only, require, signature, text};
use super::{KEY, Seen, ToolOutput};

pub(super) fn read(body: &Value, seen: &mut Seen) -> Verdict {
    require!(seen.header("authorization") == format!("Bearer {KEY}"), "the key is wrong");
    only(
        body,
        "model instructions input tools tool_choice text max_output_tokens store include prompt_cache_key prompt_cache_options \
        stream temperature top_p reasoning",
    )?;
    require!(
        body.to_string().matches("\"prompt_cache_breakpoint\"").count() <= 4,
        "too many breakpoints"
    );
    require!(body["store"] == false, "the conversation would be stored");
    require!(body["max_output_tokens"].as_u64().is_none_or(|n| n >= 16), "the limit is below 16");
    rules::tool_list(body, "tool_choice")?;
    for tool in items(&body["tools"]).iter().filter(|tool| tool["type"] != "web_search") {
        only(tool, "type name description parameters strict")?;
        require!(tool["strict"] == false, "the server would make a tool strict");
        rules::name(text(&tool["name"]), "_-")?;
        rules::object_root(&tool["parameters"])?;
        rules::tool_schema(&tool["parameters"])?;
        seen.tools.extend((body["tool_choice"] != "none").then(|| text(&tool["name"]).into()));
    }
    if let Some(format) = body["text"].get("format") {
        only(format, "type name strict schema")?;
        require!(seen.tools.is_empty(), "a schema suppresses the tools");
        rules::openai_format(format)?;
        seen.schema = Some(format["schema"].clone());
    }
    seen.system = text(&body["instructions"]).to_owned();
    read_input(body, seen)
}

fn read_input(body: &Value, seen: &mut Seen) -> Verdict {
    let input = items(&body["input"]);
    let (mut unanswered, mut in_turn, mut has_reasoned) = (Vec::new(), false, false);
    for (position, item) in input.iter().enumerate() {
        if position == 0 && item["role"] == "developer" {
            seen.system += text(&item["content"][0]["text"]);
            continue;
        }
        let is_models = item["role"] != "user" && item["type"] != "function_call_output";
        if is_models && !in_turn {
            seen.add_turn();
            has_reasoned = false;
        }
        in_turn = is_models;
        match text(&item["type"]) {
            "reasoning" => {
                let is_intact = item["encrypted_content"] == sign(body, &input[..position]);
                require!(is_intact, "reasoning is dropped after an edit to what came before it");
                let next = input.get(position + 1);
                require!(
                    next.is_some_and(|next| next.get("id").is_some()),
                    "reasoning has no successor"
                );
                has_reasoned = true;
            }
            "function_call" => {
                require!(has_reasoned || item.get("id").is_none(), "a call has lost its reasoning");
                unanswered.push(&item["call_id"]);
            }
            "function_call_output" => {
                let answered = unanswered.iter().position(|id| item["call_id"] == **id);
                unanswered.remove(answered.ok_or("a result answers no call")?);
                let mut said = text(&item["output"]).to_owned();
                for part in items(&item["output"]) {
                    match text(&part["type"]) {
                        "input_text" => said += text(&part["text"]),
                        "input_image" => seen.files.push(rules::media_type(&part["image_url"])?),
                        other => return Err(format!("the part `{other}` is unknown")),
                    }
                }
                seen.results.push(ToolOutput::unflagged(&said));
            }
            "message" if !is_models => read_prompt(&item["content"], seen)?,
            "message" => {
                let said = item["content"].pointer("/0/text").unwrap_or(&item["content"]);
                require!(!rules::is_blank(said), "a message is blank");
            }
            "web_search_call" => {}
            other => return Err(format!("the item `{other}` is unknown")),
        }
    }
    require!(unanswered.is_empty(), "{unanswered:?} have no result");
    Ok(())
}

fn read_prompt(content: &Value, seen: &mut Seen) -> Verdict {
    let mut texts = Vec::from_iter(content.as_str());
    for part in items(content) {
        match text(&part["type"]) {
            "input_text" => texts.push(text(&part["text"])),
            "input_image" => seen.files.push(rules::media_type(&part["image_url"])?),
            "input_file" if part["filename"].is_string() => {
                seen.files.push(rules::media_type(&part["file_data"])?);
            }
            other => return Err(format!("the part `{other}` is unknown or incomplete")),
        }
    }
    seen.add_prompt(&texts);
    Ok(())
}

fn sign(body: &Value, earlier: &[Value]) -> String {
    signature([&body["model"], &body["instructions"], &body["tools"]].into_iter().chain(earlier))
}

pub(super) fn write(turn: &Turn, seen: &Seen) -> Value {
    // As Azure does, it gives the reasoning only to those who ask.
    let is_wanted = seen.body["include"][0] == "reasoning.encrypted_content";
    let signed = is_wanted.then(|| sign(&seen.body, items(&seen.body["input"])));
    let message = |phase: &str, text: &str| {
        let content = json!([{"type": "output_text", "text": text, "annotations": []}]);
        json!({
            "type": "message", "id": format!("msg_{}_{phase}", seen.turns), "role": "assistant",
            "status": "completed", "phase": phase, "content": content,
        })
    };
    let mut output = vec![
        json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": signed}),
        message("commentary", "Let me see: {\"draft\": 1}"),
    ];
    output.extend(turn.calls.is_empty().then(|| message("final_answer", &turn.text)));
    output.extend(turn.calls.iter().enumerate().map(|(position, (name, arguments))| {
        let id = format!("{}_{position}", seen.turns);
        json!({
            "type": "function_call", "id": format!("fc_{id}"), "call_id": format!("call_{id}"),
            "name": name, "arguments": as_text(arguments),
        })
    }));
    let (status, details) = match turn.end {
        End::Finished => ("completed", Value::Null),
        End::Truncated => ("incomplete", json!({"reason": "max_output_tokens"})),
        End::Filtered => ("incomplete", json!({"reason": "content_filter"})),
    };
    json!({
        "id": "resp_1", "object": "response", "model": seen.model, "status": status,
        "error": null, "incomplete_details": details, "output": output,
        "usage": {
            "input_tokens": 10, "input_tokens_details": {"cached_tokens": 4, "cache_write_tokens": 0},
            "output_tokens": 5, "output_tokens_details": {"reasoning_tokens": 2}, "total_tokens": 15,
        },
    })
}
