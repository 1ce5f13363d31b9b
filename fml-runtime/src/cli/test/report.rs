//! The results as one HTML page. It has no script and loads nothing, so nothing that a model wrote
//! can run in it.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::collections::hash_map::Entry::{Occupied, Vacant};

use maud::{DOCTYPE, Markup, PreEscaped, html};
use serde_json::Value;

use super::outcome::{Outcome, clipped};
use super::results::{CaseResult, Results, TestResult, duration, percent};
use super::transcript::{LONGEST_TEXT, StepKind, Transcript};

const STYLE: &str = include_str!("report.css");
/// In bytes. A longer text, such as a system prompt that every case has, is on the page once.
const LONGEST_REPEAT: usize = 1_000;
/// In characters, of a cell in the line that stands for its case.
const CELL_WIDTH: usize = 120;
/// With more cases than this, those that passed are folded away.
const FEW_CASES: usize = 30;

pub(super) fn render(results: &Results) -> String {
    let mut tests: Vec<_> = results.tests.iter().collect();
    tests.sort_by_key(|test| test.is_ok());
    let mut page = Page { results, texts: HashMap::new() };
    let markup = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (results.summary()) " · fmlc test" }
                style { (PreEscaped(STYLE)) }
            }
            body {
                h1 { (results.summary()) }
                @if let Some(error) = &results.stopped_by { pre.failed { "Stopped: " (error) } }
                @if tests.len() > 1 {
                    nav { @for (number, test) in tests.iter().enumerate() {
                        a href={ "#test" (number) } { (state(test)) " " (test.test.name) }
                    } }
                }
                @for (number, test) in tests.iter().enumerate() {
                    section id={ "test" (number) } { (page.test(test)) }
                }
            }
        }
    };
    markup.into_string()
}

struct Page<'a> {
    results: &'a Results,
    /// The long texts that are on the page so far, each with its number.
    texts: HashMap<&'a str, usize>,
}

impl<'a> Page<'a> {
    fn test(&mut self, test: &'a TestResult) -> Markup {
        let (mut failed, passed): (Vec<_>, Vec<_>) =
            test.cases.iter().partition(|it| it.failures() > 0);
        failed.sort_by_key(|case| Reverse(case.failures()));
        let models = 0..test.models.len();
        let differs =
            |case: &CaseResult| models.clone().any(|it| case.passes(it) != case.passes(0));
        let (differing, failed): (Vec<_>, Vec<_>) = failed.into_iter().partition(|it| differs(it));
        let groups = [
            (if models.len() > 1 { "Failed on every model" } else { "Failed" }, failed, true),
            ("The models differ", differing, true),
            ("Passed", passed, test.cases.len() <= FEW_CASES),
        ];
        html! {
            h2 { (state(test)) " " (test.test.name) }
            p.quiet {
                (test.plan) ":" (test.test.line)
                @if let Some(file) = test.test.cases { " · " (file) }
                @if self.results.repeats > 1 { " · each case " (self.results.repeats) " times" }
                " · " (percent(test.test.pass)) " must pass"
                @if !test.is_whole() { " · stopped after " (test.cases.len()) " of " (test.planned) " cases" }
            }
            (self.scores(test))
            @for model in models.clone().skip(1) { p { (test.verdict(model)) "." } }
            @for (title, cases, is_open) in groups.into_iter().filter(|group| !group.1.is_empty()) {
                details.group open[is_open] style={ "--models:" (models.len()) } {
                    summary.row {
                        span.title { (title) " (" (cases.len()) ")" }
                        @for model in models.clone() { span.mark title=(test.model_name(model)) { (test.model_name(model)) } }
                    }
                    @for case in cases { (self.case(test, case)) }
                }
            }
        }
    }

