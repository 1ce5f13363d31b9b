//! No input makes the compiler panic, and what it accepts becomes Rust that parses.
//!
//! Form feeds divide the input into files: the plan, then `a.fml`, `b.fml` and `c.fml`.

#![no_main]

use fmlc::compile::{Options, compile, compile_with_tests};
use fmlc::format::format;
use fmlc::loader::Files;
use fmlc::render::Renderer;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let texts: Vec<&[u8]> = input.split(|&byte| byte == 0x0C).collect();
    let loader = |path: &str| {
        let place = ["plan.fml", "a.fml", "b.fml", "c.fml"].iter().position(|it| *it == path)?;
        texts.get(place).map(|text| text.to_vec())
    };
    let options =
        Options { name: "plan", files: Files { loader: &loader, ..Files::NONE }, main: true };
    let compilation = compile(texts[0], &options);
    let renderer = Renderer::for_sources(&compilation.sources, |file| file.name.clone());
    for diagnostic in &compilation.diagnostics {
        assert!(!renderer.plain(diagnostic).is_empty() && !renderer.json(diagnostic).is_empty());
    }
    let has_errors = compilation.diagnostics.iter().any(|each| each.is_error());
    assert_eq!(compilation.program.is_none(), has_errors);

    if let Some(program) = compilation.program {
        syn::parse_file(&program.pretty()).expect("the generated Rust parses");
        let tests =
            compile_with_tests(texts[0], &options).program.expect("its tests are valid too");
        syn::parse_file(&tests.pretty()).expect("the Rust of its tests parses");
        let formatted =
            format(&String::from_utf8_lossy(texts[0])).expect("a valid plan can be formatted");
        assert!(compile(formatted.as_bytes(), &options).program.is_some(), "it is still valid");
        assert_eq!(format(&formatted).ok(), Some(formatted), "formatting settles");
    }
});
