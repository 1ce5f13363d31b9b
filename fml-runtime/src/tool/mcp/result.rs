//! An MCP tool's result.

use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use serde_json::{Value, json};

use crate::schema::{Rules, conform};
use crate::tool::{Output, json};

/// The value is the structured content, else the parts. An error's structured content is no result.
pub(super) fn output(result: CallToolResult, schema: Option<&Value>) -> Result<Output, String> {
    let structured = result.structured_content.filter(|value| !value.is_null());
    if result.is_error == Some(true) {
        let texts: Vec<&str> = result.content.iter().filter_map(text).collect();
        return Err(match (texts.join("\n"), structured) {
            (text, _) if !text.trim().is_empty() => text,
            (_, Some(structured)) => structured.to_string(),
            (_, None) => "the server gave no reason".to_owned(),
        });
    }
    let mut parts: Vec<Value> = result.content.iter().map(part).collect();
    let Some(structured) = structured else {
        let value = if parts.len() > 1 { Some(parts.into()) } else { parts.pop() };
        return Ok(value.unwrap_or_default().into());
    };
    if let Some(schema) = schema {
        // On a copy: the result is checked, and never repaired.
        conform(schema, &mut structured.clone(), Rules::Arguments)
            .map_err(|fault| format!("its result does not fit its output schema: {fault}"))?;
    }
    parts.retain(|part| part.as_str().is_none_or(|text| !text.trim().is_empty()));
    Ok(Output::with_parts(structured, &parts))
}

fn text(block: &ContentBlock) -> Option<&str> {
    match block {
        ContentBlock::Text(content) => Some(&content.text),
        ContentBlock::Resource(embedded) => match &embedded.resource {
            ResourceContents::TextResourceContents { text, .. } => Some(text),
            _ => None,
        },
        _ => None,
    }
}

/// Text, parsed if it is a JSON object or array. Any other part stays as the protocol has it.
fn part(block: &ContentBlock) -> Value {
    let Some(text) = text(block) else { return json!(block) };
    let parsed = text.trim_start().starts_with(['{', '[']).then(|| json::parse(text).ok());
    parsed.flatten().unwrap_or_else(|| Value::from(text))
}
