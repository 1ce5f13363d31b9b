//! The results for a terminal.

use super::outcome::printable;
use super::results::{CaseResult, Comparison, Results, Score, TestResult, duration, percent};

/// How many failed cases are shown for each test and model.
const SHOWN_FAILURES: usize = 5;
const LISTED_CASES: usize = 12;
/// In characters.
const VALUE_WIDTH: usize = 400;
const CELL_WIDTH: usize = 80;
/// The indent of the lines under a test's name.
const INDENT: usize = 8;

pub(super) fn render(results: &Results) -> String {
    let mut lines = Vec::new();
    for plan in results.tests.chunk_by(|a, b| a.plan == b.plan) {
        lines.push(plan[0].plan.clone());
        for test in plan {
            let state = match (test.is_whole(), test.is_ok()) {
                (false, _) => "stop",
                (true, true) => "ok",
                (true, false) => "FAIL",
            };
            lines.push(format!("  {state:4}  {}", test.test.name));
            lines.extend(details(test).iter().map(|text| indented(text, INDENT)));
        }
        lines.push(String::new());
    }
    lines.push(results.summary());
    printable(&lines.join("\n")) + "\n"
}

fn details(test: &TestResult) -> Vec<String> {
    if !test.is_whole() {
        return vec![format!("stopped after {} of {} cases", test.cases.len(), test.planned)];
    }
    let scores: Vec<_> = test.scores().collect();
    let mut lines = match &scores[..] {
        [only] if only.runs == 1 && test.test.cases.is_none() => Vec::new(),
        [only] => vec![headline(test, only)],
        _ => comparison(test, &scores),
    };
    for (model, score) in scores.iter().enumerate().filter(|(_, it)| it.passed < it.runs) {
        let failures = failures(test, model, score, SHOWN_FAILURES);
        match scores.len() {
            1 => lines.push(failures),
            _ => {
                lines.push(format!("with {}:\n{}", test.model_name(model), indented(&failures, 2)))
            }
        }
    }
    lines
}

/// One model's figures in a line.
pub(super) fn headline(test: &TestResult, score: &Score) -> String {
    format!(
        "{} of {} passed: {} (95% interval {}), and {} must; cost {}; median {}",
        score.passed,
        score.runs,
        percent(score.rate()),
        score.show_interval(),
        percent(test.test.pass),
        score.show_cost(),
        duration(score.median),
    )
}

fn comparison(test: &TestResult, scores: &[Score]) -> Vec<String> {
    let needed = format!("needs {}", percent(test.test.pass));
    let heads = ["model", "passed", "rate", "95% interval", "cost", "median", &needed];
    let mut rows = vec![heads.map(str::to_owned)];
    rows.extend(scores.iter().enumerate().map(|(model, score)| {
        [
            test.model_name(model).to_owned(),
            format!("{} of {}", score.passed, score.runs),
            percent(score.rate()),
            score.show_interval(),
            score.show_cost(),
            duration(score.median),
            if score.is_ok { "ok" } else { "FAIL" }.to_owned(),
        ]
    }));
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let line = |row: &[String; 7]| {
        let cells = row.iter().enumerate();
        let cells = cells.map(|(column, cell)| format!("{cell:0$}", width(column).unwrap_or(0)));
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    let mut lines: Vec<_> = rows.iter().map(line).collect();
    for model in 1..scores.len() {
        lines.push(test.verdict(model));
        let Comparison { better, worse } = test.compare(model);
        for (word, cases) in [("better", better), ("worse", worse)] {
            if !cases.is_empty() && test.test.cases.is_some() {
                lines.push(format!("  {word}: {}", places(&cases)));
            }
        }
    }
    lines
}

/// The first `count` cases that failed on a model, and why.
pub(super) fn failures(test: &TestResult, model: usize, score: &Score, count: usize) -> String {
    let mut lines = Vec::new();
    if score.unrecorded > 0 && test.test.pass < 1.0 {
        lines.push("the journal lacks answers, so the test fails whatever its rate".to_owned());
    }
    let unsteady: Vec<_> = test.cases.iter().filter(|case| case.is_flaky(model)).collect();
    if !unsteady.is_empty() && test.test.cases.is_some() {
        lines.push(format!("unsteady: {}", places(&unsteady)));
    }
    let first_failure =
        |case| Some((case, CaseResult::of(case, model).find(|it| !it.has_passed())?));
    let failed: Vec<_> = test.cases.iter().filter_map(first_failure).collect();
    for (case, outcome) in failed.iter().take(count) {
        let mut why: Vec<_> = outcome.failures.iter().map(|it| it.describe(VALUE_WIDTH)).collect();
        if case.is_flaky(model) {
            why.push(format!(
                "unsteady: it passed {} of {} times",
                case.passes(model),
                case.of(model).len()
            ));
        }
        lines.push(match test.test.cases {
            Some(file) => {
                let why = indented(&why.join("\n"), 2);
                format!("{file}, {}: {}\n{why}", case.place, case.describe(CELL_WIDTH))
            }
            None => why.join("\n"),
        });
    }
    if failed.len() > count {
        lines.push(format!("and {} more; --report FILE shows them all", failed.len() - count));
    }
    lines.join("\n")
}

fn places(cases: &[&CaseResult]) -> String {
    let listed: Vec<_> = cases.iter().take(LISTED_CASES).map(|it| it.place.as_str()).collect();
    match cases.len() - listed.len() {
        0 => listed.join(", "),
        more => format!("{} and {more} more", listed.join(", ")),
    }
}

fn indented(text: &str, width: usize) -> String {
    text.lines().map(|line| format!("{:width$}{line}", "")).collect::<Vec<_>>().join("\n")
}
