//! `gemini`: generateContent.

use serde_json::Value;

use super::cloud::{is_vertex, vertex_model};
use super::completion::{Completion, StopReason, call, count, items, reconciled, text};
use super::generation::gemini_thinking;
use super::json::{Json, object};
use super::outgoing::{Outgoing, Piece, arguments_object, base64, is_blank, said};
use super::{Provider, stream};
use crate::model::schema::Dialect;
use crate::model::{Message, ModelError, ToolResult, Turn, Usage};

pub(super) static GEMINI: Provider = Provider {
    name: "gemini",
    url_variable: "GEMINI_BASE_URL",
    default_url: Some("https://generativelanguage.googleapis.com"),
    key_variable: "GEMINI_API_KEY",
    needs_key: true,
    key_header: "x-goog-api-key",
    version_header: |_| None,
    dialect: Dialect::Gemini,
    searches: |model, beside_tools| !(beside_tools && is_before_gemini_3(model)),
    reads_pdfs: true,
    path,
    write,
    usage,
    read,
    always_streams: true,
    streams_lines: false,
    assembler: || Box::<stream::gemini::Chunks>::default(),
};

/// What Google says to put on a call that its model did not make.
const FOREIGN_SIGNATURE: &str = "skip_thought_signature_validator";

fn path(base: &str, model: &str, streams: bool) -> String {
    let method = if streams { "streamGenerateContent" } else { "generateContent" };
    if is_vertex(base) {
        return format!("{}:{method}", vertex_model(base, "google", model));
    }
    let has_version = base.rsplit('/').next().is_some_and(|last| last.starts_with("v1"));
    let version = if has_version || base.ends_with("/publishers/google") { "" } else { "/v1beta" };
    let collection = if model.contains('/') { "" } else { "models/" };
    format!("{base}{version}/{collection}{model}:{method}")
}

/// Before Gemini 3, a request with tools can have neither a schema nor search beside functions, and
/// a result holds no image.
fn is_before_gemini_3(model: &str) -> bool {
    let version = model.trim_start_matches("models/").strip_prefix("gemini-").unwrap_or_default();
    matches!(version.split(['.', '-']).next(), Some("1" | "2"))
}

fn write<'a>(outgoing: &Outgoing<'a>) -> Result<Json<'a>, ModelError> {
    let request = outgoing.request;
    let has_functions = !request.tools.is_empty();
    // The mode NONE is about functions, so search on its own is withdrawn instead.
    let lists_tools =
        request.may_call_tools() || (has_functions && !is_before_gemini_3(outgoing.model));
    let functions = outgoing.tools().map(|(tool, schema)| {
        object! {"name": &tool.name, "description": &tool.description, "parametersJsonSchema": schema}
    });
    let functions = has_functions.then(|| object! {"functionDeclarations": Json::some(functions)});
    let search = request.search.then(|| object! {"googleSearch": object! {}});
    let has_config = lists_tools && has_functions && (request.search || !request.may_call_tools());
    let tool_config = object! {
        "functionCallingConfig": (!request.may_call_tools()).then(|| object! {"mode": "NONE"}),
        "includeServerSideToolInvocations": request.search.then_some(true),
    };
    let wants_json = request.reply_schema().is_some() && !outgoing.quirks.no_json_mode;
    let generation = outgoing.quirks.generation;
    let config = object! {
        "maxOutputTokens": request.max_tokens,
        "responseMimeType": wants_json.then_some("application/json"),
        "responseJsonSchema": outgoing.schema().map(|(schema, _)| schema),
        "temperature": generation.temperature,
        "topP": generation.top_p,
        "seed": generation.seed,
        "thinkingConfig": generation.reasoning.and_then(|it| gemini_thinking(outgoing.model, it)),
    };
    let continuation = match outgoing.unfinished {
        Some(Completion { stop_reason: StopReason::Paused(token), .. }) => Some(token),
        _ => None,
    };
    let system = outgoing.system().map(|text| object! {"parts": vec![object! {"text": text}]});
    Ok(object! {
        "systemInstruction": system,
        "contents": contents(outgoing),
        "tools": lists_tools.then(|| Json::some(functions.into_iter().chain(search))),
        "toolConfig": has_config.then_some(tool_config),
        "generationConfig": config.unless_empty(),
        "continuationToken": continuation,
    })
}

