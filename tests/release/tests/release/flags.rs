//! A compiled plan's flags, exit codes and routes.

use std::fs::File;
use std::process::Stdio;

use fml_tests::model_server::{Api, KEY, ModelServer, Reply};
use fml_tests::{Folder, Outcome};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::process::Command;

use crate::world::{Trouble, World, finish, furnished, offline};

async fn run(world: &World, folder: &Folder, flags: &[&str]) -> Outcome {
    finish(world.program(folder, "flags").args(flags)).await
}

/// JSON that the model was told to repeat.
fn repeated(text: &Value) -> Value {
    serde_json::from_str(text.as_str().unwrap()).unwrap()
}

fn stdin(folder: &Folder, text: &str) -> File {
    File::open(folder.write("stdin", text)).unwrap()
}

#[tokio::test]
async fn parameters_come_from_flags_then_a_file_then_variables_then_defaults() {
    let (world, folder) = (World::new().await, furnished());
    folder.write("p.json", r#"{"max_results": 2, "region": "file"}"#);
    let cases: [(&[&str], _, _); 12] = [
        (&[], "max_results", json!(1)),
        (&["--max-results", "5"], "max_results", json!(5)),
        (&["--max_results=-5"], "max_results", json!(-5)),
        (&["-p", "max_results=6", "--params", "p.json"], "max_results", json!(6)),
        (&["--tag", "red", "--tag", "blue"], "tag", json!(["red", "blue"])),
        (&["--tag", r#"["a.csv"]"#], "tag", json!(["a.csv"])),
        (&["--owner", r#"{"name": "Ada"}"#], "owner", json!({ "name": "Ada" })),
        (&["--loud"], "loud", json!(true)),
        (&["-p", "model=mine"], "model", json!("mine")),
        (&[], "region", json!("variable")),
        (&["--params", "p.json"], "region", json!("file")),
        (&["--params", "-"], "region", json!("stdin")),
    ];
    for (flags, name, expected) in cases {
        let mut program = world.program(&folder, "flags");
        program.args(flags).env("SHOP_REGION", "variable");
        program.stdin(stdin(&folder, r#"{"region": "stdin"}"#));
        assert_eq!(repeated(&finish(&mut program).await.json()["first"])[name], expected);
    }
    run(&world, &folder, &["--max-results", "many"]).await.fails(2);
    run(&world, &folder, &["--no-such-flag"]).await.fails(2);
}

#[tokio::test]
async fn no_later_flag_or_word_takes_a_name_from_a_plan() {
    let names = "answer deferred events max_cost pending price reasoning refresh run_id seed store \
        task_queue temperature temporal usage worker";
    let (world, folder) = (World::new().await, Folder::new());
    let (mut program, mut given) = (world.program(&folder, "words"), json!({ "file": "folder" }));
    for name in names.split(' ') {
        program.arg(format!("--{}", name.replace('_', "-"))).arg(name.to_uppercase());
        given[name] = name.to_uppercase().into();
    }
    let output = finish(program.args(["--file", "folder"])).await.json();
    assert_eq!(repeated(&output["run"]), given);
    assert_eq!(output["return"], "i 2 22");
    assert_eq!(output["test"], json!({ "tool": "import" }));
}

#[tokio::test]
async fn a_model_is_chosen_by_flag_variable_or_dotenv() {
    let (world, folder) = (World::new().await, furnished());
    for api in Api::ALL {
        let second = format!("second={}", api.model());
        run(&world, &folder, &["--tag=a", "--model", "openai/x", "--model", &second]).await.json();
        let [.., first, second] = &world.model.requests()[..] else { panic!() };
        assert_eq!((first.api, &*first.model, second.api), (Api::Responses, "x", api));
    }
    run(&world, &folder, &["--model", "nobody/x"]).await.fails(2);

    let url = world.model.url();
    let dotenv = format!(
        "# keys\nHOST={url}\nexport FML_BASE_URL=\"${{HOST}}/v1\"\nFML_API_KEY='{KEY}' # mine\n\
         FML_MODEL=openai-compat/dotenv\nSHOP_REGION=\"far \\\"south\\\"\"\n"
    );
    folder.write(".env", dotenv);
    let output = finish(&mut offline(&folder, "flags")).await.json();
    assert_eq!(repeated(&output["first"])["region"], "far \"south\"");
    assert_eq!(world.model.requests().pop().unwrap().model, "dotenv");
}

#[tokio::test]
async fn limits_hold() {
    let folder = furnished();
    let against = async |reply: Reply, flags: &[&str]| {
        let server = ModelServer::replying([Reply::text("first"), reply]).await;
        let outcome = finish(offline(&folder, "flags").envs(server.env()).args(flags)).await;
        (outcome.code.unwrap(), server)
    };
    let good = || Reply::json(json!({ "answer": "yes" }));
    let cases: [(_, &[&str], _); 5] = [
        (Reply::error(500, "down"), &["--tag=a", "--retries", "1"], (1, 3)),
        (Reply::text("prose"), &["--tag=a", "--reasks", "1"], (1, 3)),
        (Reply::text("prose"), &["--tag=a"], (1, 4)),
        (good(), &["--tag=a", "--token-budget", "15"], (1, 1)),
        (good(), &["--tag=a", "--timeout", "1m30s"], (0, 2)),
    ];
    for (reply, flags, expected) in cases {
        let (code, server) = against(reply, flags).await;
        assert_eq!((code, server.count()), expected, "{flags:?}");
    }
    let flags = ["--tag=a", "--retries=0", "--timeout=500ms"];
    assert_eq!(against(Reply::never(), &flags).await.0, 1);
    let flags = ["--tag=a", "--tag=b", "--concurrency", "1", "--max-tokens", "77"];
    let (code, server) = against(good(), &flags).await;
    assert_eq!((code, server.most_at_once()), (0, 1));
    assert_eq!(server.requests()[0].body["max_tokens"], 77);
}

#[tokio::test]
async fn files_are_read_and_written_where_flags_say() {
    let (world, folder) = (World::new().await, Folder::new());
    folder.write("elsewhere/notes.txt", "Stand clear.");
    folder.write("given.json", r#"{"first": "given"}"#);
    let flags = ["--tag=a", "--resources", "elsewhere", "--given", "given.json"];
    let written = run(&world, &folder, &[&flags[..], &["--output", "out.json"]].concat()).await;
    assert_eq!(written.exits(0).stdout, "");
    let output: Value = serde_json::from_str(&folder.read("out.json")).unwrap();
    assert_eq!(output, json!({ "first": "given", "second": [{ "answer": "fresh answer" }] }));
    assert!(matches!(&world.model.requests()[..], [only] if only.mentions("Stand clear.")));

    folder.write("my-tools.json", furnished().read("tools.json"));
    finish(world.program(&folder, "ticket").arg("--title=a")).await.fails(2);
    finish(world.program(&folder, "ticket").args(["--title=a", "--tools", "my-tools.json"]))
        .await
        .exits(0);
}

#[tokio::test]
async fn a_plan_can_be_looked_at_for_free() {
    let (world, folder) = (World::new().await, furnished());
    for flag in ["--help", "-h"] {
        assert!(run(&world, &folder, &[flag]).await.exits(0).stdout.contains("--max-results"));
    }
    let schemas = run(&world, &folder, &["--schema"]).await.json();
    assert_eq!(schemas["params"]["properties"]["max_results"]["type"], "integer");
    assert_eq!(schemas["output"]["properties"]["first"]["type"], "string");
    let dry = run(&world, &folder, &["--dry-run", "--tag=a"]).await;
    let placeholders = json!({ "first": "<first>", "second": [{ "answer": "<second.answer>" }] });
    assert_eq!(dry.says("Item a.").json(), placeholders);
    assert_eq!(world.model.count(), 0);

    assert_eq!(run(&world, &folder, &["--quiet"]).await.exits(0).stderr, "");
    run(&world, &folder, &["--verbose", "--tag=a"]).await.says("Item a.").says("fresh answer");
}

#[tokio::test]
async fn a_batch_gives_a_line_for_each_and_a_partial_file_if_one_fails() {
    let (world, folder) = (World::new().await, furnished());
    let mut program = world.program(&folder, "flags");
    program.args(["--batch", "-", "--region", "flag", "--loud", "--output", "out.jsonl"]);
    program.stdin(stdin(&folder, "{\"region\": \"line\"}\n\n{\"max_results\": \"many\"}\n"));
    finish(&mut program).await.fails(1);
    assert!(!folder.has("out.jsonl"));
    let partial = folder.read("out.jsonl.partial");
    let lines: Vec<Value> = partial.lines().map(|it| serde_json::from_str(it).unwrap()).collect();
    let [good, bad] = &lines[..] else { panic!("{partial}") };
    let params = repeated(&good["output"]["first"]);
    assert_eq!(json!([good["line"], params["region"], params["loud"]]), json!([1, "line", true]));
    assert_eq!(json!([bad["line"], bad["error"]["kind"]]), json!([3, "parameters"]));
    assert!(bad["error"]["message"].is_string());
}

#[tokio::test]
async fn an_interrupted_run_exits_with_130() {
    let (world, folder) = (World::numbered(0, Trouble::Hangs("Repeat")).await, furnished());
    let mut program = world.program(&folder, "flags");
    let child = program.args(["--timeout=3s", "--retries=0"]).spawn().unwrap();
    world.model.wait_for(|all| !all.is_empty()).await;
    let id = child.id().unwrap().to_string();
    assert!(Command::new("sh").args(["-c", "kill -INT $0", &id]).status().await.unwrap().success());
    Outcome::from(child.wait_with_output().await.unwrap()).fails(130);
}

/// The status and body of an HTTP/1.0 exchange, which has no chunks.
async fn exchange(address: &str, route: &str, headers: &str, body: &str) -> (u16, String) {
    let mut socket = TcpStream::connect(address).await.unwrap();
    let request = format!(
        "{route} HTTP/1.0\r\nHost: {address}\r\nContent-Type: application/json\r\n\
         Content-Length: {}\r\n{headers}\r\n{body}",
        body.len()
    );
    socket.write_all(request.as_bytes()).await.unwrap();
    let mut response = String::new();
    socket.read_to_string(&mut response).await.unwrap();
    (response[9..12].parse().unwrap(), response.split_once("\r\n\r\n").unwrap().1.to_owned())
}

#[tokio::test]
async fn serve_has_its_routes() {
    let (world, folder) = (World::new().await, furnished());
    let mut program = world.program(&folder, "flags");
    program.args(["--serve", "127.0.0.1:0"]).env("FML_SERVE_TOKEN", "letmein");
    let mut child = program.env("FML_SERVE_MAX_RUNS", "2").spawn().unwrap();
    let mut stderr = BufReader::new(child.stderr.take().unwrap()).lines();
    let line = stderr.next_line().await.unwrap().unwrap();
    let address = line.strip_prefix("listening on http://").expect(&line);

    let token = "Authorization: Bearer letmein\r\n";
    let cases = [
        ("GET /health", "", "", 200, "/status", json!("ok")),
        ("GET /openapi.json", token, "", 200, "/info/title", json!("flags")),
        ("POST /run", token, r#"{"tag": ["a"]}"#, 200, "/second/0/answer", json!("fresh answer")),
        ("POST /run", token, r#"{"tag": {}}"#, 400, "/error/kind", json!("parameters")),
    ];
    for (route, headers, body, status, pointer, expected) in cases {
        let (got, text) = exchange(address, route, headers, body).await;
        let answer: Value = serde_json::from_str(&text).unwrap();
        assert_eq!((got, answer.pointer(pointer)), (status, Some(&expected)), "{text}");
    }
    assert_eq!(exchange(address, "POST /run", "", "{}").await.0, 401);
    let streaming = format!("{token}Accept: text/event-stream\r\n");
    let (_, events) = exchange(address, "POST /run", &streaming, "{}").await;
    assert!(events.starts_with("event: progress\n") && events.contains("event: output\n"));
}

#[tokio::test]
async fn mcp_offers_the_plan_as_a_tool_of_its_name() {
    let (world, folder) = (World::new().await, furnished());
    let mut child =
        world.program(&folder, "flags").arg("--mcp").stdin(Stdio::piped()).spawn().unwrap();
    let client = json!({ "name": "test", "version": "1" });
    let hello =
        json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client });
    let call = json!({ "name": "flags", "arguments": { "tag": ["a"] } });
    let mut stdin = child.stdin.take().unwrap();
    for message in [
        json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello }),
        json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }),
        json!({ "jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": call }),
    ] {
        stdin.write_all(format!("{message}\n").as_bytes()).await.unwrap();
    }
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    lines.next_line().await.unwrap().unwrap();
    let answer: Value = serde_json::from_str(&lines.next_line().await.unwrap().unwrap()).unwrap();
    assert_eq!(answer["result"]["structuredContent"]["second"][0]["answer"], "fresh answer");
}
