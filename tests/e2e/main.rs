//! The end-to-end tests: one binary, with a module for each topic.

mod models;
mod run;
mod serve;
mod support;
mod tools;
mod typed;