    fn scores(&self, test: &TestResult) -> Markup {
        let repeats = self.results.repeats > 1;
        html! {
            div.scrolls { table {
                thead { tr {
                    @for head in ["Model", "Passed", "Rate", "95% interval", "", "Cost", "Median time"] { th { (head) } }
                    @if repeats { th { "Unsteady" } }
                } }
                @for (model, score) in test.scores().enumerate() {
                    @let (low, high) = score.interval;
                    tr {
                        th scope="row" { (test.model_name(model)) }
                        td { (score.passed) " of " (score.runs) }
                        td.passed[score.is_ok].failed[!score.is_ok] { b { (percent(score.rate())) } }
                        td { (score.show_interval()) }
                        td { div.scale title="The interval, and the share that must pass" {
                            i style={ "left:" (percent(low)) ";width:" (percent(high - low)) } {}
                            b style={ "left:" (percent(test.test.pass)) } {}
                        } }
                        td { (score.show_cost()) }
                        td { (duration(score.median)) }
                        @if repeats { td { (score.unsteady) } }
                    }
                }
            } }
        }
    }

    fn case(&mut self, test: &TestResult, case: &'a CaseResult) -> Markup {
        let (models, repeats) = (0..test.models.len(), self.results.repeats as usize);
        html! {
            details.case open[test.test.cases.is_none() && case.failures() > 0] {
                summary.row {
                    span {
                        b { (if case.place.is_empty() { "The run" } else { &case.place }) } " "
                        (case.describe(CELL_WIDTH))
                    }
                    @for model in models.clone() {
                        @match case.passes(model) {
                            0 => span.mark.failed { "failed" },
                            passes if passes == repeats => span.mark.passed { "passed" },
                            passes => span.mark.unsteady { "unsteady, " (passes) " of " (repeats) },
                        }
                    }
                }
                @if !case.row.is_empty() {
                    dl { @for (column, value) in &case.row { dt { (column) } dd { (cell(value)) } } }
                }
                div.columns {
                    @for model in models {
                        div { @for (repeat, outcome) in case.of(model).enumerate() {
                            h3 {
                                (test.model_name(model))
                                @if repeats > 1 { ", repeat " (repeat + 1) }
                                span { (duration(outcome.time)) " · " (outcome.plan.cost) }
                            }
                            (self.outcome(outcome))
                        } }
                    }
                }
            }
        }
    }

    fn outcome(&mut self, outcome: &'a Outcome) -> Markup {
        html! {
            @for failure in &outcome.failures { pre.step.failed { (failure.describe(usize::MAX)) } }
            (self.conversation(&outcome.plan))
            @if let Some(output) = &outcome.output { div.step { h4 { "Output" } (self.text(output)) } }
            @if !outcome.judges.steps.is_empty() { h3 { "Judged" } (self.conversation(&outcome.judges)) }
        }
    }

    fn conversation(&mut self, transcript: &'a Transcript) -> Markup {
        html! {
            @for step in &transcript.steps {
                div.step.reply[step.kind == StepKind::Reply].call[step.kind == StepKind::Call].failed[step.kind == StepKind::Failure] {
                    h4 { (step.title) span { (step.place) } }
                    (self.text(&step.text))
                }
            }
        }
    }

    fn text(&mut self, text: &'a str) -> Markup {
        if text.len() <= LONGEST_REPEAT {
            return html! { pre { (text) } };
        }
        let next = self.texts.len();
        match self.texts.entry(text) {
            Vacant(new) => html! { pre id={ "t" (new.insert(next)) } { (text) } },
            Occupied(known) => html! {
                pre { (format!("{text:.200}")) "… " a href={ "#t" (known.get()) } { "see the whole text" } }
            },
        }
    }
}

fn state(test: &TestResult) -> Markup {
    match (test.is_whole(), test.is_ok()) {
        (false, _) => html! { span.state.unsteady { "stopped" } },
        (true, true) => html! { span.state.passed { "passed" } },
        (true, false) => html! { span.state.failed { "failed" } },
    }
}

fn cell(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| clipped(&value.to_string(), LONGEST_TEXT), |it| clipped(it, LONGEST_TEXT))
}