fn contents<'a>(outgoing: &Outgoing<'a>) -> Json<'a> {
    // A result carries its call's id only if the model gave one.
    let mut ids: Vec<Option<&'a Value>> = Vec::new();
    let mut turns = Vec::new();
    let mut add = |role: &'static str, parts: Vec<Json<'a>>| {
        turns.extend((!parts.is_empty()).then(|| object! {"role": role, "parts": parts}));
    };
    for (position, message) in outgoing.request.messages.iter().enumerate() {
        match message {
            Message::User(parts) => {
                add("user", outgoing.pieces(position, parts).into_iter().map(part).collect());
            }
            Message::Assistant(turn) => {
                let native = outgoing.native(turn).filter(|_| !is_blank(turn)).map(items);
                let calls =
                    native.into_iter().flatten().filter_map(|part| part.get("functionCall"));
                ids = calls.map(|call| call.get("id")).collect();
                let replayed = native.map(|all| all.iter().map(Json::from).collect());
                add("model", replayed.unwrap_or_else(|| rebuilt(turn)));
            }
            Message::ToolResults(results) => {
                let ids = ids.iter().copied().chain(std::iter::repeat(None));
                add(
                    "user",
                    results.iter().zip(ids).map(|(it, id)| response(outgoing, it, id)).collect(),
                );
                if let Some(images) =
                    outgoing.images_after(results).filter(|_| is_before_gemini_3(outgoing.model))
                {
                    add("user", images.into_iter().map(part).collect());
                }
            }
        }
    }
    Json::some(turns)
}

fn part(piece: Piece<'_>) -> Json<'_> {
    match piece {
        Piece::Text(text) => object! {"text": text},
        Piece::Image(file) | Piece::Pdf(file) => {
            object! {"inlineData": object! {"mimeType": &file.media_type, "data": base64(file)}}
        }
    }
}

fn rebuilt(turn: &Turn) -> Vec<Json<'_>> {
    let said = said(turn).map(|said| object! {"text": said});
    let calls = turn.calls.iter().enumerate().map(|(position, call)| {
        object! {
            "functionCall": object! {"name": &call.name, "args": arguments_object(call)},
            "thoughtSignature": (position == 0).then_some(FOREIGN_SIGNATURE),
        }
    });
    said.into_iter().chain(calls).collect()
}

fn response<'a>(
    outgoing: &Outgoing<'a>,
    result: &'a ToolResult,
    id: Option<&'a Value>,
) -> Json<'a> {
    let (text, images) = outgoing.output(result);
    let images =
        images.into_iter().filter(|_| !is_before_gemini_3(outgoing.model)).map(Piece::Image);
    let key = if result.is_error { "error" } else { "output" };
    let response = object! {
        "id": id,
        "name": &result.name,
        "response": Json::Object(vec![(key, text.into())]),
        "parts": Json::some(images.map(part)),
    };
    object! {"functionResponse": response}
}

fn usage(reply: &Value) -> Usage {
    let tokens = |name: &str| count(&reply["usageMetadata"][name]);
    let counts = Usage {
        input_tokens: tokens("promptTokenCount").saturating_add(tokens("toolUsePromptTokenCount")),
        output_tokens: tokens("candidatesTokenCount").saturating_add(tokens("thoughtsTokenCount")),
        cache_read_tokens: tokens("cachedContentTokenCount"),
        cache_write_tokens: 0,
        reasoning_tokens: tokens("thoughtsTokenCount"),
    };
    reconciled(counts, &reply["usageMetadata"]["totalTokenCount"])
}

fn read(reply: &mut Value) -> Option<Completion> {
    if let Some(reason) = reply["promptFeedback"]["blockReason"].as_str() {
        let stop_reason = StopReason::Refused(format!("the prompt was blocked ({reason})"));
        return Some(Completion { stop_reason, ..Completion::default() });
    }
    let candidate = reply.get_mut("candidates")?.get_mut(0).filter(|c| c.is_object())?;
    let parts = candidate.pointer_mut("/content/parts").map(Value::take).filter(Value::is_array);
    let native = parts.unwrap_or(Value::Array(Vec::new()));
    let reason = text(&candidate["finishReason"]);
    let why = || format!("{reason} {}", text(&candidate["finishMessage"]));
    let stop_reason = match reason {
        "CONTINUATION" | "" if candidate["continuationToken"].is_string() => {
            StopReason::Paused(candidate["continuationToken"].clone())
        }
        "STOP" | "" => StopReason::Finished,
        "MAX_TOKENS" | "CONTINUATION" => StopReason::Truncated,
        "BLOCKLIST" | "SPII" | "LANGUAGE" | "ESCALATION" | "MODEL_ARMOR" => {
            StopReason::Refused(why())
        }
        _ if ["SAFETY", "RECITATION", "PROHIBITED_CONTENT"].iter().any(|s| reason.ends_with(s)) => {
            StopReason::Refused(why())
        }
        "MISSING_THOUGHT_SIGNATURE" | "PUP_LIMITED_DISABLED" => StopReason::Rejected(why()),
        _ => StopReason::Failed(why()),
    };
    let answer = items(&native).iter().filter(|part| part["thought"] != true);
    let said = answer.map(|part| text(&part["text"])).collect();
    let calls = (items(&native).iter().filter_map(|part| part.get("functionCall")))
        .map(|c| call(&c["id"], &c["name"], &c["args"]))
        .collect();
    Some(Completion { text: said, calls, native, stop_reason, ..Completion::default() })
}
