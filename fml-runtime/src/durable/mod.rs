//! Runs that are kept in a store, for the command line, the service and the workers alike.

pub(crate) mod catalog;
#[cfg(feature = "postgres")]
pub(crate) mod exporter;
#[cfg(feature = "__durable")]
mod result;
#[cfg(feature = "__durable")]
mod seal;
mod stored_run;

#[cfg(feature = "__durable")]
pub(crate) use self::seal::Seal;
pub(crate) use self::stored_run::{StoredRun, check_plan, check_request, request_for};
