//! The seam that every effect passes: model requests, tool calls, file reads and the clock.
//!
//! An effect is known by its [`Site`], its kind and its step. [`perform`] decides whether it really
//! happens, is taken from a journal or is pretended; nothing above it can tell which.

mod clock;
mod difference;
mod file;
mod model;
mod notes;
mod recorded;
mod script;
mod sequence;
mod site;
mod tool;

use std::time::SystemTime;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub(crate) use self::clock::clock;
pub(crate) use self::model::Answer;
pub(crate) use self::notes::{note_failed_item, note_plan, note_session, offer};
pub(crate) use self::sequence::Effects;
pub(crate) use self::site::Site;
use crate::error::{Error, Result};
use crate::journal::{self, Journal, Kind};
use crate::model::Usage;

/// What a runtime does with effects.
pub(crate) enum Mode {
    Live,
    Dry,
    Journal(Journal),
}

impl Mode {
    /// Whether models and tools may be reached.
    pub(crate) fn is_live(&self) -> bool {
        !matches!(self, Self::Dry) && !self.is_replay()
    }

    pub(crate) fn is_replay(&self) -> bool {
        self.journal().is_some_and(|journal| journal.mode == journal::Mode::Replay)
    }

    pub(crate) fn journal(&self) -> Option<&Journal> {
        if let Self::Journal(journal) = self { Some(journal) } else { None }
    }
}

/// Something that a plan asks of the world.
trait Effect: Sized + Send {
    type Outcome: Serialize + DeserializeOwned + Send;

    fn kind(&self) -> Kind;

    /// All that decides its outcome, as the journal holds it and hashes it.
    fn describe(&self, site: Site<'_>) -> Value;

    /// Whether an answer of this model counts as its outcome.
    fn accepts_model(&self, _model: Option<&str>) -> bool {
        true
    }

    /// Makes it happen.
    fn happen(
        self,
        site: Site<'_>,
        receipt: &mut Receipt,
    ) -> impl Future<Output = Result<Self::Outcome>> + Send;

    /// Its outcome in a dry run; `None` if it happens all the same.
    fn pretend(&self) -> Option<Self::Outcome> {
        None
    }
}

/// What is known of an effect besides its outcome.
#[derive(Default)]
struct Receipt {
    /// When it left the queue, if it had to wait in one.
    sent: Option<SystemTime>,
    model: Option<String>,
    usage: Option<Usage>,
    retries: u32,
    reused: bool,
}

async fn perform<E: Effect>(
    site: Site<'_>,
    step: u32,
    effect: E,
    receipt: &mut Receipt,
) -> Result<E::Outcome> {
    if site.run.stop.is_set() {
        return Err(Error::interrupted());
    }
    match &site.run.runtime.0.mode {
        // Boxed, so that runs with no journal do not carry its state.
        Mode::Journal(journal) => {
            Box::pin(recorded::perform(journal, site, step, effect, receipt)).await
        }
        Mode::Dry if let Some(outcome) = effect.pretend() => Ok(outcome),
        Mode::Dry | Mode::Live => effect.happen(site, receipt).await,
    }
}
