//! Writes files so that a reader sees the old content or the new, never a part.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, bail};

/// Replaces the file at `path`, keeping its permissions.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    replace(path, |file| file.write_all(contents.as_ref()))
}

/// Replaces the file at `path` with one that only its owner can read.
pub fn write_private(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    replace(path, |file| {
        #[cfg(unix)]
        if file.metadata()?.is_file() {
            file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
        }
        file.write_all(contents.as_ref())
    })
}

/// Replaces the file at `to`, even a program that is running, with a copy of the program `from`.
pub fn copy_program(from: &Path, to: &Path) -> Result<()> {
    replace(to, |file| {
        let mut program = File::open(from)?;
        io::copy(&mut program, file)?;
        match file.metadata()?.is_file() {
            true => file.set_permissions(program.metadata()?.permissions()),
            false => Ok(()),
        }
    })
}

/// Refuses, before any work is done, an output path that is a folder or the input itself.
pub fn check_destination(input: &Path, output: &Path) -> Result<()> {
    if output.is_dir() {
        bail!("`{}` is a folder; name the file to write with `-o`", output.display());
    }
    if output.canonicalize().is_ok_and(|output| input.canonicalize().is_ok_and(|it| it == output)) {
        bail!("the output would overwrite `{}`; name another file with `-o`", input.display());
    }
    Ok(())
}

/// The folder that holds `path`, which is `.` for a bare name.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn replace(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> Result<()> {
    let attempt = || -> io::Result<()> {
        let old = fs::metadata(path).ok();
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            // A device or a pipe is written to, not replaced.
            return fill(&mut File::options().write(true).open(path)?);
        }
        // Replace a symbolic link's target, not the link.
        let path = if old.is_some() { path.canonicalize()? } else { path.to_owned() };
        fs::create_dir_all(folder_of(&path))?;
        let mut new =
            tempfile::Builder::new().make_in(folder_of(&path), |at| File::create_new(at))?;
        if let Some(old) = old {
            new.as_file().set_permissions(old.permissions())?;
        }
        fill(new.as_file_mut())?;
        new.persist(&path)?;
        Ok(())
    };
    attempt().with_context(|| format!("cannot write `{}`", path.display()))
}
