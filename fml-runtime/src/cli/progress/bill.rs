//! What the process has spent: the notes under the closing table, and the file of `--usage`.

use indexmap::IndexMap;
use indicatif::HumanCount;
use serde_json::{Map, Value, json};

use super::tally::counted;
use crate::effect::{Event, EventKind};
use crate::model::{Usage, prices_date};
use crate::record::Cost;

#[derive(Default)]
pub(super) struct Bill {
    total: Line,
    sessions: IndexMap<String, Line>,
    models: IndexMap<String, Line>,
    /// The requests of a dry run, and their input.
    estimate: Line,
    /// Whether one of them was for no model.
    lacks_model: bool,
}

#[derive(Clone, Copy, Default)]
struct Line {
    requests: u64,
    usage: Usage,
    cost: Cost,
    reused: u64,
    saved: Cost,
}

impl Bill {
    pub(super) fn count(&mut self, event: &Event<'_>) {
        let (model, more) = match event.kind {
            EventKind::Spent { model, usage, cost } => {
                (model, Line { requests: 1, usage, cost: cost.into(), ..Line::default() })
            }
            EventKind::Reused { model, saved } => {
                (model, Line { reused: 1, saved: saved.into(), ..Line::default() })
            }
            EventKind::Estimated { model, input_tokens, cost } => {
                let usage = Usage::new(input_tokens, 0);
                self.lacks_model |= model.is_none();
                return self.estimate.add(Line {
                    requests: 1,
                    usage,
                    cost: cost.into(),
                    ..<_>::default()
                });
            }
            _ => return,
        };
        self.total.add(more);
        let session = event.address.sessions().unwrap_or_default();
        self.sessions.entry(session.into_owned()).or_default().add(more);
        self.models.entry(model.to_owned()).or_default().add(more);
    }

    /// Forgets what a new pass will reuse again.
    pub(super) fn next_pass(&mut self) {
        let lines = self.sessions.values_mut().chain(self.models.values_mut());
        for line in lines.chain([&mut self.total]) {
            (line.reused, line.saved) = Default::default();
        }
    }

    /// Where the costs above come from, and what the journal saved.
    pub(super) fn notes(&self) -> Vec<String> {
        let Line { requests, cost, reused, saved, .. } = self.total;
        let mut notes = Vec::new();
        if requests > 0 && (cost.dollars().is_some() || cost.known_dollars() > 0.0) {
            notes.push(format!(
                "the cost is an estimate, from list prices of {} and any --price",
                prices_date()
            ));
        }
        for (model, _) in self.models.iter().filter(|(_, line)| line.cost.dollars().is_none()) {
            notes.push(format!(
                "the cost of {model} is unknown; --price {model}=IN/OUT gives its price"
            ));
        }
        if saved.known_dollars() > 0.0 {
            notes.push(format!(
                "the journal saved {saved}, on {}",
                counted(reused, "request", "requests")
            ));
        }
        notes
    }

    /// The last line of a dry run.
    pub(super) fn estimate(&self) -> String {
        let Line { requests, usage, cost, .. } = self.estimate;
        let cost = match cost.dollars() {
            _ if self.lacks_model => "whose cost is unknown until --model names a model".to_owned(),
            None if cost.known_dollars() == 0.0 => {
                "whose cost is unknown without --price".to_owned()
            }
            _ => format!(
                "which would cost roughly {cost} (an estimate, from prices of {})",
                prices_date()
            ),
        };
        let (requests, tokens) =
            (counted(requests, "request", "requests"), HumanCount(usage.input_tokens));
        format!("dry run: {requests}, with about {tokens} tokens of input, {cost}")
    }

    pub(super) fn json(&self) -> Value {
        let each = |lines: &IndexMap<String, Line>| -> Map<_, _> {
            lines.iter().map(|(name, line)| (name.clone(), line.json())).collect()
        };
        let mut json = self.total.json();
        json["sessions"] = each(&self.sessions).into();
        json["models"] = each(&self.models).into();
        json["prices_date"] = prices_date().into();
        json
    }
}

impl Line {
    fn add(&mut self, more: Self) {
        self.requests += more.requests;
        self.usage += more.usage;
        self.cost += more.cost;
        self.reused += more.reused;
        self.saved += more.saved;
    }

    fn json(&self) -> Value {
        json!({
            "cost": self.cost.dollars(),
            "requests": self.requests,
            "input_tokens": self.usage.input_tokens,
            "output_tokens": self.usage.output_tokens,
            "cache_read_tokens": self.usage.cache_read_tokens,
            "cache_write_tokens": self.usage.cache_write_tokens,
            "reused": self.reused,
            "saved": self.saved.dollars(),
        })
    }
}
