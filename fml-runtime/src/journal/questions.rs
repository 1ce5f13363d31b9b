//! Questions with their answers, and the calls that may be made only once. Unlike other entries,
//! these are found by an id or a key, whoever asks.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Weak};
use std::time::SystemTime;

use indexmap::IndexMap;
use serde_json::Value;
use tokio::sync::{Mutex, OwnedMutexGuard};

use super::backing::Position;
use super::{Indexed, Journal, digest, timestamp};
use crate::error::{Error, Result};
use crate::lock;
use crate::record::{Address, Answer, Effect, EffectKind, Entry, Pending, Wait};

/// Their part of the index.
#[derive(Default)]
pub(super) struct Questions {
    asked: HashMap<String, Position>,
    /// For each request, a rank below which every id is taken.
    ranks: HashMap<u64, u64>,
    answers: HashMap<String, Value>,
    /// The tickets that an effect has used up.
    spent: HashSet<String>,
    /// What the last run stopped at, and where.
    waiting: IndexMap<String, (Option<u64>, Address)>,
    /// For each key, how often its call was sent, and its latest intent or outcome.
    once: HashMap<String, (u32, Position)>,
    turns: HashMap<String, Weak<Mutex<()>>>,
}

impl Questions {
    pub(super) fn add(&mut self, entry: &Entry, position: Position) {
        match entry {
            Entry::Wait(Wait { id: None, .. }) => self.waiting.clear(),
            Entry::Wait(Wait { id: Some(id), line, at }) => {
                self.waiting.insert(id.clone(), (*line, at.clone()));
            }
            Entry::Answer(Answer { id, value, .. }) => {
                self.answers.entry(id.clone()).or_insert_with(|| value.clone());
            }
            Entry::Effect(effect) => match (effect.kind, &effect.ticket, &effect.once) {
                (EffectKind::Question | EffectKind::Deferred, Some(id), _) => {
                    self.asked.insert(id.clone(), position);
                }
                (kind @ (EffectKind::Intent | EffectKind::Outcome), _, Some(key)) => {
                    let (sent, latest) = self.once.entry(key.clone()).or_insert((0, position));
                    *sent = sent.saturating_add((kind == EffectKind::Intent).into());
                    *latest = position;
                }
                (_, Some(ticket), _) if !is_tried_again(effect) => {
                    self.spent.insert(ticket.clone());
                }
                _ => {}
            },
            _ => {}
        }
    }

    pub(super) fn is_spent(&self, ticket: &str) -> bool {
        self.spent.contains(ticket)
    }

    pub(super) fn any_waits(&self) -> bool {
        !self.waiting.is_empty()
    }
}

/// Whether it is a call that failed and that the next run makes again, under the same approval. A
/// failure that a model has read stands.
fn is_tried_again(effect: &Effect) -> bool {
    let Some(error) = &effect.error else { return false };
    match effect.kind {
        EffectKind::Model => false,
        EffectKind::Tool => serde_json::from_str(error.get())
            .is_ok_and(|it| !Error::from_failure(it).is_for_model()),
        _ => true,
    }
}

impl Journal {
    /// The id of the next question or deferred request with the path of sessions and the request of `wanted`.
    pub(crate) fn new_id(&self, wanted: &Effect) -> String {
        let index = &mut lock(&self.state).index;
        let request = index.request(wanted.kind, &wanted.at, &wanted.hash);
        let Questions { asked, ranks, .. } = &mut index.questions;
        let rank = ranks.entry(request).or_default();
        loop {
            let id = String::from(digest(&(wanted.at.sessions(), &wanted.hash, *rank)));
            *rank += 1;
            if !asked.contains_key(&id) {
                return id;
            }
        }
    }

    pub(crate) fn question(&self, id: &str) -> Result<Option<Pending>> {
        let entry = self.look_up(|index| index.questions.asked.get(id).copied())?;
        Ok(entry.and_then(|entry| entry.request()))
    }

    pub(crate) fn answer_to(&self, id: &str) -> Option<Value> {
        lock(&self.state).index.questions.answers.get(id).cloned()
    }

    /// The questions that the last run stopped at, but for those that have been answered since.
    pub(crate) fn pending(&self) -> Result<Vec<Pending>> {
        let waiting = lock(&self.state).index.questions.waiting.clone();
        let mut pending = Vec::new();
        for (id, (line, at)) in waiting.iter().filter(|(id, _)| self.answer_to(id).is_none()) {
            pending.extend(self.question(id)?.map(|question| question.asked_at(*line, at)));
        }
        Ok(pending)
    }

    /// Has `judge` say which answers to add, while no other can be added. It is given what a
    /// question's answer is so far.
    pub(crate) fn add_answers(
        &self,
        judge: impl FnOnce(&dyn Fn(&str) -> Option<Value>) -> Result<Vec<(String, Value)>>,
    ) -> Result<()> {
        let state = &mut *lock(&self.state);
        let answers = judge(&|id| state.index.questions.answers.get(id).cloned())?;
        let ended = timestamp(SystemTime::now());
        let written = self.writing(state, |state| {
            for (id, value) in answers {
                state.append(&Entry::Answer(Answer { id, ended, value }), Indexed::Yes)?;
            }
            state.backing.sync()
        });
        written.map(drop)
    }

    /// How often the call with this key was sent, and its latest intent or outcome.
    pub(crate) fn once(&self, key: &str) -> Result<Option<(u32, Effect)>> {
        let Some((sent, position)) = lock(&self.state).index.questions.once.get(key).copied()
        else {
            return Ok(None);
        };
        // An outcome whose text has been deleted is unknown again, and must not look unsent.
        let unknown = || Effect { kind: EffectKind::Intent, ..Effect::default() };
        Ok(Some((sent, self.look_up(|_| Some(position))?.unwrap_or_else(unknown))))
    }

    /// Waits until nothing else in this process has its turn under this name.
    pub(crate) async fn take_turn(&self, name: String) -> OwnedMutexGuard<()> {
        let turn = {
            let turns = &mut lock(&self.state).index.questions.turns;
            if turns.len() == turns.capacity() {
                turns.retain(|_, turn| turn.strong_count() > 0);
            }
            let turn = turns.get(&name).and_then(Weak::upgrade).unwrap_or_default();
            turns.insert(name, Arc::downgrade(&turn));
            turn
        };
        turn.lock_owned().await
    }
}
