//! Resolves names and checks types, from a syntax tree to a typed plan.
//!
//! `declare` reads what every block offers the others; `body` then checks what each block does.
//! An error gives `Type::Invalid`, which is compatible with every type, so checking continues.

mod body;
mod cycles;
mod declare;
mod index;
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
use crate::lock::Lock;
use crate::typed::{Parameter, Plan, Types};
use crate::{on_large_stack, syntax};

/// Everything that is known about one plan.
#[derive(Debug, Default)]
pub struct Analysis {
    /// In source order.
    pub diagnostics: Vec<Diagnostic>,
    /// Present unless there is an error.
    pub plan: Option<Plan>,
    /// Empty unless it was asked for.
    pub index: Index,
}

/// Parses and checks a plan, and indexes its names for an editor.
pub fn analyze(source: &str, files: Files) -> Analysis {
    on_large_stack(|| run(source, files, Some(Index::default())))
}

/// Parses and checks a plan.
pub fn check(source: &str, files: Files) -> Analysis {
    on_large_stack(|| run(source, files, None))
}

/// The checker's mutable state.
struct Checker<'a> {
    report: Report<'a>,
    types: Types,
    parameters: Vec<Parameter>,
    features: BTreeSet<&'static str>,
    used_fields: UsedFields,
    /// How many expressions have been checked, against `limits::EXPRESSIONS`.
    expressions: usize,
    /// Whether a limit on expressions has been reported.
    too_large: bool,
}

fn run(source: &str, files: Files, index: Option<Index>) -> Analysis {
    let (file, diagnostics) = syntax::parse(source);
    let mut checker = Checker {
        report: Report::new(source, diagnostics, index),
        types: Types::default(),
        parameters: Vec::new(),
        features: BTreeSet::new(),
        used_fields: UsedFields::default(),
        expressions: 0,
        too_large: false,
    };
    let lock = Lock::load(files).unwrap_or_else(|error| {
        checker.report.push(error);
        None
    });
    let declared = declare::declare(&mut checker, &file, lock.as_ref());
    let (prelude, sessions) = body::check(&mut checker, &declared);
    let (diagnostics, index) = checker.report.finish();
    let plan = (!diagnostics.iter().any(Diagnostic::is_error)).then(|| Plan {
        types: checker.types,
        parameters: checker.parameters,
        prelude,
        sessions,
        outputs: declared.outputs.iter().map(|output| output.typed.clone()).collect(),
        requires: declared.requires,
        tools: declared.signatures.blocks,
        transformers: declared.transformers,
        features: checker.features,
    });
    Analysis { diagnostics, plan, index }
}
