//! The cargo project around a plan's Rust.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Result, bail};
use clap::ValueEnum;
use fmlc::compile::Program;
use heck::ToKebabCase;

use super::{BackEnds, runtime};
use crate::files;

/// The first line of a manifest that we wrote, and so may replace.
const MARK: &str = "# Written by fmlc. Emitting the plan again replaces this project.";
const RUNTIME_FOLDER: &str = "fml-runtime";
/// The name of the package in the cache.
pub(super) const PACKAGE: &str = "fml-plan";
/// The variable through which cargo is told which source it builds.
pub(super) const SOURCE_VARIABLE: &str = "FMLC_SOURCE";
/// Optimising the `Deserialize` of a wider struct takes minutes, so past this only the runtime is.
const MAX_OPTIMISED_FIELDS: usize = 50;

/// A part of the runtime that no plan's text asks for.
#[derive(Debug, Clone, Copy, Hash, ValueEnum)]
pub enum Feature {
    /// `--serve` and `--mcp`
    Serve,
    /// Export of traces over OTLP
    Otel,
    /// PostgreSQL as a `--store`
    Postgres,
    /// `--temporal` and `--worker`
    Temporal,
}

/// A plan's `main.rs`, and the features of the runtime that it links.
#[derive(Hash)]
pub struct Project {
    pub(super) main: String,
    features: BTreeSet<&'static str>,
    /// Those that the user asked for, which no file of tools takes away.
    extras: Vec<&'static str>,
    is_wide: bool,
}

impl Project {
    pub fn new(program: &Program, extras: &[Feature]) -> Self {
        let extras = extras.iter().map(|feature| match feature {
            Feature::Serve => "serve",
            Feature::Otel => "otel",
            Feature::Postgres => "postgres",
            Feature::Temporal => "temporal",
        });
        let features = program.features.iter().copied().chain(["cli"]).collect();
        let is_wide = program.max_fields > MAX_OPTIMISED_FIELDS;
        let project = Self { main: program.pretty(), features, extras: extras.collect(), is_wide };
        project.with_only(&BackEnds::all())
    }

    /// For a binary that will be given no other file of tools than the one with these.
    pub fn with_only(mut self, back_ends: &BackEnds) -> Self {
        back_ends.restrict(&mut self.features);
        self
    }

    /// The program behind `fmlc lock`. Its features are those of a plan with tools, so that the two
    /// share a build of the runtime.
    pub fn lister() -> Self {
        let main =
            "fn main() -> std::process::ExitCode { fml_runtime::generated::list_tools() }".into();
        Self { main, features: ["cli", "tools"].into(), extras: Vec::new(), is_wide: false }
    }

    /// The program that reads a run from PostgreSQL for `fmlc report`, with the same features.
    pub fn exporter() -> Self {
        let main =
            "fn main() -> std::process::ExitCode { fml_runtime::generated::export_run() }".into();
        Self { main, ..Self::lister() }
    }

    /// Writes a project for the user to keep. It replaces nothing but an earlier export.
    pub fn export(&self, plan: &str, folder: &Path) -> Result<()> {
        let is_ours =
            fs::read(folder.join("Cargo.toml")).is_ok_and(|it| it.starts_with(MARK.as_bytes()));
        let paths =
            ["Cargo.toml", "Cargo.lock", "src/main.rs", RUNTIME_FOLDER].map(|it| folder.join(it));
        if !is_ours && let Some(path) = paths.iter().find(|path| path.exists()) {
            bail!("`{}` was not written by fmlc; give `--crate` a new folder", path.display());
        }
        files::write(&folder.join("Cargo.toml"), self.manifest(&package_name(plan), ""))?;
        files::write(&folder.join("Cargo.lock"), runtime::lock_file())?;
        files::write(&folder.join("src/main.rs"), &self.main)?;
        runtime::unpack(&folder.join(RUNTIME_FOLDER))
    }

    /// Makes the cache's project into this one, and leaves alone what cargo need not look at again.
    pub(super) fn stage(&self, folder: &Path) -> Result<()> {
        let manifest = self.manifest(PACKAGE, include_str!("shared.toml"));
        let manifest_path = folder.join("Cargo.toml");
        // The manifest comes last, so a folder that has one is whole.
        let old = fs::read_to_string(&manifest_path).ok();
        if old.is_none() {
            runtime::unpack(&folder.join(RUNTIME_FOLDER))?;
        }
        if old.as_ref() != Some(&manifest) {
            files::write(&folder.join("Cargo.lock"), runtime::lock_file())?;
            files::write(&manifest_path, manifest)?;
        }
        // Cargo tells a changed file by its time, which a coarse clock hides. It also compares the
        // variables that a crate reads, and those it cannot miss.
        let main = format!("{}\nconst _: &str = ::std::env!(\"{SOURCE_VARIABLE}\");\n", self.main);
        let main_path = folder.join("src/main.rs");
        if fs::read_to_string(&main_path).ok().as_ref() != Some(&main) {
            files::write(&main_path, main)?;
        }
        Ok(())
    }

    fn manifest(&self, package: &str, dependencies: &str) -> String {
        let features =
            Vec::from_iter(BTreeSet::from_iter(self.features.iter().chain(&self.extras)));
        let mut profiles = include_str!("profiles.toml").to_owned();
        // Unwinding costs size, and pays only where one run's panic must not end the others.
        if self.extras.iter().any(|extra| ["serve", "temporal"].contains(extra)) {
            profiles = profiles.replace(r#""abort""#, r#""unwind""#);
        }
        if self.is_wide {
            profiles += &format!("\n[profile.release.package.{package}]\nopt-level = 0\n");
        }
        format!(
            r#"{MARK}
[package]
name = "{package}"
version = "0.0.0"
edition = "2024"
publish = false

[dependencies]
fml-runtime = {{ path = "{RUNTIME_FOLDER}", default-features = false, features = {features:?} }}
{dependencies}
[workspace]
exclude = ["{RUNTIME_FOLDER}"]

{profiles}"#
        )
    }
}

/// The plan's name as cargo will take it, for a package and for a binary.
fn package_name(plan: &str) -> String {
    let name = deunicode::deunicode(plan).to_kebab_case();
    let is_taken = matches!(&*name, "build" | "deps" | "examples" | "incremental" | "fml-runtime");
    match name.starts_with(|first: char| first.is_ascii_alphabetic()) && !is_taken {
        true => name,
        false => format!("plan-{name}").trim_end_matches('-').to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    /// Each crate of the cache's project, with its features.
    fn crates(folder: &Path, features: &[&'static str]) -> BTreeSet<String> {
        let features = features.iter().copied().collect();
        Project { features, ..Project::lister() }.stage(folder).unwrap();
        let tree = ["tree", "--offline", "--prefix=none", "--format={p} [{f}]"];
        let output = Command::new("cargo").args(tree).current_dir(folder).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let lines = str::from_utf8(&output.stdout).unwrap().lines();
        lines.filter(|it| !it.starts_with("fml-")).map(|it| it.replace(" (*)", "")).collect()
    }

    #[test]
    fn tools_and_scripts_change_no_crate_that_a_plain_plan_has_built() {
        let folder = tempfile::tempdir().unwrap();
        let [plain, full] = [&["cli"][..], &["cli", "full"]].map(|it| crates(folder.path(), it));
        // `http` gives this one SIMD, which would enlarge every program. Only the runtime is above it.
        let changed = plain.difference(&full).filter(|it| !it.starts_with("miniz_oxide "));
        let changed = Vec::from_iter(changed);
        assert!(plain.len() > 50 && changed.is_empty(), "add to shared.toml: {changed:#?}");
    }
}
