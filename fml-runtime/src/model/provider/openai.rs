//! `openai`: the Responses API. Nothing is stored with OpenAI; every request holds the conversation.

use serde_json::Value;

use super::completion::{Completion, StopReason, call, count, items, reconciled, text};
use super::generation::openai_effort;
use super::json::{Json, object};
use super::outgoing::{Outgoing, Piece, all_text, data_url, is_blank, joined, said};
use super::{Provider, stream};
use crate::model::schema::Dialect;
use crate::model::{Message, ModelError, Turn, Usage};

pub(super) static OPENAI: Provider = Provider {
    name: "openai",
    url_variable: "OPENAI_BASE_URL",
    default_url: Some("https://api.openai.com/v1"),
    key_variable: "OPENAI_API_KEY",
    needs_key: true,
    key_header: "authorization",
    version_header: |_| None,
    dialect: Dialect::OpenAi,
    searches: |_, _| true,
    reads_pdfs: true,
    path: |base, _, _| format!("{base}/responses"),
    write,
    usage,
    read,
    always_streams: true,
    streams_lines: false,
    assembler: || Box::<stream::responses::Events>::default(),
};

/// The API refuses a lower limit.
const MIN_MAX_TOKENS: u32 = 16;

fn write<'a>(outgoing: &Outgoing<'a>) -> Result<Json<'a>, ModelError> {
    let (request, generation) = (outgoing.request, &outgoing.quirks.generation);
    let mut input = Vec::with_capacity(request.messages.len());
    let caching = request.caching.get().filter(|_| !outgoing.quirks.no_cache_options);
    let has_breakpoints = caching.is_some() && takes_breakpoints(outgoing.model);
    // `instructions` can hold no breakpoint.
    let cached_system =
        outgoing.system().filter(|_| has_breakpoints && caching.is_some_and(|it| it.system));
    input.extend(cached_system.map(|system| {
        let content = vec![part(Piece::Text(system.into()), true)];
        object! {"type": "message", "role": "developer", "content": content}
    }));
    for (position, message) in request.messages.iter().enumerate() {
        match message {
            Message::User(parts) => {
                let content = match has_breakpoints {
                    true => cached_content(outgoing.cached_pieces(position, parts)),
                    false => content(outgoing.pieces(position, parts)),
                };
                input.push(object! {"type": "message", "role": "user", "content": content});
            }
            Message::Assistant(turn) => {
                match outgoing.native(turn).and_then(|it| replayable(items(it))) {
                    Some(output) if !is_blank(turn) => input.extend(output.iter().map(Json::from)),
                    _ => input.extend(rebuilt(turn)),
                }
            }
            Message::ToolResults(results) => input.extend(results.iter().map(|result| {
                let (text, images) = outgoing.unflagged_output(result);
                let images = images.into_iter().map(Piece::Image);
                let output = content([Piece::Text(text)].into_iter().chain(images).collect());
                object! {"type": "function_call_output", "call_id": &result.id, "output": output}
            })),
        }
    }
    let functions = outgoing.tools().map(|(tool, schema)| {
        object! {
            "type": "function",
            "name": &tool.name,
            "description": &tool.description,
            "parameters": schema,
            "strict": false,
        }
    });
    let search = request.search.then(|| object! {"type": "web_search"});
    let has_tools = request.search || !request.tools.is_empty();
    let format = outgoing.schema().map(|(schema, strict)| {
        object! {"type": "json_schema", "name": "answer", "strict": strict, "schema": schema}
    });
    // OpenAI gives it unasked, and Azure does not.
    let include =
        (!outgoing.quirks.no_encrypted_reasoning).then_some("reasoning.encrypted_content");
    // Unless told not to, these models write the whole of a request, which only its next turn reads.
    let is_only_turn = request.conclusion.as_ref().is_some_and(|it| it.prompt == 0);
    Ok(object! {
        "model": outgoing.model,
        "store": false,
        "include": Json::some(include),
        "instructions": outgoing.system().filter(|_| cached_system.is_none()),
        "input": input,
        "tools": Json::some(functions.chain(search)),
        "tool_choice": (has_tools && !request.may_call_tools()).then_some("none"),
        "text": format.map(|format| object! {"format": format}),
        "max_output_tokens": request.max_tokens.map(|limit| limit.max(MIN_MAX_TOKENS)),
        "temperature": generation.temperature,
        "top_p": generation.top_p,
        "reasoning": openai_effort(generation, outgoing.model).map(|it| object! {"effort": it}),
        "stream": outgoing.quirks.streams.then_some(true),
        "prompt_cache_key": caching.and_then(|it| it.key).map(|key| format!("{key:016x}")),
        "prompt_cache_options": (has_breakpoints && is_only_turn).then(|| object! {"mode": "explicit"}),
    })
}

