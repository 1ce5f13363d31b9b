//! `@stream` and the generation settings, in each of the compiler's tools.

use fmlc::editor::complete;
use fmlc::loader::Files;

use crate::support::{Folder, fmlc};

fn above_a_session(notes: &str) -> Folder {
    let folder = Folder::new();
    folder.write("plan.fml", format!("{notes}\nsession(\"say\") {{\n    - Hello.\n}}\n"));
    folder
}

#[test]
fn valid_settings_pass_every_tool() {
    let notes =
        "# @stream\n# @Temperature = .5  # cool\n# @topP = 1\n# @seed = -7\n# @reasoning = \"low\"";
    let folder = above_a_session(notes);
    fmlc(&folder, &["check", "--deny-warnings", "plan.fml"]).exits(0);
    let rust = fmlc(&folder, &["emit", "plan.fml"]).stdout;
    for field in [
        "temperature: Some(0.5)",
        "top_p: Some(1.0)",
        "seed: Some(-7)",
        "Reasoning::Low",
        "stream: true",
    ] {
        assert!(rust.contains(field), "no {field} in {rust}");
    }
    assert!(fmlc(&folder, &["graph", "plan.fml"]).stdout.contains("say<br/>streams"));
    fmlc(&folder, &["fmt", "plan.fml"]).exits(0);
    assert_eq!(fmlc(&folder, &["emit", "plan.fml"]).stdout, rust);
}

#[test]
fn what_the_first_release_ignored_is_still_only_a_warning() {
    for (notes, said) in [
        ("# @temperature = hot", "a number from 0 to 2"),
        ("# @temperature = 2.5", "a number from 0 to 2"),
        ("# @temperature = NaN", "a number from 0 to 2"),
        ("# @temperature", "# @temperature = 0.2"),
        ("# @temperature 0.2", "read as a description"),
        ("# @top_p = 1.5", "a number from 0 to 1"),
        ("# @seed = 1.5", "a whole number"),
        ("# @reasoning = max", "`none`, `low`, `medium` or `high`"),
        ("# @stream = yes", "`true` or `false`"),
        ("# @stream = false\n# @stream", "given again"),
        ("# @temprature = 1", "did you mean `@temperature`?"),
        ("# @seed = 1\nparameter(\"p\", type=int)", "directly above a session"),
        ("# @stream\nsession(\"fixed\") {\n    return 1\n}", "no `-` prompt"),
    ] {
        let outcome = fmlc(&above_a_session(notes), &["emit", "plan.fml"]);
        let rust = &outcome.exits(0).says("W0108").says(said).stdout;
        assert!(
            ["temperature:", "top_p:", "seed:", "Reasoning", "mod partial"]
                .iter()
                .all(|it| !rust.contains(it)),
            "{notes}"
        );
    }
}

#[test]
fn the_editor_offers_them() {
    let source = "# @\nsession(\"say\") {\n    - Hello.\n}\n";
    let offered: Vec<_> = complete(source, Files::NONE, 3).into_iter().map(|it| it.text).collect();
    for key in ["stream", "temperature", "top_p", "seed", "reasoning"] {
        assert!(offered.iter().any(|it| it == key), "{offered:?}");
    }
}
