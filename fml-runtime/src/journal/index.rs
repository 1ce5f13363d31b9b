//! All that is kept in memory of a journal: where each entry is, by its request and its owner.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, Hash, RandomState};

use super::Mode;
use super::backing::Position;
use super::batches::Batches;
use super::questions::Questions;
use super::runs::Runs;
use crate::record::{Address, Digest, Effect, EffectKind, Entry, Owner, Reuse};

pub(super) struct Index {
    /// By request, owner and the order of writing.
    answers: BTreeMap<(u64, Slot, u32), Answer>,
    written: u32,
    /// The answers that have changed hands, and who had each last.
    holders: HashMap<Position, Slot>,
    /// For an item or round within another, that other.
    parents: HashMap<Digest, Digest>,
    pub(super) runs: Runs,
    pub(super) questions: Questions,
    pub(super) batches: Batches,
    /// In a store: the latest request, the end if it is still the last word, and the latest opening
    /// that did not continue a wait.
    pub(super) request: Option<Position>,
    pub(super) end: Option<Position>,
    pub(super) last_start: Option<Position>,
    texts: HashMap<u64, Position>,
    offers: HashMap<u64, Position>,
    /// The latest effect at each place. Only a replay has it, to show how a request differs.
    places: Option<HashMap<u64, Position>>,
    hasher: RandomState,
}

/// An [`Owner`] with its innermost element alone, whose digest covers the others.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Slot {
    pub run: u64,
    /// The default outside a fan-out.
    pub element: Digest,
    pub repeat: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Answer {
    pub position: Position,
    /// The line and the item at which it was last needed, each cut to 32 bits, or 0.
    pub line: u32,
    pub item: u32,
    pub failed: bool,
    /// Whether it is of version 1, whose owner is only a position.
    pub is_legacy: bool,
}

/// An answer in a slot, and how many were indexed before it.
pub(super) type Row = (Slot, u32, Answer);

impl Slot {
    const FIRST: Self = Self { run: 0, element: Digest(0), repeat: 0 };
    const LAST: Self = Self { run: u64::MAX, element: Digest(u64::MAX), repeat: u32::MAX };

    pub(super) fn of(Owner { run, elements, repeat }: &Owner) -> Self {
        Self { run: *run, element: elements.last().copied().unwrap_or_default(), repeat: *repeat }
    }

    /// What version 1 would have for an effect at this place.
    pub(super) fn legacy(effect: &Effect) -> Self {
        let element = Digest(effect.at.item().map_or(1, |item| (item as u64).saturating_add(2)));
        Self { run: effect.line.unwrap_or(0), element, repeat: effect.step }
    }

    pub(super) fn into_owner(self) -> Owner {
        let elements = Some(self.element).filter(|it| *it != Digest::default());
        Owner { run: self.run, elements: elements.into_iter().collect(), repeat: self.repeat }
    }
}

/// The `line` and `item` of an [`Answer`].
pub(super) fn short_place(line: Option<u64>, at: &Address) -> (u32, u32) {
    (line.unwrap_or(0) as u32, at.item().unwrap_or(0) as u32)
}

impl Index {
    pub(super) fn new(mode: Mode) -> Self {
        let (answers, holders, parents, runs, questions, batches, texts, offers, hasher) =
            Default::default();
        let places = (mode == Mode::Replay).then(HashMap::new);
        Self {
            answers,
            written: 0,
            holders,
            parents,
            runs,
            questions,
            batches,
            request: None,
            end: None,
            last_start: None,
            texts,
            offers,
            places,
            hasher,
        }
    }

    pub(super) fn add(&mut self, entry: &Entry, position: Position) {
        self.questions.add(entry, position);
        self.batches.add(entry, position);
        match entry {
            Entry::Effect(Effect { kind: EffectKind::Intent | EffectKind::Outcome, .. }) => {}
            Entry::Effect(effect) => self.add_effect(effect, position),
            Entry::Reuse(reuse) => self.add_reuse(reuse),
            Entry::Request(_) => self.request = Some(position),
            Entry::End(_) => self.end = Some(position),
            Entry::Open(opening) => {
                self.end = None;
                self.last_start = Some(position).filter(|_| !opening.continues).or(self.last_start);
            }
            Entry::Run(note) => self.runs.add(note),
            Entry::Text(text) => drop(self.texts.insert(self.digest(&text.id), position)),
            Entry::Offer(offer) => {
                self.offers.insert(self.digest((offer.at.sessions(), &offer.hash)), position);
            }
            _ => {}
        }
    }

