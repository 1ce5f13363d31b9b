//! The schemas of what the collections' functions give.

use serde_json::{Value, json};

/// `None` where the result depends on the call, as a response's does.
pub(super) fn result_schema(function: &str) -> Option<Value> {
    let text = || json!({ "type": "string" });
    Some(match function {
        "fs_ls" => list(object([("name", text()), ("size", json!({ "type": "integer" }))])),
        "fs_read" => object([("content", text())]),
        "fs_write" | "postgres_statement" => object([("success", json!({ "type": "boolean" }))]),
        "postgres_query" => list(json!({ "type": "object" })),
        "postgres_table_schema" => {
            object([("Columns", list(object([("column_name", text()), ("data_type", text())])))])
        }
        _ => return None,
    })
}

fn list(items: Value) -> Value {
    json!({ "type": "array", "items": items })
}

fn object<const N: usize>(fields: [(&str, Value); N]) -> Value {
    let required: Vec<&str> = fields.iter().map(|(name, _)| *name).collect();
    json!({ "type": "object", "properties": Value::from_iter(fields), "required": required })
}
