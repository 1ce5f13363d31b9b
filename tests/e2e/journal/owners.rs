//! The clock and calls with constant arguments belong to one run.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fml_runtime::model::{Message, Request, Response, ToolCall};
use fml_runtime::{Builder, ErrorKind, Runtime};
use fml_tests::Folder;
use fml_tests::plans::journal::whoami::{Output, Params, run};
use serde_json::{Value, json};

use super::World;
use crate::support::Finish;

/// A runtime whose `whoami` gives whoever is in the cell.
fn desk(user: &Arc<Mutex<&'static str>>) -> Builder {
    let model = |request: &Request| {
        let result = request.messages.iter().find_map(|message| match message {
            Message::ToolResults(results) => Some(results[0].content.as_str()),
            _ => None,
        });
        Ok(match result {
            None if request.may_call_tools() => {
                Response::calls([ToolCall::new("whoami", r#"{"detail": "name"}"#)])
            }
            result => Response::text(result.unwrap_or(request.prompt())),
        })
    };
    let user = Arc::clone(user);
    let who = move |_: Value| std::future::ready(Ok(*user.lock().unwrap()));
    Runtime::builder()
        .isolated()
        .model(model)
        .tool("whoami", "", who.clone())
        .tool("look_up", "", who)
}

async fn ask(runtime: &Runtime, topic: &str, depth: f64) -> Output {
    tokio::time::sleep(Duration::from_millis(2)).await;
    run(runtime, Params { depth, ..Params::new(topic) }).await.unwrap()
}

#[tokio::test]
async fn a_run_with_other_parameters_gets_its_own_clock_and_constant_calls() {
    let (folder, user) = (Folder::new(), Arc::new(Mutex::new("Ada")));
    let journal = folder.path().join("j");
    let runtime = desk(&user).journal(&journal).build().unwrap();
    let first = ask(&runtime, "tea", 1.0).await;
    *user.lock().unwrap() = "Bob";
    let second = ask(&runtime, "tea", 2.0).await;
    assert_eq!((&second.me, second.agent.as_str()), (&json!("Bob"), "Bob"));
    assert_ne!(second.greet, first.greet);
    // Its arguments say what it is about.
    assert_eq!(second.found, "Ada");

    *user.lock().unwrap() = "Cy";
    assert_eq!(ask(&runtime, "tea", 1.0).await, first);
    drop(runtime);
    let replay = Runtime::builder().replay(&journal).build().unwrap();
    assert_eq!((ask(&replay, "tea", 2.0).await, ask(&replay, "tea", 1.0).await), (second, first));
    let error = run(&replay, Params::new("coffee")).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Replay);
    assert!(error.message().contains("a run with other parameters"), "{error}");
}

#[tokio::test]
async fn the_command_line_continues_the_last_run_and_a_line_of_a_batch_does_not() {
    let (world, user) = (World::new().await, Arc::new(Mutex::new("Ada")));
    let first =
        ask(&desk(&user).journal(world.folder.path().join("j")).build().unwrap(), "tea", 1.0).await;
    let replay = |flags: &[&str]| {
        let mut command = world.program("whoami");
        command.arg("--replay=j").args(flags);
        command
    };
    assert_eq!(replay(&["--topic=tea", "--depth=3"]).finish().await.json(), json!(first));

    // The first leaves out a default that `Params` spelt out.
    let lines = "{\"topic\": \"tea\"}\n{\"topic\": \"tea\", \"depth\": 3}\n";
    let outcome = replay(&["--batch=-"]).finish_with(lines).await;
    let [same, other] = outcome.stdout.lines().collect::<Vec<_>>()[..] else {
        panic!("{outcome:?}")
    };
    assert_eq!(serde_json::from_str::<Value>(same).unwrap()["output"], json!(first));
    assert!(other.contains("reading of the clock"), "{other}");
}

#[test]
fn a_journal_that_this_program_holds_is_said_to_be_its_own() {
    let folder = Folder::new();
    let open = |name: &str| Runtime::builder().journal(folder.path().join(Path::new(name))).build();
    let first = open("j").unwrap();
    let message = open("./j").unwrap_err().to_string();
    assert!(message.contains("of this program") && !message.contains("process"), "{message}");
    drop(first);
    open("j").unwrap();
}

#[tokio::test]
async fn a_reused_script_that_caught_a_failure_takes_no_call_of_a_later_one() {
    use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

    use fml_tests::plans::journal::caught;

    let folder = fml_tests::Folder::new();
    let counts = Arc::new([AtomicU32::new(0), AtomicU32::new(0)]);
    let builder = fml_runtime::Runtime::builder().isolated().journal(folder.path().join("j"));
    let builder = ["pay", "after"].into_iter().zip(0..).fold(builder, |builder, (name, number)| {
        let counts = Arc::clone(&counts);
        builder.tool(name, "", move |_: serde_json::Value| {
            let is_first = counts[number].fetch_add(1, Relaxed) == 0;
            async move { if is_first { Err("not yet".into()) } else { Ok("paid") } }
        })
    });
    let runtime = builder.build().unwrap();
    caught::run(&runtime, caught::Params::new()).await.unwrap_err();
    caught::run(&runtime, caught::Params::new()).await.unwrap();
    assert_eq!([0, 1].map(|it| counts[it].load(Relaxed)), [2, 2]);
}
