//! The whole compiler: bytes in, Rust and diagnostics out.

use std::collections::BTreeSet;

use proc_macro2::TokenStream;

use crate::check::{Analysis, check};
use crate::diagnostic::{Code, Diagnostic};
use crate::generate::generate;
use crate::loader::Files;
use crate::on_large_stack;
use crate::syntax::Span;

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
    const STARTS: [&str; 7] = ["///", "#[", "impl ", "fn ", "async fn ", "static ", "pub(super) "];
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

/// The plan's text. The diagnostic's span is a place in the lossy reading of the bytes.
pub fn decode(bytes: &[u8]) -> Result<&str, Diagnostic> {
    std::str::from_utf8(bytes).map_err(|error| {
        let start = error.valid_up_to();
        let span = Span::new(start, start + char::REPLACEMENT_CHARACTER.len_utf8());
        let diagnostic = Diagnostic::new(Code::NotUtf8, span, "the plan is not UTF-8 text");
        diagnostic.help("save the file with the encoding UTF-8, not UTF-16 or ANSI")
    })
}

/// Parses and checks a plan, and generates its Rust.
pub fn compile(bytes: &[u8], options: &Options) -> Compilation {
    let source = match decode(bytes) {
        Ok(source) => source,
        Err(diagnostic) => return Compilation { diagnostics: vec![diagnostic], program: None },
    };
    on_large_stack(|| {
        let Analysis { diagnostics, plan, .. } = check(source, options.files);
        let program = plan.map(|plan| Program {
            tokens: generate(&plan, source, options),
            max_fields: plan.types.structs.iter().map(|it| it.fields.len()).max().unwrap_or(0),
            features: plan.features,
        });
        Compilation { diagnostics, program }
    })
}
