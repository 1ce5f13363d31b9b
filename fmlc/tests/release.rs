//! The command's side of `tests/release/`: its flags, and its report of each journal there.

#![cfg(feature = "cli")]
#![allow(clippy::unwrap_used, reason = "a test's helpers may panic")]
#![allow(clippy::disallowed_methods, clippy::disallowed_types, reason = "it runs the command")]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

fn kept(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/release").join(path)
}

/// Runs a command line, which must succeed, and gives its stdout.
fn fmlc(folder: &TempDir, line: &str) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_fmlc"));
    command.current_dir(folder).env("FMLC_CACHE_DIR", folder.path().join("cache"));
    let output = command.args(line.split(' ')).output().unwrap();
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn every_command_takes_the_flags_that_it_took() {
    let folder = TempDir::new().unwrap();
    fs::copy(kept("plans/note.fml"), folder.path().join("note.fml")).unwrap();
    let cases = [
        ("--version", "fmlc "),
        ("check note.fml note.fml --deny-warnings --format human", ""),
        ("check note.fml --format json", ""),
        ("explain", "E0105"),
        ("explain E0105", "E0105"),
        ("emit note.fml", "pub struct Params"),
        ("emit note.fml -o a.rs", ""),
        ("emit note.fml --output b.rs", ""),
        ("emit note.fml --crate project --features serve,otel", ""),
        ("fmt note.fml", ""),
        ("fmt --check note.fml", ""),
        ("graph note.fml --format mermaid", "flowchart"),
        ("graph note.fml --format dot", "digraph"),
        ("clean", ""),
        // These would start cargo or wait for an editor. Flags ahead of `--help` must parse.
        ("build note.fml -o a --debug --static --target t --features serve,otel --help", "Usage"),
        ("build note.fml --output a --help", "Usage"),
        ("run --features serve,otel --help", "Usage"),
        ("lsp --stdio --help", "Usage"),
    ];
    for (line, expected) in cases {
        assert!(fmlc(&folder, line).contains(expected), "{line}");
    }
    for written in ["a.rs", "b.rs", "project/Cargo.toml"] {
        assert!(folder.path().join(written).exists(), "{written}");
    }
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        assert!(fmlc(&folder, &format!("completions {shell}")).contains("fmlc"));
    }
}

#[test]
fn the_report_of_each_journal_shows_its_sessions_and_every_answer() {
    let (folder, mut answers) = (TempDir::new().unwrap(), 0);
    for file in fs::read_dir(kept("journals")).unwrap() {
        let path = file.unwrap().path();
        if path.extension().is_none_or(|extension| extension != "jsonl") {
            continue;
        }
        let journal = fs::read_to_string(&path).unwrap();
        fs::write(folder.path().join("j"), &journal).unwrap();
        fmlc(&folder, "report j -o j.html");
        let page = fs::read_to_string(folder.path().join("j.html")).unwrap();
        assert!(fs::read_to_string(folder.path().join("j")).unwrap() == journal);

        let entries = journal.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        for entry in entries.filter(|entry| entry["type"] == "model") {
            let text = entry["result"]["text"].as_str().unwrap_or_default();
            // The scripted model numbers its answers, as in `answer-0-3`.
            let answer = text.split('"').find(|word| word.starts_with("answer-"));
            answers += usize::from(answer.is_some());
            for shown in [entry["session"].as_str(), answer].into_iter().flatten() {
                assert!(page.contains(shown), "no {shown} in the report of {}", path.display());
            }
        }
    }
    assert!(answers > 50, "{answers}");
}
