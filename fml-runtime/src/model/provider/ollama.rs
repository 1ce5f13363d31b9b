//! `ollama`: Ollama's own chat API, the only one of its APIs that can be told not to cut long input.

use serde_json::Value;

use super::Provider;
use super::ask::{Ask, Piece, arguments_object, base64, joined, said};
use super::json::{Json, object};
use super::reading::{End, Reading, chat_calls, count, text};
use crate::model::schema::Dialect;
use crate::model::{Message, ModelError, ModelErrorKind, Turn, Usage};

pub(super) static OLLAMA: Provider = Provider {
    name: "ollama",
    url_variable: "OLLAMA_HOST",
    default_url: Some("http://127.0.0.1:11434"),
    key_variable: "OLLAMA_API_KEY",
    needs_key: false,
    key_header: "authorization",
    headers: &[],
    dialect: Dialect::Ollama,
    searches: |_, _| false,
    reads_pdfs: false,
    path: |base, _| format!("{base}/api/chat"),
    write,
    usage,
    read,
};

fn write<'a>(ask: &Ask<'a>) -> Result<Json<'a>, ModelError> {
    let request = ask.request;
    let mut messages = Vec::with_capacity(request.messages.len() + 1);
    messages.extend(ask.system().map(|system| object! {"role": "system", "content": system}));
    for (position, message) in request.messages.iter().enumerate() {
        match message {
            Message::User(parts) => messages.push(user(ask.pieces(position, parts))?),
            Message::Assistant(turn) => messages.push(assistant(ask, turn)),
            Message::ToolResults(results) => {
                messages.extend(results.iter().map(|result| {
                    object! {
                        "role": "tool",
                        "content": ask.unflagged_output(result).0,
                        "tool_name": &result.name,
                        "tool_call_id": &result.id,
                    }
                }));
                messages.extend(ask.images_after(results).map(user).transpose()?);
            }
        }
    }
    Ok(object! {
        "model": ask.model,
        "messages": messages,
        "stream": false,
        "truncate": false,
        "shift": false,
        "tools": request.may_call_tools().then(|| ask.chat_tools()),
        "format": ask.schema().map(|(schema, _)| schema),
        "options": request.max_tokens.map(|limit| object! {"num_predict": limit}),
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

fn assistant<'a>(ask: &Ask<'a>, turn: &'a Turn) -> Json<'a> {
    let calls = turn.calls.iter().map(|call| {
        let function = object! {"name": &call.name, "arguments": arguments_object(call)};
        object! {"id": &call.id, "function": function}
    });
    object! {
        "role": "assistant",
        "content": said(turn).unwrap_or_default(),
        "thinking": ask.native(turn).and_then(|message| message.get("thinking")),
        "tool_calls": Json::some(calls),
    }
}

fn usage(reply: &Value) -> Usage {
    Usage::new(count(&reply["prompt_eval_count"]), count(&reply["eval_count"]))
}

fn read(reply: &mut Value) -> Option<Reading> {
    let message = reply.get_mut("message").filter(|message| message.is_object())?.take();
    let end = match text(&reply["done_reason"]) {
        "length" => End::Truncated,
        _ if reply["done"] == false => End::Failed("it is not done".to_owned()),
        _ => End::Finished,
    };
    let (said, calls) = (text(&message["content"]).to_owned(), chat_calls(&message));
    let has_state = !calls.is_empty() || message.get("thinking").is_some();
    let reasoning = text(&message["thinking"]).to_owned();
    let native = if has_state { message } else { Value::Null };
    Some(Reading { text: said, calls, reasoning, native, end })
}
