//! Every plan of `cases/mistakes.jsonl` gets its diagnostic.

use fmlc::check::check;
use fmlc::loader::Files;
use fmlc::render::Renderer;
use serde_json::Value;

/// The plan as it is, and as an editor on Windows would save it.
fn encodings(source: &str) -> [String; 2] {
    [source.to_owned(), format!("\u{feff}{}", source.replace('\n', "\r\n"))]
}

fn fits(diagnostic: &Value, case: &Value) -> bool {
    let words = ["message", "help"].map(|part| diagnostic[part].as_str().unwrap_or("")).join(" ");
    diagnostic["severity"] == case["severity"]
        && case["lines"].as_array().unwrap().contains(&diagnostic["line"])
        && case["mentions"]
            .as_array()
            .unwrap()
            .iter()
            .all(|it| words.contains(it.as_str().unwrap()))
}

#[test]
fn each_mistake_is_reported_on_its_line_in_its_words() {
    let mut failures = Vec::new();
    for line in include_str!("../cases/mistakes.jsonl").lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        for source in encodings(case["source"].as_str().unwrap()) {
            let (analysis, renderer) =
                (check(&source, Files::NONE), Renderer::new("plan.fml", &source));
            let found: Vec<String> =
                analysis.diagnostics.iter().map(|it| renderer.json(it)).collect();
            let is_found = found.iter().any(|it| fits(&serde_json::from_str(it).unwrap(), &case));
            if !is_found || analysis.project.is_some() != (case["severity"] == "warning") {
                failures.push(format!("{}:\n{}", case["name"], found.join("\n")));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
