//! The plans in the manual, and the explanation of each diagnostic.

use std::collections::HashMap;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use fmlc::check::check;
use fmlc::compile::{Options, compile};
use fmlc::diagnostic::Code;
use fmlc::loader::Files;
use fmlc::sources::tidy;

use crate::support::{Folder, assert_golden, fmlc};

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

/// An FML block of a page.
struct Block<'a> {
    /// What follows `fml` on its fence.
    codes: Vec<&'a str>,
    plan: String,
    /// The blocks with a file's name on their fence since the section began, such as `json plan.fml.lock`.
    files: HashMap<&'a str, String>,
    /// Its own, by default `plan.fml`.
    name: &'a str,
}

fn blocks(page: &str) -> Vec<Block<'_>> {
    let mut lines = page.lines();
    let (mut blocks, mut files) = (Vec::new(), HashMap::new());
    while let Some(line) = lines.next() {
        let mut text = || {
            lines.by_ref().take_while(|line| line.trim() != "```").collect::<Vec<_>>().join("\n")
        };
        if let Some(codes) = line.trim_start().strip_prefix("```fml") {
            let (names, codes): (Vec<_>, _) =
                codes.split_whitespace().partition(|it| it.ends_with(".fml"));
            let (plan, name) = (text(), names.first().copied().unwrap_or("plan.fml"));
            files.insert(name, plan.clone());
            blocks.push(Block { codes, plan, files: files.clone(), name });
        } else if line == "```json plan.fml.lock" {
            files.insert("plan.fml.lock", text());
        } else if line.starts_with("## ") {
            files.clear();
        }
    }
    blocks
}

fn codes_of(Block { plan, files, name, .. }: &Block) -> Vec<&'static str> {
    let loader = |path: &str| files.get(tidy(path).as_str()).map(|text| text.clone().into());
    check(plan, Files { plan: name, loader: &loader })
        .diagnostics
        .iter()
        .map(|each| each.code.id())
        .collect()
}

#[test]
fn each_plan_in_the_manual_gives_exactly_the_codes_on_its_fence() {
    let docs = fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages =
        docs.chain([root().join("README.md")]).filter(|it| it.extension() == Some("md".as_ref()));
    let (mut count, mut failures) = (0, Vec::new());
    for path in pages {
        for block in blocks(&fs::read_to_string(&path).unwrap()) {
            let (found, Block { codes: expected, plan, .. }) = (codes_of(&block), &block);
            if found != *expected {
                failures.push(format!("{}: {found:?}, not {expected:?}\n{plan}", path.display()));
            }
            count += 1;
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
    assert!(count > Code::ALL.len());
}

#[test]
fn each_code_has_an_example() {
    for code in Code::ALL.iter().filter(|code| **code != Code::NotUtf8) {
        let first = blocks(code.explanation()).into_iter().find(|it| it.name == "plan.fml");
        assert_eq!(first.unwrap().codes, [code.id()]);
    }
    // No page can hold this one.
    let options = Options { name: "plan", files: Files::NONE, main: false };
    assert_eq!(compile(b"# caf\xe9", &options).diagnostics[0].code, Code::NotUtf8);
}

#[test]
fn the_reference_is_made_of_the_explanations() {
    let mut page = String::from(
        "<!-- Made from fmlc/src/diagnostic/explanations by `UPDATE_GOLDEN=1 cargo test --workspace manual`. -->\n\n\
         # Errors and warnings\n\n\
         An error (`E`) stops the build. A warning (`W`) does so only under `fmlc check --deny-warnings`.\n\
         A code never changes its meaning. `fmlc explain CODE` prints a section of this page.\n\n\
         | Code | Meaning |\n|---|---|\n",
    );
    let mut sections = String::new();
    for code in Code::ALL {
        let (id, (title, text)) = (code.id(), code.explanation().split_once('\n').unwrap());
        writeln!(page, "| [{id}](#{}) | {title} |", id.to_lowercase()).unwrap();
        write!(sections, "\n## {id}\n\n**{title}.**\n{text}").unwrap();
    }
    page += &sections;
    assert_golden(&root().join("docs/diagnostics.md"), &page);
}

#[test]
fn explain_prints_one_code_or_lists_them_all() {
    let folder = Folder::new();
    for typed in ["E0402", "e0402", "error[E0402]:"] {
        let outcome = fmlc(&folder, &["explain", typed]);
        let page = &outcome.exits(0).stdout;
        assert!(page.starts_with("E0402: A field is unknown\n"), "{page}");
        assert!(page.contains("\n    session(\"menu\") {\n") && !page.contains("```"), "{page}");
    }
    assert_eq!(fmlc(&folder, &["explain"]).exits(0).stdout.lines().count(), Code::ALL.len());
    fmlc(&folder, &["explain", "E9999"]).fails(1).says("there is no code `E9999`");
}
