//! The end-to-end tests: one binary, with a module for each topic.

mod support;
