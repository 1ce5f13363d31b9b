//! A plan's tests.

use super::{Body, Expr, Local, Type};
use crate::syntax::Span;

#[derive(Debug, Clone, PartialEq)]
pub struct Test {
    pub name: String,
    /// The file of its cases, from the plan's folder.
    pub cases: Option<String>,
    /// The share of its cases that must hold.
    pub pass: f64,
    /// `tools=live`.
    pub is_live: bool,
    /// Each place where it reads `case`.
    pub cells: Vec<Cell>,
    /// The parameters that it gives, each with whether its value reads `case`.
    pub params: Vec<(String, bool)>,
    /// The tools that it stubs.
    pub stubs: Vec<String>,
    /// The `set`s that `inputs` reads.
    pub preparation: Body,
    /// An object of its `params`, `given` and `stubs`, each an object too.
    pub inputs: Expr,
    /// Its `run`s and `assert`s.
    pub checks: Body,
    pub span: Span,
}

/// One reading of `case`. Two of the same column may differ in type.
#[derive(Debug, Clone, PartialEq)]
pub struct Cell {
    /// Its key in the object that the bodies have for `case`.
    pub key: String,
    /// `None` for the whole row.
    pub column: Option<String>,
    /// The type of what it is compared with, if anything.
    pub ty: Option<Type>,
}

/// What both bodies of a test are handed, as their first locals.
impl Test {
    pub const CASE: Local = Local(0);
    pub const PARAMS: Local = Local(1);
    pub const CONTEXT: Local = Local(2);
    pub const OUTPUT: Local = Local(3);
}
