//! `/openapi.json`.

use schemars::Schema;
use schemars::transform::{RecursiveTransform, Transform};
use serde_json::{Map, Value, json};

use super::access::Access;
use crate::runtime::JsonPlan;

/// The service in OpenAPI 3.1, whose schemas are plain JSON Schema.
pub(super) fn document(plan: &JsonPlan, access: &Access, has_store: bool) -> Value {
    let mut schemas = Map::new();
    add(&mut schemas, "Params", plan.params_schema().clone());
    add(&mut schemas, "Output", plan.output_schema());
    let problem_name = add_own(&mut schemas, "Problem", problem());
    let partial_name = add_own(&mut schemas, "Partial", partial());

    let open_name = has_store.then(|| add_own(&mut schemas, "OpenRun", open_run()));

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
    let bearer = json!({ "type": "http", "scheme": "bearer" });
    if access.needs_token() {
        document["components"]["securitySchemes"]["token"] = bearer.clone();
        document["security"] = json!([{ "token": [] }]);
    }
    if let Some(open_name) = open_name {
        add_stored_runs(&mut document["paths"], &open_name);
        if access.needs_answer_token() {
            document["components"]["securitySchemes"]["answerToken"] = bearer;
            document["paths"]["/runs/{id}/answers"]["post"]["security"] =
                json!([{ "answerToken": [] }]);
        }
        if access.needs_answer_token() && access.needs_token() {
            document["paths"]["/runs/{id}"]["get"]["security"] =
                json!([{ "token": [] }, { "answerToken": [] }]);
        }
    }
    document
}

fn body(name: &str) -> Value {
    json!({ "schema": { "$ref": format!("#/components/schemas/{name}") } })
}

/// What a store adds.
fn add_stored_runs(paths: &mut Value, open_name: &str) {
    let run = &mut paths["/run"]["post"];
    run["parameters"] = json!([{
        "name": "Idempotency-Key",
        "in": "header",
        "description": "The run's id. The same key gives the same output, at no cost.",
        "schema": { "type": "string", "minLength": 1, "maxLength": 255 },
    }]);
    run["responses"]["202"] = json!({
        "description": "The run waits for the answers in `pending`; with none, it is running.",
        "content": { "application/json": body(open_name) },
    });
    let problem = run["responses"]["default"].clone();
    let refusal = |why: &str| json!({ "description": why, "content": problem["content"] });
    run["responses"]["409"] = refusal("The key has been used with other parameters.");
    let responses = json!({
        "200": { "description": "The output.", "content": { "application/json": body("Output") } },
        "202": run["responses"]["202"],
        "404": refusal("There is no such run."),
        "default": problem,
    });
    let id =
        json!([{ "name": "id", "in": "path", "required": true, "schema": { "type": "string" } }]);
    paths["/runs/{id}"] = json!({ "get": {
        "operationId": "getRun",
        "summary": "Says where a run stands.",
        "parameters": id,
        "responses": responses,
    } });
    let answers = json!({ "schema": { "type": "object", "additionalProperties": true } });
    paths["/runs/{id}/answers"] = json!({ "post": {
        "operationId": "answerRun",
        "summary": "Answers questions, by their ids, and goes on with the run.",
        "parameters": id,
        "requestBody": { "required": true, "content": { "application/json": answers } },
        "responses": responses,
    } });
}

fn open_run() -> Value {
    let text = json!({ "type": "string" });
    let question = json!({
        "type": "object",
        "properties": {
            "id": text,
            "kind": { "type": "string", "enum": ["approval", "person", "outcome"] },
            "session": { "type": ["string", "null"] },
            "item": { "type": "integer" },
            "schema": { "description": "The JSON Schema that the answer must fit." },
            "prompt": text, "tool": text, "arguments": {}, "error": text,
        },
        "required": ["id", "kind", "session", "schema"],
    });
    json!({
        "type": "object",
        "properties": { "id": text, "pending": { "type": "array", "items": question } },
        "required": ["id", "pending"],
    })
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
