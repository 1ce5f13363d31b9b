//! Tests of the compiler and of the `fmlc` command: one binary, with a module for each topic.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

#[allow(dead_code)]
#[path = "../../../tests/src/folder.rs"]
mod folder;
mod support;

mod checking;
mod command;
mod editor;
mod format;
mod graph;
mod lsp;
mod manual;
mod syntax;
