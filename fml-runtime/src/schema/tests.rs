use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Rules, conform, document, placeholder, remove_extensions};

#[derive(Debug, Deserialize, JsonSchema, PartialEq)]
struct Tree {
    #[schemars(extend("x-owner" = "docs", "minimum" = 5))]
    size: i64,
    level: Level,
    note: Option<String>,
    children: Vec<Tree>,
    link: Option<Box<Link>>,
}

#[derive(Debug, Deserialize, JsonSchema, PartialEq)]
struct Link {
    target: Tree,
}

#[derive(Debug, Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Level {
    Low,
    High,
}

fn tree() -> Value {
    document(|generator| generator.subschema_for::<Tree>())
}

fn checked(schema: &Value, mut value: Value, rules: Rules) -> Result<Value, String> {
    conform(schema, &mut value, rules).map_err(|mismatch| mismatch.to_string())?;
    Ok(value)
}

#[test]
fn a_recursive_root_is_inlined_and_every_reference_resolves() {
    let schema = tree();
    assert_eq!(schema["properties"]["level"]["enum"], json!(["low", "high"]));
    assert_eq!(schema["properties"]["children"]["items"], json!({"$ref": "#/$defs/Tree"}));
    assert_eq!(schema["$defs"].as_object().unwrap().keys().collect::<Vec<_>>(), ["Tree"]);
}

#[test]
fn extensions_go_but_fields_named_like_them_stay() {
    let mut schema = json!({"x-a": 1, "properties": {"x-b": {"x-c": 1, "default": {"x-d": 1}}}});
    remove_extensions(&mut schema);
    assert_eq!(schema, json!({"properties": {"x-b": {"default": {"x-d": 1}}}}));
}

#[test]
fn a_reply_is_coerced_where_nothing_is_lost() {
    let child = json!({"size": 7.0, "level": "high", "children": []});
    let reply = json!({"size": "6", "level": "LOW", "note": null, "extra": 1, "children": [child]});
    let child = json!({"size": 7, "level": "high", "children": []});
    let coerced = json!({"size": 6, "level": "low", "children": [child]});
    assert_eq!(checked(&tree(), reply, Rules::Reply), Ok(coerced));
}

#[test]
fn every_problem_is_named_with_its_place() {
    let reply =
        json!({"size": 3, "level": "mid", "nte": 1, "children": [[6, "low"], {"size": 5.5}]});
    let expected = "`size` must be at least 5, but is 3; \
        `level` must be one of \"low\", \"high\", but is \"mid\"; \
        `children[0]` must be an object, but is a list; `children[1].level` is missing; \
        `children[1].children` is missing; `children[1].size` must be an integer, but is 5.5";
    assert_eq!(checked(&tree(), reply, Rules::Reply), Err(expected.to_owned()));
}

#[test]
fn repairs_that_would_lose_something_are_refused() {
    let integer = json!({"type": "integer"});
    for text in [r#""007""#, r#""3 apples""#, "9007199254740993.0", "9223372036854775808", "1e30"] {
        let value = serde_json::from_str(text).unwrap();
        assert!(checked(&integer, value, Rules::Reply).is_err(), "{text}");
    }
    assert!(checked(&json!({"enum": ["ab", "AB"]}), json!("Ab"), Rules::Reply).is_err());
    let optional = json!({"type": "object", "properties": {"note": {"type": "string"}}});
    for reply in [json!({"answer": {"note": "x"}}), json!({"Note": "x"})] {
        assert!(checked(&optional, reply, Rules::Reply).is_err());
    }
}

#[test]
fn input_has_exact_types() {
    let integer = json!({"type": "integer"});
    assert_eq!(checked(&integer, json!(3.0), Rules::Input), Ok(json!(3)));
    assert!(checked(&integer, json!("3"), Rules::Input).is_err());
}

#[test]
fn sizes_patterns_and_repeats_are_enforced() {
    let cases = [
        (json!({"maxLength": 2}), json!("żó"), json!("żół")),
        (json!({"minItems": 1}), json!([1]), json!([])),
        (json!({"exclusiveMaximum": 9007199254740993_i64}), json!(1_i64 << 53), json!(i64::MAX)),
        (json!({"uniqueItems": true}), json!([1, 2]), json!([{"a": 1, "b": 2}, {"b": 2, "a": 1}])),
        #[cfg(feature = "regex")]
        (json!({"pattern": "^[A-Z]+$"}), json!("AB"), json!("Ab")),
    ];
    for (schema, good, bad) in cases {
        assert!(checked(&schema, good, Rules::Reply).is_ok(), "{schema}");
        assert!(checked(&schema, bad, Rules::Reply).is_err(), "{schema}");
    }
}

#[test]
fn arguments_follow_a_foreign_schema() {
    let union = json!({"anyOf": [{"type": "integer"}, {"type": "string"}]});
    let properties = json!({"id": union, "n": {"type": "integer"}, "s": {"pattern": "(?=a)"}});
    let mut schema = json!({"type": "object", "properties": properties});
    let arguments = json!({"id": "3", "n": null, "s": "b", "more": 1});
    let sent = json!({"id": "3", "s": "b", "more": 1});
    assert_eq!(checked(&schema, arguments.clone(), Rules::Arguments), Ok(sent));
    schema["additionalProperties"] = json!(false);
    assert_eq!(checked(&schema, arguments, Rules::Arguments), Err("`more` is not allowed".into()));
}

#[test]
fn a_schema_that_only_refers_to_itself_ends() {
    assert!(checked(&json!({"$ref": "#"}), json!(1), Rules::Arguments).is_err());
    let twice = json!({"allOf": [{"$ref": "#"}, {"$ref": "#"}]});
    assert!(checked(&twice, json!(1), Rules::Arguments).is_err());
    let either = json!({"anyOf": [{"$ref": "#"}, {"$ref": "#"}]});
    assert!(checked(&either, json!(1), Rules::Arguments).is_ok());
}

#[test]
fn a_placeholder_fits_a_recursive_type() {
    let value = checked(&tree(), placeholder(&tree(), "tree"), Rules::Input).unwrap();
    let tree: Tree = serde_json::from_value(value).unwrap();
    assert_eq!((tree.size, tree.note.as_deref()), (5, Some("<tree.note>")));
    assert_eq!(tree.children.len(), 1);
}
