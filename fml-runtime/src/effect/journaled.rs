//! Effects under a journal: reused if it has them, and else written to it before they are used.

use std::time::SystemTime;

use serde::Serialize;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::difference::missing;
use super::{Effect, Receipt, Responder, Site};
use crate::error::{Error, ErrorKind, Result};
use crate::journal::{Ledger, Mode, Position, Sharers, hash, timestamp};
use crate::record::{self, EffectKind, InnerCall};
use crate::secret::Secrets;

/// An entry that can serve.
struct Found {
    entry: record::Effect,
    /// With secrets put back.
    outcome: Result<Value>,
    position: Option<Position>,
    /// Whether an earlier pass of this very run wrote it.
    is_own: bool,
}

pub(super) async fn perform<E: Effect>(
    ledger: &Ledger,
    site: Site<'_>,
    step: u32,
    effect: E,
    receipt: &mut Receipt,
) -> Result<E::Outcome> {
    let mut entry = entry_for(ledger, site, step, &effect);
    let _turn = match effect.is_exclusive() {
        true => {
            Some(ledger.journal.take_turn(entry.once.clone().unwrap_or(entry.hash.clone())).await)
        }
        false => None,
    };
    if site.is_stopping() {
        return Err(Error::interrupted());
    }
    let earlier = match find(ledger, site, &entry, &effect)? {
        Some(found) if is_done_again(ledger, site, &effect, &found).await => Some(found),
        Some(found) => {
            use_up_calls(ledger, site, &found.entry.calls, &entry)?;
            return reuse(ledger, found, receipt);
        }
        None if ledger.journal.mode == Mode::Replay => {
            let miss = missing(&ledger.journal, site, &entry, &masked_request(site, &effect));
            #[cfg(feature = "test")]
            let miss = super::trial::postpone_miss(site, miss);
            return Err(miss);
        }
        None => None,
    };

    ledger.journal.confirm().await?;
    entry.request = raw(&masked_request(site, &effect));
    let (secrets, started) = (&site.run.secrets, SystemTime::now());
    let outcome = effect.run_live(site, receipt).await;
    match &outcome {
        Ok(now)
            if let Some(Found { entry, outcome: Ok(then), position, .. }) = &earlier
                && entry.calls == receipt.calls
                && serde_json::to_value(now).is_ok_and(|now| now == *then) =>
        {
            position.inspect(|it| ledger.journal.note_unchanged(*it));
            return outcome;
        }
        Err(error) if error.is_waiting() => return outcome,
        Err(error) if receipt.sent.is_none() && is_refusal_to_start(error) => return outcome,
        Ok(outcome) => (entry.result, entry.unmasked) = store(outcome, secrets),
        Err(error) => (entry.error, entry.unmasked) = store(error.failure(), secrets),
    }
    entry.started = Some(timestamp(receipt.sent.unwrap_or(started)));
    entry.ended = Some(timestamp(SystemTime::now()));
    (entry.model, entry.usage, entry.cost) = (receipt.model.clone(), receipt.usage, receipt.cost);
    entry.retries = Some(receipt.retries).filter(|retries| *retries > 0);
    (entry.repeatable, entry.calls) = (receipt.repeatable, std::mem::take(&mut receipt.calls));
    entry.ticket = receipt.ticket.take();
    receipt.position = ledger.record(entry)?;
    ledger.journal.commit().await.and(outcome)
}

/// A script that is reused makes no calls, and their entries must not go to a later script.
fn use_up_calls(
    ledger: &Ledger,
    site: Site<'_>,
    calls: &[InnerCall],
    script: &record::Effect,
) -> Result<()> {
    for InnerCall { hash, constant } in calls {
        let (kind, line, step) = (EffectKind::ScriptCall, script.line, script.step);
        let (at, hash) = (script.at.clone(), hash.clone());
        let mut call = record::Effect { kind, line, at, step, hash, ..<_>::default() };
        call.owner = Some(ledger.owner(&call, site.elements()));
        let sharers = if *constant { Sharers::SameRun } else { Sharers::AnyRun };
        // A failure that the script caught is its own too.
        ledger.claim(&call, site.sharers(sharers), &|found, _| Some(found.hash))?;
    }
    Ok(())
}

/// The outcome if the journal has it. Nothing happens if not.
pub(super) fn recall<E: Effect>(
    site: Site<'_>,
    step: u32,
    effect: &E,
    receipt: &mut Receipt,
) -> Result<Option<E::Outcome>> {
    let Some(ledger) = &site.run.ledger else { return Ok(None) };
    let found = find(ledger, site, &entry_for(ledger, site, step, effect), effect)?;
    found.map(|found| reuse(ledger, found, receipt)).transpose()
}

/// As much of an effect's entry as it takes to find an earlier one.
fn entry_for(ledger: &Ledger, site: Site<'_>, step: u32, effect: &impl Effect) -> record::Effect {
    let (kind, hash) = (effect.kind(), hash(&effect.request(site)));
    #[cfg(feature = "test")]
    let hash = super::trial::hash_in_repeat(site, hash);
    let (line, at, once) = (site.run.line(), site.address(), effect.once());
    let entry = record::Effect { kind, line, at, step, hash, once, ..record::Effect::default() };
    record::Effect { owner: Some(ledger.owner(&entry, site.elements())), ..entry }
}

