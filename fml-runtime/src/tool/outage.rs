//! Faults of the machinery behind a tool, and waiting for it to come back.

use std::fmt;
use std::time::Duration;

use crate::backoff::Backoff;

/// How long after a server was lost its calls still wait for it.
pub(super) const MAX_WAIT: Duration = Duration::from_secs(10);
pub(super) const BACKOFF: Backoff =
    Backoff::new(Duration::from_millis(100), Duration::from_secs(5));

/// A failure that is not the tool's answer: its server is dead, or out of reach.
#[derive(Debug)]
pub(super) struct Outage(pub(super) String);

impl fmt::Display for Outage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Outage {}
