//! One owner's view of a journal: the answers that it may take, and those that it adds.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use super::claims::{Claim, Claimant, Claims};
use super::index::Slot;
use super::runs::Runs;
use super::{Indexed, Journal, Mode, Position, State};
use crate::error::Result;
use crate::lock;
use crate::record::{Digest, Effect, EffectKind, Entry, Owner, Reuse, RunNote, Wait};

/// How a run stands to the others of its journal.
#[derive(Clone, Default)]
#[cfg_attr(not(feature = "cli"), allow(dead_code))]
pub(crate) enum Origin {
    /// It is the same as an earlier one only if their parameters are equal.
    #[default]
    Independent,
    /// It also goes on from the last run outside a batch.
    Continuing,
    /// It is the line of this number.
    Line(u64, Batch),
}

/// Who may share an answer to a request.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sharers {
    AnyRun,
    /// The request says nothing of whose it is, as with the clock.
    SameRun,
}

/// What the lines of a batch have in common.
#[derive(Clone, Default)]
pub(crate) struct Batch(Arc<Mutex<Shared>>);

#[derive(Default)]
struct Shared {
    /// Whether later lines, or a later pass over the batch, may look for what a line has written.
    is_revisited: bool,
    claims: Claims,
    /// For parameters that the journal knows, the lowest run that no line has been expected to be.
    #[cfg(feature = "cli")]
    expected: HashMap<Digest, u64>,
    /// The same for lines that have begun.
    begun: HashMap<Digest, u64>,
}

pub(crate) struct Ledger {
    pub journal: Arc<Journal>,
    run: u64,
    /// Itself, and the runs that it continues.
    lineage: Vec<u64>,
    indexed: Indexed,
    /// A run outside a batch is a batch of one.
    batch: Batch,
    own: Mutex<Own>,
}

#[derive(Default)]
struct Own {
    elements: HashSet<Digest>,
    /// How often each element has made each request.
    repeats: HashMap<(u64, Option<Digest>), u32>,
    has_written: bool,
}

#[cfg(feature = "cli")]
impl Batch {
    pub(crate) fn new(is_revisited: bool) -> Self {
        Self(Arc::new(Mutex::new(Shared { is_revisited, ..Shared::default() })))
    }

    /// Whether [`Self::expect`] can make a difference.
    pub(crate) fn has_earlier_lines(journal: &Journal) -> bool {
        !lock(&journal.state).index.runs.is_empty()
    }

    /// Keeps the answers of a line that is still to come from those ahead of it.
    pub(crate) fn expect(&self, journal: &Journal, params: Digest) {
        let (state, shared) = (lock(&journal.state), &mut *lock(&self.0));
        shared.claims.present.extend(next_run(&state.index.runs, &mut shared.expected, params));
    }
}

/// The nth line with these parameters is the nth run that had them.
fn next_run(runs: &Runs, lowest: &mut HashMap<Digest, u64>, params: Digest) -> Option<u64> {
    let run = runs.with_params(params, lowest.get(&params).copied().unwrap_or(0)).next()?;
    lowest.insert(params, run.checked_add(1)?);
    Some(run)
}

impl Ledger {
    /// Finds the run in the journal, or adds it.
    pub(crate) fn open(journal: &Arc<Journal>, params: Digest, origin: &Origin) -> Result<Self> {
        let state = &mut *lock(&journal.state);
        if !std::mem::replace(&mut state.has_run, true) && state.index.questions.any_waits() {
            journal.writing(state, |it| it.append(&Entry::Wait(Wait::default()), Indexed::Yes))?;
        }
        let runs = &mut state.index.runs;
        let (line, batch) = match origin {
            Origin::Line(number, batch) => (Some(*number), batch.clone()),
            Origin::Independent | Origin::Continuing => (None, Batch::default()),
        };
        let known = next_run(runs, &mut lock(&batch.0).begun, params);
        // Version 1 does not say what a run's parameters were, so the first at its place takes it
        // up. Replays cannot note that they did, and share it as they always could.
        let is_free = |taken: bool| !taken || journal.mode == Mode::Replay && line.is_none();
        let legacy = Some(line.unwrap_or(0)).filter(|run| runs.legacy(*run).is_some_and(is_free));
        let earlier = known.or(legacy);
        let run = earlier.unwrap_or_else(|| runs.new_number());
        lock(&batch.0).claims.present.extend(earlier);

        let continues = matches!(origin, Origin::Continuing);
        let continued = runs.lineage().iter().filter(|earlier| continues && **earlier != run);
        let lineage = continued.copied().chain([run]).collect();
        let is_revisited = line.is_none() || lock(&batch.0).is_revisited;
        let indexed = if is_revisited { Indexed::Yes } else { Indexed::No };
        if known.is_none() && is_revisited {
            // The next line with these parameters must not take this new run for its own.
            lock(&batch.0).begun.insert(params, u64::MAX);
        }
        let is_news = known.is_none() || line.is_none() && runs.lineage().last() != Some(&run);
        if is_news {
            let note = Entry::Run(RunNote { run, params, line, continues });
            journal.writing(state, |state| state.append(&note, indexed))?;
        }
        let own = Mutex::new(Own { has_written: is_news, ..Own::default() });
        Ok(Self { journal: Arc::clone(journal), run, lineage, indexed, batch, own })
    }

