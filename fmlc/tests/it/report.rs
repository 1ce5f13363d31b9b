//! `fmlc report`

use crate::support::{Folder, fmlc};

const JOURNAL: &str = include_str!("../../../tests/journals/calls.v1.jsonl");

/// The report of `journal`, and its words without the markup.
fn report(journal: &str) -> (String, String) {
    let folder = Folder::new();
    folder.write("j", journal);
    fmlc(&folder, &["report", "j", "-o", "j.html"]).exits(0);
    let page = folder.read("j.html");
    let texts = page.split('<').filter_map(|part| Some(part.split_once('>')?.1));
    let words = texts.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ");
    (page, words)
}

#[test]
fn shows_usage_the_critical_path_and_each_conversation() {
    let (_, words) = report(JOURNAL);
    assert!(!words.contains("runs, the latest first"), "{words}");
    for expected in [
        "Requests 3 Retries 0 Tool calls 6 Tokens in 30 Tokens out 15",
        "Critical path: count 0 ms → advise 11 ms",
        "Mind the gap.",
        "I used [secret:token].",
        "no such product",
    ] {
        assert!(words.contains(expected), "no {expected:?} in {words}");
    }
}

#[test]
fn shows_the_settings_of_a_request() {
    let settings = r#""request":{"settings":{"temperature":0.5,"reasoning":"low"},"messages""#;
    let (_, words) = report(&JOURNAL.replace(r#""request":{"messages""#, settings));
    assert!(words.contains("temperature 0.5, reasoning low"), "{words}");
}

#[test]
fn what_a_model_or_a_plan_wrote_stays_text() {
    let markup = "<script>alert(1)</script>";
    let (page, _) = report(&JOURNAL.replace("I used", markup).replace("advise", markup));
    assert!(!page.contains("<script") && page.contains("&lt;script&gt;alert(1)"));
}

#[test]
fn a_resumed_journal_has_a_section_for_each_run_and_may_end_torn() {
    let second_run = JOURNAL.lines().find(|line| line.contains(r#""type":"plan""#)).unwrap();
    let (_, words) = report(&format!("{JOURNAL}{second_run}\n{{\"type\":\"mod"));
    assert!(words.contains("2 runs, the latest first"), "{words}");
}

#[test]
fn a_bad_journal_is_named_and_nothing_is_written() {
    let folder = Folder::new();
    for (journal, message) in [
        ("hello\n".to_owned(), "is not a journal"),
        (JOURNAL.replacen(":1}", ":3}", 1), "version 3"),
        (JOURNAL.replacen("{\"type\":\"plan\"", "", 1), "damaged at line 3"),
    ] {
        folder.write("j", journal);
        fmlc(&folder, &["report", "j", "-o", "j.html"]).fails(1).says(message);
        assert!(!folder.has("j.html"));
    }
    fmlc(&folder, &["report", "j", "-o", "j"]).fails(1).says("would overwrite");
}

#[test]
fn text_that_entries_share_is_put_back() {
    let (_, words) = report(include_str!("../../../tests/journals/shared.v2.jsonl"));
    for expected in
        ["Question 2 is about A long text.", "A long text. and ends with 1.", "A line of the"]
    {
        assert!(words.contains(expected), "no {expected:?} in {words}");
    }
}

#[test]
fn shows_what_waited_and_what_was_answered() {
    let (_, words) = report(include_str!("../../../tests/journals/waiting.v2.jsonl"));
    for expected in ["2 questions were asked, and 1 has no answer.", "Approval", "answered after"] {
        assert!(words.contains(expected), "no {expected:?} in {words}");
    }
}

const STORE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/journals/store.v1");

#[test]
fn reads_a_run_from_a_folder() {
    let folder = Folder::new();
    let page = fmlc(&folder, &["report", "--store", STORE, "--run-id", "done"]);
    assert!(page.exits(0).stdout.contains("Signed with [secret:token]"));
    fmlc(&folder, &["report", "--store", STORE]).fails(2).says("--run-id");
    fmlc(&folder, &["report", "--store", STORE, "--run-id", "absent"])
        .fails(1)
        .says("has no run `absent`");
    fmlc(&folder, &["report", "--store", ".", "--run-id", "done"]).fails(1).says("is not a store");
}

/// The tables are filled as version 1 has them, which must open in every later release.
#[test]
#[ignore = "needs PostgreSQL"]
fn reads_a_run_from_postgres() {
    let (folder, url) = (Folder::new(), std::env::var("FML_TEST_POSTGRES").unwrap());
    let mut sql = "CREATE TABLE fml_store AS SELECT 1 AS version;
        CREATE TABLE fml_parts (log text COLLATE \"C\", number bigint, written timestamptz, data bytea);"
        .to_owned();
    for log in std::fs::read_dir(format!("{STORE}/logs")).unwrap().map(Result::unwrap) {
        for part in std::fs::read_dir(log.path()).unwrap().map(|part| part.unwrap().path()) {
            let hex: String =
                std::fs::read(&part).unwrap().iter().map(|it| format!("{it:02x}")).collect();
            let (log, number) = (log.file_name(), part.file_stem().unwrap().display());
            sql += &format!(
                "INSERT INTO fml_parts VALUES ('{}', {number}, now(), '\\x{hex}');",
                log.display()
            );
        }
    }
    assert!(
        std::process::Command::new("psql")
            .args(["-q", &url, "-c", &sql])
            .status()
            .unwrap()
            .success()
    );
    let page = |store| {
        fmlc(&folder, &["report", "--store", store, "--run-id", "done"]).exits(0).stdout.clone()
    };
    assert_eq!(page(&url), page(STORE));
    fmlc(&folder, &["report", "--store", &url, "--run-id", "absent"])
        .fails(1)
        .says("has no run `absent`");
}