fn masked_request(site: Site<'_>, effect: &impl Effect) -> Value {
    let mut request = serde_json::to_value(effect.request(site)).unwrap_or_default();
    site.run.secrets.mask_json(&mut request);
    request
}

fn find(
    ledger: &Ledger,
    site: Site<'_>,
    wanted: &record::Effect,
    effect: &impl Effect,
) -> Result<Option<Found>> {
    let is_replay = ledger.journal.mode == Mode::Replay;
    let accept = |entry: record::Effect, position: Option<Position>| {
        let is_late_enough = effect.after().is_none_or(|earlier| position > Some(earlier));
        // The plan may have gained its `once` since, but another key makes another call.
        let has_other_key =
            wanted.once.is_some() && entry.once.is_some() && entry.once != wanted.once;
        (is_late_enough && !has_other_key && effect.accepts_model(entry.model.as_deref()))
            .then_some(())?;
        let outcome = restore(&entry, &site.run.secrets)?;
        let is_own = site.run.options.is_later_pass
            && position.is_some_and(|it| ledger.journal.is_recent(it));
        // A failure that a model has read is part of the conversation; the next run tries others again.
        let stands = |error: &Error| {
            let is_retried = site.run.options.retries_transient && error.is_transient();
            is_replay
                || is_own && !is_retried
                || entry.kind == EffectKind::Tool && error.is_for_model()
        };
        outcome.as_ref().err().is_none_or(stands).then_some(Found {
            entry,
            outcome,
            position,
            is_own,
        })
    };
    let sharers = match wanted.kind {
        EffectKind::Model | EffectKind::File => Sharers::AnyRun,
        _ => site.sharers(effect.sharers()),
    };
    match ledger.claim(wanted, sharers, &|entry, position| accept(entry, Some(position)))? {
        // Reading a file uses nothing up, so one entry serves any number.
        None if is_replay && wanted.kind == EffectKind::File => {
            Ok(ledger.journal.with_request(wanted)?.and_then(|entry| accept(entry, None)))
        }
        None if let Some(hash) = effect.version_1_hash(site) => {
            #[cfg(feature = "test")]
            let hash = super::trial::hash_in_repeat(site, hash);
            let record::Effect { kind, line, step, .. } = *wanted;
            let (at, owner) = (wanted.at.clone(), wanted.owner.clone());
            let wanted = record::Effect { kind, line, at, step, hash, owner, ..<_>::default() };
            let accept = |entry: record::Effect, position| {
                accept(Some(entry).filter(|it| it.owner.is_none())?, Some(position))
            };
            ledger.claim(&wanted, effect.sharers(), &accept)
        }
        found => Ok(found),
    }
}

/// A file costs nothing to read again, and an edit to it must be seen.
async fn is_done_again(
    ledger: &Ledger,
    site: Site<'_>,
    effect: &impl Effect,
    Found { entry: found, is_own, .. }: &Found,
) -> bool {
    let refresh = matches!(site.run.scope.responder, Responder::Journal { refresh: true, .. });
    ledger.journal.mode == Mode::Record
        && (found.kind == EffectKind::File
            || refresh && !is_own && effect.is_repeatable(site, found).await)
}

fn reuse<T: serde::de::DeserializeOwned>(
    ledger: &Ledger,
    Found { entry: found, outcome, position, is_own }: Found,
    receipt: &mut Receipt,
) -> Result<T> {
    (receipt.model, receipt.reused) = (found.model, true);
    (receipt.position, receipt.repeated) = (position, is_own);
    (receipt.usage, receipt.cost) = (found.usage, found.cost);
    serde_json::from_value(outcome?).map_err(|error| ledger.journal.unreadable(&error))
}

fn is_refusal_to_start(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Interrupted | ErrorKind::Budget)
}

/// A value without its secrets, and its hash with them if it had any.
pub(crate) fn store(
    value: &impl Serialize,
    secrets: &Secrets,
) -> (Option<Box<RawValue>>, Option<String>) {
    if secrets.is_empty() {
        return (raw(value), None);
    }
    let whole = serde_json::to_value(value).unwrap_or_default();
    let mut masked = whole.clone();
    secrets.mask_json(&mut masked);
    (raw(&masked), (masked != whole).then(|| hash(&whole)))
}

/// An entry's outcome, unless it held secrets that this run does not have.
pub(super) fn restore(entry: &record::Effect, secrets: &Secrets) -> Option<Result<Value>> {
    let text = entry.error.as_ref().or(entry.result.as_ref()).map_or("null", |raw| raw.get());
    let mut value = serde_json::from_str(text).ok()?;
    if let Some(whole) = &entry.unmasked {
        secrets.unmask_json(&mut value);
        (hash(&value) == *whole).then_some(())?;
    }
    Some(match entry.error {
        Some(_) => Err(Error::from_failure(serde_json::from_value(value).ok()?)),
        None => Ok(value),
    })
}

pub(super) fn raw(value: &impl Serialize) -> Option<Box<RawValue>> {
    to_raw_value(value).ok()
}
