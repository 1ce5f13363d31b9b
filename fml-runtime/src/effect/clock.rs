//! Reading the clock, once for a run.

use std::time::SystemTime;

use serde::Serialize;

use super::{Effect, Receipt, Site, perform};
use crate::error::Result;
use crate::journal::Sharers;
use crate::record::EffectKind;
use crate::record::payload::ClockRequest;

/// When the run began. A resumed run began when the first one did, so that its prompts are the same.
pub(super) async fn read(site: Site<'_>) -> Result<SystemTime> {
    perform(site, 0, Clock, &mut Receipt::default()).await
}

struct Clock;

impl Effect for Clock {
    type Outcome = SystemTime;

    fn kind(&self) -> EffectKind {
        EffectKind::Clock
    }

    fn request(&self, _: Site<'_>) -> impl Serialize {
        ClockRequest {}
    }

    fn sharers(&self) -> Sharers {
        Sharers::SameRun
    }

    async fn run_live(self, _: Site<'_>, _: &mut Receipt) -> Result<SystemTime> {
        Ok(SystemTime::now())
    }
}
