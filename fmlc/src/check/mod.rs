//! Resolves names and checks types, from a syntax tree to a typed plan.
//!
//! Files are checked one by one, each after those that it names. `declare` reads what every block offers the others; `body` then checks what each block does.
//! An error gives `Type::Invalid`, which is compatible with every type, so checking continues.

mod body;
mod cycles;
mod declare;
mod files;
mod index;
mod inferred;
pub mod limits;
mod literals;
mod report;
mod unify;
mod used_fields;

use std::collections::BTreeSet;

pub use index::{Index, Symbol, SymbolKind};
use report::Report;
use used_fields::UsedFields;

use crate::diagnostic::Diagnostic;
use crate::loader::Files;
use crate::on_large_stack;
use crate::sources::{self, Sources, Tests};
use crate::typed::{Parameter, Project, StructId, Types};

/// Everything that is known about one plan.
#[derive(Debug, Default)]
pub struct Analysis {
    /// In source order.
    pub diagnostics: Vec<Diagnostic>,
    /// Present unless there is an error.
    pub project: Option<Project>,
    /// The files that every span is a place in.
    pub sources: Sources,
    /// Empty unless it was asked for.
    pub index: Index,
}

/// Parses and checks a plan, and indexes its names for an editor.
pub fn analyze(source: &str, files: Files) -> Analysis {
    analyze_with(source, files, &[])
}

/// The same, together with the plans at the paths `others`.
pub fn analyze_with(source: &str, files: Files, others: &[String]) -> Analysis {
    on_large_stack(|| run(source, files, others, Purpose::Editor))
}

/// Parses and checks a plan, or a file that only declares things for plans to import.
pub fn check(source: &str, files: Files) -> Analysis {
    on_large_stack(|| run(source, files, &[], Purpose::Check))
}

/// Parses and checks plans that are to be run: this one, and those at the paths `others`.
pub fn check_plans(source: &str, files: Files, others: &[String]) -> Analysis {
    on_large_stack(|| run(source, files, others, Purpose::Compile))
}

/// The same as if they had no tests, and so without the plans that only those run.
pub(crate) fn check_without_tests(source: &str, files: Files, others: &[String]) -> Analysis {
    on_large_stack(|| run(source, files, others, Purpose::Ship))
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Editor,
    Check,
    Compile,
    /// To compile what is left without the tests.
    Ship,
}

/// The checker's mutable state.
struct Checker<'a> {
    report: Report<'a>,
    types: Types,
    /// Those of the plan that is being checked.
    params: StructId,
    parameters: Vec<Parameter>,
    features: BTreeSet<&'static str>,
    /// Whether the plan that is being checked has a `require`.
    has_require: bool,
    used_fields: UsedFields,
    /// How many expressions have been checked, against `limits::EXPRESSIONS`.
    expressions: usize,
    /// Whether a limit on expressions has been reported.
    too_large: bool,
}

fn run(source: &str, files: Files, others: &[String], purpose: Purpose) -> Analysis {
    let tests = if purpose == Purpose::Ship { Tests::Dropped } else { Tests::Kept };
    let mut loaded = sources::load(source, files, others, tests);
    let diagnostics = std::mem::take(&mut loaded.diagnostics);
    let index = (purpose == Purpose::Editor).then(Index::default);
    let mut checker = Checker {
        report: Report::new(loaded.sources.text(), diagnostics, index),
        types: Types::default(),
        params: StructId::default(),
        parameters: Vec::new(),
        features: BTreeSet::new(),
        has_require: false,
        used_fields: UsedFields::default(),
        expressions: 0,
        too_large: false,
    };
    let modules = files::check(&mut checker, &loaded, files.loader, purpose);
    declare::check_recursion(&mut checker);
    let Checker { report, types, features, .. } = checker;
    let (diagnostics, index) = report.finish();
    let is_valid = !diagnostics.iter().any(Diagnostic::is_error);
    let project = is_valid.then_some(Project { types, modules, roots: loaded.roots, features });
    Analysis { diagnostics, project, sources: loaded.sources, index }
}