    fn add_effect(&mut self, effect: &Effect, position: Position) {
        let slot = match &effect.owner {
            Some(owner) => self.see(owner),
            None => {
                self.runs.add_legacy(effect.line.unwrap_or(0));
                Slot::legacy(effect)
            }
        };
        let (line, item) = short_place(effect.line, &effect.at);
        let (failed, is_legacy) = (effect.error.is_some(), effect.owner.is_none());
        let request = self.request(effect.kind, &effect.at, &effect.hash);
        self.insert(request, slot, Answer { position, line, item, failed, is_legacy });
        if let Some(places) = &mut self.places {
            places.insert(self.hasher.hash_one(place(effect)), position);
        }
    }

    fn add_reuse(&mut self, reuse: &Reuse) {
        let request = self.request(reuse.of, &reuse.at, &reuse.hash);
        let earlier = self.in_slot(request, Slot::of(&reuse.from)).nth(reuse.nth);
        // Its line may have been deleted.
        let Some((_, _, answer)) = earlier else { return };
        let (slot, (line, item)) = (self.see(&reuse.owner), short_place(reuse.line, &reuse.at));
        self.holders.insert(answer.position, slot);
        self.insert(request, slot, Answer { line, item, is_legacy: false, ..answer });
    }

    fn see(&mut self, owner: &Owner) -> Slot {
        self.runs.see(owner.run);
        self.parents.extend(owner.elements.windows(2).map(|pair| (pair[1], pair[0])));
        Slot::of(owner)
    }

    fn insert(&mut self, request: u64, slot: Slot, answer: Answer) {
        self.answers.insert((request, slot, self.written), answer);
        self.written = self.written.wrapping_add(1);
    }

    /// What equal requests have in common. It holds for this index alone.
    pub(super) fn request(&self, kind: EffectKind, at: &Address, hash: &str) -> u64 {
        self.digest((kind, at.sessions(), hash))
    }

    /// The answers to a request that one owner has, oldest first.
    pub(super) fn in_slot(&self, request: u64, slot: Slot) -> impl DoubleEndedIterator<Item = Row> {
        self.between(request, slot, slot)
    }

    /// The answers to a request that one run has, or with `None` that any has.
    pub(super) fn of_run(&self, request: u64, run: Option<u64>) -> impl Iterator<Item = Row> {
        let [first, last] =
            [Slot::FIRST, Slot::LAST].map(|end| Slot { run: run.unwrap_or(end.run), ..end });
        self.between(request, first, last)
    }

    fn between(
        &self,
        request: u64,
        first: Slot,
        last: Slot,
    ) -> impl DoubleEndedIterator<Item = Row> {
        let rows = self.answers.range((request, first, 0)..=(request, last, u32::MAX));
        rows.map(|((_, slot, order), answer)| (*slot, *order, *answer))
    }

    /// Who had the answer last; `None` if version 1 did, which does not say.
    pub(super) fn holder(&self, (slot, _, answer): Row) -> Option<Slot> {
        self.holders.get(&answer.position).copied().or((!answer.is_legacy).then_some(slot))
    }

    /// An element, and those that it is within.
    pub(super) fn outwards(&self, element: Digest) -> impl Iterator<Item = Digest> {
        // Bounded, since a journal that was edited may have a cycle.
        std::iter::successors(Some(element), |it| self.parents.get(it).copied()).take(256)
    }

    pub(super) fn text(&self, id: &str) -> Option<Position> {
        self.texts.get(&self.digest(id)).copied()
    }

    pub(super) fn offer(&self, at: &Address, hash: &str) -> Option<Position> {
        self.offers.get(&self.digest((at.sessions(), hash))).copied()
    }

    /// The latest effect at the place of this one.
    pub(super) fn at_place(&self, effect: &Effect) -> Option<Position> {
        self.places.as_ref()?.get(&self.digest(place(effect))).copied()
    }

    fn digest(&self, value: impl Hash) -> u64 {
        self.hasher.hash_one(value)
    }
}

fn place(effect: &Effect) -> impl Hash {
    (effect.kind, effect.line, &effect.at, effect.step)
}
