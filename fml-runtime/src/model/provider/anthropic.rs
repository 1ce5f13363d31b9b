//! `anthropic`: the Messages API. Thinking is bound to the system text, the tools and every earlier
//! message, so none of them changes in the course of a conversation.

use std::borrow::Cow;

use serde_json::Value;

use super::cloud::{is_vertex, vertex_model};
use super::completion::{Completion, StopReason, call, count, items, text};
use super::generation::Claude;
use super::json::{Json, object};
use super::outgoing::{BLANK, Outgoing, Piece, arguments_object, base64, is_blank, said};
use super::{Provider, stream};
use crate::model::schema::Dialect;
use crate::model::{File, Message, ModelError, Part, ToolResult, Turn, Usage};

pub(super) static ANTHROPIC: Provider = Provider {
    name: "anthropic",
    url_variable: "ANTHROPIC_BASE_URL",
    default_url: Some("https://api.anthropic.com"),
    key_variable: "ANTHROPIC_API_KEY",
    needs_key: true,
    key_header: "x-api-key",
    version_header: |it| (!it.is_vertex).then(|| ("anthropic-version", version(it))),
    dialect: Dialect::Anthropic,
    searches: |_, _| true,
    reads_pdfs: true,
    path,
    write,
    usage,
    read,
    always_streams: true,
    streams_lines: false,
    assembler: || Box::<stream::anthropic::Events>::default(),
};

/// The API needs a limit. Every current model takes this one, streamed or not.
pub(super) const DEFAULT_MAX_TOKENS: u32 = 16_384;

fn path(base: &str, model: &str, streams: bool) -> String {
    let method = if streams { "streamRawPredict" } else { "rawPredict" };
    match is_vertex(base) {
        true => format!("{}:{method}", vertex_model(base, "anthropic", model)),
        false => format!("{}/v1/messages", base.trim_end_matches("/v1")),
    }
}

/// The current version takes no sampling settings.
fn version(outgoing: &Outgoing<'_>) -> &'static str {
    let generation = &outgoing.quirks.generation;
    match generation.temperature.or(generation.top_p) {
        None => "2026-10-21",
        Some(_) if outgoing.is_vertex => "vertex-2023-10-16",
        Some(_) => "2023-06-01",
    }
}

fn write<'a>(outgoing: &Outgoing<'a>) -> Result<Json<'a>, ModelError> {
    let (request, generation) = (outgoing.request, &outgoing.quirks.generation);
    let mut turns: Vec<(&str, Vec<Json<'a>>)> = Vec::new();
    let mut add = |role, mut blocks: Vec<Json<'a>>| match turns.last_mut() {
        _ if blocks.is_empty() => {}
        Some((last, earlier)) if *last == role => earlier.append(&mut blocks),
        _ => turns.push((role, blocks)),
    };
    for (position, message) in request.messages.iter().enumerate() {
        match message {
            Message::User(parts) => add("user", user(outgoing, position, parts)),
            Message::Assistant(turn) => add("assistant", assistant(outgoing, turn)),
            Message::ToolResults(results) => {
                add("user", results.iter().map(|it| result(outgoing, it)).collect())
            }
        }
    }
    let mut container = None;
    if let Some(Completion { native, stop_reason: StopReason::Paused(id), .. }) =
        outgoing.unfinished
    {
        add("assistant", replayed(native));
        container = id.as_str();
    }
    let messages =
        turns.into_iter().map(|(role, blocks)| object! {"role": role, "content": blocks});
    let functions = outgoing.tools().map(|(tool, schema)| {
        object! {"name": &tool.name, "description": &tool.description, "input_schema": schema}
    });
    let search =
        request.search.then(|| object! {"type": "web_search_20250305", "name": "web_search"});
    let has_tools = request.search || !request.tools.is_empty();
    let system = outgoing.system().map(|system| {
        let is_shared = request.caching.get().is_none_or(|it| it.system);
        vec![object! {"type": "text", "text": system, "cache_control": cached(is_shared)}]
    });
    let format =
        outgoing.schema().map(|(schema, _)| object! {"type": "json_schema", "schema": schema});
    let thinking =
        generation.reasoning.map(|it| Claude::named(outgoing.model).thinking(it, request));
    let (thinking, effort) = thinking.unwrap_or_default();
    Ok(object! {
        "model": (!outgoing.is_vertex).then_some(outgoing.model),
        "anthropic_version": outgoing.is_vertex.then(|| version(outgoing)),
        "max_tokens": request.max_tokens.unwrap_or(DEFAULT_MAX_TOKENS),
        "system": system,
        "messages": Json::some(messages),
        "tools": Json::some(functions.chain(search)),
        "tool_choice": (has_tools && !request.may_call_tools()).then(|| object! {"type": "none"}),
        "output_config": object! {"format": format, "effort": effort}.unless_empty(),
        "thinking": thinking,
        "temperature": generation.temperature,
        "top_p": generation.top_p,
        "stream": outgoing.quirks.streams.then_some(true),
        "container": container,
        // Writing to the cache costs extra, so it is done only where a turn of tool results can
        // follow. The final prompt reads no messages from it, having another `tool_choice`.
        "cache_control": cached(has_tools && request.may_call_tools()),
    })
}

