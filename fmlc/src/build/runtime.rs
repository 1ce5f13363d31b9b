//! The runtime's source and the locked versions of its dependencies, carried inside the command.
//!
//! `fmlc/runtime/` holds a link to each, because `cargo package` follows those but would drop a
//! link to the whole crate.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use include_dir::{Dir, include_dir};

static LINKS: Dir = include_dir!("$CARGO_MANIFEST_DIR/runtime");
const MANIFEST: &str = "manifest.toml";
const LOCK_FILE: &str = "versions.lock";

// Without links, git leaves a file that holds the link's relative path.
const _: () = assert!(
    include_bytes!("../../runtime/manifest.toml")[0] != b'.',
    "fmlc/runtime/ must hold symbolic links: clone again with `git clone -c core.symlinks=true`"
);

/// What the runtime's manifest inherits from our workspace.
const WORKSPACE: &str = concat!(
    "\n[workspace.package]\nversion = \"",
    env!("CARGO_PKG_VERSION"),
    "\"\nedition = \"2024\"\nrust-version = \"",
    env!("CARGO_PKG_RUST_VERSION"),
    "\"\n\n[workspace.lints.rust]\nunused = \"allow\"\n",
);

/// Names this version of the runtime.
pub fn digest() -> String {
    super::digest(files(&LINKS))
}

/// The workspace's `Cargo.lock`. Cargo keeps its pins and drops what a project does not use.
pub fn lock_file() -> &'static [u8] {
    LINKS.get_file(LOCK_FILE).map_or(&[], |file| file.contents())
}

/// Writes the runtime's crate to `folder`, in place of any other version of it.
pub fn unpack(folder: &Path) -> Result<()> {
    let attempt = || {
        if folder.join("src").exists() {
            fs::remove_dir_all(folder.join("src"))?;
        }
        for (path, contents) in files(&LINKS) {
            fs::create_dir_all(folder.join(path.parent().unwrap_or(path)))?;
            match path.to_str() {
                Some(LOCK_FILE) => {}
                Some(MANIFEST) => {
                    fs::write(
                        folder.join("Cargo.toml"),
                        [contents, WORKSPACE.as_bytes()].concat(),
                    )?;
                }
                _ => fs::write(folder.join(path), contents)?,
            }
        }
        std::io::Result::Ok(())
    };
    attempt()
        .with_context(|| format!("cannot write the runtime's source to `{}`", folder.display()))
}

fn files(folder: &Dir<'static>) -> Vec<(&'static Path, &'static [u8])> {
    let here = folder.entries().iter().filter_map(|entry| entry.as_file());
    here.map(|file| (file.path(), file.contents())).chain(folder.dirs().flat_map(files)).collect()
}
