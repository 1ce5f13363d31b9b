//! A job as a workflow's input.

use serde_json::{Value, json};

use super::{Client, Job};
use crate::error::Result;
use crate::journal::hash;
use crate::temporal::messages::{OWN_KEY, Reference};

/// However long a batch is, its history stays far under Temporal's limit, and its heartbeats few.
const MAX_SLICES: usize = 256;
/// A slice's requests go to a provider together, so a deferred batch has few.
const DEFERRED_SLICE: usize = 5000;
/// In bytes. A history has the parameters once for each pass.
const MAX_INLINE: usize = 256 << 10;

pub(super) struct Prepared {
    pub input: Value,
    /// What must be in the store first, if the input is a reference.
    pub text: String,
}

impl Client {
    /// `None` for a job that brings no input.
    pub(super) async fn prepare(&self, job: Job, defers: bool) -> Result<Option<Prepared>> {
        let (mut text, mut ends) = (String::new(), Vec::new());
        let lines = match job {
            Job::AsStarted => return Ok(None),
            Job::One(mut params) => {
                self.seal(&mut [&mut params]).await?;
                text = params.to_string();
                if text.len() <= MAX_INLINE && params.get(OWN_KEY).is_none() {
                    return Ok(Some(Prepared { input: params, text: String::new() }));
                }
                ends.push(text.len() as u64);
                None
            }
            Job::Batch(mut lines) => {
                self.seal(
                    &mut lines.iter_mut().flatten().map(|(_, params)| params).collect::<Vec<_>>(),
                )
                .await?;
                let size =
                    lines.len().div_ceil(MAX_SLICES).max(if defers { DEFERRED_SLICE } else { 1 });
                for slice in lines.chunks(size) {
                    text += &json!(Vec::from_iter(slice.iter().flatten())).to_string();
                    ends.push(text.len() as u64);
                }
                Some(lines.len() as u64)
            }
        };
        Ok(Some(Prepared { input: Reference { data: hash(&text), ends, lines }.json(), text }))
    }
}
