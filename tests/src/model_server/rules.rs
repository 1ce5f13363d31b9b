//! Checks that several protocols share.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::Value;

pub(super) type Verdict = Result<(), String>;

/// Rejects the request unless the condition holds.
macro_rules! require {
    ($condition:expr, $($rule:tt)+) => {
        if !$condition {
            return Err(format!($($rule)+));
        }
    };
}
pub(super) use require;

pub(super) const FORMATS: &str = "date-time time date duration email hostname ipv4 ipv6 uuid";

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn is_among(word: &str, words: &str) -> bool {
    words.split_whitespace().any(|known| known == word)
}

/// An object with no field but those named, none of them null.
pub(super) fn only(object: &Value, known: &str) -> Verdict {
    for (name, value) in object.as_object().ok_or(format!("{object} is not an object"))? {
        require!(is_among(name, known), "unknown field `{name}`");
        require!(!value.is_null() || name == "content", "`{name}` is null");
    }
    Ok(())
}

/// Up to 64 letters, digits and `extra` characters.
pub(super) fn name(name: &str, extra: &str) -> Verdict {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || extra.contains(c));
    require!(is_plain && (1..=64).contains(&name.len()), "`{name}` is not a valid name");
    Ok(())
}

pub(super) fn tool_list(body: &Value, choice: &str) -> Verdict {
    let is_listed = !items(&body["tools"]).is_empty();
    require!(is_listed || body.get("tools").is_none(), "`tools` is empty");
    require!(is_listed || body.get(choice).is_none(), "`{choice}` without tools");
    Ok(())
}

pub(super) fn object_root(schema: &Value) -> Verdict {
    let is_union = ["anyOf", "oneOf", "allOf"].iter().any(|keyword| schema.get(keyword).is_some());
    require!(schema["type"] == "object" && !is_union, "the schema's root is not an object");
    Ok(())
}

/// The media type of a data URL.
pub(super) fn media_type(url: &Value) -> Result<String, String> {
    let found = text(url).strip_prefix("data:").and_then(|rest| rest.split_once(";base64,"));
    Ok(found.ok_or("a file is not a data URL")?.0.to_owned())
}

/// A schema and all those within it.
pub(super) fn schemas(schema: &Value) -> Vec<&Value> {
    let named = ["properties", "$defs"].map(|keyword| schema[keyword].as_object());
    let listed = ["anyOf", "oneOf", "allOf", "prefixItems"]
        .into_iter()
        .flat_map(|keyword| items(&schema[keyword]));
    let inner = named.into_iter().flatten().flat_map(|all| all.values());
    let inner = inner
        .chain(listed)
        .chain(["items", "not", "propertyNames"].into_iter().filter_map(|it| schema.get(it)));
    std::iter::once(schema).chain(inner.flat_map(schemas)).collect()
}

pub(super) fn has_type(schema: &Value, name: &str) -> bool {
    schema["type"] == name || items(&schema["type"]).iter().any(|each| each == name)
}

/// What OpenAI and Anthropic both ask of every schema that they enforce.
pub(super) fn closed(root: &Value, schema: &Value, keywords: &str) -> Verdict {
    only(schema, keywords)?;
    let is_typed = ["type", "anyOf", "$ref"].iter().any(|keyword| schema.get(keyword).is_some());
    require!(is_typed, "{schema} has no type");
    let is_closed = schema["additionalProperties"] == false;
    require!(is_closed || !has_type(schema, "object"), "an object is open");
    require!(schema.get("items").is_some() || !has_type(schema, "array"), "a list has no items");
    require!(!text(&schema["pattern"]).contains("(?"), "a pattern is not supported");
    if let Some(target) = schema["$ref"].as_str() {
        require!(root.pointer(&target[1..]).is_some(), "{target} leads nowhere");
        only(schema, "$ref")?;
    }
    Ok(())
}

