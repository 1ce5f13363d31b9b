//! From generated Rust to a binary: a cargo project, built in a cache that all plans share.

mod back_ends;
mod cache;
mod cargo;
mod progress;
mod project;
mod runtime;

pub use back_ends::BackEnds;
pub use cache::Cache;
pub use cargo::Settings;
pub use project::{Feature, Project};

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

/// A short name for `content`, the same in every run of this program.
fn digest(content: impl Hash) -> String {
    format!("{:016x}", BuildHasherDefault::<DefaultHasher>::new().hash_one(content))
}
