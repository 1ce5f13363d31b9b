//! `--journal`: resuming, and files that are torn, damaged or in use.

use std::collections::HashSet;
use std::os::unix::fs::PermissionsExt;
use std::sync::atomic::Ordering;
use std::time::Duration;

use fml_tests::model_server::{ModelServer, Reply};
use fml_tests::{Folder, Outcome};
use serde_json::Value;
use tokio::process::Command;

use super::conversation::{advise, adviser, shop};
use super::{answer, items, program};
use crate::support::{Finish, PLAN_BINARY};

async fn resume(folder: &Folder, server: &ModelServer, flags: &[&str]) -> Outcome {
    let mut run = program(folder, "fan_out", server);
    run.args(["--items", &items(3).0, "--journal", "j"]).args(flags).finish().await
}

#[tokio::test]
async fn only_what_has_changed_is_paid_for() {
    let (server, folder) = (ModelServer::start(answer).await, Folder::new());
    let cases: [(&[&str], _); 6] = [
        (&[], 4),
        (&[], 0),
        (&["--ending", "!"], 1),
        (&["--max-tokens", "900", "--token-budget", "0"], 0),
        (&["--model", "openai/other,openai-compat/test"], 0),
        (&["--model", "sum=openai/other"], 1),
    ];
    for (flags, requests) in cases {
        let before = server.count();
        assert_eq!(resume(&folder, &server, flags).await.json(), items(3).1);
        assert_eq!(server.count() - before, requests, "{flags:?}");
    }
    let mode = folder.path().join("j").metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);
}

#[tokio::test]
async fn each_run_starts_a_failed_answer_afresh() {
    let folder = Folder::new();
    let server = ModelServer::start(|seen| match seen.user[0].starts_with("Item 2") {
        true if seen.number < 2 + 3 * 3 + 1 => Reply::text("junk"),
        _ => answer(seen),
    })
    .await;
    for _ in 0..3 {
        resume(&folder, &server, &["--concurrency=1"]).await.fails(1).says("in 3 attempts");
    }
    for _ in 0..2 {
        assert_eq!(resume(&folder, &server, &[]).await.json(), items(3).1);
    }
    let turns: Vec<_> = server.requests().iter().map(|seen| seen.turns).collect();
    assert_eq!(turns, [0, 0, 0, 1, 2, 0, 1, 2, 0, 1, 2, 0, 1, 0]);
}

#[tokio::test]
async fn calls_and_the_clock_are_reused_and_an_edited_resource_is_noticed() {
    let (server, folder) = (ModelServer::start(adviser).await, Folder::new());
    let run = async || {
        let (builder, calls) = shop(&folder, &server);
        let output = advise(builder.journal(folder.path().join("j"))).await.unwrap();
        tokio::time::sleep(Duration::from_millis(2)).await;
        (output, calls.load(Ordering::SeqCst), server.count())
    };
    let (first, calls, requests) = run().await;
    assert_eq!((calls, requests), (5, 3));
    assert_eq!(run().await, (first.clone(), 0, 3));
    folder.write("notes.txt", "Stand clear.");
    assert_eq!(run().await, (first, 0, 6));
}

#[tokio::test]
async fn a_run_killed_at_any_point_resumes_and_repeats_only_what_was_in_flight() {
    const AT_ONCE: usize = 8;
    let (items, expected) = items(200);
    let flags = ["--items", &items, "--journal=j", "--quiet", &format!("--concurrency={AT_ONCE}")];
    let mut random = fastrand::Rng::with_seed(6);
    for _ in 0..20 {
        let (point, folder) = (random.usize(1..=200), Folder::new());
        // The last request is never answered, so the run cannot end before it is killed.
        let first = ModelServer::start(|seen| match seen.prompt.starts_with("Sum") {
            true => Reply::never(),
            false => answer(seen),
        })
        .await;
        let mut child = program(&folder, "fan_out", &first).args(flags).spawn().unwrap();
        first.wait_for(|all| all.len() >= point).await;
        child.kill().await.unwrap();

        let second = ModelServer::start(answer).await;
        assert_eq!(
            program(&folder, "fan_out", &second).args(flags).finish().await.json(),
            expected
        );
        let asked: HashSet<_> = first.prompts().into_iter().collect();
        let repeated = second.prompts().iter().filter(|prompt| asked.contains(*prompt)).count();
        assert!(repeated <= AT_ONCE, "{repeated} were repeated after a kill at {point}");
    }
}

