//! Reading a server's messages. rmcp drops one that it cannot read, which leaves its call waiting,
//! and refuses a whole list of tools for one bad entry.

use std::fmt::Display;
use std::sync::LazyLock;

use regex::Regex;
use rmcp::model::{
    ContentBlock, ErrorCode, ErrorData, JsonRpcMessage, RequestId, ServerJsonRpcMessage, Tool,
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::tool::json::{parse, replace_lone_surrogates};
use crate::tool::too_large;

/// The code of the error that stands in for an answer which could not be read.
pub(super) const UNREADABLE: ErrorCode = ErrorCode(i32::MIN);

pub(super) fn read(text: &str) -> serde_json::Result<ServerJsonRpcMessage> {
    let text = text.trim_start_matches('\u{feff}');
    let mut message = parse(text)?;
    if message["result"]["tools"].is_array() {
        // A schema's bounds stay numbers, however large.
        message = serde_json::from_str(&replace_lone_surrogates(text))?;
    }
    if let Some(Value::Array(tools)) = message.pointer_mut("/result/tools") {
        *tools = std::mem::take(tools).into_iter().filter_map(usable_tool).collect();
    }
    if let Some(Value::Array(parts)) = message.pointer_mut("/result/content") {
        for part in parts.iter_mut().filter(|part| ContentBlock::deserialize(&**part).is_err()) {
            *part = json!({ "type": "text", "text": part.to_string() });
        }
    }
    serde_json::from_value(message)
}

/// A tool without the fields that cannot be read, if it can do without them.
fn usable_tool(listed: Value) -> Option<Value> {
    let Value::Object(fields) = listed else { return None };
    let schema = fields.get("inputSchema").filter(|schema| !schema.is_null());
    let least = json!({ "name": fields.get("name")?, "inputSchema": schema.unwrap_or(&json!({})) });
    let mut tool = Tool::deserialize(&least).is_ok().then_some(least)?;
    for (key, field) in fields.into_iter().filter(|(key, _)| key != "inputSchema") {
        if Tool::deserialize(json!({ "name": "", "inputSchema": {}, &key: field })).is_ok() {
            tool[key] = field;
        }
    }
    Some(tool)
}

/// The number of the request that a message answers.
pub(super) fn answered(message: &ServerJsonRpcMessage) -> Option<i64> {
    match message {
        JsonRpcMessage::Response(response) => number(&response.id),
        JsonRpcMessage::Error(error) => number(error.id.as_ref()?),
        _ => None,
    }
}

/// Some servers give a number back as a string.
pub(super) fn number(id: &RequestId) -> Option<i64> {
    id.to_string().parse().ok()
}

/// What a server says of a request that it could not read, and so cannot name.
pub(super) fn complaint(message: &ServerJsonRpcMessage) -> Option<&str> {
    let JsonRpcMessage::Error(error) = message else { return None };
    let is_unread =
        [ErrorCode::PARSE_ERROR, ErrorCode::INVALID_REQUEST].contains(&error.error.code);
    (is_unread && error.id.is_none()).then_some(&error.error.message)
}

/// Whether a text that cannot be read was meant as an answer. Servers also print banners and logs.
pub(super) fn is_meant_as_answer(text: &str) -> bool {
    let position = |key: &str| text.find(key).unwrap_or(usize::MAX);
    let is_request = position("\"method\"") < position("\"result\"").min(position("\"error\""));
    text.starts_with("{\"result\"") || text.contains("\"jsonrpc\"") && !is_request
}

/// The id of an answer that cannot be read. Beside it stand only `jsonrpc` and the result or error,
/// so it is at the start or the end.
pub(super) fn id_in(text: &str) -> Option<i64> {
    static ID: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let (version, id) = (r#""jsonrpc"\s*:\s*"2\.0""#, r#""id"\s*:\s*"?([0-9]+)"?"#);
        let (first, last) = (format!(r"(?:{version}\s*,\s*)?"), format!(r"(?:,\s*{version}\s*)?"));
        Regex::new(&format!(r"^[^{{]*\{{\s*{first}{id}|{id}\s*{last}\}}\s*$")).ok()
    });
    ID.as_ref()?.captures(text)?.iter().skip(1).flatten().next()?.as_str().parse().ok()
}

/// What ends a call whose answer cannot be read.
pub(super) fn unreadable(id: i64, cause: impl Display) -> ServerJsonRpcMessage {
    failure(id, UNREADABLE, format!("the server's answer cannot be read: {cause}"))
}

pub(super) fn oversized(id: i64) -> ServerJsonRpcMessage {
    failure(id, ErrorCode::INTERNAL_ERROR, too_large("its answer"))
}

fn failure(id: i64, code: ErrorCode, message: String) -> ServerJsonRpcMessage {
    ServerJsonRpcMessage::error(ErrorData::new(code, message, None), Some(RequestId::Number(id)))
}
