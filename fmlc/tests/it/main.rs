//! Tests of the compiler and of the `fmlc` command: one binary, with a module for each topic.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]
#![allow(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]

#[allow(dead_code)]
#[path = "../../../tests/src/folder.rs"]
mod folder;

mod architecture;
mod support;

mod advice;
mod building;
mod checking;
mod command;
mod composing;
mod editor;
mod files;
mod format;
mod golden;
mod graph;
mod limits;
mod lock;
mod lsp;
mod manual;
mod real_model;
mod report;
mod signatures;
mod streaming;
mod syntax;
mod testing;
mod triggers;
mod unions;