#[tokio::test]
async fn a_torn_last_line_is_dropped() {
    let (server, folder) = (ModelServer::start(answer).await, Folder::new());
    resume(&folder, &server, &[]).await.exits(0);
    let whole = folder.read("j");
    folder.write("j", &whole[..whole.find("Sum of 3").unwrap()]);
    assert_eq!(resume(&folder, &server, &[]).await.json(), items(3).1);
    assert_eq!(server.count(), 4 + 1);
    assert!(folder.read("j").lines().all(|line| serde_json::from_str::<Value>(line).is_ok()));
}

#[tokio::test]
async fn a_journal_that_git_or_an_editor_has_saved_is_as_good() {
    let (server, folder) = (ModelServer::start(answer).await, Folder::new());
    resume(&folder, &server, &[]).await.exits(0);
    folder.write("j", format!("\u{feff}{}", folder.read("j").trim_end().replace('\n', "\r\n")));
    for _ in 0..2 {
        assert_eq!(resume(&folder, &server, &[]).await.json(), items(3).1);
    }
    assert_eq!(server.count(), 4);
}

#[tokio::test]
async fn any_other_bad_file_is_refused_and_left_untouched() {
    let (server, folder) = (ModelServer::start(answer).await, Folder::new());
    resume(&folder, &server, &[]).await.exits(0);
    let whole = folder.read("j");
    let cases = [
        (whole.replacen("I1", "I9", 1), "does not match its checksum"),
        (whole.replacen("\n", "\n{\"type\":\"mod\n", 1), "is damaged at line 2"),
        (whole.replacen(":2}", ":3}", 1), "is a version 3 journal"),
        ("{\"line\": 1}\n".to_owned(), "is not a journal"),
        ("my notes".to_owned(), "is not a journal"),
    ];
    for (text, message) in cases {
        folder.write("j", &text);
        resume(&folder, &server, &[]).await.fails(2).says(message);
        assert_eq!(folder.read("j"), text);
    }
    assert_eq!(server.count(), 4);
}

#[tokio::test]
async fn a_second_process_is_refused() {
    let (server, folder) = (ModelServer::replying([Reply::never()]).await, Folder::new());
    let _first = program(&folder, "graph", &server).arg("--journal=j").spawn().unwrap();
    server.wait_for(|all| all.len() == 2).await;
    resume(&folder, &server, &[]).await.fails(2).says("in use by another process");
}

#[tokio::test]
async fn a_full_disk_stops_the_run_and_leaves_a_journal_that_resumes() {
    let (server, folder) = (ModelServer::start(answer).await, Folder::new());
    let (items, expected) = items(100);
    let flags = ["--items", &items, "--journal=j", "--concurrency=2"];
    // A limit on the size of files makes writes fail as a full disk does.
    let mut limited = Command::new("sh");
    limited.args(["-c", "trap '' XFSZ; ulimit -f 8; exec \"$@\"", "sh", PLAN_BINARY]).args(flags);
    limited.current_dir(folder.path()).env("TEST_PLAN", "run/fan_out").envs(server.env());
    Outcome::from(limited.output().await.unwrap()).fails(1).says("cannot write the journal j");
    assert!(server.count() < 50);
    assert_eq!(program(&folder, "fan_out", &server).args(flags).finish().await.json(), expected);
    assert!(server.count() <= 101 + 2);
}

/// A child holds copies of its parent's open files until its program starts.
#[cfg(unix)]
#[test]
fn a_dropped_runtime_frees_its_journal_while_other_threads_start_programs() {
    let folder = Folder::new();
    std::thread::scope(|scope| {
        let starter = scope.spawn(|| {
            for _ in 0..100 {
                assert!(std::process::Command::new("true").status().unwrap().success());
            }
        });
        while !starter.is_finished() {
            fml_runtime::Runtime::builder().journal(folder.path().join("j")).build().unwrap();
        }
    });
}
