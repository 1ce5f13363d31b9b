//! Compiles the cases and the random plans into modules of this one crate.
//!
//! `FML_TEST_SEEDS=100..300` picks other random plans than the usual ones.

mod cases;
mod generator;

use std::error::Error;
use std::fmt::Write;
use std::path::PathBuf;
use std::{env, fs};

use fmlc::compile::Program;
use fmlc::plan_file::PlanFile;
use serde_json::{Value, json};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=cases");
    println!("cargo::rerun-if-env-changed=FML_TEST_SEEDS");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let seeds = env::var("FML_TEST_SEEDS").unwrap_or("0..12".into());
    let (first, end) = seeds.split_once("..").ok_or("FML_TEST_SEEDS is not like 0..12")?;
    let seeds = first.parse()?..end.parse()?;

    let (mut plans, mut manifest) = (Vec::new(), json!({}));
    for (name, is_typed) in [("typed", true), ("untyped", false)] {
        let suite = cases::suite(is_typed, seeds.clone())?;
        manifest[name] = suite.manifest;
        plans.push((name.to_owned(), suite.plan));
    }
    let mut random = Vec::new();
    for seed in seeds {
        let (name, (plan, mut entry)) = (format!("random_{seed}"), generator::plan(seed));
        entry["name"] = name.as_str().into();
        let lock = entry["lock"].take();
        if !lock.is_null() {
            fs::write(out.join(format!("{name}.fml.lock")), format!("{lock:#}"))?;
        }
        for (path, text) in entry["files"].take().as_object().into_iter().flatten() {
            fs::create_dir_all(out.join(path).parent().ok_or("a file has no folder")?)?;
            fs::write(out.join(path), text.as_str().unwrap_or_default())?;
        }
        plans.push((name, plan));
        random.push(entry);
    }
    manifest["random"] = Value::Array(random);

    let (mut modules, mut entries) = (String::new(), String::new());
    for (name, plan) in plans {
        let (source, rust) = (out.join(format!("{name}.fml")), out.join(format!("{name}.rs")));
        fs::write(&source, &plan)?;
        match program(&PlanFile::read(&source)?) {
            Ok(program) => fs::write(&rust, program.pretty())?,
            Err(errors) => {
                eprintln!("{errors}");
                return Err("a plan that should be valid is refused".into());
            }
        }
        writeln!(modules, "mod {name} {{ include!({rust:?}); }}")?;
        writeln!(entries, "entry!({name}),")?;
    }
    fs::write(
        out.join("plans.rs"),
        format!("{modules}const PLANS: &[(&str, Run)] = &[{entries}];"),
    )?;
    Ok(fs::write(out.join("manifest.json"), manifest.to_string())?)
}

/// The plan as Rust, or its errors as the command prints them.
fn program(plan: &PlanFile) -> Result<Program, String> {
    let mut compilation = plan.compile_with_tests(false);
    compilation.diagnostics.retain(|each| each.is_error());
    let errors = || plan.render(&compilation.diagnostics, |renderer, each| renderer.plain(each));
    compilation.program.ok_or_else(|| errors().join("\n"))
}
