//! A row for each session, which opens onto its items, which open onto their conversations.

use std::cmp::Reverse;

use maud::{Markup, html};

use super::conversation::{self, Texts};
use super::record::EffectKind;
use super::run::{Body, Place, Run, Session, Span};
use super::units::{self, counted, duration, tokens};

/// Of one session. Beyond this, a page is too heavy to open.
const MOST_ROWS: usize = 2_000;

pub struct Timeline<'a> {
    run: &'a Run,
    number: usize,
    whole: Span,
}

impl<'a> Timeline<'a> {
    pub fn new(run: &'a Run, number: usize) -> Self {
        Self { run, number, whole: run.span.unwrap_or(Span { start: 0, end: 0 }) }
    }

    /// The id of a conversation.
    pub fn anchor(&self, session: usize, place: &Place) -> String {
        let place = units::place(place).replace(", ", "-").replace(' ', "");
        format!("r{}-s{session}-{place}", self.number)
    }

    pub fn render(&self, texts: &mut Texts<'a>) -> Markup {
        let (line, path) = self.run.critical_path();
        html! {
            @if !path.is_empty() {
                p.path {
                    span.key.critical {} "Critical path"
                    @if let Some(line) = line { " of the slowest line, " (line) }
                    ": "
                    @for (step, (session, span)) in path.iter().enumerate() {
                        @if step > 0 { " → " }
                        b { (self.run.sessions[*session].label()) } " " (duration(span.length()))
                    }
                }
            }
            div.timeline {
                div.row.axis {
                    span {} span {}
                    span.track { @for quarter in 0..4 { span { (duration(self.whole.length() / 4 * quarter)) } } }
                    span {} span {}
                }
                @for (position, session) in self.run.in_order() {
                    (self.session(position, session, path.iter().any(|(on, _)| *on == position), texts))
                }
            }
            p.quiet {
                "Click a row to open it. Within a session, "
                span.key {} "is a request and " span.key.call {} "is a call or a file."
            }
        }
    }

    fn session(
        &self,
        position: usize,
        session: &'a Session,
        is_critical: bool,
        texts: &mut Texts<'a>,
    ) -> Markup {
        let rows = shown(session);
        let has_failed = session.states.contains_key("failed");
        let class = if has_failed {
            "failed"
        } else if is_critical {
            "critical"
        } else {
            ""
        };
        html! {
            details.session {
                summary.row {
                    span.name title=(session.label()) { (session.label()) }
                    span.quiet.failed[has_failed] { (state(session)) }
                    span.track { @if let Some(span) = session.span() { (self.bar(span, class)) } }
                    span.figure { @if let Some(span) = session.span() { (duration(span.length())) } }
                    span.figure { (tokens(session.tally.usage, session.tally.cost)) }
                }
                @match rows.as_slice() {
                    [] => p.quiet.inside { "It made no request or call in this run." },
                    [(place, body)] if **place == Place::default() => {
                        (conversation::render(&self.anchor(position, place), body, texts))
                    }
                    _ => div.items {
                        @for (place, body) in &rows { (self.item(position, place, body, texts)) }
                    },
                }
                @if rows.len() < session.bodies.len() {
                    p.quiet.inside {
                        "These are the " (rows.len()) " of " (session.bodies.len())
                        " that failed or took longest. The journal holds them all."
                    }
                }
            }
        }
    }

    fn item(&self, session: usize, place: &Place, body: &'a Body, texts: &mut Texts<'a>) -> Markup {
        html! {
            details {
                summary.row {
                    span.name { (units::place(place)) }
                    @if body.cause().is_some() {
                        span.failed { "failed" }
                    } @else {
                        span.quiet {
                            @if body.tally.retries > 0 { (counted(body.tally.retries, "retry", "retries")) }
                        }
                    }
                    span.track {
                        @for step in &body.steps {
                            @let class = match step.kind() {
                                _ if step.error.is_some() => "failed",
                                EffectKind::Model => "",
                                _ => "call",
                            };
                            @if let Some(span) = step.span { (self.bar(span, class)) }
                        }
                    }
                    span.figure { @if let Some(span) = body.span { (duration(span.length())) } }
                    span.figure { (tokens(body.tally.usage, body.tally.cost)) }
                }
                (conversation::render(&self.anchor(session, place), body, texts))
            }
        }
    }

    fn bar(&self, span: Span, class: &str) -> Markup {
        let percent = |length: u64| length as f64 * 100.0 / self.whole.length().max(1) as f64;
        let (left, width) = (percent(span.start - self.whole.start), percent(span.length()));
        html! { i class=(class) style=(format!("left:{left:.2}%;width:{width:.2}%")) {} }
    }
}

/// The bodies that get a row, in order.
fn shown(session: &Session) -> Vec<(&Place, &Body)> {
    let mut rows: Vec<_> = session.bodies.iter().collect();
    if rows.len() > MOST_ROWS {
        rows.sort_by_key(|(_, body)| match body.cause() {
            Some(_) => Reverse(u64::MAX),
            None => Reverse(body.span.map_or(0, Span::length)),
        });
        rows.truncate(MOST_ROWS);
        rows.sort_by_key(|(place, _)| *place);
    }
    rows
}

fn state(session: &Session) -> String {
    let states = session.states.iter();
    let mut words: Vec<_> = match session.states.values().sum::<u64>() {
        0 if session.name.is_empty() => Vec::new(),
        0 if session.spans.is_empty() => vec!["no record".to_owned()],
        0 => vec!["unfinished".to_owned()],
        1 => states.map(|(state, _)| state.clone()).collect(),
        _ => states.map(|(state, count)| format!("{count} {state}")).collect(),
    };
    words.extend(session.items.map(|items| counted(items, "item", "items")));
    words.join(", ")
}
