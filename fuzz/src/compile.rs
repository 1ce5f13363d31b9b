//! No input makes the compiler panic, and what it accepts becomes Rust that parses.

#![no_main]

use fmlc::compile::{Options, compile};
use fmlc::diagnostic::Renderer;
use fmlc::format::format;
use fmlc::loader::Files;

const OPTIONS: Options = Options { name: "plan", files: Files::NONE, main: true };

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let compilation = compile(bytes, &OPTIONS);
    let source = String::from_utf8_lossy(bytes);
    let renderer = Renderer::new(OPTIONS.files.plan, &source);
    for diagnostic in &compilation.diagnostics {
        assert!(!renderer.plain(diagnostic).is_empty() && !renderer.json(diagnostic).is_empty());
    }
    let has_errors = compilation.diagnostics.iter().any(|each| each.is_error());
    assert_eq!(compilation.program.is_none(), has_errors);

    if let Some(program) = compilation.program {
        syn::parse_file(&program.pretty()).expect("the generated Rust parses");
        let formatted = format(&source).expect("a valid plan can be formatted");
        assert!(compile(formatted.as_bytes(), &OPTIONS).program.is_some(), "it is still valid");
        assert_eq!(format(&formatted).ok(), Some(formatted), "formatting settles");
    }
});