fn cached<'a>(wanted: bool) -> Option<Json<'a>> {
    wanted.then(|| object! {"type": "ephemeral"})
}

fn user<'a>(outgoing: &Outgoing<'a>, position: usize, parts: &'a [Part]) -> Vec<Json<'a>> {
    let (request, (pieces, shared)) = (outgoing.request, outgoing.cached_pieces(position, parts));
    // An item that seems too short to cache is compared with none, and a guess costs next to nothing.
    let guesses = position == 0 && request.fan_out && request.caching.get().is_none();
    let shared = shared.or(pieces.len().checked_sub(2).filter(|_| guesses));
    let block = |(at, piece)| {
        let cache = cached(Some(at) == shared);
        match piece {
            Piece::Text(text) => object! {"type": "text", "text": text, "cache_control": cache},
            Piece::Image(file) => {
                object! {"type": "image", "source": source(file), "cache_control": cache}
            }
            Piece::Pdf(file) => {
                object! {"type": "document", "source": source(file), "cache_control": cache}
            }
        }
    };
    pieces.into_iter().enumerate().map(block).collect()
}

fn source(file: &File) -> Json<'_> {
    object! {"type": "base64", "media_type": &file.media_type, "data": base64(file)}
}

fn assistant<'a>(outgoing: &Outgoing<'a>, turn: &'a Turn) -> Vec<Json<'a>> {
    if let Some(native) = outgoing.native(turn) {
        let mut blocks = replayed(native);
        blocks.extend(is_blank(turn).then(|| object! {"type": "text", "text": BLANK}));
        return blocks;
    }
    let said = said(turn).map(|said| object! {"type": "text", "text": said});
    let calls = turn.calls.iter().map(|call| {
        let input = arguments_object(call);
        object! {"type": "tool_use", "id": id(&call.id), "name": &call.name, "input": input}
    });
    said.into_iter().chain(calls).collect()
}

/// The API sends blank text blocks, and refuses them.
fn replayed(native: &Value) -> Vec<Json<'_>> {
    let is_empty =
        |block: &Value| block["type"] == "text" && text(&block["text"]).trim().is_empty();
    items(native).iter().filter(|block| !is_empty(block)).map(Json::from).collect()
}

fn result<'a>(outgoing: &Outgoing<'a>, result: &'a ToolResult) -> Json<'a> {
    let (text, images) = outgoing.output(result);
    let text = (!text.trim().is_empty()).then_some(text);
    let content = if images.is_empty() {
        text.into()
    } else {
        let text = text.map(|text| object! {"type": "text", "text": text});
        let image = |file| object! {"type": "image", "source": source(file)};
        Json::some(text.into_iter().chain(images.into_iter().map(image)))
    };
    object! {
        "type": "tool_result",
        "tool_use_id": id(&result.id),
        "content": content,
        "is_error": result.is_error.then_some(true),
    }
}

/// Another provider's id may hold characters that this one refuses.
fn id(id: &str) -> Cow<'_, str> {
    let is_odd = |c: char| !c.is_ascii_alphanumeric() && !matches!(c, '_' | '-');
    if id.contains(is_odd) { id.replace(is_odd, "_").into() } else { id.into() }
}

fn usage(reply: &Value) -> Usage {
    let usage = &reply["usage"];
    let read = count(&usage["cache_read_input_tokens"]);
    let written = count(&usage["cache_creation_input_tokens"]);
    Usage {
        input_tokens: count(&usage["input_tokens"]).saturating_add(read).saturating_add(written),
        output_tokens: count(&usage["output_tokens"]),
        cache_read_tokens: read,
        cache_write_tokens: written,
        reasoning_tokens: count(&usage["output_tokens_details"]["thinking_tokens"]),
    }
}

fn read(reply: &mut Value) -> Option<Completion> {
    let native = reply.get_mut("content").filter(|content| content.is_array())?.take();
    let stop_reason = match text(&reply["stop_reason"]) {
        "end_turn" | "tool_use" | "stop_sequence" | "" => StopReason::Finished,
        "pause_turn" => StopReason::Paused(reply["container"]["id"].clone()),
        "max_tokens" => StopReason::Truncated,
        "model_context_window_exceeded" => StopReason::OutOfContext,
        "refusal" => {
            let details = &reply["stop_details"];
            let why = details["explanation"].as_str().or(details["category"].as_str());
            StopReason::Refused(why.unwrap_or("refusal").to_owned())
        }
        reason @ "schema_enforcement_failed" => StopReason::Failed(reason.to_owned()),
        reason => StopReason::Rejected(reason.to_owned()),
    };
    let of_type =
        |name: &'static str| items(&native).iter().filter(move |block| block["type"] == name);
    let said = of_type("text").map(|block| text(&block["text"])).collect();
    let calls = of_type("tool_use").map(|c| call(&c["id"], &c["name"], &c["input"])).collect();
    Some(Completion { text: said, calls, native, stop_reason, ..Completion::default() })
}
