//! The results of all tests, and the figures that every format shows of them.

use std::cmp::Ordering;
use std::fmt::Write;
use std::time::Duration;

use indexmap::IndexSet;
use serde_json::{Map, Value, json};

use super::case::Case;
use super::flags::Chosen;
use super::outcome::{Outcome, clipped};
use super::statistics::{SIGNIFICANCE, interval, sign_test};
use crate::error::Error;
use crate::plan::Test;
use crate::record::Cost;

pub(super) struct Results {
    pub tests: Vec<TestResult>,
    pub repeats: u32,
    pub is_dry: bool,
    /// What ended the tests before they were over.
    pub stopped_by: Option<Error>,
}

pub(super) struct TestResult {
    pub plan: String,
    pub test: &'static Test,
    /// `None` where the plan asked no model, and no flag names one.
    pub models: Vec<Option<String>>,
    /// Those that ran to their end on every model.
    pub cases: Vec<CaseResult>,
    /// How many there were to run.
    pub planned: usize,
}

pub(super) struct CaseResult {
    pub place: String,
    pub row: Map<String, Value>,
    /// By repeat, and then by model.
    outcomes: Vec<Vec<Outcome>>,
}

/// One model's figures for one test. Each repeat of a case counts.
#[derive(Default)]
pub(super) struct Score {
    pub runs: usize,
    pub passed: usize,
    /// The cases that passed only in some repeats.
    pub unsteady: usize,
    /// The runs that a replay had no answers for.
    pub unrecorded: usize,
    pub is_ok: bool,
    /// Repeats of a case say little that is new, so they do not narrow it.
    pub interval: (f64, f64),
    /// What was paid now, for the plan and its judges.
    pub cost: Cost,
    plan_cost: Cost,
    judges_cost: Cost,
    /// What the plan's answers from the journal would have cost.
    saved: Cost,
    pub median: Duration,
    pub total_time: Duration,
}

/// A model against the first one.
pub(super) struct Comparison<'a> {
    pub better: Vec<&'a CaseResult>,
    pub worse: Vec<&'a CaseResult>,
}

impl Results {
    /// A test that was stopped has no line, since it has neither passed nor failed.
    pub(super) fn json_lines(&self) -> String {
        let mut lines = String::new();
        for test in self.tests.iter().filter(|test| test.is_whole()) {
            for (model, score) in test.models.iter().zip(test.scores()) {
                let line = json!({
                    "test": test.test.name,
                    "model": model,
                    "cases": score.runs,
                    "passed": score.passed,
                    "ok": score.is_ok,
                    "cost": score.cost.dollars(),
                });
                let _ = writeln!(lines, "{line}");
            }
        }
        lines
    }

    /// As in `3 passed, 1 failed`.
    pub(super) fn summary(&self) -> String {
        let count = |keep: fn(&TestResult) -> bool| self.tests.iter().filter(|it| keep(it)).count();
        let (passed, stopped) = (count(TestResult::is_ok), count(|it| !it.is_whole()));
        let failed = self.tests.len() - passed - stopped;
        let stopped = if stopped > 0 { format!(", {stopped} not finished") } else { String::new() };
        let mut cost = Cost::default();
        self.tests.iter().flat_map(TestResult::scores).for_each(|score| cost += score.cost);
        match self.is_dry {
            true => format!("{passed} passed, {failed} failed{stopped}, in a dry run"),
            false => format!("{passed} passed, {failed} failed{stopped}; cost {cost}"),
        }
    }
}

impl TestResult {
    pub(super) fn new(
        chosen: &Chosen,
        planned: usize,
        cases: Vec<CaseResult>,
        mut models: Vec<Option<String>>,
    ) -> Self {
        if let [unnamed @ None] = &mut models[..] {
            let outcomes = cases.iter().flat_map(|case| case.of(0));
            let mut heard: IndexSet<_> = outcomes.flat_map(|it| &it.plan.models).collect();
            heard.sort();
            *unnamed = heard.into_iter().cloned().reduce(|all, name| format!("{all},{name}"));
        }
        Self { plan: chosen.path.display().to_string(), test: chosen.test, models, cases, planned }
    }

    pub(super) fn is_whole(&self) -> bool {
        self.cases.len() == self.planned
    }

    pub(super) fn is_ok(&self) -> bool {
        self.scores().all(|score| score.is_ok)
    }

    pub(super) fn model_name(&self, model: usize) -> &str {
        self.models[model].as_deref().unwrap_or("no model")
    }

    /// By model.
    pub(super) fn scores(&self) -> impl Iterator<Item = Score> {
        (0..self.models.len()).map(|model| self.score(model))
    }

