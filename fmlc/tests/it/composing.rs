//! `import`, `run`, `return` and loops, as the compiler checks them.

use std::fmt::Write;

use fmlc::plan_file::PlanFile;
use serde_json::Value;

use crate::support::{Folder, fmlc};

const ASK: &str = "session(\"s\") {\n- Hello.\n}\n";

fn folder(files: &[(&str, &str)]) -> Folder {
    let folder = Folder::new();
    files.iter().for_each(|(name, text)| drop(folder.write(name, text)));
    folder
}

/// Each diagnostic of `plan.fml` as `CODE file:line`.
pub fn places(files: &[(&str, &str)]) -> Vec<String> {
    let outcome = fmlc(&folder(files), &["check", "plan.fml", "--format=json"]);
    let place = |line| {
        let it: Value = serde_json::from_str(line).unwrap();
        format!("{} {}:{}", it["code"].as_str().unwrap(), it["file"].as_str().unwrap(), it["line"])
    };
    outcome.stdout.lines().map(place).collect()
}

pub fn codes(plan: &str) -> Vec<String> {
    places(&[("plan.fml", plan)]).iter().map(|place| place[..5].to_owned()).collect()
}

#[test]
fn a_mistake_is_reported_once_in_the_file_that_holds_it() {
    let plan = "import \"lib/a.fml\"\nimport \"./lib/../lib/b.fml\"\nrun(\"lib/c.fml\") -> context:c { n = 1 }\nset x = $(context.c.s)\n";
    let found = places(&[
        ("plan.fml", plan),
        ("lib/a.fml", "import \"b.fml\"\n"),
        ("lib/b.fml", "\u{feff}# Types\r\ncomponents { schema(\"B\") { n: itn } }\r\n"),
        ("lib/c.fml", "parameter(\"n\", type=int)\nsession(\"s\") {\n- {{ .params.m }}\n}\n"),
    ]);
    assert_eq!(found, ["E0301 lib/b.fml:2", "E0402 lib/c.fml:3"]);
    let unknown = "import \"gone.fml\"\nsession(\"s\") {\n- Hi.\nschema $Gone\n}\n";
    assert_eq!(places(&[("plan.fml", unknown)]), ["E0210 plan.fml:1"]);
}

#[test]
fn cycles_and_clashes_show_both_places() {
    let component = "components { schema(\"T\") { n: int } }\n";
    let folder = folder(&[
        ("one.fml", "run(\"two.fml\") -> context:x\n"),
        ("two.fml", "\nrun(\"one.fml\") -> context:y\n"),
        ("clash.fml", &format!("import \"a.fml\"\nimport \"b.fml\"\n{ASK}")),
        ("a.fml", component),
        ("b.fml", component),
    ]);
    fmlc(&folder, &["check", "one.fml"])
        .fails(1)
        .says("E0204")
        .says("two.fml:2:5")
        .says("one.fml:1:5");
    fmlc(&folder, &["check", "clash.fml"])
        .fails(1)
        .says("E0201")
        .says("a.fml:1:21")
        .says("b.fml:1:21");
    fmlc(&folder, &["check", "a.fml"]).exits(0);
    fmlc(&folder, &["emit", "a.fml"]).fails(1).says("E0206");
}

#[cfg(unix)]
#[test]
fn a_file_counts_once_through_a_link() {
    let folder = folder(&[
        ("plan.fml", &format!("import \"a.fml\"\nimport \"b.fml\"\n{ASK}")),
        ("a.fml", "components { schema(\"T\") { n: int } }\n"),
    ]);
    std::os::unix::fs::symlink("a.fml", folder.path().join("b.fml")).unwrap();
    fmlc(&folder, &["check", "plan.fml"]).exits(0);
}

#[test]
fn a_run_is_checked_against_the_parameters_and_the_output() {
    let inner = "# @max = 5\nparameter(\"n\", type=int)\nparameter(\"tone\", type=dry|warm, default=\"dry\")\nreturn { twice: $(params.n * 2) }\n";
    for (run, code) in [
        ("{ n = 1, tone = \"warm\" }\nset x = $(vars.r.twice + 1)", None),
        ("{ }", Some("E0507")),
        ("{ n = \"1\" }", Some("E0507")),
        ("{ n = 6 }", Some("E0507")),
        ("{ n = 1, tnoe = \"dry\" }", Some("E0507")),
        ("{ n = 1, tone = \"cold\" }", Some("E0503")),
        ("{ n = 1 }\nset x = $(vars.r.thrice)", Some("E0402")),
        ("{ n = 1, schema int }", Some("E0202")),
    ] {
        let found = places(&[
            ("plan.fml", &format!("run(\"inner.fml\") -> r {run}\n")),
            ("inner.fml", inner),
        ]);
        assert_eq!(Vec::from_iter(found.iter().map(|it| &it[..5])), Vec::from_iter(code), "{run}");
    }
}