    /// Keeps the answers of a fan-out's elements for them, whichever asks first.
    pub(crate) fn expect(&self, elements: &[Digest]) {
        lock(&self.own).elements.extend(elements);
    }

    /// Whether this run has done anything that the journal did not hold.
    pub(crate) fn has_written(&self) -> bool {
        lock(&self.own).has_written
    }

    /// The owner of the effect that these elements are about to ask for.
    pub(crate) fn owner(&self, wanted: &Effect, elements: Vec<Digest>) -> Owner {
        let mut owner = Owner { run: self.run, elements, repeat: 0 };
        // A conversation repeats a request only when it starts over, and then replaces the answer.
        if wanted.kind != EffectKind::Model {
            let request =
                lock(&self.journal.state).index.request(wanted.kind, &wanted.at, &wanted.hash);
            let mut own = lock(&self.own);
            let count = own.repeats.entry((request, owner.elements.last().copied())).or_default();
            owner.repeat = std::mem::replace(count, count.saturating_add(1));
        }
        owner
    }

    /// What `accept` makes of the best answer to `wanted` that it takes. That answer is then spent.
    pub(crate) fn claim<T>(
        &self,
        wanted: &Effect,
        sharers: Sharers,
        accept: &dyn Fn(Effect, Position) -> Option<T>,
    ) -> Result<Option<T>> {
        let (journal, owner) = (&*self.journal, wanted.owner.clone().unwrap_or_default());
        let state = &mut *lock(&journal.state);
        let State { backing, index, .. } = state;
        let (own, request) =
            (lock(&self.own), index.request(wanted.kind, &wanted.at, &wanted.hash));
        let runs = (sharers == Sharers::SameRun).then_some(self.lineage.as_slice());
        let claimant =
            Claimant { wanted, slot: Slot::of(&owner), request, runs, elements: &own.elements };
        let read = &mut |position| {
            let found = journal.effect(&mut **backing, index, position)?;
            // An approval or a batch's result that is used up serves no other.
            let is_spent = |found: &Effect| {
                let ticket = found
                    .ticket
                    .as_deref()
                    .filter(|_| matches!(found.kind, EffectKind::Question | EffectKind::Deferred));
                ticket.is_some_and(|ticket| index.questions.is_spent(ticket))
            };
            let found = found.filter(|found| found.hash == wanted.hash && !is_spent(found));
            Ok(found.and_then(|found| accept(found, position)))
        };
        let claim = lock(&self.batch.0).claims.claim(index, &claimant, read)?;
        let Some(Claim { value, adopted }) = claim else { return Ok(None) };
        if let Some((slot, order, _)) = adopted {
            let reuse = Entry::Reuse(Reuse {
                of: wanted.kind,
                line: wanted.line,
                at: wanted.at.clone(),
                hash: wanted.hash.clone(),
                owner,
                from: slot.into_owner(),
                nth: index.in_slot(request, slot).take_while(|row| row.1 != order).count(),
            });
            journal.writing(state, |state| state.append(&reuse, self.indexed))?;
        }
        Ok(Some(value))
    }

    /// Adds an effect, whose answer is spent on the one who asked.
    pub(crate) fn record(&self, effect: Effect) -> Result<Option<Position>> {
        let state = &mut *lock(&self.journal.state);
        let position = self.journal.writing(state, |it| it.append_effect(effect, self.indexed))?;
        lock(&self.own).has_written = true;
        lock(&self.batch.0).claims.used.extend(position.filter(|_| self.indexed == Indexed::Yes));
        Ok(position)
    }
}
