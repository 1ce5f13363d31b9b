//! The Rust of the examples, as kept in `tests/golden/`, where it is also compiled and linted.

use std::path::Path;
use std::{env, fs};

use crate::support::{Folder, fmlc};

#[test]
fn the_examples_compile_to_the_golden_rust() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    for name in ["release_notes", "translate", "triage"] {
        let plan = root.join(format!("examples/plans/{name}.fml"));
        let outcome = fmlc(&Folder::new(), &["emit", plan.to_str().unwrap()]);
        assert_eq!(outcome.exits(0).stderr, "");
        let golden = root.join(format!("tests/golden/{name}.rs"));
        if env::var_os("UPDATE_GOLDEN").is_some() {
            fs::write(&golden, &outcome.stdout).unwrap();
        }
        let is_same = fs::read_to_string(&golden).unwrap() == outcome.stdout;
        assert!(is_same, "{name}.rs differs: run with UPDATE_GOLDEN=1, and read the diff");
    }
}
