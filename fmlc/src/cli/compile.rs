//! The step that `build`, `run`, `test` and `emit` begin with.

use anyhow::{Result, bail};
use fmlc::compile::{Compilation, Program};
use fmlc::plan_file::PlanFile;

use crate::output::{diagnostics, tally};

/// A plan that compiled.
pub struct Compiled {
    pub program: Program,
    pub has_warnings: bool,
}

/// Compiles a plan and prints its diagnostics.
pub fn compile(plan: &PlanFile, main: bool) -> Result<Compiled> {
    report(plan, plan.compile(main))
}

/// The same with its tests, and with no `main`.
pub fn compile_with_tests(plan: &PlanFile) -> Result<Compiled> {
    report(plan, plan.compile_with_tests(false))
}

fn report(plan: &PlanFile, compilation: Compilation) -> Result<Compiled> {
    diagnostics(plan, &compilation.diagnostics);
    let Some(program) = compilation.program else {
        bail!("`{}` has {}", plan.path.display(), tally(&compilation.diagnostics));
    };
    Ok(Compiled { program, has_warnings: !compilation.diagnostics.is_empty() })
}
