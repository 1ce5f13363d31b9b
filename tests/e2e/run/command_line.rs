//! The flags that every plan has.

use fml_tests::Folder;
use fml_tests::model_server::{ModelServer, Reply};
use serde_json::json;

use super::{answer, items, program};
use crate::support::{Finish, plan};

#[tokio::test]
async fn a_dry_run_prints_prompts_and_needs_no_model() {
    let folder = Folder::new();
    let outcome = plan(&folder, "run/graph").arg("--dry-run").finish().await;
    let expected = json!({"slow": "<slow>", "fast": {"n": 1}, "next": "<next>", "join": "<join>"});
    assert_eq!(outcome.says("You help Ada.").says("Join <slow> and null.").json(), expected);
}

#[tokio::test]
async fn a_dry_run_calls_no_tool_and_shows_no_secret() {
    let folder = Folder::new();
    folder.write("notes.txt", "Mind the gap.");
    let outcome =
        plan(&folder, "run/calls").args(["--dry-run", "--token", "hunter2"]).finish().await;
    assert_eq!(outcome.json(), json!({"rate": null, "advise": {"price": 1}}));
    outcome.says("Mind the gap.").says("Left: [null]").says("with [secret:token]");
    assert!(!outcome.stderr.contains("hunter2"));
}

#[tokio::test]
async fn given_sessions_do_not_run() {
    let (server, folder) = (ModelServer::start(answer).await, Folder::new());
    folder.write("given.json", r#"{"fast": {"n": 3}, "gated": {"why": "given"}}"#);
    let output = program(&folder, "graph", &server).args(["--given", "given.json"]).finish().await;
    assert_eq!(output.json()["fast"], json!({"n": 3}));
    assert!(server.request("Next").prompt.ends_with("Next after 3."));
    assert_eq!(server.request("Join").prompt, r#"Join ok and {"why":"given"}."#);
    assert_eq!(server.count(), 3);
}

#[tokio::test]
async fn bad_configuration_is_refused_before_any_request() {
    let (server, folder) = (ModelServer::start(answer).await, Folder::new());
    folder.write("mistyped.json", r#"{"fast": {"n": "3"}}"#);
    folder.write("unknown.json", r#"{"quick": {"n": 3}}"#);
    let cases: [(&[&str], _); 11] = [
        (&["--given", "mistyped.json"], "`fast.n` must be an integer"),
        (&["--given", "unknown.json"], "its outputs are: slow, fast"),
        (&["--model", "join=nobody/x"], "nobody"),
        (&["--model", "quik=openai/x"], "did you mean `quick`?"),
        (&["--concurrency", "0"], "--concurrency"),
        (&["--timeout", "soon"], "such as 500ms"),
        (&["--output", "absent/out.json"], "cannot write the output to absent/out.json"),
        (&["--output", "."], "cannot write the output"),
        (&["--output", "j", "--journal", "j"], "would replace the file of --journal"),
        (&["--dry-run", "--journal", "j"], "cannot be used with"),
        (&["--params", "-", "--given", "-"], "cannot both read stdin"),
    ];
    for (flags, message) in cases {
        program(&folder, "graph", &server).args(flags).finish().await.fails(2).says(message);
    }
    plan(&folder, "run/graph").finish().await.fails(2).says("--model").says("FML_MODEL");
    assert_eq!(server.count(), 0);
}

#[tokio::test]
async fn the_output_file_is_replaced_only_on_success() {
    let folder = Folder::new();
    folder.write("out.json", "old");
    let (items, expected) = items(2);
    let flags = ["--items", &items, "--output", "out.json"];
    let server = ModelServer::replying([Reply::error(400, "no")]).await;
    program(&folder, "fan_out", &server).args(flags).finish().await.fails(1);
    assert_eq!(folder.read("out.json"), "old");
    let server = ModelServer::start(answer).await;
    assert_eq!(program(&folder, "fan_out", &server).args(flags).finish().await.exits(0).stdout, "");
    assert_eq!(folder.read("out.json"), format!("{expected}\n"));
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[tokio::test]
async fn progress_is_plain_lines_and_a_summary_unless_quiet() {
    let (server, folder) = (ModelServer::start(answer).await, Folder::new());
    let run = async |flags: &[&str]| {
        program(&folder, "fan_out", &server)
            .args(["--items", &items(3).0])
            .args(flags)
            .finish()
            .await
    };
    let outcome = run(&[]).await;
    outcome.says("each: started").says("each: finished (3/3 items, 45 tokens");
    let row = outcome.stderr.lines().find(|line| line.starts_with("each  ")).unwrap();
    assert!(
        row.split_whitespace().take(6).eq(["each", "finished", "3/3", "3", "30", "15"]),
        "{row}"
    );
    assert!(!outcome.stderr.contains(['\x1b', '\r']) && !outcome.stderr.contains("Item 1"));
    assert_eq!(run(&["--quiet"]).await.exits(0).stderr, "");
    run(&["--verbose"]).await.says("each[1]: prompt\nItem 1: i1").says(r#"{"name":"I1"}"#);
}

#[tokio::test]
async fn a_reply_cannot_drive_the_terminal() {
    let server = ModelServer::replying([Reply::text("\x1b[2Jgone")]).await;
    let folder = Folder::new();
    let outcome =
        program(&folder, "fan_out", &server).args(["--items=[]", "--verbose"]).finish().await;
    assert_eq!(outcome.says("\\u{1b}[2Jgone").json()["sum"], "\x1b[2Jgone");
}
