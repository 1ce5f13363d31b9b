//! What rustc says to someone who embeds a plan. `TRYBUILD=overwrite` accepts a change.

#![cfg(test)]

use std::{env, fs};

#[test]
fn mistakes_are_build_errors() {
    // A plan's path is relative to Cargo.toml, and trybuild writes its own in the target folder.
    let program = env::current_exe().unwrap();
    let target = program.ancestors().nth(3).unwrap();
    let plans = target.join("tests/trybuild").join(env!("CARGO_PKG_NAME")).join("plans");
    fs::create_dir_all(&plans).unwrap();
    for plan in fs::read_dir("plans").unwrap().map(Result::unwrap) {
        fs::copy(plan.path(), plans.join(plan.file_name())).unwrap();
    }
    trybuild::TestCases::new().compile_fail("ui/*.rs");
}
