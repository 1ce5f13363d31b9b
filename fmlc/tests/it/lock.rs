//! `fmlc lock`. `.ci/services` runs these.

use std::path::Path;
use std::{env, fs};

use serde_json::{Value, json};

use crate::support::{Folder, Outcome, command, fmlc};

const READ: &str = r#"require collection files
session("s") {
    call("fs_read") -> vars:file { path = "a.txt" }
    - {{ .vars.file.content }}
}
"#;

fn with_collections() -> Folder {
    let folder = Folder::new();
    let http = json!({ "params": { "allow_hosts": "internal.example" } });
    let files = json!({ "tool_type": "fs", "params": { "root": folder.path() } });
    folder.write(
        "tools.json",
        json!({ "collections": { "files": files, "http": http } }).to_string(),
    );
    folder
}

/// Checks `plan` with each replacement, and expects its text in an error.
#[track_caller]
fn assert_mistakes(folder: &Folder, plan: &str, mistakes: &[(&str, &str, &str)]) {
    folder.write("p.fml", plan);
    fmlc(folder, &["lock", "p.fml"]).exits(0);
    fmlc(folder, &["lock", "p.fml", "--check"]).exits(0);
    fmlc(folder, &["check", "p.fml", "--deny-warnings"]).exits(0);
    for (right, wrong, said) in mistakes {
        folder.write("p.fml", plan.replace(right, wrong));
        fmlc(folder, &["check", "p.fml"]).fails(1).says(said);
    }
}

fn service(variable: &str) -> String {
    env::var(variable).unwrap_or_else(|_| panic!("{variable} is not set: run .ci/services"))
}

fn on_stdio(package: &str, argument: &str) -> Value {
    let script = format!(
        "{}/@modelcontextprotocol/{package}/dist/index.js",
        service("FML_TEST_NODE_MODULES")
    );
    json!({ "command": "node", "args": [script, argument] })
}

#[test]
#[ignore = "builds the runtime with its tools"]
fn locks_what_the_plan_reaches_and_nothing_of_its_settings() {
    let folder = with_collections();
    assert_mistakes(
        &folder,
        READ,
        &[
            (".content", ".contents", "did you mean `content`?"),
            ("path =", "file =", "no argument `file`"),
            ("fs_read", "http_fetch", "E0407"),
        ],
    );
    let text = folder.read("p.fml.lock");
    assert!(!text.contains("http") && !text.contains(folder.path().to_str().unwrap()), "{text}");
    let mut sorted: Value = serde_json::from_str(&text).unwrap();
    sorted.sort_all_objects();
    assert_eq!(format!("{sorted:#}\n"), text);

    let fetch = r#"call("http_fetch") -> context:page { method = "GET", url = "u", headers = { a: 1 }, body = [1] }"#;
    assert_mistakes(&folder, fetch, &[("method = \"GET\",", "", "needs the argument `method`")]);
    assert!(!folder.read("p.fml.lock").contains("internal.example"));
}

#[test]
#[ignore = "builds the runtime with its tools"]
fn check_writes_nothing_and_lock_replaces_a_bad_file() {
    let folder = with_collections();
    folder.write("p.fml", READ);
    let check = || fmlc(&folder, &["lock", "--check", "p.fml"]);
    check().fails(1).says("is missing");
    assert!(!folder.has("p.fml.lock"));
    fmlc(&folder, &["lock", "p.fml"]).exits(0);
    let good = folder.read("p.fml.lock");
    folder.write("p.fml.lock", good.replace('\n', "\r\n"));
    check().exits(0);
    for (bad, said) in [
        (good.replace("\"size\"", "\"bytes\""), "`files:fs_ls` has changed"),
        ("{".into(), "is damaged"),
    ] {
        folder.write("p.fml.lock", &bad);
        check().fails(1).says(said);
        assert_eq!(folder.read("p.fml.lock"), bad);
        fmlc(&folder, &["lock", "p.fml"]).exits(0);
        assert_eq!(folder.read("p.fml.lock"), good);
    }
}

#[test]
#[ignore = "builds the runtime with its tools"]
fn a_source_that_cannot_be_reached_leaves_the_lock_as_it_was() {
    let folder = with_collections();
    folder.write("p.fml", READ);
    fmlc(&folder, &["lock", "p.fml"]).exits(0);
    let good = folder.read("p.fml.lock");
    folder.write(
        "gone.json",
        json!({ "mcpServers": { "crm": { "command": "./no-such-server" } } }).to_string(),
    );
    for plan in ["require mcp crm\ncall(\"find\")", "call(\"find\")"] {
        folder.write("p.fml", plan);
        fmlc(&folder, &["lock", "p.fml", "--tools", "gone.json"]).fails(1).says("no-such-server");
    }
    folder.write("p.fml", "call(");
    fmlc(&folder, &["lock", "p.fml"]).fails(1).says("does not parse");
    assert_eq!(folder.read("p.fml.lock"), good);
}

