//! The end-to-end tests: one binary, with a module for each topic.

mod compose;
mod fleet;
mod journal;
mod models;
mod run;
mod scopes;
mod serve;
mod stores;
mod streams;
mod support;
mod tables;
mod testing;
mod tools;
mod typed;
mod waiting;
