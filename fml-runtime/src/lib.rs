//! What compiled FML plans link.

#[doc(hidden)]
pub mod generated;

pub mod model;

mod env;
mod net;
mod plan;
mod schema;
mod stop;
mod value;
