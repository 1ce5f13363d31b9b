//! `--batch`.

use std::time::Duration;

use fml_tests::Folder;
use fml_tests::model_server::{ModelServer, Reply};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};

use super::{answer, interrupt, program};
use crate::support::Finish;

fn lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn input(count: usize) -> String {
    (0..count).map(|index| format!("{{\"items\": [\"i{index}\"]}}\n")).collect()
}

#[tokio::test]
async fn lines_run_side_by_side_under_one_limit_and_come_out_in_order() {
    let server = ModelServer::start(|seen| match seen.prompt.as_str() {
        "Item 0: i0" => answer(seen).until(|all| all.len() == 19),
        _ => answer(seen).until(|all| all.len() >= 3),
    })
    .await;
    let folder = Folder::new();
    let mut run = program(&folder, "fan_out", &server);
    let outcome =
        run.args(["--batch=-", "--concurrency=3", "--ending=!"]).finish_with(input(10)).await;
    let line = |n: usize| json!({"line": n + 1, "output": {"each": [{"name": format!("I{n}")}], "sum": "ok"}});
    assert_eq!(lines(&outcome.exits(0).stdout), (0..10).map(line).collect::<Vec<_>>());
    assert_eq!((server.most_at_once(), server.request("Sum").prompt.as_str()), (3, "Sum of 1!"));
}

#[tokio::test]
async fn a_failed_line_stops_no_other_and_is_all_that_a_resume_pays_for() {
    let failing = ModelServer::start(|seen| match seen.prompt.as_str() {
        "Sum of 1?" => Reply::error(400, "no questions"),
        _ => answer(seen),
    })
    .await;
    let folder = Folder::new();
    let text = "\u{feff}{\"items\": [\"a\"], \"ending\": \"?\"}\r\n\r\n{\"items\": 1}\r\n{oops\r\n{\"items\": []}";
    folder.write("in.jsonl", text);
    let flags = ["--batch=in.jsonl", "--journal=j"];
    let outcome = program(&folder, "fan_out", &failing).args(flags).finish().await;
    let [first, mistyped, broken, last] =
        lines(&outcome.exits(1).says("3 of 4 lines failed").stdout).try_into().unwrap();
    assert_eq!(
        (&first["error"]["session"], &first["error"]["outputs"]),
        (&json!("sum"), &json!({"each": [{"name": "A"}]}))
    );
    assert_eq!((&mistyped["line"], &mistyped["error"]["kind"]), (&json!(3), &json!("parameters")));
    assert!(broken["error"]["message"].as_str().unwrap().starts_with("the line is not JSON"));
    assert_eq!(last, json!({"line": 5, "output": {"each": [], "sum": "ok"}}));

    let server = ModelServer::start(answer).await;
    let outcome = program(&folder, "fan_out", &server).args(flags).finish().await;
    assert_eq!(lines(&outcome.stdout)[0]["output"]["sum"], "ok");
    assert_eq!(server.prompts(), ["Sum of 1?"]);
}

#[tokio::test]
async fn a_refused_key_is_not_tried_for_every_line() {
    let (server, folder) =
        (ModelServer::replying([Reply::error(401, "bad key")]).await, Folder::new());
    let mut run = program(&folder, "fan_out", &server);
    let outcome = run.args(["--batch=-", "--concurrency=1"]).finish_with(input(50)).await;
    assert!(
        lines(&outcome.exits(1).stdout)
            .iter()
            .map(|line| &line["error"]["kind"])
            .eq(["credentials"; 50].iter())
    );
    assert_eq!(server.count(), 1);
}

#[tokio::test]
async fn the_lines_of_a_failed_batch_are_kept_beside_the_output_file() {
    let (server, folder) = (ModelServer::start(answer).await, Folder::new());
    folder.write("out", "old");
    let run = async |input: String| {
        program(&folder, "fan_out", &server)
            .args(["--batch=-", "--output=out"])
            .finish_with(input)
            .await
    };
    run(input(2) + "{}").await.fails(1).says("out.partial");
    assert_eq!((folder.read("out").as_str(), lines(&folder.read("out.partial")).len()), ("old", 3));
    run(input(2)).await.exits(0);
    assert_eq!(lines(&folder.read("out")).len(), 2);
}

#[tokio::test]
async fn a_wrong_parameter_on_the_command_line_is_refused_before_any_line() {
    let (server, folder) = (ModelServer::start(answer).await, Folder::new());
    let mut run = program(&folder, "parameters", &server);
    let outcome = run.args(["--batch=-", "--ratio=half"]).finish_with("{\"topic\": \"x\"}").await;
    outcome.fails(2).says("`ratio` must be a number");
}

#[tokio::test]
async fn signals_end_a_batch_whose_output_nobody_reads() {
    let long = Reply::text("word ".repeat(100_000));
    let (server, folder) = (ModelServer::replying([long]).await, Folder::new());
    folder.write("in", "{\"items\": []}");
    let mut child = program(&folder, "fan_out", &server).arg("--batch=in").spawn().unwrap();
    child.stdout.as_mut().unwrap().read_u8().await.unwrap();
    for _ in 0..600 {
        interrupt(&child).await;
        if let Ok(status) = tokio::time::timeout(Duration::from_millis(100), child.wait()).await {
            return assert_eq!(status.unwrap().code(), Some(130));
        }
    }
    panic!("it does not end");
}

/// The peak resident memory in kB of one batch on a pipe, after each of these counts of lines. The
/// input stays open, so this also shows that output does not wait for its end.
#[cfg(target_os = "linux")]
async fn peak_memory(folder: &Folder, server: &ModelServer, counts: [usize; 2]) -> Vec<f64> {
    let mut run = program(folder, "fan_out", server);
    let mut child = run.args(["--batch=-", "--journal=j", "--quiet"]).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let mut stdout = BufReader::new(child.stdout.take().unwrap()).lines();
    let (mut done, mut peaks) = (0, Vec::new());
    for count in counts {
        let text = "{\"items\": []}\n".repeat(count - done);
        let read = async {
            for _ in done..count {
                assert!(stdout.next_line().await.unwrap().unwrap().contains("\"output\""));
            }
        };
        tokio::join!(stdin.write_all(text.as_bytes()), read).0.unwrap();
        done = count;
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", child.id().unwrap())).unwrap();
        let peak = status.split("VmHWM:").nth(1).unwrap().split_whitespace().next();
        peaks.push(peak.unwrap().parse().unwrap());
    }
    drop(stdin);
    assert!(child.wait().await.unwrap().success());
    peaks
}

#[cfg(target_os = "linux")]
#[tokio::test]
#[ignore = "takes minutes"]
async fn memory_does_not_follow_the_number_of_lines() {
    let (server, folder) = (ModelServer::start(answer).await, Folder::new());
    let first = peak_memory(&folder, &server, [10_000, 100_000]).await;
    let requests = server.count();
    let resumed = peak_memory(&folder, &server, [10_000, 100_000]).await;
    println!("kB after 10,000 and 100,000 lines: {first:?}; resuming {requests}: {resumed:?}");
    assert!(first[1] < first[0] * 1.1);
    // All that a resumed run adds is the journal's index.
    assert!((resumed[1] - first[1]) * 1024.0 < requests as f64 * 300.0);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_batch_streams_in_steady_memory() {
    let (server, folder) = (ModelServer::start(answer).await, Folder::new());
    let peaks = peak_memory(&folder, &server, [200, 2_000]).await;
    assert!(peaks[1] < peaks[0] * 1.1, "{peaks:?}");
}
