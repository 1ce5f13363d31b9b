//! A run's parameters and outputs that are too large for Temporal, kept beside its journal.

use std::ops::Range;

use serde_json::Value;

use super::messages::{MAX_PAYLOAD, OWN_KEY, Reference};
use crate::error::{Error, ErrorKind, Result};
use crate::journal::{Place, hash};

/// In bytes. Every part but the last is this long.
pub(super) const PART: usize = 256 << 10;

/// Writes `bytes` of what has this hash, from the part `first` on.
pub(super) async fn put(run: &Place, data: &str, first: u64, bytes: &[u8]) -> Result<()> {
    for (number, part) in (first..u64::MAX).zip(bytes.chunks(PART)) {
        if !run.storage.append(&log(run, data), number, part).await {
            return Err(missing(run));
        }
    }
    Ok(())
}

pub(super) async fn get(run: &Place, data: &str, bytes: Range<u64>) -> Result<Vec<u8>> {
    let parts = bytes.start / PART as u64..bytes.end.div_ceil(PART as u64);
    let read = run.storage.read(&log(run, data), parts).await.concat();
    let from_start = read.get((bytes.start % PART as u64) as usize..);
    let wanted = from_start.and_then(|it| it.get(..bytes.end.checked_sub(bytes.start)? as usize));
    wanted.map(<[u8]>::to_vec).ok_or_else(|| missing(run))
}

/// The value itself, or a reference to it.
pub(super) async fn fit(run: &Place, value: Value) -> Result<Value> {
    let text = value.to_string();
    if text.len() <= MAX_PAYLOAD && value.get(OWN_KEY).is_none() {
        return Ok(value);
    }
    let reference = Reference { data: hash(&text), ends: vec![text.len() as u64], lines: None };
    put(run, &reference.data, 0, text.as_bytes()).await.map(|()| reference.json())
}

pub(super) fn missing(run: &Place) -> Error {
    Error::configuration(format!("the store lacks data of the run `{}`", run.id)).with_hint(
        "if the run was removed, give the new one a new id; else give all the same --store",
    )
}

pub(super) fn garbled(error: impl std::fmt::Display) -> Error {
    Error::new(
        ErrorKind::Io,
        format!("a message between client and worker cannot be read: {error}"),
    )
    .with_hint("build the client and the workers with the same fmlc")
}

/// The hash is hashed again, since it comes from outside.
fn log(run: &Place, data: &str) -> String {
    format!("{}-data-{}", run.log, hash(&data))
}
