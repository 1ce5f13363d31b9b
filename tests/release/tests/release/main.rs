//! What was written against the first release, or stored by it. See `README.md`.

mod flags;
mod generated;
mod interface;
mod journals;
mod library;
mod scenarios;
mod world;
