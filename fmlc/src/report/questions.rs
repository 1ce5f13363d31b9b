//! What the runs waited for, and what people answered.

use std::collections::HashMap;

use maud::{Markup, html};
use serde_json::Value;

use super::record::{Effect, EffectKind, Entry, Pending, PendingKind};
use super::run::Place;
use super::units::{self, counted, duration};

/// Beyond this, a page is too heavy to open.
const MOST_ROWS: usize = 2_000;

#[derive(Default)]
pub struct Questions {
    /// Each with its place, and when it was asked.
    asked: Vec<(Pending, Place, u64)>,
    /// By id, each with when it was given.
    answers: HashMap<String, (Value, u64)>,
}

impl Questions {
    pub fn add(&mut self, entry: &Entry) {
        match entry {
            Entry::Effect(
                effect @ Effect { kind: EffectKind::Question, line, at, started, .. },
            ) => {
                let (place, asked) = (Place::new(*line, at), started.unwrap_or_default());
                self.asked.extend(effect.request().map(|question| (question, place, asked)));
            }
            Entry::Answer(answer) => {
                self.answers
                    .entry(answer.id.clone())
                    .or_insert((answer.value.clone(), answer.ended));
            }
            _ => {}
        }
    }

    pub fn render(&self) -> Markup {
        let mut rows: Vec<_> =
            self.asked.iter().map(|it| (it, self.answers.get(&it.0.id))).collect();
        rows.sort_by_key(|(_, answer)| answer.is_some());
        let open = rows.iter().filter(|(_, answer)| answer.is_none()).count() as u64;
        html! {
            @if !rows.is_empty() {
                h2 { "Questions" }
                p.quiet { (counted(rows.len() as u64, "question was", "questions were")) " asked, and " (counted(open, "has", "have")) " no answer." }
                div.conversation {
                    @for ((question, place, asked), answer) in rows.iter().take(MOST_ROWS) {
                        div.step.call {
                            h3 {
                                (title(question.kind))
                                span { (question.session.as_deref().unwrap_or("top level")) " " (units::place(place)) }
                                span { (question.id) }
                                span {
                                    @match answer {
                                        Some((_, given)) => { "answered after " (duration(given.saturating_sub(*asked))) }
                                        None => "waiting",
                                    }
                                }
                            }
                            pre.quiet { (format!("{:.4000}", subject(question))) }
                            @if let Some((value, _)) = answer { pre { (format!("{:.4000}", value.to_string())) } }
                        }
                    }
                }
            }
        }
    }
}

fn title(kind: PendingKind) -> &'static str {
    match kind {
        PendingKind::Approval => "Approval",
        PendingKind::Person => "Question",
        PendingKind::Outcome => "Unknown outcome",
    }
}

fn subject(Pending { prompt, tool, arguments, error, .. }: &Pending) -> String {
    let call = tool
        .as_ref()
        .zip(arguments.as_ref())
        .map(|(tool, arguments)| format!("{tool} {arguments}"));
    [prompt.clone(), call, error.clone()].into_iter().flatten().collect::<Vec<_>>().join("\n")
}