/// The `name`, `strict` and `schema` of OpenAI's two APIs.
pub(super) fn openai_format(format: &Value) -> Verdict {
    name(text(&format["name"]), "_-")?;
    let root = &format["schema"];
    object_root(root)?;
    for schema in schemas(root).into_iter().filter(|_| format["strict"] == true) {
        let keywords = "type title description enum const anyOf $ref $defs properties required items \
            additionalProperties minimum maximum exclusiveMinimum exclusiveMaximum minItems maxItems \
            pattern format";
        closed(root, schema, keywords)?;
        let format = text(&schema["format"]);
        require!(format.is_empty() || is_among(format, FORMATS), "format {format} is unknown");
        for name in schema["properties"].as_object().into_iter().flat_map(|all| all.keys()) {
            require!(items(&schema["required"]).iter().any(|r| r == name), "`{name}` is optional");
        }
    }
    Ok(())
}

/// What llama.cpp cannot make a grammar of.
pub(super) fn grammar(root: &Value) -> Verdict {
    for schema in schemas(root) {
        let is_large = |bound| schema[bound].as_u64() >= Some(2_000);
        let bounds = ["minLength", "maxLength", "minItems", "maxItems"];
        require!(!bounds.into_iter().any(is_large), "failed to parse grammar");
        let is_anchored = |pattern: &str| pattern.starts_with('^') && pattern.ends_with('$');
        require!(schema["pattern"].as_str().is_none_or(is_anchored), "a pattern is not anchored");
    }
    Ok(())
}

/// Whether a reference comes back to itself, through optional fields too if `any_field`.
pub(super) fn is_recursive(root: &Value, any_field: bool) -> bool {
    fn follow<'a>(root: &'a Value, at: &'a Value, any: bool, path: &mut Vec<&'a str>) -> bool {
        if let Some(target) = at["$ref"].as_str() {
            if path.contains(&target) {
                return true;
            }
            path.push(target);
            let found =
                root.pointer(&target[1..]).is_some_and(|next| follow(root, next, any, path));
            path.pop();
            return found;
        }
        let fields = at["properties"].as_object().into_iter().flatten();
        let fields =
            fields.filter(|(name, _)| any || items(&at["required"]).iter().any(|r| r == *name));
        let mut inner =
            fields.map(|(_, field)| field).chain(items(&at["anyOf"])).chain(at.get("items"));
        inner.any(|inner| follow(root, inner, any, path))
    }
    follow(root, root, any_field, &mut Vec::new())
}

/// A signature that holds only while everything signed stays the same, cache marks aside.
pub(super) fn signature<'a>(signed: impl IntoIterator<Item = &'a Value>) -> String {
    let mut hasher = DefaultHasher::new();
    for value in signed {
        value.to_string().replace(r#","cache_control":{"type":"ephemeral"}"#, "").hash(&mut hasher);
    }
    format!("{:016x}", hasher.finish())
}

/// What makes OpenAI and Anthropic refuse a tool's schema: it is not valid under draft 2020-12,
/// or Python cannot compile a pattern.
pub(super) fn tool_schema(root: &Value) -> Verdict {
    for schema in schemas(root) {
        require!(!schema["items"].is_array(), "`items` is a list");
        require!(
            schema.get("items").is_some() || !has_type(schema, "array"),
            "a list has no items"
        );
        for bound in ["exclusiveMinimum", "exclusiveMaximum", "maxItems"] {
            require!(schema.get(bound).is_none_or(Value::is_number), "`{bound}` is no number");
        }
        require!(schema.get("required").is_none_or(Value::is_array), "`required` is no list");
        require!(
            schema.get("description").is_none_or(Value::is_string),
            "a description is no text"
        );
        let types = "object array string number integer boolean null";
        require!(schema["type"].as_str().is_none_or(|it| is_among(it, types)), "a type is unknown");
        let keys = schema["patternProperties"].as_object().into_iter().flat_map(|all| all.keys());
        for pattern in keys.map(String::as_str).chain(schema["pattern"].as_str()) {
            require!(
                !pattern.contains(r"\p{") && !pattern.contains(r"\w-."),
                "{pattern} is no regex"
            );
        }
        if let Some(target) = schema["$ref"].as_str() {
            require!(root.pointer(&target[1..]).is_some(), "{target} leads nowhere");
        }
    }
    Ok(())
}

pub(super) fn is_blank(value: &Value) -> bool {
    text(value).trim().is_empty()
}
