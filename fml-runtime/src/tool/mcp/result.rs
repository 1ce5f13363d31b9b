//! The value of an MCP tool's result.

use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use serde_json::{Value, json};

use crate::schema::{Rules, conform};

/// The structured content, else the parts. An error's structured content is not a result.
pub(super) fn value(result: CallToolResult, schema: Option<&Value>) -> Result<Value, String> {
    let structured = result.structured_content.filter(|value| !value.is_null());
    if result.is_error == Some(true) {
        let texts: Vec<&str> = result.content.iter().filter_map(text).collect();
        return Err(match (texts.join("\n"), structured) {
            (text, _) if !text.trim().is_empty() => text,
            (_, Some(structured)) => structured.to_string(),
            (_, None) => "the server gave no reason".to_owned(),
        });
    }
    if let Some(structured) = structured {
        if let Some(schema) = schema {
            // On a copy: the result is checked, and never mended.
            conform(schema, &mut structured.clone(), Rules::Arguments)
                .map_err(|fault| format!("its result does not fit its output schema: {fault}"))?;
        }
        return Ok(structured);
    }
    Ok(match result.content.as_slice() {
        [] => Value::Null,
        [only] => part(only),
        parts => parts.iter().map(part).collect(),
    })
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
    match serde_json::from_str(text) {
        Ok(value @ (Value::Object(_) | Value::Array(_))) => value,
        _ => Value::from(text),
    }
}
