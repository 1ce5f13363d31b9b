//! The Rust of the examples, as kept in `tests/golden/`, where it is also compiled and linted.

use std::path::Path;

use crate::support::{Folder, assert_golden, fmlc};

#[test]
fn the_examples_compile_to_the_golden_rust() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    for name in [
        "documents",
        "refund",
        "release_notes",
        "research",
        "revise",
        "story",
        "translate",
        "triage",
    ] {
        let plan = root.join(format!("examples/plans/{name}.fml"));
        let outcome = fmlc(&Folder::new(), &["emit", plan.to_str().unwrap()]);
        assert_eq!(outcome.exits(0).stderr, "");
        assert_golden(&root.join(format!("tests/golden/{name}.rs")), &outcome.stdout);
    }
}
