//! The journal's format, and the plain data that events and errors share with it.
//! `docs/journal.md` describes the format, which is kept for good.
//!
//! `fmlc report` compiles this folder too, so it imports nothing else of this crate.

mod address;
mod batch;
mod cost;
mod effect;
mod entry;
mod failure;
mod generation;
mod lines;
pub(crate) mod payload;
// Its users are behind several features, and the report.
#[allow(dead_code)]
pub(crate) mod stored;
mod usage;
mod waiting;

pub(crate) use self::address::{Address, Segment};
pub(crate) use self::batch::{BatchIntent, BatchOutcome};
pub(crate) use self::cost::Cost;
pub(crate) use self::effect::{Digest, Effect, EffectKind, InnerCall, Owner, Piece};
pub use self::entry::SessionState;
pub(crate) use self::entry::{
    Attempt, Entry, FailedItem, Offer, PlanNote, Reuse, RunNote, SessionEnd, SessionNote, Text,
};
pub use self::failure::ErrorKind;
pub(crate) use self::failure::{Failure, Severity};
pub use self::generation::{Generation, Reasoning};
pub(crate) use self::lines::{Extent, HEADER, ReadError, VERSION, read_lines};
pub use self::usage::Usage;
pub(crate) use self::waiting::{Answer, Wait};
pub use self::waiting::{Pending, PendingKind};
