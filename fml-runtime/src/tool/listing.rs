//! The tools that a plan reaches, in a form that can be committed as its lock file.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::catalog::{Catalog, best_fit};
use super::source::{Kind, SourceId, Tool};
use super::{Function, ToolError, Toolbox};

/// Schemas within one another. It keeps the file within what a JSON parser reads.
const MAX_DEPTH: usize = 40;

/// What a plan says of tools.
#[derive(Deserialize)]
pub(crate) struct Wanted {
    /// After `require mcp` and `use mcp`.
    servers: Vec<String>,
    /// After `require collection` and `use collection`.
    collections: Vec<String>,
    /// After `require function` and `use function`.
    functions: Vec<String>,
    /// The names in its calls.
    calls: Vec<String>,
    /// The names of its `tool` blocks.
    declared: Vec<String>,
    /// Whether it has any `require`, so that calls connect nothing more.
    has_require: bool,
}

/// Connects as a run would, and gives the JSON of a lock file.
/// A name that is not found may be a Rust function, so it is no error.
pub(crate) async fn list(toolbox: &Toolbox, wanted: &Wanted) -> Result<Value, ToolError> {
    let config = toolbox.config().await?;
    let named = [(Kind::Mcp, &wanted.servers), (Kind::Collection, &wanted.collections)];
    let mut ids: Vec<SourceId> = named
        .iter()
        .flat_map(|(kind, names)| names.iter().map(|name| SourceId::new(*kind, name)))
        .collect();
    let mut catalog = Catalog::new(toolbox, !wanted.has_require);
    catalog.connect(ids.clone()).await?;
    let [functions, calls] = [&wanted.functions, &wanted.calls]
        .map(|all| Vec::from_iter(all.iter().map(String::as_str)));
    catalog.search_anywhere(&functions).await?;
    catalog.search(&calls).await?;

    let tools: Vec<_> = config.sources().flat_map(|id| catalog.tools_of(Some(&id))).collect();
    let source_of = |tool: &Tool| tool.source.as_ref().map(|source| source.id.clone());
    for name in functions.into_iter().chain(calls) {
        let may_be_rust = wanted.functions.iter().chain(&wanted.declared).any(|it| it == name);
        match best_fit(&tools, name) {
            Ok(Some(tool)) => ids.extend(source_of(&tool)),
            Ok(None) if may_be_rust => {}
            // It may be on the server that did not answer, and the error says so.
            Ok(None) if catalog.has_unreachable() => drop(catalog.find(name).await?),
            // The compiler will need the candidates to explain the mistake.
            Ok(None) | Err(_) => ids.extend(tools.iter().filter_map(|tool| source_of(tool))),
        }
    }

    let mut listing = json!({ "version": 1, "collections": {}, "mcpServers": {} });
    for id in config.sources().filter(|id| ids.contains(id)) {
        // Settings that are no secrets, and yet say where a server is or what it is given.
        let entry = config.entry(&id)?;
        let url = entry.text("url")?;
        let host = url.as_deref().and_then(|url| url.split('/').nth(2)).map(str::to_owned);
        let paths =
            entry.list("args")?.into_iter().chain(entry.text("cwd")?).filter(|it| it.contains('/'));
        let variables = entry.pairs("env")?.into_iter().map(|(_, value)| value);
        url.into_iter()
            .chain(host)
            .chain(paths)
            .chain(variables)
            .for_each(|text| entry.secrets.add(&text));
        let listed = |tool: &Tool| {
            let hide = |text: &str| {
                tool.source.iter().fold(entry.secrets.hide(text), |text, it| it.secrets.hide(&text))
            };
            let Function { name, description, schema, .. } = &tool.function;
            let mut signature = json!({ "description": hide(description), "arguments": essentials(schema, &hide, 0) });
            if let Some(result) = tool.result_schema() {
                signature["result"] = essentials(&result, &hide, 0);
            }
            (name.clone(), signature)
        };
        listing[id.kind.section()][&id.name] =
            catalog.tools_of(Some(&id)).iter().map(|tool| listed(tool)).collect();
    }
    Ok(listing)
}

/// The keywords that decide a type. The others, such as `default`, may hold a server's settings.
fn essentials(schema: &Value, hide: &dyn Fn(&str) -> String, depth: usize) -> Value {
    let keywords = match schema {
        Value::Bool(_) if depth > 0 => return schema.clone(),
        Value::Object(keywords) if depth < MAX_DEPTH => keywords,
        _ => return Map::new().into(),
    };
    let inner = |schema: &Value| essentials(schema, hide, depth + 1);
    let kept = keywords.iter().filter_map(|(keyword, value)| {
        let value = match (keyword.as_str(), value) {
            ("properties" | "$defs" | "definitions", Value::Object(named)) => {
                named.iter().map(|(name, it)| (name.clone(), inner(it))).collect()
            }
            ("items" | "prefixItems" | "allOf" | "anyOf" | "oneOf", Value::Array(all)) => {
                all.iter().map(inner).collect()
            }
            ("items" | "additionalProperties" | "unevaluatedProperties", _) => inner(value),
            // Only their presence matters: they allow fields that `properties` does not list.
            (
                "patternProperties" | "dependencies" | "dependentSchemas" | "if" | "$dynamicRef",
                _,
            ) => Map::new().into(),
            ("$ref", Value::String(target)) if !target.starts_with('#') => "external".into(),
            ("description", Value::String(text)) => hide(text).into(),
            ("type" | "required" | "enum" | "const" | "nullable" | "$ref", _) => {
                let text = value.to_string();
                (hide(&text) == text || matches!(keyword.as_str(), "type" | "required"))
                    .then(|| value.clone())?
            }
            (_, Value::Number(_) | Value::Bool(_))
                if ["min", "max", "exclusiveM"].iter().any(|it| keyword.starts_with(it)) =>
            {
                value.clone()
            }
            _ => return None,
        };
        Some((keyword.clone(), value))
    });
    kept.collect()
}
