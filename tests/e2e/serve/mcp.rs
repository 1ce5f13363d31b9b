//! A plan as an MCP tool.

use fml_tests::Folder;
use fml_tests::model_server::ModelServer;
use rmcp::model::{CallToolRequestParams, CallToolResult};
use rmcp::service::{RoleClient, RunningService};
use rmcp::{ServiceError, ServiceExt};
use serde_json::{Value, json};
use tokio::process::{Child, Command};

use super::{
    greeter, output, params, release, terminate, wait_for_cancellation, wait_for_greeting,
};
use crate::support::{Finish, PLAN_BINARY, plan};

type Client = RunningService<RoleClient, ()>;

/// With the handshake. A plan that calls another uses the newer era.
async fn connect(folder: &Folder, model: &ModelServer) -> (Client, Child) {
    let mut child = plan(folder, "serve/greet").arg("--mcp").envs(model.env()).spawn().unwrap();
    let pipes = (child.stdout.take().unwrap(), child.stdin.take().unwrap());
    (().serve(pipes).await.unwrap(), child)
}

async fn call(
    client: &Client,
    name: &'static str,
    params: Value,
) -> Result<CallToolResult, ServiceError> {
    let arguments = params.as_object().unwrap().clone();
    client.call_tool(CallToolRequestParams::new(name).with_arguments(arguments)).await
}

#[tokio::test]
async fn the_plan_is_one_tool_with_both_schemas() {
    let (folder, model) = (Folder::new(), greeter().await);
    let (client, mut child) = connect(&folder, &model).await;
    let tools = json!(client.list_tools(None).await.unwrap().tools);
    let schemas = plan(&folder, "serve/greet").arg("--schema").finish().await.json();
    assert_eq!((&tools[0]["name"], &tools[1]), (&json!("greet"), &Value::Null));
    assert_eq!(tools[0]["inputSchema"], schemas["params"]);
    assert_eq!(tools[0]["outputSchema"], schemas["output"]);

    for (params, message) in [(json!({}), "people"), (params("Broken"), "no such person")] {
        let result = call(&client, "greet", params).await.unwrap();
        assert!(result.is_error == Some(true) && json!(result).to_string().contains(message));
    }
    assert!(matches!(call(&client, "other", json!({})).await, Err(ServiceError::McpError(_))));
    let result = call(&client, "greet", params("Ada")).await.unwrap();
    assert_eq!(result.structured_content, Some(output("Ada")));
    client.cancel().await.unwrap();
    assert_eq!(child.wait().await.unwrap().code(), Some(0));
}

#[tokio::test]
async fn the_output_schema_has_nothing_that_the_typescript_client_refuses() {
    let (folder, model) = (Folder::new(), greeter().await);
    let mut shapes = plan(&folder, "models/shapes");
    let whole = shapes.arg("--schema").finish().await.json()["output"].to_string();
    let mut child = plan(&folder, "models/shapes").arg("--mcp").envs(model.env()).spawn().unwrap();
    let client = ().serve((child.stdout.take().unwrap(), child.stdin.take().unwrap())).await;
    let tools = client.unwrap().list_tools(None).await.unwrap().tools;
    let offered = json!(tools[0].output_schema).to_string();
    for refused in [r#""anything":true"#, r#""stock":true"#, r#""pattern":""#] {
        assert!(whole.contains(refused) && !offered.contains(refused), "{refused} in {offered}");
    }
}

#[tokio::test]
async fn a_cancelled_call_ends_its_run_and_sigterm_lets_one_finish() {
    let (folder, model) = (Folder::new(), greeter().await);
    let (client, mut child) = connect(&folder, &model).await;
    tokio::select! {
        result = call(&client, "greet", params("Never")) => panic!("{result:?}"),
        () = wait_for_greeting(&model, "Never") => wait_for_cancellation(&model).await,
    }
    let (result, ()) = tokio::join!(call(&client, "greet", params("Held")), async {
        wait_for_greeting(&model, "Held").await;
        terminate(&child).await;
        release(&model).await;
    });
    assert_eq!(result.unwrap().structured_content, Some(output("Held")));
    assert_eq!(child.wait().await.unwrap().code(), Some(0));
}

#[tokio::test]
async fn one_compiled_plan_calls_another() {
    let (folder, model) = (Folder::new(), greeter().await);
    let inner =
        json!({ "command": PLAN_BINARY, "args": ["--mcp"], "env": { "TEST_PLAN": "serve/greet" } });
    folder.write("tools.json", json!({ "mcpServers": { "inner": inner } }).to_string());
    let host = async |guests: &str| {
        plan(&folder, "serve/host").envs(model.env()).args(["--guests", guests]).finish().await
    };
    assert_eq!(host(r#"[{"name": "Ada"}]"#).await.json(), json!({ "greeted": output("Ada") }));
    host(r#"[{"name": "Broken"}]"#).await.fails(1).says("session `greetings`, item 0");
}

#[tokio::test]
#[ignore = "needs the official TypeScript client, which .ci/services installs"]
async fn the_official_client_calls_a_plan() {
    let (folder, model) = (Folder::new(), greeter().await);
    let mut node = Command::new("node");
    node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/e2e/serve/client.cjs"));
    node.args([PLAN_BINARY, &params("Ada").to_string()]).current_dir(folder.path());
    node.env("NODE_PATH", crate::tools::service("FML_TEST_NODE_MODULES"));
    node.env("TEST_PLAN", "serve/greet").envs(model.env());
    let printed = fml_tests::Outcome::from(node.output().await.unwrap()).json();
    assert_eq!(printed, json!({ "tools": ["greet"], "output": output("Ada"), "progressed": true }));
}
