//! MCP servers: transports, eras, results and the life of a server's process.

use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn};
use fml_tests::{Folder, Shop};
use serde_json::json;

use super::{assert_failed, calling, eventually, listen, results, shop, with_shop, with_tools};
use crate::support::{Finish, plan};

const ERAS: [(bool, &str); 2] = [(false, "2026-07-28"), (true, "2025-11-25")];

/// The process ids of the servers that have started.
fn started(folder: &Folder) -> Vec<String> {
    let log = folder.read("shop.log");
    log.lines().filter_map(|line| Some(line.strip_prefix("start ")?.to_owned())).collect()
}

fn is_running(id: &str) -> bool {
    let state = std::process::Command::new("ps").args(["-o", "stat=", "-p", id]).output().unwrap();
    state.stdout.trim_ascii().first().is_some_and(|state| *state != b'Z')
}

#[tokio::test]
async fn both_eras_work_on_stdio_with_every_page_of_tools() {
    for (old, version) in ERAS {
        let folder = with_shop(if old { &["old"] } else { &[] });
        let found =
            results(&folder, json!([["era"], ["add", {"a": 1, "b": 2}], ["stock.list"]])).await;
        let stock = json!([{"sku": "A", "left": 2}, {"sku": "B", "left": 0}]);
        assert_eq!(found, json!([version, {"sum": 3}, stock]));
        assert_eq!(started(&folder).len(), 1);
    }
}

#[tokio::test]
async fn an_old_server_that_the_newer_greeting_ends_gets_the_handshake() {
    let folder = Folder::new();
    let touchy = r#"if [ -e upset ]; then exec "$0" shop.log old; fi; read -r line; touch upset"#;
    let entry = json!({ "command": "sh", "args": ["-c", touchy, env!("CARGO_BIN_EXE_shop")] });
    folder.write("tools.json", json!({ "mcpServers": { "shop": entry } }).to_string());
    assert_eq!(results(&folder, json!([["era"]])).await, json!(["2025-11-25"]));
}

#[tokio::test]
async fn both_eras_work_over_http_with_a_token_and_headers() {
    let guard = |request: Request, next: Next| async move {
        let wanted = [("authorization", "Bearer open-sesame"), ("x-team", "billing")];
        match wanted
            .iter()
            .all(|(name, value)| request.headers().get(*name).is_some_and(|it| it == value))
        {
            true => Ok(next.run(request).await),
            false => Err((StatusCode::UNAUTHORIZED, [("www-authenticate", "Bearer")])),
        }
    };
    for (old, version) in ERAS {
        let logs = Folder::new();
        let router = Shop::new(logs.path().join("shop.log"), old).router().layer(from_fn(guard));
        let url = format!("http://{}/mcp", listen(router).await);
        let entry = json!({ "url": url, "token": "${TOKEN}", "headers": { "X-Team": "billing" } });
        let folder = with_tools(&json!({ "mcpServers": { "shop": entry } }));
        let mut command = calling(&folder, &json!([["era"], ["stock.list"]]));

        let output = command.env("TOKEN", "open-sesame").finish().await.json();
        assert_eq!(output["results"][0], version);
        assert_eq!(output["results"][1][0]["sku"], "A");

        let refused = command.env("TOKEN", "open-barley").finish().await;
        refused.fails(1).says("HTTP 401");
        assert!(!format!("{refused:?}").contains("open-barley"));
    }
}

#[tokio::test]
async fn a_result_is_structured_content_or_text_or_a_list_of_parts() {
    let echo = |text| json!(["echo", { "text": text }]);
    let calls =
        json!([echo("42"), echo("{\"a\": 1}"), echo("{broken"), echo("żółw 🐢"), ["parts"]]);
    let found = results(&with_shop(&[]), calls).await;
    assert_eq!(found, json!(["42", {"a": 1}, "{broken", "żółw 🐢", ["one", [2]]]));
}

#[tokio::test]
async fn a_bad_result_fails_its_own_call_only() {
    let calls = json!([["disk_full"], ["off_schema"], ["flood"], ["echo", {"text": "well"}]]);
    let found = results(&with_shop(&[]), calls).await;
    assert_eq!(found[0]["failed"], "the tool `disk_full` failed: disk full");
    assert_failed(&found[1], "does not fit its output schema");
    assert_failed(&found[2], "limit of 32 MiB");
    assert_eq!(found[3], "well");
}

