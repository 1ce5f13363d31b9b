//! `openai-compat`: Chat Completions, as llama.cpp, vLLM, OpenRouter and others serve it.

use serde_json::{Value, json};

use super::completion::{Completion, StopReason, chat_calls, count, items, reconciled, text};
use super::failure::quirks::Quirks;
use super::generation::openai_effort;
use super::json::{Json, object};
use super::outgoing::{Outgoing, Piece, all_text, data_url, joined, said};
use super::{Provider, stream};
use crate::model::schema::Dialect;
use crate::model::{Message, ModelError, Turn, Usage};

pub(super) static COMPAT: Provider = Provider {
    name: "openai-compat",
    url_variable: "FML_BASE_URL",
    default_url: None,
    key_variable: "FML_API_KEY",
    needs_key: false,
    key_header: "authorization",
    version_header: |_| None,
    dialect: Dialect::Compatible,
    searches: |_, _| false,
    reads_pdfs: true,
    path: |base, _, _| format!("{}/chat/completions", base.trim_end_matches("/chat/completions")),
    write,
    usage,
    read,
    always_streams: false,
    streams_lines: false,
    assembler: || Box::<stream::chat::Chunks>::default(),
};

/// Where servers put the reasoning that they need back.
const REASONING: [&str; 4] =
    ["reasoning", "reasoning_content", "reasoning_details", "extra_content"];

fn write<'a>(outgoing: &Outgoing<'a>) -> Result<Json<'a>, ModelError> {
    let (request, generation) = (outgoing.request, &outgoing.quirks.generation);
    let mut messages = Vec::with_capacity(request.messages.len() + 1);
    messages.extend(outgoing.system().map(|system| object! {"role": "system", "content": system}));
    for (position, message) in request.messages.iter().enumerate() {
        match message {
            Message::User(parts) => {
                let content = content(outgoing.pieces(position, parts));
                messages.push(object! {"role": "user", "content": content});
            }
            Message::Assistant(turn) => messages.push(assistant(outgoing, turn)),
            Message::ToolResults(results) => {
                messages.extend(results.iter().map(|result| {
                    let (text, _) = outgoing.unflagged_output(result);
                    object! {"role": "tool", "tool_call_id": &result.id, "content": text}
                }));
                let images = outgoing.images_after(results).map(content);
                messages.extend(images.map(|images| object! {"role": "user", "content": images}));
            }
        }
    }
    let lists_tools =
        !request.tools.is_empty() && (request.may_call_tools() || outgoing.quirks.keeps_tools);
    let format = outgoing.schema().map(|(schema, strict)| {
        let named = object! {"name": "answer", "strict": strict, "schema": schema};
        object! {"type": "json_schema", "json_schema": named}
    });
    let Quirks { streams, no_stream_options, .. } = outgoing.quirks;
    Ok(object! {
        "model": outgoing.model,
        "messages": messages,
        "tools": lists_tools.then(|| outgoing.chat_tools()),
        "tool_choice": (lists_tools && !request.may_call_tools()).then_some("none"),
        "response_format": format,
        "max_tokens": request.max_tokens.filter(|_| !outgoing.quirks.max_completion_tokens),
        "max_completion_tokens": request.max_tokens.filter(|_| outgoing.quirks.max_completion_tokens),
        "temperature": generation.temperature,
        "top_p": generation.top_p,
        "seed": generation.seed,
        "reasoning_effort": openai_effort(generation, outgoing.model),
        "stream": streams.then_some(true),
        "stream_options": (streams && !no_stream_options).then(|| object! {"include_usage": true}),
    })
}

/// Text alone is a string, which is all that some servers take.
fn content(pieces: Vec<Piece<'_>>) -> Json<'_> {
    if all_text(&pieces) {
        return joined(pieces).into();
    }
    Json::some(pieces.into_iter().map(|piece| match piece {
        Piece::Text(text) => object! {"type": "text", "text": text},
        Piece::Image(file) => {
            object! {"type": "image_url", "image_url": object! {"url": data_url(file)}}
        }
        Piece::Pdf(file) => {
            let file = object! {"filename": &file.name, "file_data": data_url(file)};
            object! {"type": "file", "file": file}
        }
    }))
}

/// The calls are written anew, since they may have come without ids, or with arguments that the
/// server itself cannot parse. Reasoning goes back as it came.
fn assistant<'a>(outgoing: &Outgoing<'a>, turn: &'a Turn) -> Json<'a> {
    let native = outgoing.native(turn).unwrap_or(&Value::Null);
    let calls = turn.calls.iter().enumerate().map(|(position, call)| {
        let is_object = call.parse_arguments().is_ok_and(|arguments| arguments.is_object());
        let arguments = if is_object { call.arguments.as_str() } else { "{}" };
        object! {
            "id": &call.id,
            "type": "function",
            "function": object! {"name": &call.name, "arguments": arguments},
            "extra_content": native["tool_calls"][position].get("extra_content"),
        }
    });
    let content = match native.get("content") {
        // It may hold reasoning, which the model needs back while it calls tools.
        Some(content) if !turn.calls.is_empty() && !text(content).trim().is_empty() => {
            content.into()
        }
        _ => said(turn).map_or_else(|| json!(null).into(), Json::from),
    };
    let mut fields =
        vec![("role", "assistant".into()), ("content", content), ("tool_calls", Json::some(calls))];
    fields.extend(REASONING.map(|name| (name, native.get(name).filter(|v| !v.is_null()).into())));
    Json::Object(fields)
}

fn usage(reply: &Value) -> Usage {
    let usage = &reply["usage"];
    let counts = Usage {
        input_tokens: count(&usage["prompt_tokens"]),
        output_tokens: count(&usage["completion_tokens"]),
        cache_read_tokens: count(&usage["prompt_tokens_details"]["cached_tokens"]),
        cache_write_tokens: count(&usage["prompt_tokens_details"]["cache_write_tokens"]),
        reasoning_tokens: count(&usage["completion_tokens_details"]["reasoning_tokens"]),
    };
    reconciled(counts, &usage["total_tokens"])
}

fn read(reply: &mut Value) -> Option<Completion> {
    let choice = reply.get_mut("choices")?.get_mut(0)?;
    let message = choice.get_mut("message").map(Value::take).unwrap_or_default();
    let stop_reason = match text(&choice["finish_reason"]) {
        _ if !text(&message["refusal"]).is_empty() => {
            StopReason::Refused(text(&message["refusal"]).into())
        }
        "length" | "max_tokens" => StopReason::Truncated,
        "model_length" => StopReason::OutOfContext,
        "content_filter" => StopReason::Refused("content_filter".to_owned()),
        reason @ ("error" | "abort" | "insufficient_system_resource") => {
            StopReason::Failed(reason.into())
        }
        _ if !message.is_object() => return None,
        _ => StopReason::Finished,
    };
    let said = match &message["content"] {
        Value::String(said) => said.clone(),
        parts => {
            items(parts).iter().filter(|p| p["type"] == "text").map(|p| text(&p["text"])).collect()
        }
    };
    let calls = chat_calls(&message);
    let has_state = !calls.is_empty() || REASONING.iter().any(|name| !message[name].is_null());
    let reasoning = REASONING.iter().map(|name| text(&message[name])).find(|it| !it.is_empty());
    let reasoning = reasoning.unwrap_or_default().to_owned();
    let native = if has_state { message } else { Value::Null };
    Some(Completion { text: said, calls, reasoning, native, stop_reason })
}
