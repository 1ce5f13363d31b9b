//! Gemini's generateContent, as a model that signs its calls.

use serde_json::{Value, json};

use super::reply::{End, Turn};
use super::rules::{self, Verdict, items, only, require, text};
use super::{Seen, ToolOutput};

const SIGNATURE: &str = "c2ln";

pub(super) fn read(body: &Value, seen: &mut Seen) -> Verdict {
    require!(seen.has_key("x-goog-api-key"), "the key is wrong");
    only(body, "contents systemInstruction tools toolConfig generationConfig continuationToken")?;
    rules::tool_list(body, "toolConfig")?;
    let is_early = seen.model.starts_with("gemini-2");
    let may_call = body["toolConfig"]["functionCallingConfig"]["mode"] != "NONE";
    for tool in items(&body["tools"]) {
        only(tool, "functionDeclarations googleSearch")?;
        for function in items(&tool["functionDeclarations"]) {
            only(function, "name description parametersJsonSchema")?;
            rules::name(text(&function["name"]), "_.:-")?;
            rules::tool_schema(&function["parametersJsonSchema"])?;
            seen.tools.extend(may_call.then(|| text(&function["name"]).into()));
        }
    }
    let is_mixable = !is_early && body["toolConfig"]["includeServerSideToolInvocations"] == true;
    require!(items(&body["tools"]).len() < 2 || is_mixable, "search is beside functions");
    if let Some(config) = body.get("generationConfig") {
        only(
            config,
            "maxOutputTokens responseMimeType responseJsonSchema temperature topP seed thinkingConfig",
        )?;
        let wants_json = config["responseMimeType"] == "application/json";
        require!(!wants_json || seen.tools.is_empty(), "a schema suppresses the tools");
        require!(!(wants_json && is_early && body.get("tools").is_some()), "JSON is beside tools");
        if let Some(schema) = config.get("responseJsonSchema") {
            require!(wants_json, "a schema has no MIME type");
            check_schema(schema)?;
            seen.schema = Some(schema.clone());
        }
    }
    seen.system = text(&body["systemInstruction"]["parts"][0]["text"]).to_owned();
    read_contents(items(&body["contents"]), seen)
}

fn check_schema(root: &Value) -> Verdict {
    require!(!rules::is_recursive(root, false), "a cycle goes through required fields");
    for schema in rules::schemas(root) {
        let keywords = "type format title description enum properties required additionalProperties \
            items minItems maxItems minimum maximum anyOf $defs $ref";
        only(schema, if schema.get("$ref").is_some() { "$ref $defs" } else { keywords })?;
        require!(!items(&schema["enum"]).contains(&Value::Null), "an enum holds null");
    }
    Ok(())
}

fn read_contents(contents: &[Value], seen: &mut Seen) -> Verdict {
    let mut calls: Vec<&Value> = Vec::new();
    for content in contents {
        let (parts, mut texts) = (items(&content["parts"]), Vec::new());
        require!(!parts.is_empty(), "a turn has no parts");
        let results: Vec<_> =
            parts.iter().filter_map(|part| part.get("functionResponse")).collect();
        let identities = |all: &[&Value]| -> Vec<_> {
            all.iter().map(|c| json!([c["id"], c["name"]])).collect()
        };
        require!(
            identities(&calls) == identities(&results),
            "the results are not those of the calls"
        );
        calls = parts.iter().filter_map(|part| part.get("functionCall")).collect();
        if content["role"] == "model" {
            let has_text =
                parts.iter().any(|it| it["thought"] != true && !rules::is_blank(&it["text"]));
            require!(has_text || !calls.is_empty(), "a turn is blank");
            seen.add_turn();
            let signatures = parts.iter().filter(|part| part.get("functionCall").is_some());
            for (position, signature) in
                signatures.map(|part| &part["thoughtSignature"]).enumerate()
            {
                let is_signed =
                    signature == SIGNATURE || signature == "skip_thought_signature_validator";
                require!(
                    if position == 0 { is_signed } else { signature.is_null() },
                    "a signature is wrong"
                );
            }
            continue;
        }
        require!(content["role"] == "user", "a role is unknown");
        for part in parts {
            only(part, "text inlineData functionResponse")?;
            texts.extend(part["text"].as_str());
            seen.files.extend(part["inlineData"]["mimeType"].as_str().map(str::to_owned));
        }
        for part in results.iter().flat_map(|result| items(&result["parts"])) {
            require!(!seen.model.starts_with("gemini-2"), "a result has parts");
            seen.files.push(text(&part["inlineData"]["mimeType"]).to_owned());
        }
        for response in results.iter().map(|result| &result["response"]) {
            only(response, "output error")?;
            let content = text(response.get("error").unwrap_or(&response["output"])).to_owned();
            seen.results.push(ToolOutput { content, is_error: response.get("error").is_some() });
        }
        if !texts.is_empty() {
            seen.add_prompt(&texts);
        }
    }
    require!(
        contents.last().is_some_and(|last| last["role"] == "user"),
        "the last turn is the model's"
    );
    Ok(())
}

pub(super) fn write(turn: &Turn, _: &Seen) -> Value {
    let mut parts = vec![json!({"text": "Perhaps {\"draft\": 1}", "thought": true})];
    parts.extend(turn.calls.is_empty().then(|| json!({"text": turn.text})));
    parts.extend(
        turn.calls.iter().map(|(name, args)| json!({"functionCall": {"name": name, "args": args}})),
    );
    parts[1]["thoughtSignature"] = SIGNATURE.into();
    let reason = match turn.end {
        End::Finished => "STOP",
        End::Truncated => "MAX_TOKENS",
        End::Filtered => "SAFETY",
    };
    json!({
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": reason}],
        "usageMetadata": {
            "promptTokenCount": 10, "cachedContentTokenCount": 4, "candidatesTokenCount": 3,
            "thoughtsTokenCount": 2, "totalTokenCount": 15,
        },
    })
}
