//! Others' clients: the vendors' SDKs, and those generated from `/openapi.json`. `.ci/clients`
//! installs them.

use std::path::PathBuf;
use std::process::Stdio;

use fml_runtime::model::{Message, Model, ModelErrorKind, Part, Request, TextSink};
use fml_tests::model_server::{Api, KEY, ModelServer, Reply, overloaded};
use fml_tests::{Folder, Outcome};
use serde_json::{Value, json};
use tokio::process::{Child, Command};

use super::doors::serve;
use super::{NOTE, builder};
use crate::support::Finish;

const MANUAL: &str = include_str!("../../../docs/clients.md");

fn installed(variable: &str) -> PathBuf {
    std::env::var_os(variable)
        .unwrap_or_else(|| panic!("set {variable}, as .ci/clients does"))
        .into()
}

/// A shell that finds the installed programs first, and no proxy or key.
fn shell(folder: &Folder, script: &str) -> Command {
    let (python, node) = (installed("FML_TEST_VENV"), installed("FML_TEST_NODE_MODULES"));
    let path = format!(
        "{}/bin:{}/.bin:{}",
        python.display(),
        node.display(),
        std::env::var("PATH").unwrap()
    );
    let mut command = Command::new("sh");
    command
        .args(["-ec", script])
        .current_dir(folder.path())
        .env_clear()
        .env("PATH", path)
        .kill_on_drop(true);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

#[tokio::test]
#[ignore = "needs the vendors' SDKs"]
async fn the_vendors_sdks_read_the_scripted_streams_as_the_runtime_does() {
    let server = ModelServer::start(|seen| match (seen.prompt.as_str(), seen.api) {
        ("json", _) => Reply::text(NOTE),
        ("bytes", _) => {
            Reply::text("żółw 🐢\r\n\ndata: [DONE]\n\n\"and\" on").in_pieces(1).byte_by_byte()
        }
        ("calls", _) => {
            Reply::calls([("lookup", json!({"item": "té\"a", "n": [1, 2.5]})), ("list", json!({}))])
        }
        ("truncated", _) => Reply::text("It was a dark and").truncated(),
        (_, api) => Reply::text(NOTE).edited(move |all| all.insert(all.len() - 4, overloaded(api))),
    })
    .await;
    let cases: Vec<_> = Api::ALL
        .iter()
        .flat_map(|api| ["json", "bytes", "calls", "truncated", "error"].map(|it| (*api, it)))
        .collect();
    let folder = Folder::new();
    folder.write("read.py", include_str!("read_with_sdk.py"));
    let input: Value =
        cases.iter().map(|(api, prompt)| json!([format!("{api:?}"), prompt])).collect();
    let theirs = shell(&folder, &format!("python read.py {} {KEY}", server.url()))
        .finish_with(input.to_string())
        .await
        .json();

    let runtime = builder(&server, Api::Chat).build().unwrap();
    for (number, (api, prompt)) in cases.into_iter().enumerate() {
        let mut request = Request::default();
        request.messages.push(Message::User(vec![Part::Text(prompt.into())]));
        let ours = match runtime
            .provider(api.model())
            .unwrap()
            .respond_streaming(&request, &TextSink::default())
            .await
        {
            Ok(it) => {
                let calls = it
                    .turn
                    .calls
                    .iter()
                    .map(|it| json!([it.name, it.arguments.parse::<Value>().unwrap()]));
                json!({"text": it.turn.text, "calls": calls.collect::<Value>(), "tokens": [it.usage.input_tokens, it.usage.output_tokens]})
            }
            Err(error) if error.kind() == ModelErrorKind::Truncated => json!("truncated"),
            Err(_) => json!("failed"),
        };
        assert_eq!(ours, theirs[number], "{prompt} on {api:?}");
        assert_eq!(ours == "failed", prompt == "error");
    }
    assert!(server.requests().iter().all(|it| it.streams));
}

/// The manual's plan as a service, in a folder that has its `openapi.json`.
async fn served() -> (Folder, ModelServer, Child, String) {
    let story =
        json!({"title": "The Last Keeper of the Light", "mood": "dark", "text": "It was night."});
    let reply = Reply::json(story).paced(std::time::Duration::from_millis(100));
    let (folder, server) = (Folder::new(), ModelServer::replying([reply]).await);
    let (child, url) = serve(&folder, "examples/story", &server).await;
    let fetch = format!(
        "python -c 'import httpx; print(httpx.get(\"{url}/openapi.json\").text)' >openapi.json"
    );
    shell(&folder, &fetch).finish().await.exits(0);
    (folder, server, child, url)
}

/// The manual's program in this language.
fn program(language: &str, url: &str) -> String {
    let (_, rest) = MANUAL.split_once(&format!("```{language}\n")).unwrap();
    rest.split_once("```").unwrap().0.replace("http://127.0.0.1:8080", url)
}

/// The manual's command that starts so.
fn command(start: &str) -> &'static str {
    MANUAL.lines().find(|line| line.starts_with(start)).unwrap().trim_start_matches("npx ")
}

