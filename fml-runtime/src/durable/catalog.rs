//! Listing and removing a plan's runs in a store.

use std::time::{Duration, SystemTime};

use serde::Serialize;

use crate::error::{Error, Result};
use crate::journal::{Place, timestamp};
use crate::record::Entry;
use crate::record::stored::{RUN_PREFIX, RunState, SLICE_INFIX};
use crate::sort::sort_by;
use crate::store::{Lease, Listed, Storage};

/// The length of a run's log name, which prefixes the names of its slices and its data.
const NAME_LENGTH: usize = RUN_PREFIX.len() + 32;

#[derive(Serialize)]
pub(crate) struct Summary {
    pub id: String,
    pub state: State,
    /// When it was last written, in Unix milliseconds.
    pub written: u64,
}

/// A batch on workers has the last of its slices' states.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum State {
    Finished,
    Failed,
    /// It is running, or was cut off.
    Unfinished,
    Waiting,
}

/// The runs of `plan`, or the one with this id, oldest first.
pub(crate) async fn list(storage: &Storage, plan: &str, id: Option<&str>) -> Result<Vec<Summary>> {
    let mut runs = Vec::new();
    for logs in logs_of(storage, id).await?.chunk_by(is_same_run) {
        runs.extend(summarize(storage, plan, logs).await?);
    }
    sort_by(&mut runs, |a, b| a.written.cmp(&b.written));
    Ok(runs)
}

/// Removes those that have not been written for `age`, and gives them. One that waits goes only if
/// `id` names it, and one that has a writer never does.
pub(crate) async fn remove(
    storage: &Storage,
    plan: &str,
    id: Option<&str>,
    age: Duration,
) -> Result<Vec<Summary>> {
    let is_old = |log: &Listed| log.written.elapsed().unwrap_or_default() >= age;
    let mut removed = Vec::new();
    for logs in logs_of(storage, id).await?.chunk_by(is_same_run) {
        if !logs.iter().all(is_old) {
            continue;
        }
        let summary = summarize(storage, plan, logs).await?;
        // A batch that never began has left only its input.
        let goes = summary.as_ref().map_or(journals(logs).next().is_none(), |run| {
            run.state != State::Waiting || id.is_some()
        });
        if goes && remove_logs(storage, logs).await? {
            removed.extend(summary);
        } else if let Some(id) = id.filter(|_| goes) {
            return Err(Place::of_run(storage, id)?.in_use());
        }
    }
    Ok(removed)
}

/// The journals of a run, as one.
#[cfg(feature = "postgres")]
pub(crate) async fn export(storage: &Storage, id: &str) -> Result<Vec<u8>> {
    let mut found = Vec::new();
    for Listed { log, parts, .. } in journals(&logs_of(storage, Some(id)).await?) {
        found.push(storage.read(log, 0..*parts).await.concat());
    }
    match found.is_empty() {
        true => Err(unknown(id)),
        false => Ok(crate::record::stored::join_journals(found)),
    }
}

pub(crate) fn unknown(id: &str) -> Error {
    Error::configuration(format!("the store has no run `{id}`"))
        .with_hint("the plan's --runs, with --store, lists them")
}

async fn logs_of(storage: &Storage, id: Option<&str>) -> Result<Vec<Listed>> {
    match id {
        Some(id) => storage.list(&Place::of_run(storage, id)?.log).await,
        None => storage.list(RUN_PREFIX).await,
    }
}

fn is_same_run(one: &Listed, other: &Listed) -> bool {
    one.log.get(..NAME_LENGTH) == other.log.get(..NAME_LENGTH)
}

fn journals(logs: &[Listed]) -> impl Iterator<Item = &Listed> {
    logs.iter().filter(|it| it.log.len() == NAME_LENGTH || it.log.contains(SLICE_INFIX))
}

async fn remove_logs(storage: &Storage, logs: &[Listed]) -> Result<bool> {
    let mut leases = Vec::new();
    for journal in journals(logs) {
        leases.push(Lease::take(storage, &journal.log, Duration::ZERO).await);
    }
    let is_free = leases.iter().all(Option::is_some);
    for log in logs.iter().filter(|_| is_free) {
        storage.remove(&log.log).await?;
    }
    for lease in leases.into_iter().flatten() {
        lease.release().await;
    }
    Ok(is_free)
}

/// `None` for the run of another plan.
async fn summarize(storage: &Storage, plan: &str, logs: &[Listed]) -> Result<Option<Summary>> {
    let Some(first) = journals(logs).next() else { return Ok(None) };
    let (mut id, mut is_own) = (None, false);
    for entry in entries(&storage.read(&first.log, 0..1).await.concat()) {
        match entry {
            Entry::Open(opening) => id = Some(opening.id),
            Entry::Request(request) => is_own |= request.plan == plan,
            Entry::Plan(note) => is_own |= note.name == plan,
            _ => {}
        }
    }
    let Some(id) = id.filter(|_| is_own) else { return Ok(None) };
    let mut state = State::Finished;
    for journal in journals(logs) {
        let place = Place { storage: storage.clone(), id: id.clone(), log: journal.log.clone() };
        state = state.max(state_of(&place, journal.parts).await?);
    }
    let written = logs.iter().map(|log| log.written).max().unwrap_or(SystemTime::UNIX_EPOCH);
    Ok(Some(Summary { id, state, written: timestamp(written) }))
}

async fn state_of(place: &Place, parts: u64) -> Result<State> {
    let last = place.storage.read(&place.log, parts.saturating_sub(1)..parts).await.concat();
    if let Some(Entry::End(end)) = entries(&last).next_back() {
        return Ok(match end.state {
            RunState::Finished => State::Finished,
            RunState::Failed => State::Failed,
            RunState::Waiting => State::Waiting,
        });
    }
    // A program that embeds a plan writes no end.
    let pending = place.read().await?.map(|journal| journal.pending()).transpose()?;
    Ok(if pending.is_some_and(|it| !it.is_empty()) { State::Waiting } else { State::Unfinished })
}

fn entries(part: &[u8]) -> impl DoubleEndedIterator<Item = Entry> {
    part.split(|byte| *byte == b'\n').filter_map(|line| Entry::parse(line).ok())
}
