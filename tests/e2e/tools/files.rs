//! The `fs` collection.

use serde_json::json;

use super::{assert_failed, results, with_tools};

#[tokio::test]
async fn it_writes_reads_and_lists() {
    let folder = with_tools(&json!({ "collections": { "fs": null } }));
    folder.write("saved.txt", "\u{feff}one\r\n");
    folder.write("binary", [b'\n', 0xff]);
    let calls = json!([
        ["fs_write", { "path": "out/new.txt", "contents": "żółw" }],
        ["fs_read", { "path": folder.path().join("out/../out/new.txt") }],
        ["fs:ls", { "path": "out" }],
        ["fs_read", { "path": "saved.txt" }],
        ["fs_read", { "path": "absent.txt" }],
        ["fs_read", { "path": "out" }],
        ["fs_read", { "path": "binary" }],
    ]);
    let found = results(&folder, calls).await;
    assert_eq!(found[0], json!({ "success": true }));
    assert_eq!(found[1], json!({ "content": "żółw" }));
    assert_eq!(found[2], json!([{ "name": "new.txt", "size": 7 }]));
    assert_eq!(found[3], json!({ "content": "one\r\n" }));
    assert_failed(&found[4], "`absent.txt`: No such file");
    assert_failed(&found[5], "it is not a file");
    assert_failed(&found[6], "line 2 is not UTF-8");
}

#[cfg(unix)]
#[tokio::test]
async fn it_stays_under_its_root() {
    let entry = json!({ "tool_type": "fs", "params": { "root": "data" } });
    let folder = with_tools(&json!({ "collections": { "docs": entry } }));
    folder.write("data/inside.txt", "inside");
    let outside = folder.write("outside.txt", "outside");
    for (link, target) in [("up", ".."), ("dangling", "../made.txt"), ("alias", "inside.txt")] {
        std::os::unix::fs::symlink(target, folder.path().join("data").join(link)).unwrap();
    }
    let read = |path: &str| json!(["docs_fs_read", { "path": path }]);
    let write = |path: &str| json!(["docs_fs_write", { "path": path, "contents": "x" }]);
    let calls = json!([
        read("alias"),
        read("../outside.txt"),
        read(outside.to_str().unwrap()),
        read("up/outside.txt"),
        write("up/made.txt"),
        write("dangling"),
        write("new/../../made.txt"),
        ["docs_fs_ls", { "path": ".." }],
    ]);
    let found = results(&folder, calls).await;
    assert_eq!(found[0]["content"], "inside");
    for result in &found.as_array().unwrap()[1..] {
        assert_failed(result, "leads outside the collection's root");
    }
    assert!(!folder.has("made.txt"));
}

#[cfg(unix)]
#[tokio::test]
async fn the_file_that_keys_are_read_from_is_refused_by_any_name() {
    let folder = with_tools(&json!({ "collections": { "fs": {} } }));
    let dotenv = folder.write(".env", "OPENAI_API_KEY=sk-12345678\n");
    std::os::unix::fs::symlink(".env", folder.path().join("link")).unwrap();
    std::fs::hard_link(&dotenv, folder.path().join("twin")).unwrap();
    folder.write("app/.env", "PORT=1");
    let read = |path: &str| json!(["fs_read", { "path": path }]);
    let calls = json!([
        read("app/.env"),
        read(".env"),
        read("app/.././.env"),
        read(dotenv.to_str().unwrap()),
        read("link"),
        read("twin"),
        ["fs_write", { "path": "link", "contents": "" }],
        ["fs_write", { "path": "new/../.env", "contents": "" }],
    ]);
    let found = results(&folder, calls).await;
    assert_eq!(found[0]["content"], "PORT=1");
    for result in &found.as_array().unwrap()[1..] {
        assert_failed(result, "keys are read from it");
    }
    assert_eq!(folder.read(".env"), "OPENAI_API_KEY=sk-12345678\n");
}

#[tokio::test]
async fn the_tools_file_is_never_written_nor_read_if_it_holds_a_key() {
    let calls = json!([
        ["fs_read", { "path": "tools.json" }],
        ["fs_write", { "path": "tools.json", "contents": "{}" }],
    ]);
    for (entry, holds_a_key) in [
        (json!({ "headers": { "Authorization": "Bearer ${TOKEN}" } }), false),
        (json!({ "token": "open-sesame" }), true),
        (json!({ "env": { "CRM_KEY": "open-sesame" } }), true),
        (json!({ "args": ["postgres://me:open-sesame@db/crm"] }), true),
        (json!({ "args": ["--api-key", "open-sesame"] }), true),
    ] {
        let tools = json!({ "collections": { "fs": {} }, "mcpServers": { "crm": entry } });
        let found = results(&with_tools(&tools), calls.clone()).await;
        assert_eq!(found[0]["content"].is_null(), holds_a_key, "{found}");
        assert_failed(&found[1], "tools are set up from it");
    }
}
