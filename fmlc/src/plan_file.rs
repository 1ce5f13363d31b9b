//! A plan read from disk. The command, the macro and build scripts all start here.

#![allow(clippy::disallowed_types)]

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::check::{Analysis, check};
use crate::compile::{Compilation, Options, compile, decode};
use crate::diagnostic::{Diagnostic, Renderer};
use crate::loader::{Files, Loader};
use crate::lock;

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
    /// Where it is, and the files around it.
    pub disk: Disk,
}

/// Loads the files around a plan. Each is read once, so all who ask see the same bytes.
#[derive(Debug, Default)]
pub struct Disk {
    folder: PathBuf,
    plan: String,
    loaded: RefCell<BTreeMap<String, Option<Vec<u8>>>>,
}

impl Disk {
    /// For the plan at this path.
    pub fn around(plan: &Path) -> Self {
        Self {
            folder: plan.parent().unwrap_or(plan).to_owned(),
            plan: plan.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            loaded: RefCell::default(),
        }
    }

    /// As the compiler takes it.
    pub fn files(&self) -> Files<'_> {
        Files { plan: &self.plan, loader: self }
    }
}

impl Loader for Disk {
    fn load(&self, path: &str) -> io::Result<Option<Vec<u8>>> {
        if let Some(known) = self.loaded.borrow().get(path) {
            return Ok(known.clone());
        }
        let bytes = match read(&self.folder.join(path)) {
            // A plan's name can be valid and yet too long with `.lock` after it.
            Err(error)
                if matches!(
                    error.kind(),
                    io::ErrorKind::NotFound | io::ErrorKind::InvalidFilename
                ) =>
            {
                None
            }
            bytes => Some(bytes?),
        };
        self.loaded.borrow_mut().insert(path.to_owned(), bytes.clone());
        Ok(bytes)
    }
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}

impl PlanFile {
    /// Reads the plan at `path`. An error names the file.
    pub fn read(path: &Path) -> io::Result<Self> {
        Self::read_in(Path::new(""), path)
    }

    /// Reads a plan whose `path` is relative to `folder`.
    pub fn read_in(folder: &Path, path: &Path) -> io::Result<Self> {
        let full = folder.join(path);
        match read(&full) {
            Ok(bytes) => Ok(Self { path: path.to_owned(), bytes, disk: Disk::around(&full) }),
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

    /// The other files that compiling it reads, each with its bytes unless it is unreadable.
    /// Caches and build tools must watch these too.
    pub fn dependencies(&self) -> Vec<(PathBuf, Option<Vec<u8>>)> {
        let lock = lock::file_name(&self.disk.plan);
        match self.disk.load(&lock) {
            Ok(None) => Vec::new(),
            bytes => vec![(self.disk.folder.join(lock), bytes.ok().flatten())],
        }
    }

    /// Checks the plan, without the cost of generating its Rust.
    pub fn check(&self) -> Analysis {
        match decode(&self.bytes) {
            Ok(source) => check(source, self.disk.files()),
            Err(error) => Analysis { diagnostics: vec![error], ..Analysis::default() },
        }
    }

    /// Compiles the plan to the items of a module, or with `main` to those of a program.
    pub fn compile(&self, main: bool) -> Compilation {
        compile(&self.bytes, &Options { name: &self.name(), files: self.disk.files(), main })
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
