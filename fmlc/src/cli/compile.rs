//! The step that `build`, `run` and `emit` begin with.

use anyhow::{Result, bail};
use fmlc::compile::Program;
use fmlc::plan_file::PlanFile;

use crate::output::{diagnostics, tally};

/// A plan that compiled.
pub struct Compiled {
    pub program: Program,
    pub has_warnings: bool,
}

/// Compiles a plan and prints its diagnostics.
pub fn compile(plan: &PlanFile, main: bool) -> Result<Compiled> {
    let compilation = plan.compile(main);
    diagnostics(plan, &compilation.diagnostics);
    let Some(program) = compilation.program else {
        bail!("`{}` has {}", plan.path.display(), tally(&compilation.diagnostics));
    };
    Ok(Compiled { program, has_warnings: !compilation.diagnostics.is_empty() })
}
