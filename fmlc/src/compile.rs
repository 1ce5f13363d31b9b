//! The whole compiler: bytes in, Rust and diagnostics out.

use std::collections::BTreeSet;

use proc_macro2::TokenStream;

use crate::check::{Analysis, check_plans};
use crate::diagnostic::Diagnostic;
use crate::generate::{Layout, generate};
use crate::loader::Files;
use crate::on_large_stack;
use crate::sources::Sources;
pub use crate::sources::decode;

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
}

impl Program {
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
    translate(bytes, options.files, &[], Layout::Plan { name: options.name, main: options.main })
}

/// The same for this plan and those at the paths `others`, each as a module. They share the types that they import.
pub fn compile_group(bytes: &[u8], files: Files, others: &[String]) -> Compilation {
    translate(bytes, files, others, Layout::Group)
}

fn translate(bytes: &[u8], files: Files, others: &[String], layout: Layout) -> Compilation {
    let source = match decode(bytes) {
        Ok(source) => source,
        Err(diagnostic) => {
            let sources = Sources::one(files.plan, &String::from_utf8_lossy(bytes));
            return Compilation { diagnostics: vec![diagnostic], program: None, sources };
        }
    };
    on_large_stack(|| {
        let Analysis { diagnostics, project, sources, .. } = check_plans(source, files, others);
        let program = project.map(|project| Program {
            tokens: generate(&project, &sources, layout),
            max_fields: project.types.structs.iter().map(|it| it.fields.len()).max().unwrap_or(0),
            features: project.features,
        });
        Compilation { diagnostics, program, sources }
    })
}
