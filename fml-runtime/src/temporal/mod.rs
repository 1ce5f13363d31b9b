//! Runs on Temporal. The workflow is the same for every plan: it runs the plan as an activity over
//! its journal in the store, and while that waits, waits for an answer or a timer.
//!
//! A client talks only to Temporal. What it needs of the store, it asks of the workers' `store_proxy`.
//!
//! What the SDK's macros touch must be `pub`, though no other crate can reach it.

mod client;
mod data;
mod messages;
mod pass;
mod registration;
mod server;
mod store_proxy;
mod worker;
mod workflow;

pub(crate) use self::client::{Client, Job};
pub(crate) use self::messages::{ForwardedOptions, types_of};
pub(crate) use self::server::{Notes, Server};
pub(crate) use self::worker::work;
