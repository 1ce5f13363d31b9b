//! Compiles the cases and the random plans into modules of this one crate.
//!
//! `FML_TEST_SEEDS=100..300` picks other random plans than the usual ones.

mod cases;
mod generator;

use std::error::Error;
use std::fmt::Write;
use std::path::PathBuf;
use std::{env, fs};

use fmlc::compile::{Options, Program, compile};
use fmlc::diagnostic::Renderer;
use fmlc::loader::Files;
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
        plans.push((name.to_owned(), suite.plan, Value::Null));
    }
    let mut random = Vec::new();
    for seed in seeds {
        let (name, (plan, mut entry)) = (format!("random_{seed}"), generator::plan(seed));
        entry["name"] = name.as_str().into();
        plans.push((name, plan, entry["lock"].take()));
        random.push(entry);
    }
    manifest["random"] = Value::Array(random);

    let (mut modules, mut entries) = (String::new(), String::new());
    for (name, plan, lock) in plans {
        let (source, rust) = (out.join(format!("{name}.fml")), out.join(format!("{name}.rs")));
        fs::write(&source, &plan)?;
        let lock = (!lock.is_null()).then(|| format!("{lock:#}"));
        lock.iter().try_for_each(|lock| fs::write(source.with_extension("fml.lock"), lock))?;
        match program(&source.to_string_lossy(), &plan, lock.as_deref()) {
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
fn program(file: &str, plan: &str, lock: Option<&str>) -> Result<Program, String> {
    let loader = |_: &str| lock.map(Vec::from);
    let compilation = compile(
        plan.as_bytes(),
        &Options { name: "plan", files: Files { plan: file, loader: &loader }, main: false },
    );
    compilation.program.ok_or_else(|| {
        let renderer = Renderer::new(file, plan);
        let errors = compilation.diagnostics.iter().filter(|each| each.is_error());
        errors.map(|each| renderer.plain(each) + "\n").collect()
    })
}
