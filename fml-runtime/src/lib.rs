//! What compiled FML plans link.

#[doc(hidden)]
pub mod generated;

mod env;
mod plan;
mod schema;
mod stop;
mod value;
