//! The batches that providers have been sent, found by the ids of their requests.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Journal, Position};
use crate::lock;
use crate::record::{BatchIntent, BatchOutcome, Entry};
use crate::sort::sort_by;

/// Their part of the index.
#[derive(Default)]
pub(super) struct Batches {
    /// `None` for one that was never created.
    all: Vec<Option<SentBatch>>,
    of_request: HashMap<String, usize>,
}

#[derive(Clone)]
pub(crate) struct SentBatch {
    pub intent: Arc<BatchIntent>,
    /// Where the intent is.
    pub position: Position,
    /// The provider's; `None` while it is unknown whether the provider has it.
    pub id: Option<String>,
}

impl Batches {
    pub(super) fn add(&mut self, entry: &Entry, position: Position) {
        match entry {
            Entry::BatchIntent(intent) => {
                let number = self.all.len();
                self.of_request.extend(intent.requests().map(|(_, id)| (id.to_owned(), number)));
                let intent = Arc::new(intent.clone());
                self.all.push(Some(SentBatch { intent, position, id: None }));
            }
            Entry::BatchOutcome(BatchOutcome { name, id }) => {
                let is_it = |it: &&mut Option<SentBatch>| {
                    it.as_ref().is_some_and(|it| it.intent.name == *name)
                };
                if let Some(slot) = self.all.iter_mut().rfind(is_it) {
                    let both = slot.take().zip(id.clone());
                    *slot = both.map(|(batch, id)| SentBatch { id: Some(id), ..batch });
                }
            }
            _ => {}
        }
    }

    fn number_of(&self, request: &str) -> Option<usize> {
        self.of_request.get(request).copied().filter(|number| self.all[*number].is_some())
    }
}

/// The id of one attempt at a deferred request.
pub(crate) fn attempt_id(ticket: &str, attempt: u32) -> String {
    format!("{ticket}-{attempt}")
}

impl Journal {
    /// The batches that have any of these requests, oldest first.
    pub(crate) fn batches_with<'a>(
        &self,
        requests: impl Iterator<Item = &'a str>,
    ) -> Vec<SentBatch> {
        let batches = &lock(&self.state).index.batches;
        let mut numbers: Vec<_> = requests.filter_map(|id| batches.number_of(id)).collect();
        sort_by(&mut numbers, Ord::cmp);
        numbers.dedup();
        numbers.into_iter().filter_map(|number| batches.all[number].clone()).collect()
    }

    pub(crate) fn is_batched(&self, request: &str) -> bool {
        lock(&self.state).index.batches.number_of(request).is_some()
    }

    /// Whether the provider's batch with this id is one of its own.
    pub(crate) fn has_batch(&self, id: &str) -> bool {
        lock(&self.state).index.batches.all.iter().flatten().any(|it| it.id.as_deref() == Some(id))
    }

    /// Whether the request that this is an attempt at has its entry.
    pub(crate) fn is_settled(&self, request: &str) -> bool {
        lock(&self.state).index.questions.is_spent(ticket(request))
    }

    /// Whether a batch may hold an answer that the journal lacks.
    pub(crate) fn has_open_batches(&self) -> bool {
        let index = &lock(&self.state).index;
        let mut requests = index.batches.all.iter().flatten().flat_map(|it| it.intent.requests());
        requests.any(|(_, id)| !index.questions.is_spent(ticket(id)))
    }
}

fn ticket(attempt_id: &str) -> &str {
    attempt_id.rsplit_once('-').map_or(attempt_id, |(ticket, _)| ticket)
}
