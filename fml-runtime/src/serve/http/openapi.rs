//! `/openapi.json`.

use schemars::Schema;
use schemars::transform::{RecursiveTransform, Transform};
use serde_json::{Map, Value, json};

use crate::runtime::JsonPlan;

/// The service in OpenAPI 3.1, whose schemas are plain JSON Schema.
pub(super) fn document(plan: &JsonPlan, needs_token: bool) -> Value {
    let mut schemas = Map::new();
    add(&mut schemas, "Params", plan.params_schema().clone());
    add(&mut schemas, "Output", plan.output_schema());
    let problem_name = add_own(&mut schemas, "Problem", problem());
    let partial_name = add_own(&mut schemas, "Partial", partial());

    let body = |name: &str| json!({ "schema": { "$ref": format!("#/components/schemas/{name}") } });
    let run = json!({
        "operationId": "run",
        "summary": "Runs the plan once.",
        "requestBody": { "required": true, "content": { "application/json": body("Params") } },
        "responses": {
            "200": {
                "description": format!("The output; or as events, `progress` and `partial` (`{partial_name}`), and then `output` (`Output`) or `error` (`{problem_name}`)."),
                "content": {
                    "application/json": body("Output"),
                    "text/event-stream": { "schema": { "type": "string" } },
                },
            },
            "default": {
                "description": "The request was refused, or the run failed.",
                "content": { "application/json": body(&problem_name) },
            },
        },
    });
    let health = json!({
        "operationId": "health",
        "security": [],
        "responses": {
            "200": { "description": "The service takes requests." },
            "503": { "description": "A tool's server or database is down; `down` lists their names." },
        },
    });
    let mut document = json!({
        "openapi": "3.1.0",
        "info": { "title": plan.outline().name, "version": env!("CARGO_PKG_VERSION") },
        "paths": { "/run": { "post": run }, "/health": { "get": health } },
        "components": { "schemas": schemas },
    });
    if needs_token {
        document["components"]["securitySchemes"] =
            json!({ "token": { "type": "http", "scheme": "bearer" } });
        document["security"] = json!([{ "token": [] }]);
    }
    document
}

/// Adds a schema and, beside it, its definitions.
fn add(schemas: &mut Map<String, Value>, name: &str, schema: Value) {
    let mut schema = Schema::try_from(schema).unwrap_or_default();
    RecursiveTransform(|part: &mut Schema| {
        if let Some(Value::String(target)) = part.get_mut("$ref") {
            *target = target.replacen("#/$defs/", "#/components/schemas/", 1);
        }
    })
    .transform(&mut schema);
    schema.remove("$schema");
    if let Some(Value::Object(definitions)) = schema.remove("$defs") {
        schemas.extend(definitions);
    }
    schemas.insert(name.to_owned(), schema.to_value());
}

/// Code generators make a class of each name, so it is an identifier, and none of the plan's.
fn add_own(schemas: &mut Map<String, Value>, word: &str, schema: Value) -> String {
    let mut name = format!("Fml{word}");
    while schemas.keys().any(|taken| taken.eq_ignore_ascii_case(&name)) {
        name.insert_str(0, "Fml");
    }
    schemas.insert(name.clone(), schema);
    name
}

fn partial() -> Value {
    let value = json!({ "description": "The answer so far, in which any field may be missing." });
    json!({
        "type": "object",
        "properties": {
            "session": { "type": "string" }, "item": { "type": ["integer", "null"] }, "value": value,
        },
        "required": ["session", "item", "value"],
    })
}

fn problem() -> Value {
    let text = json!({ "type": "string" });
    let error = json!({
        "type": "object",
        "properties": {
            "kind": text, "message": text, "hint": text, "session": text,
            "item": { "type": "integer" }, "model": text, "reply": text,
        },
        "required": ["kind", "message"],
    });
    let outputs = json!({ "type": "object", "description": "Of the sessions that finished." });
    json!({
        "type": "object",
        "properties": { "error": error, "outputs": outputs },
        "required": ["error"],
    })
}