fn content(pieces: Vec<Piece<'_>>) -> Json<'_> {
    if all_text(&pieces) {
        return joined(pieces).into();
    }
    Json::some(pieces.into_iter().map(|piece| part(piece, false)))
}

fn cached_content((pieces, last_shared): (Vec<Piece<'_>>, Option<usize>)) -> Json<'_> {
    match last_shared {
        Some(last) => {
            Json::some(pieces.into_iter().enumerate().map(|(at, it)| part(it, at == last)))
        }
        None => content(pieces),
    }
}

fn part(piece: Piece<'_>, ends_prefix: bool) -> Json<'_> {
    let mut fields = match piece {
        Piece::Text(text) => object! {"type": "input_text", "text": text},
        Piece::Image(file) => {
            object! {"type": "input_image", "image_url": data_url(file), "detail": "auto"}
        }
        Piece::Pdf(file) => {
            object! {"type": "input_file", "filename": &file.name, "file_data": data_url(file)}
        }
    };
    if let (Json::Object(fields), true) = (&mut fields, ends_prefix) {
        fields.push(("prompt_cache_breakpoint", object! {"mode": "explicit"}));
    }
    fields
}

/// From gpt-5.6 on. Earlier models find what they can read by themselves, and write for nothing.
fn takes_breakpoints(model: &str) -> bool {
    let version = model.strip_prefix("gpt-").and_then(|rest| rest.split('-').next());
    let mut numbers = version.unwrap_or_default().split('.').map(|it| it.parse().unwrap_or(0));
    // Azure spells 3.5 as 35.
    matches!((numbers.next(), numbers.next()), (Some(5), Some(6..)) | (Some(6..35_u32), _))
}

/// The output without reasoning that nothing follows, which is refused. `None` if it holds a blank
/// message, or reasoning that is only an id, which finds nothing since nothing is stored.
fn replayable(output: &[Value]) -> Option<&[Value]> {
    let output = &output[..=output.iter().rposition(|item| item["type"] != "reasoning")?];
    let has_text = |item: &Value| {
        items(&item["content"]).iter().any(|it| !text(&it["text"]).trim().is_empty())
    };
    let is_whole = |item: &Value| match text(&item["type"]) {
        "reasoning" => item["encrypted_content"].is_string() || has_text(item),
        "message" => has_text(item),
        _ => true,
    };
    output.iter().all(is_whole).then_some(output)
}

/// A turn that cannot go back as it came. Its calls have no item id, so they need no reasoning item.
fn rebuilt(turn: &Turn) -> impl Iterator<Item = Json<'_>> {
    let said =
        said(turn).map(|said| object! {"type": "message", "role": "assistant", "content": said});
    said.into_iter().chain(turn.calls.iter().map(|call| {
        object! {
            "type": "function_call",
            "call_id": &call.id,
            "name": &call.name,
            "arguments": &call.arguments,
        }
    }))
}

fn usage(reply: &Value) -> Usage {
    let usage = &reply["usage"];
    let counts = Usage {
        input_tokens: count(&usage["input_tokens"]),
        output_tokens: count(&usage["output_tokens"]),
        cache_read_tokens: count(&usage["input_tokens_details"]["cached_tokens"]),
        cache_write_tokens: count(&usage["input_tokens_details"]["cache_write_tokens"]),
        reasoning_tokens: count(&usage["output_tokens_details"]["reasoning_tokens"]),
    };
    reconciled(counts, &usage["total_tokens"])
}

fn read(reply: &mut Value) -> Option<Completion> {
    let native = reply.get_mut("output").filter(|output| output.is_array())?.take();
    let of_type =
        |name: &'static str| items(&native).iter().filter(move |item| item["type"] == name);
    let refusal = (of_type("message").flat_map(|message| items(&message["content"])))
        .find(|part| part["type"] == "refusal");
    let stop_reason = match (text(&reply["status"]), text(&reply["incomplete_details"]["reason"])) {
        _ if refusal.is_some() => StopReason::Refused(text(&refusal?["refusal"]).to_owned()),
        ("completed" | "", _) => StopReason::Finished,
        ("incomplete", "content_filter") => StopReason::Refused("content_filter".to_owned()),
        ("incomplete", "max_output_tokens" | "") => StopReason::Truncated,
        ("incomplete", reason) => StopReason::Rejected(format!("incomplete, {reason}")),
        (status, _) => StopReason::Failed(format!("its status is {status}")),
    };
    let said = (of_type("message").filter(|message| message["phase"] != "commentary"))
        .flat_map(|message| items(&message["content"]))
        .filter(|part| part["type"] == "output_text")
        .map(|part| text(&part["text"]))
        .collect();
    let calls = of_type("function_call")
        .map(|c| call(&c["call_id"], &c["name"], &c["arguments"]))
        .collect();
    let reasoning = of_type("reasoning").flat_map(|item| items(&item["content"]));
    let reasoning = reasoning.map(|part| text(&part["text"])).collect();
    Some(Completion { text: said, calls, reasoning, native, stop_reason })
}