#[test]
fn loops_and_returns_are_checked() {
    for (header, body, expected) in [
        ("until=\"answer > 3\", rounds=2", "return $(iteration)", &[][..]),
        (
            "until=\"answer.n > 3\", rounds=2",
            "return { n: $(len(previous.t ?? \"\")), t: \"{{ json .previous }}\" }",
            &[],
        ),
        (
            "until=\"true\", rounds=2",
            "- Go.\nreturn { n: $(int(previous.n ?? 0) + 1), t: $(reply) }",
            &[],
        ),
        (
            "until=\"true\", rounds=2",
            "set x = $(previous.m)\nreturn { n: 1, t: \"{{ json .vars.x }}\" }",
            &["E0402"],
        ),
        ("until=\"true\", rounds=2", "return $(previous)", &["E0306"]),
        ("until=\"true\", rounds=2", "return $(concat([1], previous ?? []))", &["E0306"]),
        ("until=\"true\", rounds=2", "return $(concat([1], previous ?? []))\nschema int[]", &[]),
        ("until=\"true\", rounds=2", "- {{ .previous }}", &["W0102"]),
        ("until=\"true\", rounds=2", "- {{ .answer }}", &["E0401"]),
        ("until=\"answer\", rounds=2", "- Go.", &["E0501"]),
        ("until=\"true\", rounds=1.5", "- Go.", &["E0501"]),
        ("until=\"true\", rounds=iteration", "- Go.", &["E0404"]),
        ("until=\"true\", rounds=0", "- Go.", &["E0211"]),
        ("rounds=2", "- Go.", &["E0211"]),
        ("until=\"true\", rounds=2", "call(\"t\")", &["E0211"]),
        ("", "- {{ .iteration }}", &["E0401"]),
        ("", "return $(reply)", &["E0401"]),
        ("", "return 1\nreturn 2", &["E0201"]),
        ("", "+ Look.\nreturn 1", &["E0205"]),
        ("", "return { a: 1 }\nschema { a: int, b: int }", &["E0508"]),
        ("iterate=\"1..3\"", "return $(it)\nschema string[]", &["E0508"]),
    ] {
        assert_eq!(
            codes(&format!("session(\"s\", {header}) {{\n{body}\n}}\n")),
            expected,
            "{header}: {body}"
        );
    }
}

#[test]
fn the_new_words_are_still_names() {
    let plan = "parameter(\"import\", type=run|return)\nset return = { run: 1, until: 2 }\n\
session(\"run\") {\nset previous = $(let answer = 1; let iteration = 2; answer + iteration)\n\
call(\"t\") -> return { run = 1, import = 2 }\n- $(previous) {{ .vars.previous }}\nschema { return: import|rounds }\n}\n";
    assert_eq!(codes(plan), [""; 0]);
}

#[test]
fn a_lattice_is_compiled_once_and_a_chain_has_a_limit() {
    let folder = Folder::new();
    for level in 0..70 {
        for side in ["a", "b"] {
            let mut plan =
                format!("components {{ schema(\"T{side}{level}\") {{ n: int }} }}\nreturn 1\n");
            for next in ["a", "b"].into_iter().filter(|_| level < 69) {
                let file = format!("{next}{}.fml", level + 1);
                writeln!(plan, "import \"{file}\"\nrun(\"{file}\") -> {next}").unwrap();
            }
            folder.write(&format!("{side}{level}.fml"), plan);
        }
    }
    assert_eq!(
        fmlc(&folder, &["emit", "a6.fml"]).exits(0).stdout.matches("static PLAN").count(),
        127
    );
    let outcome = fmlc(&folder, &["check", "a0.fml"]);
    assert_eq!(
        outcome.fails(1).says("a chain of more than 64 files").stderr.matches("error[").count(),
        1
    );

    let imports: String = (0..1000).map(|it| format!("import \"{it}.fml\"\n")).collect();
    (0..1000).for_each(|it| drop(folder.write(&format!("{it}.fml"), "")));
    folder.write("wide.fml", imports + ASK);
    fmlc(&folder, &["check", "wide.fml"]).fails(1).says("at most 1000 files");
}

#[test]
fn caches_and_build_tools_are_told_of_every_file() {
    let folder = folder(&[
        ("plan.fml", "run(\"steps/a.fml\") -> context:a\n"),
        ("steps/a.fml", &format!("import \"b.fml\"\n{ASK}")),
        ("steps/a.fml.lock", "{}"),
        ("steps/b.fml", ""),
    ]);
    let found = PlanFile::read(&folder.path().join("plan.fml")).unwrap().dependencies();
    let found: Vec<_> = found
        .iter()
        .map(|(path, _)| path.strip_prefix(folder.path()).unwrap().to_str().unwrap())
        .collect();
    assert_eq!(found, ["steps/a.fml", "steps/b.fml", "steps/a.fml.lock"]);
}

#[test]
fn the_formatter_and_the_graph_know_the_new_forms() {
    let plan = "import   \"t.fml\"\nsession(\"s\",until=answer.kind==\"a\",rounds=2){ run(\"i.fml\")->r{}\n- Go.\nschema{kind:\"a\"}|(  $B|$C )\n}\nreturn[$(context.s),$(vars.r)]";
    let types = "components { schema(\"B\") { kind: \"b\" } schema(\"C\") { kind: \"c\" } }";
    let folder = folder(&[("plan.fml", plan), ("t.fml", types), ("i.fml", ASK)]);
    fmlc(&folder, &["fmt", "plan.fml"]).exits(0);
    insta::assert_snapshot!(
        folder.read("plan.fml") + &fmlc(&folder, &["graph", "plan.fml"]).exits(0).stdout
    );
}

#[test]
fn a_lock_is_for_each_plan_with_the_tools_that_it_imports() {
    let folder = folder(&[
        ("plan.fml", "run(\"steps/a.fml\") -> context:a\n"),
        ("steps/a.fml", "import \"b.fml\"\ncall(\"own\") -> context:x\n"),
        ("steps/b.fml", "tool(\"own\") { schema int }\n"),
    ]);
    let plan = PlanFile::read(&folder.path().join("plan.fml")).unwrap();
    let plans = fmlc::sources::plans(&folder.read("plan.fml"), plan.disk.files()).unwrap();
    let tools = plans.iter().map(|(path, file)| (path.as_str(), file.tools().count()));
    assert_eq!(Vec::from_iter(tools), [("plan.fml", 0), ("steps/a.fml", 1)]);
}
