//! `fmlc graph`

use crate::support::{Folder, fmlc};

#[test]
fn marks_gates_fan_outs_and_tools_and_keeps_the_plans_words_as_text() {
    let folder = Folder::new();
    folder.write("a.fml", format!("call(\"open\")\n{}", include_str!("plans/shop.fml")));
    let mermaid = fmlc(&folder, &["graph", "a.fml"]);
    let dot = fmlc(&folder, &["graph", "a.fml", "--format", "dot"]);
    insta::assert_snapshot!(format!("{}\n{}", mermaid.exits(0).stdout, dot.exits(0).stdout));
}

#[test]
fn prints_the_diagram_that_the_manual_shows() {
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/plans/triage.fml");
    let diagram =
        format!("```mermaid\n{}```", fmlc(&Folder::new(), &["graph", example]).exits(0).stdout);
    assert!(include_str!("../../../docs/editors.md").contains(&diagram), "{diagram}");
}

#[test]
fn draws_nothing_of_a_plan_with_an_error() {
    let folder = Folder::new();
    folder.write("a.fml", "session(\"a\", after=\"b\") {\n- Go.\n}");
    fmlc(&folder, &["graph", "a.fml"]).fails(1).says("there is no session `b`");
}
