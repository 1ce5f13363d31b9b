//! The whole compiler: bytes in, Rust and diagnostics out.

use std::collections::BTreeSet;

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use crate::check::{Analysis, check_plans, check_without_tests};
use crate::diagnostic::Diagnostic;
use crate::generate::{Layout, generate};
use crate::loader::Files;
use crate::on_large_stack;
pub use crate::sources::decode;
use crate::sources::{Sources, Tests};
use crate::typed::Project;

/// What to make of a plan.
#[derive(Clone, Copy)]
pub struct Options<'a> {
    /// The plan's file name without its extension.
    pub name: &'a str,
    /// Its file, and those around it.
    pub files: Files<'a>,
    /// Whether to add a `main`.
    pub main: bool,
}

/// What came of compiling a plan.
#[derive(Debug)]
pub struct Compilation {
    /// In source order.
    pub diagnostics: Vec<Diagnostic>,
    /// Present unless there is an error.
    pub program: Option<Program>,
    /// The files that the diagnostics are about.
    pub sources: Sources,
}

/// A plan as Rust.
#[derive(Debug)]
pub struct Program {
    /// The items of one module.
    pub tokens: TokenStream,
    /// The runtime's cargo features that the plan needs.
    pub features: BTreeSet<&'static str>,
    /// The most fields in one schema, or among the parameters.
    pub max_fields: usize,
    /// How many tests it holds.
    pub tests: usize,
}

impl Program {
    /// One program that runs the tests of these plans, each of which has some and no `main`.
    pub fn test_runner(plans: &[Self]) -> Self {
        let modules: Vec<_> = (0..plans.len()).map(|it| format_ident!("plan_{it}")).collect();
        let items = plans.iter().map(|plan| &plan.tokens);
        Self {
            tokens: quote! {
                #(mod #modules { #items })*
                fn main() -> ::std::process::ExitCode {
                    ::fml_runtime::generated::run_tests(&[#(&#modules::SUITE),*])
                }
            },
            features: plans.iter().flat_map(|plan| &plan.features).copied().collect(),
            max_fields: plans.iter().map(|plan| plan.max_fields).max().unwrap_or(0),
            tests: plans.iter().map(|plan| plan.tests).sum(),
        }
    }

    /// The Rust, laid out for reading.
    pub fn pretty(&self) -> String {
        pretty(&self.tokens)
    }
}

/// Items of Rust, laid out for reading.
pub fn pretty(items: &TokenStream) -> String {
    on_large_stack(|| match syn::parse2(items.clone()) {
        Ok(file) => spaced(&prettyplease::unparse(&file)),
        // A bug in the generator, which rustc will report better than syn.
        Err(_) => items.to_string(),
    })
}

/// Puts a blank line between items, which prettyplease does not. No literal spans lines.
fn spaced(rust: &str) -> String {
    const STARTS: [&str; 7] = ["///", "#[", "impl ", "fn ", "async fn ", "static ", "pub("];
    let mut spaced = String::new();
    let mut item_may_have_ended = false;
    for line in rust.lines() {
        let code = line.trim_start();
        if item_may_have_ended && STARTS.iter().any(|start| code.starts_with(start)) {
            spaced.push('\n');
        }
        item_may_have_ended = code.ends_with(['}', ';']) && !code.starts_with("///");
        spaced.push_str(line);
        spaced.push('\n');
    }
    spaced
}

/// Parses and checks a plan, and generates its Rust.
pub fn compile(bytes: &[u8], options: &Options) -> Compilation {
    let layout = Layout::Plan { name: options.name, main: options.main };
    translate(bytes, options.files, &[], layout, Tests::Dropped)
}

/// The same, with the plan's tests as the static `SUITE` if it has any.
pub fn compile_with_tests(bytes: &[u8], options: &Options) -> Compilation {
    let layout = Layout::Plan { name: options.name, main: options.main };
    translate(bytes, options.files, &[], layout, Tests::Kept)
}

/// As [`compile`] for this plan and those at the paths `others`, each as a module. They share the types that they import.
pub fn compile_group(bytes: &[u8], files: Files, others: &[String]) -> Compilation {
    translate(bytes, files, others, Layout::Group, Tests::Dropped)
}

fn translate(
    bytes: &[u8],
    files: Files,
    others: &[String],
    layout: Layout,
    tests: Tests,
) -> Compilation {
    let source = match decode(bytes) {
        Ok(source) => source,
        Err(diagnostic) => {
            let sources = Sources::one(files.plan, &String::from_utf8_lossy(bytes));
            return Compilation { diagnostics: vec![diagnostic], program: None, sources };
        }
    };
    on_large_stack(|| {
        let Analysis { diagnostics, project, sources, .. } = check_plans(source, files, others);
        let program = match project {
            // Tests are checked with the plan, and then must leave no trace in its Rust.
            Some(project) if tests == Tests::Dropped && project.tests().next().is_some() => {
                let Analysis { project, sources, .. } = check_without_tests(source, files, others);
                project.map(|project| program(&project, &sources, layout))
            }
            project => project.map(|project| program(&project, &sources, layout)),
        };
        Compilation { diagnostics, program, sources }
    })
}

fn program(project: &Project, sources: &Sources, layout: Layout) -> Program {
    let (mut features, tests) = (project.features.clone(), project.tests().count());
    if tests > 0 {
        features.insert("test");
        // The back ends take minutes to build, and stubs need none.
        if !project.tests().any(|test| test.is_live) {
            features.remove("tools");
        }
    }
    Program {
        tokens: generate(project, sources, layout),
        max_fields: project.types.structs.iter().map(|it| it.fields.len()).max().unwrap_or(0),
        features,
        tests,
    }
}
