//! Tools whose schemas are of older drafts, or careless. The server refuses what providers do.

use std::borrow::Cow;

use fml_tests::model_server::{Api, ModelServer, Reply};
use fml_tests::plans::models::lookup;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Value, json};

use super::builder;

#[derive(serde::Deserialize)]
struct Dated {}

impl JsonSchema for Dated {
    fn schema_name() -> Cow<'static, str> {
        "Dated".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let above_zero = json!({"type": "number", "minimum": 0, "exclusiveMinimum": true});
        let letters = json!({"type": "string", "pattern": r"^\p{L}+$"});
        json_schema!({
            "type": "object",
            "properties": {
                "point": {"type": "array", "items": [above_zero, letters], "additionalItems": false},
                "size": above_zero,
                "most": {"type": "number", "maximum": 9, "exclusiveMaximum": false},
                "name": letters,
                "code": {"type": "string", "pattern": "^[A-Z]+$", "required": true},
                "slug": {"type": "string", "pattern": r"^[\w-.]+$", "description": null},
                "tags": {"type": "object", "patternProperties": {r"\p{L}": {}}, "propertyNames": letters},
                "other": {"type": "any", "not": letters},
                "list": {"type": ["array", "null"], "maxItems": "3"},
                "lost": {"$ref": "#/definitions/Lost"},
                "exclusiveMinimum": {"type": "boolean", "default": {"items": [1]}},
            },
        })
    }
}

async fn offered(api: Api) -> Value {
    let server = ModelServer::replying([Reply::text("ok"), Reply::json(json!({"price": 1}))]).await;
    let runtime = builder(&server, api).tool("lookup", "", |_: Dated| async { Ok(0) });
    lookup::run(&runtime.build().unwrap(), lookup::Params::new()).await.unwrap();
    let path = match api {
        Api::Chat | Api::Ollama => "/tools/0/function/parameters",
        Api::Responses => "/tools/0/parameters",
        Api::Anthropic => "/tools/0/input_schema",
        Api::Gemini => "/tools/0/functionDeclarations/0/parametersJsonSchema",
    };
    server.requests()[0].body.pointer(path).unwrap().clone()
}

#[tokio::test]
async fn an_older_draft_is_converted_and_the_rest_is_described() {
    for api in Api::ALL {
        let schema = offered(api).await;
        let fields = &schema["properties"];
        assert_eq!(schema["required"], json!(["code"]));
        assert_eq!(fields["code"]["pattern"], "^[A-Z]+$");
        assert_eq!(fields["most"], json!({"type": "number", "maximum": 9}));
        assert_eq!(fields["point"]["maxItems"], 2);
        assert_eq!(fields["exclusiveMinimum"]["default"], json!({"items": [1]}));
        assert!(fields["name"]["description"].as_str().unwrap().contains("p{L}"));
        assert!(fields["size"].to_string().contains("exclusiveMinimum"), "{api:?}");
        assert!(fields["point"].to_string().contains("prefixItems"), "{api:?}");
    }
    let fields = &offered(Api::Anthropic).await["properties"];
    assert_eq!(fields["size"], json!({"type": "number", "exclusiveMinimum": 0}));
    assert_eq!(fields["point"]["prefixItems"][0], fields["size"]);
}
