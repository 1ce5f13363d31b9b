//! `tools.json`, and what is said when it does not give a plan what it needs.

use fml_tests::Folder;
use serde_json::json;

use super::{calling, shop, with_tools};
use crate::support::{Finish, plan};

#[tokio::test]
async fn a_file_saved_on_windows_with_variables_and_other_programs_keys_works() {
    let folder = Folder::new();
    let mut entry = shop(&folder, &[]);
    entry["env"] = json!({ "GREETING": "${WORD}, ${ABSENT:-world} ${env:WORD} $WORD" });
    entry["type"] = json!("stdio");
    let unused = json!({ "command": "${ABSENT}", "disabled": true });
    let tools = json!({ "mcpServers": { "shop": entry, "unused": unused }, "globalShortcut": "" });
    folder.write("elsewhere.json", format!("\u{feff}{tools:#}\n\n").replace('\n', "\r\n"));
    folder.write(".env", "WORD=hello\r\n");
    let mut command = calling(&folder, &json!([["variable", { "name": "GREETING" }]]));
    let output = command.args(["--tools", "elsewhere.json"]).finish().await.json();
    assert_eq!(output["results"], json!(["hello, world hello $WORD"]));
}

#[tokio::test]
async fn a_broken_file_is_named_with_its_fault() {
    let utf16: Vec<u8> = "\u{feff}{}".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (contents, message) in [
        (&b"{\n  \"mcpServers\": {},\n}"[..], "tools.json is not JSON: trailing comma at line 3"),
        (b"", "tools.json is not JSON"),
        (b"[]", "must hold a JSON object"),
        (br#"{"mcpServers": []}"#, "`mcpServers` must be an object"),
        (br#"{"mcpservers": {}}"#, "did you mean `mcpServers`?"),
        (&utf16, "save the file as UTF-8"),
    ] {
        let folder = Folder::new();
        folder.write("tools.json", contents);
        plan(&folder, "tools/hangs").finish().await.fails(2).says(message);
    }
}

#[tokio::test]
async fn a_server_that_cannot_be_had_is_named_with_the_cause() {
    let crash = "echo no licence for $API_KEY >&2; exit 3";
    let crash =
        json!({ "command": "sh", "args": ["-c", crash], "env": { "API_KEY": "sk-12345678" } });
    for (entry, message) in [
        (json!({}), "`mcpServers.shop.command` or `url` must be given"),
        (json!({ "comand": "x" }), "did you mean `command`?"),
        (json!({ "command": "x", "args": "-v" }), "`mcpServers.shop.args` must be a list"),
        (json!({ "command": "./absent" }), "the command \"./absent\" failed"),
        (json!({ "command": "${SHOP}" }), "needs the variable SHOP, which is not set"),
        (json!({ "command": "${env:SHOP}" }), "needs the variable SHOP, which is not set"),
        (
            json!({ "command": "x", "env": { "A": "${input:a}" } }),
            "`mcpServers.shop.env.A` has a `${`",
        ),
        (json!({ "command": "x", "args": ["${}"] }), "`mcpServers.shop.args` has a `${`"),
        (json!({ "command": "x", "args": ["${A"] }), "has a `${`"),
        (json!({ "command": "x", "args": ["${A:-${B}}"] }), "has a `${`"),
        (json!({ "url": "localhost/mcp" }), "must be an http:// or https:// URL"),
        (json!({ "url": "http://127.0.0.1/sse", "type": "sse" }), "the old HTTP+SSE transport"),
        (crash.clone(), "exit status: 3"),
        (crash, "no licence for [hidden]"),
    ] {
        let folder = with_tools(&json!({ "mcpServers": { "shop": entry } }));
        plan(&folder, "tools/hangs").finish().await.fails(2).says(message);
    }
}

#[tokio::test]
async fn a_server_that_never_answers_is_given_up() {
    let mute = json!({ "command": "sh", "args": ["-c", "echo please log in >&2; exec sleep 300"] });
    let folder = with_tools(&json!({ "mcpServers": { "shop": mute } }));
    let outcome = plan(&folder, "tools/hangs").args(["--timeout", "2s"]).finish().await;
    outcome.fails(2).says("did not answer within 2s").says("please log in");
}

#[tokio::test]
async fn a_missing_tool_is_named_with_the_near_miss_or_the_choices() {
    let folder = Folder::new();
    plan(&folder, "tools/hangs").finish().await.fails(2).says("there is no tool `hang`");
    let named = plan(&folder, "tools/hangs").args(["--tools", "mine.json"]).finish().await;
    named.fails(2).says("mine.json cannot be read");

    folder.write("tools.json", json!({ "collections": { "fs": {} } }).to_string());
    plan(&folder, "tools/hangs").finish().await.fails(2).says("on offer: `fs_ls`, `fs_read`");

    let servers = json!({ "shop": shop(&folder, &[]), "depots": shop(&folder, &[]) });
    folder.write("tools.json", json!({ "mcpServers": servers }).to_string());
    plan(&folder, "tools/pair").finish().await.fails(2).says("did you mean `depots_echo`?");
}

#[tokio::test]
async fn a_dry_run_starts_no_server() {
    let folder = super::with_shop(&[]);
    let output = plan(&folder, "tools/hangs").arg("--dry-run").finish().await.json();
    assert_eq!(output, json!({ "never": null }));
    assert!(!folder.has("shop.log"));
}
