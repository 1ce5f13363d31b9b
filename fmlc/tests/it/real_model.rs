//! An example as a standalone binary, against a real model.

use std::process::Command;
use std::{env, fs};

use crate::support::{Folder, Outcome, fmlc};

/// `FML_MODEL=openai-compat/NAME FML_BASE_URL=… cargo test --workspace the_triage_example -- --ignored`
#[test]
#[ignore = "needs a model: set FML_MODEL and its provider's variables"]
fn the_triage_example_gives_valid_output() {
    env::var("FML_MODEL").expect("FML_MODEL names the model to test with");
    let (folder, empty) = (Folder::new(), Folder::new());
    let plan = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/plans/triage.fml");
    fmlc(&folder, &["build", plan]).exits(0);
    let binary = empty.path().join("triage");
    fs::copy(folder.path().join("triage"), &binary).unwrap();

    let run = Command::new(binary).current_dir(empty.path()).args(["--team", "billing"]).output();
    let outcome = Outcome::from(run.unwrap());
    println!("{}{}", outcome.stderr, outcome.stdout);
    let output = outcome.json();
    let tickets = output["load"]["tickets"].as_array().unwrap();
    let verdicts = output["classify"].as_array().unwrap();
    assert!(!tickets.is_empty());
    assert_eq!(verdicts.len(), tickets.len());
    assert!(verdicts.iter().all(|each| each["urgency"] == "high" || each["urgency"] == "low"));
    let is_urgent = verdicts.iter().any(|each| each["urgency"] == "high");
    assert_eq!(output["escalate"]["page"].is_string(), is_urgent);
    assert!(output["digest"]["summary"].as_str().is_some_and(|summary| !summary.is_empty()));
}
