//! A plan read from disk. The command, the macro and build scripts all start here.

#![allow(clippy::disallowed_types)]

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::check::check;
use crate::compile::{Compilation, Options, compile, decode};
use crate::diagnostic::{Diagnostic, Renderer};

/// Reading stops here, far past the size that the parser refuses, so that a device or a huge file
/// given by mistake costs little.
const MAX_BYTES: u64 = 64 << 20;

/// A plan's bytes, and the path by which its author knows it.
#[derive(Debug)]
pub struct PlanFile {
    /// As diagnostics cite it.
    pub path: PathBuf,
    /// As saved.
    pub bytes: Vec<u8>,
}

impl PlanFile {
    /// Reads the plan at `path`. An error names the file.
    pub fn read(path: &Path) -> io::Result<Self> {
        Self::read_in(Path::new(""), path)
    }

    /// Reads a plan whose `path` is relative to `folder`.
    pub fn read_in(folder: &Path, path: &Path) -> io::Result<Self> {
        let full = folder.join(path);
        let mut bytes = Vec::new();
        match File::open(&full).and_then(|file| file.take(MAX_BYTES).read_to_end(&mut bytes)) {
            Ok(_) => Ok(Self { path: path.to_owned(), bytes }),
            Err(error) => {
                let message = format!("cannot read the plan `{}`: {error}", full.display());
                Err(io::Error::new(error.kind(), message))
            }
        }
    }

    /// The plan's name: that of its file, without the extension.
    pub fn name(&self) -> Cow<'_, str> {
        self.path.file_stem().unwrap_or_default().to_string_lossy()
    }

    /// The plan's mistakes, without the cost of generating its Rust.
    pub fn check(&self) -> Vec<Diagnostic> {
        decode(&self.bytes).map_or_else(|error| vec![error], |source| check(source).diagnostics)
    }

    /// Compiles the plan to the items of a module, or with `main` to those of a program.
    pub fn compile(&self, main: bool) -> Compilation {
        let file = self.path.file_name().unwrap_or_default().to_string_lossy();
        compile(&self.bytes, &Options { name: &self.name(), file: &file, main })
    }

    /// Renders each diagnostic in a `style`, such as [`Renderer::plain`].
    pub fn render(
        &self,
        diagnostics: &[Diagnostic],
        style: impl Fn(&Renderer, &Diagnostic) -> String,
    ) -> Vec<String> {
        if diagnostics.is_empty() {
            return Vec::new();
        }
        let (file, text) = (self.path.to_string_lossy(), String::from_utf8_lossy(&self.bytes));
        let renderer = Renderer::new(&file, &text);
        diagnostics.iter().map(|diagnostic| style(&renderer, diagnostic)).collect()
    }
}
