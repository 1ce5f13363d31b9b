//! The page as a whole: for each run its figures, failures, timeline and usage.

use indicatif::HumanCount;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::conversation::Texts;
use super::questions::Questions;
use super::run::{Run, Span, Tally};
use super::timeline::Timeline;
use super::units::{self, counted, duration, utc};

const STYLE: &str = include_str!("page.css");
const LISTED_FAILURES: usize = 50;

pub fn render(runs: &[Run], questions: &Questions) -> Markup {
    let title = runs.last().map(|run| run.plan.as_str()).filter(|name| !name.is_empty());
    let title = title.unwrap_or("Journal");
    let mut texts = Texts::default();
    let total: Tally = runs.iter().map(Run::tally).sum();
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · fmlc report" }
                style { (PreEscaped(STYLE)) }
            }
            body {
                h1 { (title) }
                (questions.render())
                @match runs {
                    [] => p { "This journal holds no run yet." },
                    [only] => (section(only, 1, &mut texts)),
                    _ => {
                        p.quiet {
                            (runs.len()) " runs, the latest first. Each shows only what it did not reuse. "
                            "Together they made " (counted(total.requests, "request", "requests"))
                            " and used " (HumanCount(total.usage.input_tokens)) " tokens in and "
                            (HumanCount(total.usage.output_tokens)) " out. Estimated cost: " (total.cost) "."
                        }
                        @for (run, number) in runs.iter().zip(1..runs.len() + 1).rev() {
                            details.run open[number == runs.len()] {
                                summary { "Run " (number) }
                                (section(run, number, &mut texts))
                            }
                        }
                    }
                }
            }
        }
    }
}

fn section<'a>(run: &'a Run, number: usize, texts: &mut Texts<'a>) -> Markup {
    let (tally, timeline) = (run.tally(), Timeline::new(run, number));
    let failures = run.failures().count();
    let began = run.span.and_then(|span| utc(span.start));
    let figures = [
        ("Time", duration(run.span.map_or(0, Span::length))),
        ("Requests", HumanCount(tally.requests).to_string()),
        ("Retries", HumanCount(tally.retries).to_string()),
        ("Tool calls", HumanCount(tally.calls).to_string()),
        ("Tokens in", HumanCount(tally.usage.input_tokens).to_string()),
        ("Tokens out", HumanCount(tally.usage.output_tokens).to_string()),
        ("Estimated cost", tally.cost.to_string()),
    ];
    html! {
        @if let Some(began) = began {
            p.quiet { "Began " (began) }
        }
        dl.figures {
            @for (name, figure) in figures { div { dt { (name) } dd { (figure) } } }
            div.failed[failures > 0] { dt { "Failures" } dd { (HumanCount(failures as u64)) } }
        }
        @if failures > 0 {
            h2 { "Failures" }
            ul.failures {
                @for (session, place, failure) in run.failures().take(LISTED_FAILURES) {
                    li {
                        a href={ "#" (timeline.anchor(session, place)) } {
                            (run.sessions[session].label()) " " (units::place(place))
                        }
                        span { (format!("{:.400}", failure.message)) }
                    }
                }
                @if failures > LISTED_FAILURES {
                    li.quiet { "The other " (failures - LISTED_FAILURES) " are marked in the timeline." }
                }
            }
        }
        h2 { "Timeline" }
        (timeline.render(texts))
        h2 { "Usage" }
        (usage(run))
    }
}

fn usage(run: &Run) -> Markup {
    let row = |name: &str, Tally { requests, retries, calls, usage, cost }: Tally| {
        let tokens = [
            usage.input_tokens,
            usage.cache_read_tokens,
            usage.output_tokens,
            usage.reasoning_tokens,
        ];
        html! {
            tr {
                th scope="row" { (name) }
                @for figure in [requests, retries, calls].into_iter().chain(tokens) {
                    td.quiet[figure == 0] { (HumanCount(figure)) }
                }
                td { (cost) }
            }
        }
    };
    let headings = [
        "Requests",
        "Retries",
        "Tool calls",
        "Tokens in",
        "of which cached",
        "Tokens out",
        "of which reasoning",
        "Cost",
    ];
    html! {
        div.scrolls { table {
            thead { tr { td {} @for heading in headings { th scope="col" { (heading) } } } }
            tbody { @for (_, session) in run.in_order() { (row(session.label(), session.tally)) } }
            tbody { @for (model, tally) in &run.models { (row(model, *tally)) } }
            tfoot { (row("Total", run.tally())) }
        } }
        p.quiet { "Costs are estimates, from the prices that each run knew." }
    }
}
