//! What compiled FML plans link: model providers, tools, scheduling and the journal.
//!
//! A plan embedded with `fml_macros::include_fml!` runs on a [`Runtime`]. Its [`Builder`] takes
//! [models](model) of your own, Rust functions as tools, a listener for [`Event`]s and a journal,
//! and a [scope](Runtime::scope) gives each caller its own.
//! A run that fails gives an [`Error`], which holds the outputs that were finished.
//!
//! Types and traits of serde 1, serde_json 1 and schemars 1 are part of this interface, and so is
//! `Stream` of futures 0.3.

#[doc(hidden)]
pub mod generated;

pub mod model;
pub mod store;

mod backoff;
#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "cli")]
mod durable;
mod effect;
mod env;
mod error;
mod file;
mod journal;
mod net;
mod outline;
mod plan;
#[cfg(feature = "postgres")]
mod postgres;
mod record;
mod resource;
mod runtime;
mod schema;
mod secret;
#[cfg(feature = "serve")]
mod serve;
mod sort;
mod suggest;
#[cfg(feature = "cli")]
mod table;
#[cfg(feature = "temporal")]
mod temporal;
mod tool;
mod value;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// For a plan's values of type `any`, and a tool's arguments and results.
pub use serde_json;

pub use self::effect::{Event, EventKind};
pub use self::error::{Error, ErrorKind};
pub use self::file::File;
pub use self::record::SessionState;
pub use self::record::{Pending, PendingKind};
pub use self::runtime::{Builder, Partials, Runtime};
pub use self::tool::{Abort, Tool, ToolContext};

/// No lock here guards a state that a panic could leave half changed.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
