//! What compiled FML plans link.

#[doc(hidden)]
pub mod generated;

mod plan;
