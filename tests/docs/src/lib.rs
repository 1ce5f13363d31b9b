//! Every Rust block in the README and the manual, compiled.
//!
//! A block may use `triage`, `Runtime` and a `runtime` without introducing them. A block marked
//! `rust,generated` is not compiled here: it must be an excerpt of the golden Rust, which is.

#![cfg(test)]

mod prelude {
    pub use fml_runtime::Runtime;

    fml_macros::include_fml!("plans/triage.fml");
}

#[allow(unused)]
mod blocks {
    include!(concat!(env!("OUT_DIR"), "/blocks.rs"));
}

#[test]
fn what_the_manual_shows_as_generated_is_generated() {
    let squeeze = |text: &str| text.split_whitespace().collect::<String>();
    let golden = squeeze(include_str!("../../golden/triage.rs"));
    assert_ne!(blocks::GENERATED.len(), 0);
    for excerpt in blocks::GENERATED.iter().flat_map(|block| block.split("\n\n")) {
        assert!(golden.contains(&squeeze(excerpt)), "not in tests/golden/triage.rs:\n{excerpt}");
    }
}