#[tokio::test]
async fn a_server_inherits_the_environment_but_no_providers_key() {
    let folder = with_shop(&[]);
    let variables = [("REGION", "north"), ("OPENAI_API_KEY", "sk-12345678")];
    let calls = variables.map(|(name, _)| json!(["variable", { "name": name }]));
    let output = calling(&folder, &json!(calls)).envs(variables).finish().await.json();
    assert_eq!(output["results"], json!(["north", ""]));
}

#[tokio::test]
async fn bad_arguments_are_never_sent() {
    let folder = with_shop(&[]);
    let found = results(&folder, json!([["add", {"a": 1}], ["add", {"a": 1, "b": "two"}]])).await;
    assert_failed(&found[0], "`b`");
    assert_failed(&found[1], "`b`");
    assert!(!folder.read("shop.log").contains("add"));
}

#[tokio::test]
async fn a_misspelt_trigger_is_refused() {
    let outcome = plan(&with_shop(&[]), "tools/misspelt").finish().await;
    outcome.fails(2).says("the transformer `few`").says("did you mean `stock.list`?");
}

#[tokio::test]
async fn a_script_that_is_killed_repeats_only_the_call_in_flight() {
    let folder = with_shop(&[]);
    let add = json!(["add", {"a": 1, "b": 2}]);
    let calls = json!([add, add, ["hang"]]);
    let logged = |call: &str| folder.read("shop.log").lines().filter(|it| *it == call).count();
    for attempt in 1..=2 {
        let mut child = calling(&folder, &calls).arg("--journal=j").spawn().unwrap();
        eventually("the last call", || folder.has("shop.log") && logged("hang") == attempt).await;
        child.kill().await.unwrap();
        assert_eq!(logged("add"), 2);
    }
}

#[tokio::test]
async fn a_call_that_hangs_times_out_and_is_cancelled() {
    let folder = with_shop(&[]);
    let outcome = plan(&folder, "tools/gives_up").args(["--timeout", "4s"]).finish().await;
    outcome.exits(0).says("timed out after 4s").says("waiting for a lock");
    let log = folder.read("shop.log");
    let calls: Vec<_> = log.lines().skip(1).filter(|line| *line != "era").collect();
    assert_eq!(calls, ["hang", "cancelled"]);
}

#[tokio::test]
async fn only_the_servers_that_are_needed_start_and_side_by_side() {
    let folder = Folder::new();
    let paired = shop(&folder, &["paired"]);
    let servers = json!({ "shop": paired, "spare": shop(&folder, &[]), "depot": paired });
    folder.write("tools.json", json!({ "mcpServers": servers }).to_string());
    let output = plan(&folder, "tools/pair").finish().await.json();
    assert_eq!(output, json!({ "one": "a", "other": "b" }));
    assert_eq!(started(&folder).len(), 2);
}

#[tokio::test]
async fn a_short_name_that_fits_two_servers_is_an_error() {
    let folder = Folder::new();
    let servers = json!({ "shop": shop(&folder, &[]), "depot": shop(&folder, &[]) });
    folder.write("tools.json", json!({ "mcpServers": servers }).to_string());
    plan(&folder, "tools/hangs").finish().await.fails(2).says("`shop:hang`, `depot:hang`");
}

#[tokio::test]
async fn a_server_that_ignores_its_stdin_ends_with_the_plan() {
    let folder = with_shop(&["stubborn"]);
    results(&folder, json!([["era"]])).await;
    assert!(!is_running(&started(&folder)[0]));
}

#[tokio::test]
async fn a_server_ends_even_if_the_plan_is_killed() {
    let folder = with_shop(&["stubborn"]);
    let mut child = plan(&folder, "tools/hangs").spawn().unwrap();
    eventually("the call", || folder.has("shop.log") && folder.read("shop.log").contains("hang"))
        .await;
    let server = started(&folder).remove(0);
    assert!(is_running(&server));
    child.kill().await.unwrap();
    eventually("the server's end", || !is_running(&server)).await;
}
