//! What one run has said and spent, from its events. Their texts hold no secret.

use std::sync::{Arc, Mutex};

use indexmap::IndexSet;

use super::outcome::clipped;
use crate::effect::{Event, EventKind, Listener};
use crate::lock;
use crate::record::Cost;

/// In characters. A report holds every case, so a longer text keeps only its start and its end.
pub(super) const LONGEST_TEXT: usize = 6_000;

#[derive(Default)]
pub(super) struct Transcript {
    /// Empty unless there is to be a report.
    pub steps: Vec<Step>,
    pub cost: Cost,
    /// What the answers that came from the journal would have cost.
    pub saved: Cost,
    /// Those that answered.
    pub models: IndexSet<String>,
}

pub(super) struct Step {
    /// As in `classify[2]`.
    pub place: String,
    pub kind: StepKind,
    pub title: String,
    pub text: String,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum StepKind {
    Prompt,
    Reply,
    Call,
    Failure,
}

pub(super) struct Recorder {
    transcript: Arc<Mutex<Transcript>>,
    keeps_text: bool,
}

impl Recorder {
    pub(super) fn new(keeps_text: bool) -> Self {
        Self { transcript: Arc::default(), keeps_text }
    }

    pub(super) fn listener(&self) -> Listener {
        let (transcript, keeps_text) = (Arc::clone(&self.transcript), self.keeps_text);
        let hear = move |event: &Event<'_>| lock(&transcript).add(event, keeps_text);
        Listener { hear: Arc::new(hear), hears_content: keeps_text, hears_partials: false }
    }

    pub(super) fn finish(self) -> Transcript {
        let mut transcript = std::mem::take(&mut *lock(&self.transcript));
        // Sessions and items run side by side, and each conversation is to be read on its own.
        let places: IndexSet<_> = transcript.steps.iter().map(|it| it.place.clone()).collect();
        transcript.steps.sort_by_key(|step| places.get_index_of(&step.place));
        transcript
    }
}

impl Transcript {
    fn add(&mut self, event: &Event<'_>, keeps_text: bool) {
        let (kind, title, text) = match event.kind {
            EventKind::Spent { model, cost, .. } => {
                self.cost += cost.into();
                return self.models.extend([model.to_owned()]);
            }
            EventKind::Reused { model, saved } => {
                self.saved += saved.into();
                return self.models.extend([model.to_owned()]);
            }
            EventKind::Estimated { model, .. } => {
                return self.models.extend(model.map(str::to_owned));
            }
            _ if !keeps_text => return,
            EventKind::System { text } => (StepKind::Prompt, "System".to_owned(), text),
            EventKind::Prompt { text } => (StepKind::Prompt, "Prompt".to_owned(), text),
            EventKind::Reply { model, text, reused } if !text.is_empty() => {
                let author = if model.is_empty() { "the dry run" } else { model };
                let origin = if reused { ", from the journal" } else { "" };
                (StepKind::Reply, format!("Reply of {author}{origin}"), text)
            }
            EventKind::ToolCall { name, arguments } => {
                (StepKind::Call, format!("Call of {name}"), arguments)
            }
            EventKind::ToolResult { name, text, failed: false } => {
                (StepKind::Call, format!("Result of {name}"), text)
            }
            EventKind::ToolResult { name, text, failed: true } => {
                (StepKind::Failure, format!("Failure of {name}"), text)
            }
            _ => return,
        };
        let (place, text) = (event.address.to_string(), clipped(text, LONGEST_TEXT));
        self.steps.push(Step { place, kind, title, text });
    }
}
