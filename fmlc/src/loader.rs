//! How the compiler's core, which does no I/O, gets the files that a plan depends on.

use std::io;

/// Supplied by whoever calls the compiler.
pub trait Loader {
    /// The bytes of a file, or `None` if there is none. `path` is relative to the plan's folder.
    fn load(&self, path: &str) -> io::Result<Option<Vec<u8>>>;

    /// What all paths to one file have in common, where links can hide that they are one.
    fn identity(&self, _path: &str) -> Option<String> {
        None
    }
}

impl<F: Fn(&str) -> Option<Vec<u8>>> Loader for F {
    fn load(&self, path: &str) -> io::Result<Option<Vec<u8>>> {
        Ok(self(path))
    }
}

/// A plan's file name, and the files around it.
#[derive(Clone, Copy)]
pub struct Files<'a> {
    /// With its extension and no folder. Errors at run time cite it.
    pub plan: &'a str,
    /// Reads the others.
    pub loader: &'a dyn Loader,
}

impl Files<'_> {
    /// For a plan that is only text, with nothing beside it.
    pub const NONE: Self = Self { plan: "plan.fml", loader: &|_: &str| None };
}
