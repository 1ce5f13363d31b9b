//! Every template and expression of `cases/`, typed and as `any`.

use std::collections::hash_map::{Entry, HashMap};

use fml_runtime::Runtime;
use serde_json::Value;

use crate::plans;

#[derive(Debug, Clone)]
enum Outcome {
    Refused(String),
    Failed(String),
    Gave(Value),
}

async fn outcomes(suite: &str) -> Vec<(Value, Outcome)> {
    let echo = |arguments: Value| async move { Ok(arguments) };
    let runtime = Runtime::builder().tool("echo", "Gives its arguments", echo).build().unwrap();
    let mut params: Value = serde_json::from_str(include_str!("../cases/scope.json")).unwrap();
    let (mut runs, mut outcomes) = (HashMap::new(), Vec::new());
    for case in plans::manifest(suite) {
        let Some(session) = case["session"].as_u64() else {
            let errors = case["refused"].as_str().unwrap().to_owned();
            outcomes.push((case, Outcome::Refused(errors)));
            continue;
        };
        if let Entry::Vacant(run) = runs.entry(session) {
            params["session"] = session.into();
            run.insert(plans::run(suite, &runtime, params.clone()).await);
        }
        let outcome = match &runs[&session] {
            Ok(output) => {
                let place = case["place"].as_u64().unwrap() as usize;
                Outcome::Gave(output[format!("results{session}")]["values"][place].clone())
            }
            Err(error) => Outcome::Failed(error.to_string()),
        };
        outcomes.push((case, outcome));
    }
    outcomes
}

/// A random case has no result of its own, and must give the same either way.
#[tokio::test]
async fn each_case_gives_its_result_both_typed_and_as_any() {
    let (typed, untyped) = (outcomes("typed").await, outcomes("untyped").await);
    let mut failures = Vec::new();
    for ((case, typed), (_, untyped)) in typed.iter().zip(&untyped) {
        let fails = |outcome: &Outcome| match outcome {
            Outcome::Refused(errors) => errors.starts_with("error[E"),
            Outcome::Failed(error) => error.contains(".fml:") || error.contains("line "),
            Outcome::Gave(_) => false,
        };
        let holds = match (case["error"].as_str(), typed, untyped) {
            (Some("compile"), Outcome::Refused(_), _) => fails(untyped),
            (Some("run"), ..) => fails(typed) && fails(untyped),
            (None, Outcome::Gave(typed), Outcome::Gave(untyped)) => {
                let expected = case.get("text").or(case.get("value"));
                typed == untyped && expected.is_none_or(|expected| expected == typed)
            }
            _ => false,
        };
        if !holds {
            failures.push(format!("{case}\n  typed: {typed:?}\n  as any: {untyped:?}"));
        }
    }
    assert!(failures.is_empty(), "{} failed:\n{}", failures.len(), failures.join("\n"));
    assert!(typed.len() > 500 && typed.len() == untyped.len());
}
