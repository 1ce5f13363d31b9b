//! `fmlc run` and `fmlc build`, with the real cargo. The tests share one cache, and so run side by
//! side in it as users' builds may.

use std::process::Command;
use std::thread;

use crate::support::{Folder, Outcome, command, fmlc};

/// A plan whose dry run prints `greeting`. The comment keeps an earlier test run's binary out of it.
fn greeter(folder: &Folder, greeting: &str) -> String {
    format!(
        "parameter(\"name\", type=string, default=\"Ada\")\n\
         session(\"greet\") {{\n  - {greeting}, {{{{ .params.name }}}}\n}}\n# {}\n",
        folder.path().display()
    )
}

#[test]
fn run_builds_once_and_again_only_after_an_edit() {
    let folder = Folder::new();
    let without_cargo = |arguments: &[&str]| -> Outcome {
        command(&folder).env("PATH", "").args(arguments).output().unwrap().into()
    };
    let run = ["run", "greet.fml", "--dry-run", "--name", "Grace"];
    folder.write("greet.fml", greeter(&folder, "Hello"));
    assert!(fmlc(&folder, &run).says("Hello, Grace").json()["greet"].is_string());
    without_cargo(&run).exits(0).says("Hello, Grace");

    // All that follows the plan is the binary's, and so is the exit code.
    assert!(without_cargo(&["run", "greet.fml", "--help"]).exits(0).stdout.contains("--name"));
    without_cargo(&["run", "greet.fml", "--nome", "x"]).fails(2);

    folder.write("greet.fml", greeter(&folder, "Howdy"));
    without_cargo(&run).fails(1).says("`cargo` is not on the PATH").says("rustup");
    fmlc(&folder, &run).exits(0).says("Howdy, Grace");
}

#[test]
fn builds_at_once_of_plans_with_one_name_do_not_mix() {
    thread::scope(|scope| {
        for greeting in ["Hello", "Howdy", "Salut"] {
            scope.spawn(move || {
                let (folder, empty) = (Folder::new(), Folder::new());
                folder.write("greet.fml", greeter(&folder, greeting));
                fmlc(&folder, &["build", "greet.fml", "--debug"]).exits(0);
                let mut binary = Command::new(folder.path().join("greet"));
                let outcome = binary.arg("--dry-run").env_clear().current_dir(empty.path());
                Outcome::from(outcome.output().unwrap()).exits(0).says(&format!("{greeting}, Ada"));
            });
        }
    });
}

#[test]
fn run_warns_every_time_and_reads_resources_beside_the_plan() {
    let folder = Folder::new();
    folder.write("my plans/note.txt", "Water the ferns");
    let plan = "session(\"a\") {\n  resource \"note.txt\" -> note\n  \
                - {{ .vars.note }} by {{ .params.undeclared }}\n}";
    folder.write("my plans/1 é.fml", plan);
    for _ in 0..2 {
        let run = ["run", "my plans/1 é.fml", "--dry-run", "--undeclared", "noon"];
        fmlc(&folder, &run).exits(0).says("warning").says("Water the ferns by noon");
    }
}

#[test]
fn clean_removes_what_fmlc_wrote_and_nothing_else() {
    let folder = Folder::new();
    for file in ["fmlc-binaries/key/plan", "fmlc-cargo/target/debug/plan", "thesis.txt"] {
        folder.write(file, "text");
    }
    let clean = command(&folder).env("FMLC_CACHE_DIR", ".").arg("clean").output().unwrap();
    Outcome::from(clean).exits(0).says("Removed 8 B");
    let left = ["fmlc-binaries", "fmlc-cargo", "thesis.txt"].map(|name| folder.has(name));
    assert_eq!(left, [false, false, true]);
}

#[test]
fn no_output_replaces_the_plan_or_another_project() {
    let folder = Folder::new();
    let plan = greeter(&folder, "Hello");
    folder.write("greet", &plan);
    folder.write("mine/Cargo.toml", "[package]");
    fmlc(&folder, &["build", "greet"]).fails(1).says("would overwrite `greet`");
    fmlc(&folder, &["emit", "greet", "-o", "./greet"]).fails(1).says("would overwrite `greet`");
    fmlc(&folder, &["build", "greet", "-o", "mine"]).fails(1).says("is a folder");
    fmlc(&folder, &["emit", "greet", "--crate", "mine"]).fails(1).says("not written by fmlc");
    assert_eq!((folder.read("greet"), folder.read("mine/Cargo.toml")), (plan, "[package]".into()));
}

#[test]
fn a_plan_with_a_mistake_builds_nothing() {
    let folder = Folder::new();
    folder.write("a.fml", "session(\"a\", after=\"b\") {\n  - Hello\n}\n");
    for subcommand in ["build", "emit", "run"] {
        fmlc(&folder, &[subcommand, "a.fml"]).fails(1).says("a.fml:1:").says("1 error");
    }
    assert!(!folder.has("a"));
}

#[test]
fn a_plan_links_only_what_its_text_can_need() {
    let script = "transformer(\"t\") { onResource = \"a\" code(runFunction(\"f\")) }";
    for (top, statement, features) in [
        ("", "", r#"["cli"]"#),
        ("", "call(\"sum\") { code(1 + 1) }", r#"["cli", "js"]"#),
        ("", "call(\"f\")", r#"["cli", "tools"]"#),
        ("require mcp crm", "call(\"f\")", r#"["cli", "mcp"]"#),
        ("require collection db", "call(\"f\")", r#"["cli", "fs", "http", "postgres"]"#),
        ("require mcp crm", "use function f", r#"["cli", "tools"]"#),
        (script, "resource \"a\"", r#"["cli", "js", "tools"]"#),
    ] {
        let folder = Folder::new();
        folder.write("a.fml", format!("{top}\nsession(\"a\") {{\n  {statement}\n  - Hello\n}}\n"));
        fmlc(&folder, &["emit", "a.fml", "--crate", "out"]).exits(0);
        let manifest = folder.read("out/Cargo.toml");
        assert!(manifest.contains(&format!("false, features = {features}")), "{manifest}");
    }
}

#[test]
fn an_install_from_a_tarball_has_the_profile_of_the_workspace() {
    let (_, profile) = include_str!("../../.cargo/config.toml").split_once("\n\n").unwrap();
    assert!(profile.contains("[profile.release]"));
    assert!(include_str!("../../../Cargo.toml").ends_with(profile));
}

#[test]
fn a_plan_with_a_wide_schema_is_not_optimised() {
    let folder = Folder::new();
    for (count, is_optimised) in [(50, true), (51, false)] {
        let fields: String = (1..=count).map(|number| format!("f{number}: int\n")).collect();
        folder.write("a.fml", format!("session(\"a\") {{\n- Hello\nschema {{ {fields} }}\n}}\n"));
        fmlc(&folder, &["emit", "a.fml", "--crate", "out"]).exits(0);
        let manifest = folder.read("out/Cargo.toml");
        assert_eq!(!manifest.contains("release.package.a]\nopt-level = 0"), is_optimised);
    }
    assert!(fmlc(&folder, &["run", "a.fml", "--dry-run"]).json()["a"]["f51"].is_i64());
}
