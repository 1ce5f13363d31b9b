//! The protocol's reference servers, which `.ci/services` installs.

use fml_runtime::model::Response;
use fml_tests::Folder;
use fml_tests::plans::examples::folder_digest;
use serde_json::{Value, json};

use super::{assert_failed, results, scripted, service, with_tools};
use crate::support::{Finish, plan};

fn on_stdio(package: &str, argument: &str) -> Value {
    let modules = service("FML_TEST_NODE_MODULES");
    let script = format!("{modules}/@modelcontextprotocol/{package}/dist/index.js");
    json!({ "command": "node", "args": [script, argument] })
}

#[tokio::test]
#[ignore = "needs the reference MCP servers"]
async fn the_everything_server_answers_on_stdio_and_over_http() {
    let over_http = json!({ "url": service("FML_TEST_MCP_URL") });
    for entry in [on_stdio("server-everything", "stdio"), over_http] {
        let calls = json!([
            ["get-sum", { "a": 17, "b": 25 }],
            ["get-structured-content", { "location": "Chicago" }],
            ["get-structured-content", { "location": "Atlantis" }],
            ["get-tiny-image"],
        ]);
        let folder = with_tools(&json!({ "mcpServers": { "everything": entry } }));
        let found = results(&folder, calls).await;
        assert_eq!(found[0], "The sum of 17 and 25 is 42.");
        assert!(found[1]["temperature"].is_number(), "{found}");
        assert_failed(&found[2], "bad arguments");
        assert_eq!(found[3][1]["mimeType"], "image/png");
    }
}

#[tokio::test]
#[ignore = "needs the reference MCP servers"]
async fn the_example_reads_a_folder_through_the_filesystem_server() {
    let notes = Folder::new();
    notes.write("budget.md", "Spend less on paper.");
    notes.write("photo.raw", "not a note");
    let root = notes.path().to_str().unwrap();
    let folder =
        with_tools(&json!({ "mcpServers": { "files": on_stdio("server-filesystem", root) } }));
    let note = Response::text(r#"{"file": "budget.md", "gist": "Less paper", "tasks": []}"#);
    let (builder, requests) = scripted(&folder, vec![note]);
    let runtime = builder.build().unwrap();
    let output = folder_digest::run(&runtime, folder_digest::Params::new()).await.unwrap();
    runtime.shutdown().await;
    assert_eq!(output.notes.len(), 1);
    assert!(
        json!(requests.lock().unwrap()[0].messages).to_string().contains("Spend less on paper.")
    );
}

#[tokio::test]
#[ignore = "needs a real model: set FML_MODEL and FML_BASE_URL"]
async fn a_real_model_chooses_a_tool_and_calls_it() {
    let everything = on_stdio("server-everything", "stdio");
    let folder = with_tools(&json!({ "mcpServers": { "everything": everything } }));
    // A small model answers in prose about half of the time.
    let mut said = String::new();
    for _ in 0..10 {
        let mut command = plan(&folder, "tools/chooses");
        command.envs(["FML_MODEL", "FML_BASE_URL"].map(|name| (name, service(name))));
        said = command.arg("--verbose").finish().await.stderr;
        if said.contains("everything_get-sum") {
            break;
        }
    }
    assert!(said.contains("everything_get-sum"), "{said}");
    assert!(said.contains("The sum of 17 and 25 is 42."), "{said}");
}
