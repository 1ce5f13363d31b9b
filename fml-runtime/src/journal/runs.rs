//! The runs that a journal knows, by their parameters.

use std::collections::{BTreeSet, HashMap};

use crate::record::{Digest, RunNote};

#[derive(Default)]
pub(super) struct Runs {
    /// Equal lines of a batch have a run each.
    by_params: BTreeSet<(Digest, u64)>,
    /// Those of version 1, which have the number of their line, or 0. Each is true once a run has
    /// taken it up, and so given it parameters.
    legacy: HashMap<u64, bool>,
    /// The last run outside a batch, after those that it continued.
    lineage: Vec<u64>,
    highest: u64,
}

impl Runs {
    pub(super) fn add(&mut self, note: &RunNote) {
        self.by_params.insert((note.params, note.run));
        self.legacy.entry(note.run).and_modify(|is_taken| *is_taken = true);
        self.see(note.run);
        if note.line.is_none() {
            self.lineage.retain(|earlier| note.continues && *earlier != note.run);
            self.lineage.push(note.run);
        }
    }

    pub(super) fn add_legacy(&mut self, run: u64) {
        self.see(run);
        self.legacy.entry(run).or_default();
    }

    /// So that the number is not given out again, even if its note has been deleted.
    pub(super) fn see(&mut self, run: u64) {
        self.highest = self.highest.max(run);
    }

    #[cfg(feature = "cli")]
    pub(super) fn is_empty(&self) -> bool {
        self.by_params.is_empty()
    }

    /// Those with these parameters, from the number `first` on.
    pub(super) fn with_params(&self, params: Digest, first: u64) -> impl Iterator<Item = u64> {
        self.by_params.range((params, first)..=(params, u64::MAX)).map(|(_, run)| *run)
    }

    /// Whether version 1 has this run, and if so whether it has been taken up.
    pub(super) fn legacy(&self, run: u64) -> Option<bool> {
        self.legacy.get(&run).copied()
    }

    pub(super) fn lineage(&self) -> &[u64] {
        &self.lineage
    }

    pub(super) fn new_number(&mut self) -> u64 {
        self.highest = self.highest.saturating_add(1);
        self.highest
    }
}