#[track_caller]
fn assert_told_the_story(outcome: &Outcome) {
    let (title, lines) =
        ("The Last Keeper of the Light", outcome.exits(0).stdout.lines().collect::<Vec<_>>());
    assert_eq!(
        [lines[0], lines[lines.len() - 1]],
        [format!("whole: {title}"), format!("streamed: {title}")]
    );
    let so_far: Vec<_> = lines.iter().filter_map(|it| it.strip_prefix("so far: ")).collect();
    assert!(!so_far.is_empty() && so_far.iter().all(|it| title.starts_with(it)), "{lines:?}");
}

#[tokio::test]
#[ignore = "needs Python's generators"]
async fn python_calls_a_served_plan_with_generated_types() {
    let (folder, _server, _child, url) = served().await;
    folder.write("main.py", program("python", &url));
    assert_told_the_story(
        &shell(&folder, &format!("{} >&2; python main.py", command("datamodel-codegen")))
            .finish()
            .await,
    );

    let call = format!(
        "from whole import Client\nfrom whole.api.default import run\nfrom whole.models import Params\n\
         print(run.sync(client=Client('{url}'), body=Params(topic='x')).story.mood)"
    );
    folder.write("call.py", call);
    let generate = "openapi-python-client generate --path openapi.json --meta none --output-path whole --fail-on-warning";
    assert_eq!(
        shell(&folder, &format!("{generate} >&2; python call.py")).finish().await.exits(0).stdout,
        "dark\n"
    );
}

#[tokio::test]
#[ignore = "needs TypeScript's generators"]
async fn typescript_calls_a_served_plan_with_generated_types() {
    let (folder, _server, _child, url) = served().await;
    folder.write("package.json", r#"{"type": "module"}"#);
    folder.write("main.ts", program("typescript", &url));
    let link = format!("ln -s '{}' node_modules", installed("FML_TEST_NODE_MODULES").display());
    let compile = "tsc --strict --skipLibCheck --target es2022 --module nodenext main.ts >&2";
    let script =
        format!("{link}; {} >&2; {compile}; node main.js", command("npx openapi-typescript"));
    assert_told_the_story(&shell(&folder, &script).finish().await);

    folder.write("main.ts", program("typescript", &url).replace("{ topic:", "{ subject:"));
    shell(&folder, compile).finish().await.says("subject");
}

#[tokio::test]
#[ignore = "needs the vendors' SDKs"]
async fn the_vendors_sdks_can_use_the_scripted_batch_apis() {
    let server = ModelServer::start(|seen| match seen.prompt.as_str() {
        "bad" => Reply::error(400, "not that"),
        _ => Reply::text("fine"),
    })
    .await;
    let folder = Folder::new();
    folder.write("batch.py", include_str!("batch_with_sdk.py"));
    let script = format!("python batch.py {} {KEY} good bad", server.url());
    let each = json!({ "good": "fine", "bad": "not that" });
    assert_eq!(shell(&folder, &script).finish().await.json(), json!([each, each, each]));
}
