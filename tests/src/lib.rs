//! Scripted servers and helpers for the end-to-end tests.

pub mod model_server;
pub mod parrot;

mod folder;
mod shop;

pub use folder::{Folder, Outcome};
pub use shop::Shop;

/// A module for each `tests/plans/AREA/NAME.fml`, as `plans::AREA::NAME`.
pub mod plans {
    include!(concat!(env!("OUT_DIR"), "/plans.rs"));
}

/// The Rust in `tests/golden/`, here to be compiled and linted.
pub mod golden {
    include!(concat!(env!("OUT_DIR"), "/golden.rs"));
}
