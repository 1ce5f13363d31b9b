//! Gathers the Rust blocks of the README and of `docs/`, each into a module named for its place.

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    // The manual's block for build scripts includes what this writes.
    fmlc::build_plan("plans/triage.fml")?;

    println!("cargo::rerun-if-changed=../../README.md\ncargo::rerun-if-changed=../../docs");
    let mut pages = vec![PathBuf::from("../../README.md")];
    for entry in fs::read_dir("../../docs")? {
        pages.push(entry?.path());
    }
    pages.retain(|page| page.is_file() && page.extension().is_some_and(|it| it == "md"));

    let (mut rust, mut excerpts) = (String::new(), Vec::new());
    for page in &pages {
        let name = fmlc::module_name(&page.file_stem().unwrap_or_default().to_string_lossy());
        let text = fs::read_to_string(page)?;
        let mut lines = (1..).zip(text.lines());
        while let Some((number, fence)) = lines.find(|(_, line)| line.trim().starts_with("```rust"))
        {
            let block = lines.by_ref().map(|(_, line)| line).take_while(|it| it.trim() != "```");
            let block = block.collect::<Vec<_>>().join("\n");
            match fence.ends_with("generated") {
                true => excerpts.push(block),
                false => writeln!(rust, "mod {name}_line_{number} {{\n{}\n}}", items(&block))?,
            }
        }
    }
    writeln!(rust, "pub const GENERATED: &[&str] = &{excerpts:?};")?;
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("blocks.rs"), rust)?)
}

/// A block of items stands as it is, so its tests run. Statements become a function's body.
fn items(block: &str) -> String {
    match syn::parse_file(block) {
        Ok(_) => format!("use crate::prelude::*;\n{block}"),
        Err(_) => format!(
            "use crate::prelude::*;
            async fn block(runtime: Runtime) -> Result<(), Box<dyn std::error::Error>> {{
                {block}
                Ok(())
            }}"
        ),
    }
}
