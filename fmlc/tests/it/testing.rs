//! `test` blocks in the compiler, and `fmlc new`, `fmlc test` and `--watch`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use fmlc::check::{analyze, check};
use fmlc::editor::{complete, outline};
use fmlc::format::format;
use fmlc::loader::Files;

use crate::support::{Folder, command, fmlc};

const PLAN: &str = r#"parameter("team", type=string)

tool("pager:send") {
    schema { ok: bool }
}

session("load") {
    call("pager:send") -> vars:sent
    - List {{ .params.team }}
    schema { kind: bug|idea }
}
"#;

fn messages(test: &str) -> Vec<String> {
    let diagnostics = check(&format!("{PLAN}\n{test}"), Files::NONE).diagnostics;
    diagnostics.iter().map(|it| format!("{}: {}", it.code.id(), it.message)).collect()
}

#[test]
fn a_mistake_in_a_test_is_reported_once() {
    for (body, expected) in [
        ("assert $(output.lod != null)", "E0402: `output` has no field `lod`"),
        ("assert $(context.load.kind == 'bog')", "E0503: `bog` is not one of"),
        ("assert $(params.team)", "E0501: `assert` takes a `bool`"),
        ("assert $(case.x == 1)", "E0401: there is no `case` here"),
        ("assert $(vars.sent.ok)", "E0401: the test has no var `sent`"),
        ("assert output.load != null", "E0101: expected `$(…)`"),
        ("params { teem = \"a\" }", "E0509: the plan has no parameter `teem`"),
        ("params { team = 1 }", "E0509: the plan takes `string` for `team`"),
        ("params { team = $(output.load.kind) }", "E0404: "),
        ("given { load = {} }", "E0509: `load` of the plan needs the field `kind`"),
        ("given { lode = {} }", "E0509: the plan has no output `lode`"),
        ("stub(\"pager_send\", { ok: 1 })", "E0509: the result of `pager_send` takes `bool`"),
        ("stub(\"a\", 1) stub(\"a\", 2)", "E0201: "),
        ("run(\"judge.fml\")", "E0210: there is no file `judge.fml`"),
    ] {
        let found = messages(&format!("test(\"t\") {{ {body} }}"));
        assert!(matches!(&found[..], [only] if only.starts_with(expected)), "{body}: {found:?}");
    }
    for (tests, code) in [
        ("test(\"t\", tools=all) {}", "E0212"),
        ("test(\"t\", case=\"a.csv\") {}", "E0202"),
        ("test(\"\") {}", "E0212"),
        ("test(\"t\") {} test(\"t\") {}", "E0201"),
        ("assert $(true)", "E0101"),
    ] {
        assert!(matches!(&messages(tests)[..], [only] if only.starts_with(code)), "{tests}");
    }
    assert_eq!(messages("test(\"t\") { stub(\"pager:send\", { ok: true, id: 7 }) }"), [""; 0]);
}

#[test]
fn tests_and_their_judges_leave_no_trace_in_the_rust() {
    let folder = Folder::new();
    folder.write("a.fml", PLAN);
    let emit = || {
        fmlc(&folder, &["emit", "a.fml", "--crate", "out"]).exits(0);
        (folder.read("out/src/main.rs"), folder.read("out/Cargo.toml"))
    };
    let without = emit();
    folder.write("judge.fml", "call(\"j\") -> context:j { code(true) }");
    let test = "test(\"t\", cases=\"absent.csv\") { run(\"judge.fml\") -> vars:v assert $(case.a matches 'x') }";
    folder.write("a.fml", format!("{PLAN}{test}"));
    assert_eq!(emit(), without);
    let graph = fmlc(&folder, &["graph", "a.fml"]);
    assert!(
        graph.exits(0).stdout.contains("test t<br/>for each case of absent.csv<br/>runs judge.fml")
    );

    folder.write("a.fml", format!("{PLAN}test(\"t\") {{ assert $(output.nothing) }}"));
    fmlc(&folder, &["emit", "a.fml"]).fails(1).says("E0402");
}

