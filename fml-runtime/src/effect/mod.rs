//! The seam that every effect passes: model requests, tool calls, files and the clock, and before
//! them the search for models, tools and resources.
//!
//! An effect is known by its [`Site`], its kind and its request. A scope's [`Responder`] decides
//! whether it really happens, is taken from a journal or is made up. Nothing above this module
//! can tell which.

#[cfg(feature = "cli")]
mod batches;
mod call_check;
mod clock;
#[cfg(feature = "cli")]
mod deferred;
mod difference;
mod event;
mod feed;
mod file;
pub(crate) mod fingerprint;
mod guarded;
pub(crate) mod journaled;
mod model;
mod notes;
mod partial;
pub(crate) mod question;
mod run;
mod scope;
mod script;
mod sequence;
mod setup;
mod site;
pub(crate) mod spans;
mod stopwatch;
mod tool;
#[cfg(feature = "test")]
mod trial;
mod warnings;

use std::time::SystemTime;

use serde::Serialize;
use serde::de::DeserializeOwned;

#[cfg(feature = "cli")]
pub(crate) use self::batches::Exchange;
pub(crate) use self::event::Listener;
pub use self::event::{Event, EventKind};
#[cfg(feature = "cli")]
pub(crate) use self::feed::Entry;
pub(crate) use self::feed::Feed;
pub(crate) use self::model::Answer;
pub(crate) use self::run::{Nesting, RunContext, RunOptions};
pub(crate) use self::scope::{Responder, Scope, Settings};
pub(crate) use self::sequence::Effects;
pub(crate) use self::setup::{SessionSetup, Setup};
pub(crate) use self::site::{Items, Site};
pub(crate) use self::stopwatch::Stopwatch;
pub use self::tool::{Arguments, constant, guarded};
#[cfg(feature = "test")]
pub(crate) use self::trial::Trial;
pub use self::warnings::{Blank, Warnings};
use crate::error::{Error, Result};
use crate::journal::{Position, Sharers};
use crate::record::{self, EffectKind, Usage};

/// Something that a plan asks of the world.
trait Effect: Sized + Send + Sync {
    type Outcome: Serialize + DeserializeOwned + Send;

    fn kind(&self) -> EffectKind;

    /// All that decides its outcome, as the journal holds it and hashes it.
    fn request(&self, site: Site<'_>) -> impl Serialize;

    /// The hash that an entry of version 1 would have for it, if that is another.
    fn version_1_hash(&self, _: Site<'_>) -> Option<String> {
        None
    }

    fn sharers(&self) -> Sharers {
        Sharers::AnyRun
    }

    /// The entry that any which is reused for it must be later than.
    fn after(&self) -> Option<Position> {
        None
    }

    /// The hash of its `once` key.
    fn once(&self) -> Option<String> {
        None
    }

    /// Whether it must not happen side by side with an equal one, or with one of the same key.
    fn is_exclusive(&self) -> bool {
        false
    }

    /// Whether an answer of this model counts as its outcome.
    fn accepts_model(&self, _model: Option<&str>) -> bool {
        true
    }

    /// Whether `--refresh` makes it again, in place of this entry.
    fn is_repeatable(&self, _: Site<'_>, _: &record::Effect) -> impl Future<Output = bool> + Send {
        async { false }
    }

    /// Makes it happen.
    fn run_live(
        self,
        site: Site<'_>,
        receipt: &mut Receipt,
    ) -> impl Future<Output = Result<Self::Outcome>> + Send;

    /// Its outcome in a dry run; `None` if it happens all the same.
    fn dry_outcome(&self) -> Option<Self::Outcome> {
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
    cost: Option<f64>,
    retries: u32,
    /// Whether a script made a call that can be repeated.
    repeatable: bool,
    /// The calls that a script finished.
    calls: Vec<record::InnerCall>,
    /// The question whose answer it has used up.
    ticket: Option<String>,
    /// Where its entry is.
    position: Option<Position>,
    reused: bool,
    /// Whether it is reused from an earlier pass of the same run, and so has been reported.
    repeated: bool,
    is_placeholder: bool,
}

async fn perform<E: Effect>(
    site: Site<'_>,
    step: u32,
    effect: E,
    receipt: &mut Receipt,
) -> Result<E::Outcome> {
    if site.is_stopping() {
        return Err(Error::interrupted());
    }
    match (&site.run.ledger, &site.run.scope.responder) {
        // Boxed, so that runs with no journal do not carry its state.
        (Some(ledger), _) => {
            Box::pin(journaled::perform(ledger, site, step, effect, receipt)).await
        }
        (None, Responder::Dry) if let Some(outcome) = effect.dry_outcome() => {
            receipt.is_placeholder = true;
            Ok(outcome)
        }
        (None, _) => effect.run_live(site, receipt).await,
    }
}
