//! The results as JUnit XML.
//!
//! A `testcase` is a test on one model. Were it a case, a CI system would fail a test whose
//! failed cases are within its `pass`.

use maud::{Markup, html};

use super::outcome::printable;
use super::results::{Results, Score, TestResult};
use super::text::{failures, headline};
use crate::error::Error;

const LISTED_FAILURES: usize = 50;

pub(super) fn render(results: &Results) -> String {
    let all = Counts::of(&results.tests);
    let suites = html! {
        testsuites name="fmlc test" tests=(all.tests) failures=(all.failures) errors=(all.errors) time=(all.time) {
            @for plan in results.tests.chunk_by(|a, b| a.plan == b.plan) {
                @let Counts { tests, failures, errors, time } = Counts::of(plan);
                "\n"
                testsuite name=(plan[0].plan) tests=(tests) failures=(failures) errors=(errors) time=(time) {
                    @for test in plan {
                        @for (model, score) in test.scores().enumerate() {
                            "\n" (testcase(test, model, &score, results.stopped_by.as_ref()))
                        }
                    }
                }
            }
        }
    };
    format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n{}\n", printable(&suites.into_string()))
}

fn testcase(test: &TestResult, model: usize, score: &Score, stopped_by: Option<&Error>) -> Markup {
    let name = match test.models.len() {
        1 => test.test.name.to_owned(),
        _ => format!("{} [{}]", test.test.name, test.model_name(model)),
    };
    let (headline, failures) =
        (headline(test, score), failures(test, model, score, LISTED_FAILURES));
    html! {
        testcase name=(name) classname=(test.plan) file=(test.plan) line=(test.test.line) time=(seconds(score.total_time)) {
            @if !test.is_whole() {
                error message="the tests were stopped" { @if let Some(error) = stopped_by { (error) } }
            } @else if !score.is_ok {
                failure message=(headline) { (failures) }
            } @else {
                system-out { (headline) "\n" (failures) }
            }
        }
    }
}

struct Counts {
    tests: usize,
    failures: usize,
    errors: usize,
    time: String,
}

impl Counts {
    fn of(tests: &[TestResult]) -> Self {
        let scores = tests.iter().flat_map(|test| test.scores().map(|it| (test.is_whole(), it)));
        let scores: Vec<_> = scores.collect();
        Self {
            tests: scores.len(),
            failures: scores.iter().filter(|(is_whole, score)| *is_whole && !score.is_ok).count(),
            errors: scores.iter().filter(|(is_whole, _)| !is_whole).count(),
            time: seconds(scores.iter().map(|(_, score)| score.total_time).sum()),
        }
    }
}

fn seconds(time: std::time::Duration) -> String {
    format!("{:.3}", time.as_secs_f64())
}
