//! Which of several answers to equal requests goes to whom.
//!
//! An answer serves one request, once in a run or a batch. An owner gets one that it has had
//! before, or else adopts another. Neither is taken from whoever had it last, if that one is there.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};

use super::backing::Position;
use super::index::{Index, Row, Slot, short_place};
use crate::error::Result;
use crate::record::{Digest, Effect, EffectKind};

/// With no more answers to a request than this, sorting them again is cheaper than keeping them.
const FEW_ANSWERS: usize = 32;

/// What has been handed out in one run, or in all the lines of a batch.
#[derive(Default)]
pub(super) struct Claims {
    pub used: HashSet<Position>,
    /// The runs that lines of the batch are, or will be.
    pub present: HashSet<u64>,
    /// By request, and by run where only its own answers will do.
    pools: HashMap<(u64, Option<u64>), Pool>,
}

/// Who wants an answer.
pub(super) struct Claimant<'a> {
    /// The entry that it would write.
    pub wanted: &'a Effect,
    pub slot: Slot,
    pub request: u64,
    /// The runs whose answers it may adopt; `None` for any.
    pub runs: Option<&'a [u64]>,
    /// The elements that its run's fan-outs have listed.
    pub elements: &'a HashSet<Digest>,
}

/// An answer that has been handed out.
pub(super) struct Claim<T> {
    pub value: T,
    /// Where it was found, if the journal must note that it has changed hands.
    pub adopted: Option<Row>,
}

/// The answers to one request, by how well they would suit an adopter.
#[derive(Default)]
struct Pool {
    /// Within a likeness, results come before failures, and later ones before earlier.
    queue: BTreeSet<(Likeness, bool, Reverse<u32>, usize)>,
    rows: Vec<Row>,
}

/// What an answer has in common with an adopter.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    ElementAndLine(Digest, u32, u32),
    Element(Digest, u32),
    Position(u32, u32),
    Request,
}

type Accept<'a, T> = &'a mut dyn FnMut(Position) -> Result<Option<T>>;

impl Claims {
    /// What `accept` makes of the best answer that it takes.
    pub(super) fn claim<T>(
        &mut self,
        index: &Index,
        claimant: &Claimant<'_>,
        accept: Accept<'_, T>,
    ) -> Result<Option<Claim<T>>> {
        for row in index.in_slot(claimant.request, claimant.slot).rev() {
            if self.is_free(row, index, claimant)
                && let Some(value) = accept(row.2.position)?
            {
                self.used.insert(row.2.position);
                let adopted = (!claimant.is_like(index.holder(row))).then_some(row);
                return Ok(Some(Claim { value, adopted }));
            }
        }
        let key = (claimant.request, claimant.runs.map(|_| claimant.slot.run));
        let mut pool = self.pools.remove(&key).unwrap_or_else(|| Pool::new(index, claimant));
        let claim = self.adopt(&mut pool, index, claimant, accept);
        if pool.rows.len() > FEW_ANSWERS {
            self.pools.insert(key, pool);
        }
        claim
    }

    fn adopt<T>(
        &mut self,
        pool: &mut Pool,
        index: &Index,
        claimant: &Claimant<'_>,
        accept: Accept<'_, T>,
    ) -> Result<Option<Claim<T>>> {
        let Claimant { wanted, slot: own, .. } = *claimant;
        let ((line, item), legacy) = (short_place(wanted.line, &wanted.at), Slot::legacy(wanted));
        let same_place_in_version_1 = Likeness::ElementAndLine(legacy.element, legacy.repeat, line);
        let preferences = [
            Likeness::ElementAndLine(own.element, own.repeat, line),
            Likeness::Element(own.element, own.repeat),
            same_place_in_version_1,
            Likeness::Position(line, item),
            Likeness::Request,
        ];
        for likeness in preferences {
            let mut has_failed = false;
            while let Some(row @ (_, _, answer)) = pool.pop(likeness) {
                if !self.is_free(row, index, claimant) || self.is_replaced(row, index, claimant) {
                    continue;
                }
                let Some(value) = accept(answer.position)? else {
                    has_failed |= answer.failed;
                    continue;
                };
                self.used.insert(answer.position);
                // A later run would come to the same answer.
                let is_evident = pool.rows.len() == 1
                    && claimant.runs.is_none()
                    && claimant.is_like(index.holder(row));
                return Ok(Some(Claim { value, adopted: (!is_evident).then_some(row) }));
            }
            // This very request failed here, so the equal ones that succeeded are its neighbours'.
            if has_failed && likeness == same_place_in_version_1 {
                break;
            }
        }
        Ok(None)
    }

    /// Whether it is a call's result, and its holder has since been given a newer one by `--refresh`.
    fn is_replaced(&self, row: Row, index: &Index, claimant: &Claimant<'_>) -> bool {
        use EffectKind::{Call, Script, ScriptCall, Tool};
        let stands = |it: &Row| !it.2.failed || self.used.contains(&it.2.position);
        let has_newer = |holder| {
            let latest = index.in_slot(claimant.request, holder).rfind(stands);
            latest.is_some_and(|it| it.2.position > row.2.position)
        };
        matches!(claimant.wanted.kind, Call | Tool | Script | ScriptCall)
            && claimant.wanted.once.is_none()
            && index.holder(row).is_some_and(has_newer)
    }

    /// Whether the answer is unspent, and no other part of this run or batch had it last.
    fn is_free(&self, row: Row, index: &Index, claimant: &Claimant<'_>) -> bool {
        let own = claimant.wanted.owner.as_ref().map_or(&[][..], |it| &it.elements);
        let is_another_here = |holder: Slot| {
            let listed = index.outwards(holder.element).find(|it| claimant.elements.contains(it));
            holder.run != claimant.slot.run && self.present.contains(&holder.run)
                || listed.is_some_and(|element| !own.contains(&element))
        };
        !self.used.contains(&row.2.position) && !index.holder(row).is_some_and(is_another_here)
    }
}

impl Claimant<'_> {
    /// Whether this is the claimant, or differs only by a run where no two runs compete.
    fn is_like(&self, holder: Option<Slot>) -> bool {
        let own = self.slot;
        holder.is_some_and(|holder| match self.wanted.line {
            Some(_) => holder == own,
            None => Slot { run: own.run, ..holder } == own,
        })
    }
}

impl Pool {
    fn new(index: &Index, Claimant { request, runs, .. }: &Claimant<'_>) -> Self {
        let rows: Vec<Row> = match runs {
            None => index.of_run(*request, None).collect(),
            Some(runs) => runs.iter().flat_map(|run| index.of_run(*request, Some(*run))).collect(),
        };
        let mut pool = Self::default();
        for (number, (slot, order, answer)) in rows.iter().enumerate() {
            let likenesses = [
                Likeness::ElementAndLine(slot.element, slot.repeat, answer.line),
                Likeness::Element(slot.element, slot.repeat),
                Likeness::Position(answer.line, answer.item),
                Likeness::Request,
            ];
            pool.queue.extend(likenesses.map(|it| (it, answer.failed, Reverse(*order), number)));
        }
        Self { rows, ..pool }
    }

    /// Takes out the best of this likeness, so that no later adopter has to pass over it.
    fn pop(&mut self, likeness: Likeness) -> Option<Row> {
        let first = (likeness, false, Reverse(u32::MAX), 0);
        let best = *self.queue.range(first..).next().filter(|best| best.0 == likeness)?;
        self.queue.remove(&best);
        self.rows.get(best.3).copied()
    }
}
