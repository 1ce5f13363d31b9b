//! A plan read from disk. The command, the macro and build scripts all start here.

#![allow(clippy::disallowed_types, clippy::disallowed_methods)]

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::check::{Analysis, check};
use crate::compile::{Compilation, Options, compile, compile_group, compile_with_tests, decode};
use crate::diagnostic::Diagnostic;
use crate::loader::{Files, Loader};
use crate::lock;
use crate::render::Renderer;
use crate::sources::{Sources, tidy};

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
    /// The plans that are compiled together with it, by their paths from the folder.
    others: Vec<String>,
    loaded: RefCell<BTreeMap<String, Option<Vec<u8>>>>,
}

impl Disk {
    /// For the plan at this path.
    pub fn around(plan: &Path) -> Self {
        Self {
            folder: plan.parent().unwrap_or(plan).to_owned(),
            plan: plan.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            others: Vec::new(),
            loaded: RefCell::default(),
        }
    }

    /// Where the file is that the compiler knows by this path.
    pub fn full_path(&self, path: &str) -> PathBuf {
        self.folder.join(path)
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
        let full = self.full_path(path);
        // Opening a pipe would wait for ever.
        let is_special = full.metadata().is_ok_and(|it| !it.is_file());
        let bytes = match if is_special {
            Err(io::Error::other("it is not a file"))
        } else {
            read(&full)
        } {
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

    fn identity(&self, path: &str) -> Option<String> {
        Some(self.full_path(path).canonicalize().ok()?.to_string_lossy().into_owned())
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

    /// Reads plans that are to be compiled together, whose paths are relative to `folder`.
    pub fn read_group(folder: &Path, first: &str, others: &[String]) -> io::Result<Self> {
        others.iter().try_for_each(|path| Self::read_in(folder, path.as_ref()).map(drop))?;
        let disk = Disk {
            folder: folder.into(),
            plan: first.into(),
            others: others.into(),
            ..Disk::default()
        };
        Ok(Self { disk, ..Self::read_in(folder, first.as_ref())? })
    }

    /// The plan's name: that of its file, without the extension.
    pub fn name(&self) -> Cow<'_, str> {
        self.path.file_stem().unwrap_or_default().to_string_lossy()
    }

    /// The other files that compiling it reads, each with its bytes unless it is unreadable.
    /// Caches and build tools must watch these too.
    pub fn dependencies(&self) -> Vec<(PathBuf, Option<Vec<u8>>)> {
        let sources = self.sources();
        let paths = sources.files().iter().map(|file| file.path.clone());
        let locks = paths.clone().map(|path| lock::file_name(&path));
        let found = |path: String| match self.disk.load(&path) {
            Ok(None) => None,
            bytes => Some((self.disk.full_path(&path), bytes.ok().flatten())),
        };
        paths.skip(1).chain(locks).filter_map(found).collect()
    }

    /// Every other path that compiling it looks at, whether or not there is a file.
    pub fn paths_tried(&self) -> Vec<PathBuf> {
        self.dependencies();
        self.disk.loaded.borrow().keys().map(|path| self.disk.full_path(path)).collect()
    }

    fn sources(&self) -> Sources {
        Sources::reached_from(
            &String::from_utf8_lossy(&self.bytes),
            self.disk.files(),
            &self.disk.others,
        )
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

    /// The same with its tests.
    pub fn compile_with_tests(&self, main: bool) -> Compilation {
        let options = Options { name: &self.name(), files: self.disk.files(), main };
        compile_with_tests(&self.bytes, &options)
    }

    /// Compiles the plans of [`Self::read_group`], each to a module.
    pub fn compile_group(&self) -> Compilation {
        compile_group(&self.bytes, self.disk.files(), &self.disk.others)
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
        let (sources, path) = (self.sources(), self.path.to_string_lossy());
        let folder = path.strip_suffix(&self.disk.plan).unwrap_or_default();
        let renderer = Renderer::for_sources(&sources, |file| match file.span.start {
            0 => path.to_string(),
            _ => tidy(&format!("{folder}{}", file.path)),
        });
        diagnostics.iter().map(|diagnostic| style(&renderer, diagnostic)).collect()
    }
}
