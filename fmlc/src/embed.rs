//! A plan as a module of the user's crate, for build scripts.

#![allow(clippy::disallowed_macros, clippy::disallowed_methods)]

use std::path::{Path, PathBuf};
use std::{env, fmt, fs};

use quote::quote;

use crate::compile::{Program, pretty};
use crate::generate::names::module_name;
use crate::plan_file::PlanFile;

/// Compiles a plan from a build script, and gives the path of the file that it wrote.
///
/// The file is `$OUT_DIR/NAME.rs` and holds `pub mod NAME`, where `NAME` is the plan's file name
/// in snake case. `plan` is relative to `Cargo.toml`. Cargo shows the plan's warnings, and runs
/// the script again when the plan, a file that it imports or runs, or a lock changes.
///
/// ```no_run
/// // build.rs
/// fn main() -> Result<(), fmlc::BuildError> {
///     fmlc::build_plan("plans/triage.fml")?;
///     Ok(())
/// }
/// ```
///
/// The crate then says `include!(concat!(env!("OUT_DIR"), "/triage.rs"));`.
///
/// # Errors
/// If the plan has a mistake or cannot be read, or the caller is not a build script.
pub fn build_plan(plan: impl AsRef<Path>) -> Result<PathBuf, BuildError> {
    let folder = env::var_os("OUT_DIR")
        .ok_or_else(|| BuildError("OUT_DIR is not set: call this from a build script".into()))?;
    println!("cargo::rerun-if-changed={}", plan.as_ref().display());
    let plan = PlanFile::read(plan.as_ref()).map_err(|error| BuildError(error.to_string()))?;
    // A file that does not exist is not named: cargo would run the script on every build.
    for (path, _) in plan.dependencies() {
        println!("cargo::rerun-if-changed={}", path.display());
    }
    let compilation = plan.compile(false);
    let rendered = plan.render(&compilation.diagnostics, |renderer, each| renderer.plain(each));
    let Some(Program { tokens, .. }) = compilation.program else {
        return Err(BuildError(rendered.join("\n\n")));
    };
    for line in rendered.iter().flat_map(|warning| warning.lines()) {
        println!("cargo::warning={line}");
    }

    let name = module_name(&plan.name());
    let path = Path::new(&folder).join(format!("{}.rs", name.to_string().trim_start_matches("r#")));
    fs::write(&path, pretty(&quote! { pub mod #name { #tokens } }))
        .map_err(|error| BuildError(format!("cannot write `{}`: {error}", path.display())))?;
    Ok(path)
}

/// Why [`build_plan`] failed. It prints as the compiler's diagnostics, with their excerpts.
pub struct BuildError(String);

impl fmt::Display for BuildError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// For people too, since `main` and `unwrap` print an error this way.
impl fmt::Debug for BuildError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "\n{self}")
    }
}

impl std::error::Error for BuildError {}