#[test]
fn an_editor_knows_tests() {
    let written = "test( \"t\" , pass = 0.5 ){ params{team=\"a\"} stub(\"f\" {ok=true}),assert $(output.load.kind == 'bug') }";
    let formatted = "test(\"t\", pass=0.5) {\n    params { team = \"a\" }\n    stub(\"f\", {ok: true})\n    assert $(output.load.kind == 'bug')\n}\n";
    assert_eq!(format(written).unwrap(), formatted);
    let source = format!("{PLAN}{formatted}");
    assert_eq!(outline(&source).last().unwrap().name.value, "t");
    let index = analyze(&source, Files::NONE).index;
    for name in ["team", "load"] {
        let definition = index.at(source.find(name).unwrap()).unwrap().1.definition.unwrap();
        let last = index.uses(definition).pop().unwrap();
        assert_eq!(last.start, source.rfind(name).unwrap());
    }
    for (typed, offered) in [
        ("", "assert"),
        ("assert $(output.", "load"),
        ("assert $(", "output"),
        ("params { ", "team"),
        ("stub(\"", "pager:send"),
    ] {
        let source = format!("{PLAN}test(\"t\") {{\n    {typed}");
        let found: Vec<_> =
            complete(&source, Files::NONE, source.len()).into_iter().map(|it| it.text).collect();
        assert!(found.iter().any(|it| it == offered), "{typed}: {found:?}");
    }
}

#[test]
fn a_new_plan_is_tidy_and_passes_its_test() {
    let folder = Folder::new();
    fmlc(&folder, &["new", "desk/first"]).exits(0).says("fmlc test desk/first.fml");
    fmlc(&folder, &["new", "desk/first.fml"]).fails(1).says("exists already");
    fmlc(&folder, &["check", "--deny-warnings", "desk/first.fml"]).exits(0);
    fmlc(&folder, &["fmt", "--check", "desk/first.fml"]).exits(0);

    folder.write("bare.fml", PLAN);
    fmlc(&folder, &["test", "bare.fml"]).fails(1).says("there is no test in `bare.fml`");
    folder.write("sums/cases.csv", "n,twice\n1,2\n2,5\n");
    let sums = "parameter(\"n\", type=int)\nreturn $(params.n * 2)\n\
                test(\"doubles\", cases=\"cases.csv\") { assert $(output == case.twice) }";
    folder.write("sums/first.fml", sums);
    // The other examples' tests run in the one program of `tests/e2e/`.
    let service = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/service/support.fml");
    let arguments = ["test", "--dry-run", "desk/first.fml", "bare.fml", "sums/first.fml", service];
    let outcome = fmlc(&folder, &arguments);
    for shown in ["ok    an outage gets a reply", "sums/first.fml:3: assert", "2 passed, 1 failed"]
    {
        assert!(outcome.exits(1).stdout.contains(shown), "{outcome:?}");
    }
}

#[test]
fn watching_starts_again_for_each_file_that_a_plan_reaches() {
    let folder = Folder::new();
    // It never compiles, so nothing is built.
    let plan = "import \"types.fml\"\nrun(\"steps/inner.fml\")\nset x = $(nothing)\n\
                test(\"t\", cases=\"cases.csv\") {}";
    folder.write("a.fml", plan);
    folder.write("types.fml", "components { schema(\"A\") { a: int } }");
    folder.write("steps/inner.fml", "return 1");
    for arguments in [["test", "a.fml", "--watch"], ["run", "--watch", "a.fml"]] {
        let mut child = command(&folder).args(arguments).stderr(Stdio::piped()).spawn().unwrap();
        let ((sender, lines), stderr) = (mpsc::channel(), child.stderr.take().unwrap());
        thread::spawn(move || {
            BufReader::new(stderr).lines().try_for_each(|it| sender.send(it.unwrap()))
        });
        let hears = |text: &str| {
            std::iter::from_fn(|| lines.recv_timeout(Duration::from_secs(60)).ok())
                .any(|it| it.contains(text))
        };
        let missed = ["a.fml", "types.fml", "steps/inner.fml", "steps/inner.fml.lock", "cases.csv"]
            .into_iter()
            .find(|name| {
                let is_idle = hears("Watching for changes");
                folder.write(
                    name,
                    if folder.has(name) { folder.read(name) + "\n" } else { String::new() },
                );
                !(is_idle && hears(&format!("{name}` has changed")))
            });
        child.kill().unwrap();
        child.wait().unwrap();
        assert_eq!(missed, None);
    }
}

#[test]
fn a_parameter_named_watch_keeps_its_flag() {
    let folder = Folder::new();
    folder.write("a.fml", "parameter(\"watch\", type=string)\nreturn $(params.watch)");
    assert_eq!(fmlc(&folder, &["run", "a.fml", "--watch", "gold"]).json(), "gold");
}