#[test]
#[ignore = "builds the runtime with its tools"]
fn a_trigger_with_a_star_makes_a_locked_result_any() {
    let plan = format!(
        "transformer(\"t\") {{ onFunctionOutput = \"files:*\", code(args) }}\n{}",
        READ.replace(".content", ".other")
    );
    assert_mistakes(&with_collections(), &plan, &[("files:*", "*_ls", "no field `other`")]);
}

#[test]
#[ignore = "builds the runtime with its tools"]
fn a_rust_function_needs_no_server_and_a_typo_is_shown() {
    let folder = with_collections();
    folder.write(
        "p.fml",
        "tool(\"mine\") { }\ncall(\"mine\")\ncall(\"fs_ls\") { path = \".\" }\ncall(\"fs_raed\")",
    );
    fmlc(&folder, &["lock", "p.fml"]).exits(0).says("did you mean `fs_read`?");
}

#[test]
#[ignore = "builds the runtime with its tools"]
fn run_builds_again_when_the_lock_appears_or_changes() {
    let folder = with_collections();
    folder.write("p.fml", r#"call("fs_read") -> context:file { path = "a.txt" }"#);
    let dry_run = || fmlc(&folder, &["run", "p.fml", "--dry-run"]).json()["file"].take();
    assert_eq!(dry_run(), Value::Null);
    fmlc(&folder, &["lock", "p.fml"]).exits(0);
    assert_eq!(dry_run(), json!({ "content": "<fs_read.content>" }));

    folder.write("p.fml.lock", folder.read("p.fml.lock").replace("\"content\"", "\"text\""));
    assert_eq!(dry_run(), json!({ "text": "<fs_read.text>" }));
    fmlc(&folder, &["run", "p.fml"]).fails(2).says("`text` is not in its schema");
}

#[test]
#[ignore = "needs the reference MCP servers"]
fn locks_the_reference_servers() {
    let plan = r#"require mcp everything
require mcp files
session("s") {
    use mcp files { allowlist = ["read_text_file"] }
    call("get-sum") -> vars:sum { a = 1, b = 2.5 }
    call("get-structured-content") -> vars:weather { location = "Chicago" }
    call("edit_file") { path = "a", edits = [{ oldText: "a", newText: "b" }], dryRun = true }
    + {{ .vars.sum }} {{ .vars.weather.temperature }}
    - Go.
}"#;
    let url = service("FML_TEST_MCP_URL");
    let locks = [on_stdio("server-everything", "stdio"), json!({ "url": url })].map(|everything| {
        let folder = Folder::new();
        let files = on_stdio("server-filesystem", ".");
        folder.write(
            "tools.json",
            json!({ "mcpServers": { "everything": everything, "files": files } }).to_string(),
        );
        assert_mistakes(
            &folder,
            plan,
            &[
                (".temperature", ".temperatur", "did you mean `temperature`?"),
                ("Chicago", "Atlantis", "E0503"),
                ("a = 1", "a = \"1\"", "takes `float` for `a`"),
                ("oldText", "old", "no field `old`"),
                ("read_text_file", "read_txt_file", "E0407"),
            ],
        );
        folder.read("p.fml.lock")
    });
    assert!(locks[0] == locks[1] && !locks[0].contains("127.0.0.1"));
}

#[test]
#[ignore = "needs the reference MCP servers and PostgreSQL"]
fn the_locks_of_the_examples_are_up_to_date() {
    let (folder, examples) =
        (Folder::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples/plans"));
    let mut tools: Value =
        serde_json::from_slice(&fs::read(examples.join("tools.json")).unwrap()).unwrap();
    tools["mcpServers"]["files"] = on_stdio("server-filesystem", ".");
    folder.write("tools.json", tools.to_string());
    let mut lock = command(&folder);
    lock.arg("lock").args(env::var_os("UPDATE_GOLDEN").is_none().then_some("--check"));
    lock.args(["ask_database.fml", "folder_digest.fml"].map(|plan| examples.join(plan)));
    Outcome::from(lock.env("DATABASE_URL", service("FML_TEST_POSTGRES")).output().unwrap())
        .exits(0);
}
