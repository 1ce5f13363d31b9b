//! Effects under a journal: reused if it has them, and else written to it before they are used.

use std::time::SystemTime;

use serde::Serialize;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::difference::missing;
use super::{Effect, Receipt, Site};
use crate::error::{Error, ErrorKind, Result};
use crate::journal::{Entry, Journal, Kind, Mode, hash, timestamp};
use crate::secret::Secrets;

pub(super) async fn perform<E: Effect>(
    journal: &Journal,
    site: Site<'_>,
    step: u32,
    effect: E,
    receipt: &mut Receipt,
) -> Result<E::Outcome> {
    let (secrets, kind) = (&site.run.secrets, effect.kind());
    let mut request = effect.describe(site);
    let mut entry = Entry { step: Some(step), hash: Some(hash(&request)), ..site.entry(kind) };
    secrets.mask_json(&mut request);

    let found = journal.find(&entry, &mut |found| {
        let outcome =
            effect.accepts_model(found.model.as_deref()).then(|| restore(found, secrets))??;
        let is_reusable = match &outcome {
            Ok(_) => true,
            // A failure that a model has read is part of the conversation; others are tried again.
            Err(error) => {
                journal.mode == Mode::Replay || kind == Kind::Tool && error.is_for_model()
            }
        };
        is_reusable.then(|| (outcome, found.model.clone()))
    })?;
    // A file costs nothing to read again, and an edit to it must be seen.
    let known_file = match found {
        Some((outcome, _)) if kind == Kind::File && journal.mode == Mode::Record => outcome.ok(),
        Some((outcome, model)) => {
            (receipt.model, receipt.reused) = (model, true);
            return serde_json::from_value(outcome?).map_err(|error| journal.unreadable(&error));
        }
        None if journal.mode == Mode::Replay => return Err(missing(journal, entry, &request)),
        None => None,
    };

    entry.request = raw(&request);
    drop(request);
    let started = SystemTime::now();
    let outcome = effect.happen(site, receipt).await;
    match &outcome {
        Ok(outcome) if known_file.is_some() && known_file == serde_json::to_value(outcome).ok() => {
        }
        // It was never sent.
        Err(error) if receipt.sent.is_none() && is_refusal_to_start(error) => {}
        _ => {
            match &outcome {
                Ok(outcome) => (entry.result, entry.unmasked) = store(outcome, secrets),
                Err(error) => (entry.error, entry.unmasked) = store(error, secrets),
            }
            entry.started = Some(timestamp(receipt.sent.unwrap_or(started)));
            entry.ended = Some(timestamp(SystemTime::now()));
            (entry.model, entry.usage) = (receipt.model.clone(), receipt.usage);
            entry.retries = Some(receipt.retries).filter(|retries| *retries > 0);
            journal.append(&entry)?;
        }
    }
    outcome
}

fn is_refusal_to_start(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Interrupted | ErrorKind::Budget)
}

/// A value without its secrets, and its hash with them if it had any.
fn store(value: &impl Serialize, secrets: &Secrets) -> (Option<Box<RawValue>>, Option<String>) {
    if secrets.is_empty() {
        return (raw(value), None);
    }
    let whole = serde_json::to_value(value).unwrap_or_default();
    let mut masked = whole.clone();
    secrets.mask_json(&mut masked);
    (raw(&masked), (masked != whole).then(|| hash(&whole)))
}

/// An entry's outcome, unless it held secrets that this run does not have.
fn restore(entry: &Entry, secrets: &Secrets) -> Option<Result<Value>> {
    let text = entry.error.as_ref().or(entry.result.as_ref()).map_or("null", |raw| raw.get());
    let mut value = serde_json::from_str(text).ok()?;
    if let Some(whole) = &entry.unmasked {
        secrets.unmask_json(&mut value);
        (hash(&value) == *whole).then_some(())?;
    }
    Some(if entry.error.is_some() { Err(Error::from_record(value).ok()?) } else { Ok(value) })
}

pub(super) fn raw(value: &impl Serialize) -> Option<Box<RawValue>> {
    to_raw_value(value).ok()
}
