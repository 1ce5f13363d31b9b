//! `ollama`: Ollama's own chat API, the only one of its APIs that can be told not to cut long input.

use serde_json::Value;

use super::completion::{Completion, StopReason, chat_calls, count, text};
use super::json::{Json, object};
use super::outgoing::{Outgoing, Piece, arguments_object, base64, joined, said};
use super::{Provider, stream};
use crate::model::schema::Dialect;
use crate::model::{Message, ModelError, ModelErrorKind, Reasoning, Turn, Usage};

pub(super) static OLLAMA: Provider = Provider {
    name: "ollama",
    url_variable: "OLLAMA_HOST",
    default_url: Some("http://127.0.0.1:11434"),
    key_variable: "OLLAMA_API_KEY",
    needs_key: false,
    key_header: "authorization",
    version_header: |_| None,
    dialect: Dialect::Ollama,
    searches: |_, _| false,
    reads_pdfs: false,
    path: |base, _, _| format!("{base}/api/chat"),
    write,
    usage,
    read,
    always_streams: false,
    streams_lines: true,
    assembler: || Box::<stream::ollama::Lines>::default(),
};

fn write<'a>(outgoing: &Outgoing<'a>) -> Result<Json<'a>, ModelError> {
    let (request, generation) = (outgoing.request, &outgoing.quirks.generation);
    let mut messages = Vec::with_capacity(request.messages.len() + 1);
    messages.extend(outgoing.system().map(|system| object! {"role": "system", "content": system}));
    for (position, message) in request.messages.iter().enumerate() {
        match message {
            Message::User(parts) => messages.push(user(outgoing.pieces(position, parts))?),
            Message::Assistant(turn) => messages.push(assistant(outgoing, turn)),
            Message::ToolResults(results) => {
                messages.extend(results.iter().map(|result| {
                    object! {
                        "role": "tool",
                        "content": outgoing.unflagged_output(result).0,
                        "tool_name": &result.name,
                        "tool_call_id": &result.id,
                    }
                }));
                messages.extend(outgoing.images_after(results).map(user).transpose()?);
            }
        }
    }
    let options = object! {
        "num_predict": request.max_tokens,
        "temperature": generation.temperature,
        "top_p": generation.top_p,
        "seed": generation.seed,
    };
    let think = |effort| match effort {
        Reasoning::None => Json::from(false),
        level => level.as_str().into(),
    };
    Ok(object! {
        "model": outgoing.model,
        "messages": messages,
        "stream": outgoing.quirks.streams,
        "truncate": false,
        "shift": false,
        "tools": request.may_call_tools().then(|| outgoing.chat_tools()),
        "format": outgoing.schema().map(|(schema, _)| schema),
        "options": options.unless_empty(),
        "think": generation.reasoning.map(think),
    })
}

fn user(pieces: Vec<Piece<'_>>) -> Result<Json<'_>, ModelError> {
    let mut images = Vec::new();
    for piece in &pieces {
        match piece {
            Piece::Text(_) => {}
            Piece::Image(file) => images.push(base64(file)),
            Piece::Pdf(file) => {
                let message = format!("Ollama takes no PDF, and {} is one", file.name);
                return Err(ModelError::new(ModelErrorKind::Configuration, message)
                    .with_hint(super::WITHOUT_PDFS));
            }
        }
    }
    Ok(object! {"role": "user", "content": joined(pieces), "images": Json::some(images)})
}

fn assistant<'a>(outgoing: &Outgoing<'a>, turn: &'a Turn) -> Json<'a> {
    let calls = turn.calls.iter().map(|call| {
        let function = object! {"name": &call.name, "arguments": arguments_object(call)};
        object! {"id": &call.id, "function": function}
    });
    object! {
        "role": "assistant",
        "content": said(turn).unwrap_or_default(),
        "thinking": outgoing.native(turn).and_then(|message| message.get("thinking")),
        "tool_calls": Json::some(calls),
    }
}

fn usage(reply: &Value) -> Usage {
    Usage::new(count(&reply["prompt_eval_count"]), count(&reply["eval_count"]))
}

fn read(reply: &mut Value) -> Option<Completion> {
    let message = reply.get_mut("message").filter(|message| message.is_object())?.take();
    let stop_reason = match text(&reply["done_reason"]) {
        "length" => StopReason::Truncated,
        _ if reply["done"] == false => StopReason::Failed("it is not done".to_owned()),
        _ => StopReason::Finished,
    };
    let (said, calls) = (text(&message["content"]).to_owned(), chat_calls(&message));
    let has_state = !calls.is_empty() || message.get("thinking").is_some();
    let reasoning = text(&message["thinking"]).to_owned();
    let native = if has_state { message } else { Value::Null };
    Some(Completion { text: said, calls, reasoning, native, stop_reason })
}
