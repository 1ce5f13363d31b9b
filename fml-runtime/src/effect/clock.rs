//! Reading the clock, once for a run.

use std::time::SystemTime;

use serde_json::{Value, json};

use super::{Effect, Receipt, Site, perform};
use crate::error::Result;
use crate::journal::Kind;

/// When the run began. A resumed run began when the first one did, so that its prompts are the same.
pub(crate) async fn clock(site: Site<'_>) -> Result<SystemTime> {
    perform(site, 0, Clock, &mut Receipt::default()).await
}

struct Clock;

impl Effect for Clock {
    type Outcome = SystemTime;

    fn kind(&self) -> Kind {
        Kind::Clock
    }

    fn describe(&self, _: Site<'_>) -> Value {
        json!({})
    }

    async fn happen(self, _: Site<'_>, _: &mut Receipt) -> Result<SystemTime> {
        Ok(SystemTime::now())
    }
}