    fn score(&self, model: usize) -> Score {
        let (mut score, mut times) = (Score::default(), Vec::new());
        for outcome in self.cases.iter().flat_map(|case| case.of(model)) {
            score.runs += 1;
            score.passed += usize::from(outcome.has_passed());
            score.unrecorded += usize::from(outcome.is_unrecorded);
            score.judges_cost += outcome.judges.cost;
            score.plan_cost += outcome.plan.cost;
            score.saved += outcome.plan.saved;
            times.push(outcome.time);
        }
        score.cost = score.plan_cost;
        score.cost += score.judges_cost;
        times.sort();
        if !times.is_empty() {
            score.median = (times[(times.len() - 1) / 2] + times[times.len() / 2]) / 2;
        }
        score.total_time = times.iter().sum();
        score.unsteady = self.cases.iter().filter(|case| case.is_flaky(model)).count();
        score.interval = interval(score.rate(), self.cases.len());
        // A stale journal must not hide in the share of cases that may fail.
        score.is_ok = self.is_whole() && score.unrecorded == 0 && score.rate() >= self.test.pass;
        score
    }

    pub(super) fn compare(&self, model: usize) -> Comparison<'_> {
        let that = |order: Ordering| {
            self.cases.iter().filter(|it| it.passes(model).cmp(&it.passes(0)) == order).collect()
        };
        Comparison { better: that(Ordering::Greater), worse: that(Ordering::Less) }
    }

    /// In a sentence, how this model stands to the first.
    pub(super) fn verdict(&self, model: usize) -> String {
        let Comparison { better, worse } = self.compare(model);
        let (name, first) = (self.model_name(model), self.model_name(0));
        let (better, worse) = (better.len(), worse.len());
        if better + worse == 0 {
            return format!("{name} and {first} do not differ on any case");
        }
        let p = sign_test(better, worse);
        let judgement = if p < SIGNIFICANCE { "more than chance" } else { "no more than chance" };
        let p = if p < 0.001 { "p < 0.001".to_owned() } else { format!("p = {p:.3}") };
        let cases = if better == 1 { "case" } else { "cases" };
        format!(
            "{name} does better than {first} on {better} {cases} and worse on {worse}, which is {judgement} (sign test, {p})"
        )
    }
}

impl CaseResult {
    pub(super) fn new(case: &Case, outcomes: Vec<Vec<Outcome>>) -> Self {
        Self { place: case.place.clone(), row: case.shown.clone(), outcomes }
    }

    /// By repeat.
    pub(super) fn of(&self, model: usize) -> impl ExactSizeIterator<Item = &Outcome> {
        self.outcomes.iter().map(move |models| &models[model])
    }

    pub(super) fn passes(&self, model: usize) -> usize {
        self.of(model).filter(|outcome| outcome.has_passed()).count()
    }

    pub(super) fn is_flaky(&self, model: usize) -> bool {
        (1..self.outcomes.len()).contains(&self.passes(model))
    }

    /// Over all models and repeats.
    pub(super) fn failures(&self) -> usize {
        self.outcomes.iter().flatten().filter(|outcome| !outcome.has_passed()).count()
    }

    /// Its cells on one line, each cut to `width` characters.
    pub(super) fn describe(&self, width: usize) -> String {
        let cell = |(name, value): (&String, &Value)| {
            format!("{name} = {}", clipped(&value.to_string(), width))
        };
        self.row.iter().map(cell).collect::<Vec<_>>().join(", ")
    }
}

impl Score {
    pub(super) fn rate(&self) -> f64 {
        self.passed as f64 / self.runs.max(1) as f64
    }

    pub(super) fn show_interval(&self) -> String {
        format!("{} to {}", percent(self.interval.0), percent(self.interval.1))
    }

    /// The judges stand apart, so that models can be compared by it.
    pub(super) fn show_cost(&self) -> String {
        let mut text = self.plan_cost.to_string();
        if self.saved.known_dollars() > 0.0 {
            let _ = write!(text, " ({} saved)", self.saved);
        }
        if self.judges_cost != Cost::default() {
            let _ = write!(text, ", judges {}", self.judges_cost);
        }
        text
    }
}

/// Only all is 100%, and only none is 0%.
pub(super) fn percent(share: f64) -> String {
    let tenths = match (share * 1000.0).round() {
        rounded if share > 1e-9 && share < 1.0 - 1e-9 => rounded.clamp(1.0, 999.0),
        rounded => rounded,
    };
    format!("{}%", tenths / 10.0)
}

pub(super) fn duration(time: Duration) -> String {
    match time.as_millis() {
        milliseconds @ ..1000 => format!("{milliseconds} ms"),
        _ => format!("{:.1} s", time.as_secs_f64()),
    }
}
