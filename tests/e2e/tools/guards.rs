//! A setting that restricts something is applied or refused, and never ignored.

use fml_tests::Folder;
use serde_json::{Value, json};

use super::{asking, calling, relay, results, shop, with_tools};
use crate::support::{Finish, plan};

async fn assert_refused(tools: &str, message: &str) {
    let (folder, model) = (Folder::new(), relay().await);
    folder.write("tools.json", tools);
    asking(&folder, &model, "db_none", json!({})).finish().await.fails(2).says(message);
    assert_eq!(model.count(), 0);
}

#[tokio::test]
async fn a_collection_refuses_a_key_that_it_does_not_know() {
    for (entry, message) in [
        (json!({ "tool_type": "http", "allow_hosts": "a" }), "move `allow_hosts` under `params`"),
        (json!({ "tool_type": "fs", "Root": "a" }), "move `root` under `params`"),
        (
            json!({ "tool_type": "fs", "options": { "root": "a" } }),
            "`collections.db.options` is not",
        ),
        (json!({ "tool_type": "fs", "params": { "root_dir": "a" } }), "takes `root`"),
        (
            json!({ "tool_type": "fs", "params": { "read_only": true } }),
            "`collections.db.params.read_only`",
        ),
        (json!({ "tool_type": "fs", "params": { "root": "" } }), "cannot be opened as a folder"),
        (json!({ "tool_type": "fs", "params": { "disabled": true } }), "is not a setting"),
        (
            json!({ "tool_type": "http", "params": { "allowedHosts": "a" } }),
            "did you mean `allow_hosts`?",
        ),
        (json!({ "tool_type": "http", "params": { "domains": "a" } }), "takes `allow_hosts`"),
        (
            json!({ "tool_type": "postgres", "params": { "sslmode": "require" } }),
            "takes `postgres_url`",
        ),
    ] {
        assert_refused(&json!({ "collections": { "db": entry } }).to_string(), message).await;
    }
}

#[tokio::test]
async fn a_restriction_outside_its_collection_is_refused() {
    let db = r#""db": {"tool_type": "http"}"#;
    for (inside, outside, message) in [
        ("", r#", "allow_hosts": "a""#, "`allow_hosts`"),
        ("", r#", "http": {"params": {"allowHosts": "a"}}"#, "`http.params.allowHosts`"),
        ("", r#", "disabledTools": ["http_fetch"]"#, "`disabledTools`"),
        (r#", "params": {"allow_hosts": "a"}"#, "", "`collections.params.allow_hosts`"),
        (r#", "db": {"tool_type": "fs"}"#, "", "has `db` twice"),
    ] {
        assert_refused(&format!(r#"{{"collections": {{{db}{inside}}}{outside}}}"#), message).await;
    }
}

#[tokio::test]
async fn a_script_cannot_catch_a_misplaced_restriction() {
    let folder = with_tools(&json!({ "collections": { "fs": { "root": "data" } } }));
    let calls = json!([["fs_ls", { "path": "." }]]);
    calling(&folder, &calls).finish().await.fails(2).says("move `root` under `params`");
}

fn with_server(more: &Value) -> Folder {
    let folder = Folder::new();
    let mut entry = shop(&folder, &[]);
    entry.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    folder.write("tools.json", json!({ "mcpServers": { "shop": entry } }).to_string());
    folder
}

#[tokio::test]
async fn a_server_is_not_started_without_another_programs_restriction() {
    for (more, hint) in [
        (json!({ "enabled": false }), "\"disabled\": true"),
        (json!({ "isActive": false }), "\"disabled\": true"),
        (json!({ "disabledTools": ["die"] }), "allowlist"),
        (json!({ "exclude_tools": ["die"] }), "allowlist"),
        (json!({ "includeTools": [] }), "allowlist"),
        (json!({ "allowlist": ["add"] }), "allowlist"),
        (json!({ "tools": ["add"] }), "allowlist"),
        (json!({ "readOnly": true }), "allowlist"),
        (json!({ "params": { "allow_hosts": "a" } }), "allowlist"),
    ] {
        let folder = with_server(&more);
        let outcome = plan(&folder, "tools/hangs").arg("--timeout=5s").finish().await;
        outcome.fails(2).says("would be ignored").says(hint);
        assert!(!folder.has("shop.log"), "{more}");
    }
}

#[tokio::test]
async fn other_programs_keys_that_restrict_nothing_are_welcome() {
    let more = json!({
        "enabled": true, "tools": ["*"], "disabledTools": [], "readOnly": false, "timeout": 60,
        "alwaysAllow": ["add"], "autoApprove": [], "description": "", "interactive": false,
    });
    let found = results(&with_server(&more), json!([["echo", { "text": "hi" }]])).await;
    assert_eq!(found, json!(["hi"]));
}
