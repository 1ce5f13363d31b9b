//! Compiles each `plans/AREA/NAME.fml` once, to serve as a module, as a program and as its tests.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs, process};

use fmlc::compile::{Program, pretty};
use fmlc::module_name;
use fmlc::plan_file::PlanFile;
use quote::quote;

/// The plans of the area `examples`.
const EXAMPLES: &str = "../examples/plans";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=plans");
    println!("cargo::rerun-if-changed={EXAMPLES}");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("golden.rs"), golden()?)?;
    let (mut areas, mut starts, mut suites) = (Vec::new(), Vec::new(), Vec::new());
    let folders = entries(Path::new("plans"))?.into_iter().filter(|path| path.is_dir());
    let named =
        |folder: PathBuf| (folder.file_name().unwrap_or_default().display().to_string(), folder);
    for (area, folder) in folders.map(named).chain([("examples".to_owned(), EXAMPLES.into())]) {
        let area_module = module_name(&area);
        let mut modules = Vec::new();
        for path in entries(&folder)? {
            if path.extension().is_none_or(|extension| extension != "fml") {
                continue;
            }
            let plan = PlanFile::read(&path)?;
            let (module, id) = (module_name(&plan.name()), format!("{area}/{}", plan.name()));
            let file = format!("{area}.{}.rs", plan.name());
            let (rust, has_tests) = rust(&plan);
            fs::write(out.join(&file), rust)?;
            suites.extend(has_tests.then(|| quote! { (#id, &#area_module::#module::SUITE) }));
            modules.push(quote! { pub mod #module { include!(#file); } });
            starts.push(quote! { (#id, #area_module::#module::start_program) });
        }
        areas.push(quote! { pub mod #area_module { #(#modules)* } });
    }
    let index = quote! {
        #(#areas)*
        type Start = fn() -> std::process::ExitCode;
        pub const ALL: &[(&str, Start)] = &[#(#starts),*];
        pub static SUITES: &[(&str, &fml_runtime::generated::Suite)] = &[#(#suites),*];
    };
    Ok(fs::write(out.join("plans.rs"), index.to_string())?)
}

/// The golden files as modules, without the line that keeps clippy out of generated code.
fn golden() -> std::io::Result<String> {
    println!("cargo::rerun-if-changed=golden");
    let mut modules = String::new();
    for path in entries(Path::new("golden"))? {
        let (name, rust) = (path.file_stem().unwrap_or_default(), fs::read_to_string(&path)?);
        let linted: Vec<_> = rust.lines().filter(|it| !it.starts_with("#[allow(clippy")).collect();
        // A list is passed as it is stored, and an imported file may have the plan's own name.
        modules += "#[allow(clippy::ptr_arg, clippy::module_inception)]\n";
        modules += &format!("pub mod {} {{\n{}\n}}\n", name.display(), linted.join("\n"));
    }
    Ok(modules)
}

fn entries(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    let paths = fs::read_dir(folder)?.map(|entry| entry.map(|entry| entry.path()));
    let mut paths = paths.collect::<Result<Vec<_>, _>>()?;
    paths.sort();
    Ok(paths)
}

/// The items of the plan's module, and whether it has tests.
fn rust(plan: &PlanFile) -> (String, bool) {
    let compilation = plan.compile_with_tests(true);
    let Some(Program { tokens, tests, .. }) = compilation.program else {
        let errors = plan.render(&compilation.diagnostics, |renderer, each| renderer.plain(each));
        eprintln!("{}", errors.join("\n\n"));
        process::exit(1);
    };
    let tokens = quote! { #tokens pub fn start_program() -> ::std::process::ExitCode { main() } };
    // `include!` takes no inner attributes, so the items stand in a module of their own.
    (pretty(&quote! { pub use self::items::*; mod items { #tokens } }), tests > 0)
}
