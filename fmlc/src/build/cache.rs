//! The cache that all builds share.
//!
//! It holds one cargo project, which each build rewrites under a lock, so cargo's folder does not
//! grow with the number of plans and an edit compiles incrementally. Beside it are the binaries
//! of `fmlc run`, named by content and read without the lock.

use std::cmp::Reverse;
use std::fs::{self, File, TryLockError};
use std::hash::Hash;
use std::path::{self, Path, PathBuf};
use std::time::SystemTime;
use std::{env, io};

use anyhow::{Context, Result};
use fmlc::plan_file::PlanFile;
use walkdir::WalkDir;

use super::{Project, Settings, cargo, digest, runtime};
use crate::files;
use crate::output;

// The cache may be any folder of the user's, so what we delete has names that are plainly ours.
const BINARIES: &str = "fmlc-binaries";
const CARGO: &str = "fmlc-cargo";
const LOCK: &str = "fmlc.lock";

/// Past this, the binaries that were run longest ago go.
const MAX_BINARY_BYTES: u64 = 512 << 20;
/// Past this, cargo's folder starts afresh. New toolchains, targets and features make it grow.
const MAX_CARGO_BYTES: u64 = 5 << 30;

/// The cache's place. The folder need not exist yet.
pub struct Cache {
    folder: PathBuf,
}

/// An exclusive lock on the cache. The system releases it if the process dies.
pub struct Lock<'a> {
    folder: &'a Path,
    _file: File,
}

impl Cache {
    pub fn locate() -> Result<Self> {
        let chosen = env::var_os("FMLC_CACHE_DIR").filter(|folder| !folder.is_empty());
        let folder = chosen.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("fmlc")));
        let folder = folder.context("this user has no cache folder; name one in FMLC_CACHE_DIR")?;
        Ok(Self { folder: path::absolute(folder)? })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Where the binary is, if this compiler has built this plan with these `options`.
    pub fn binary(&self, plan: &PlanFile, options: impl Hash) -> Result<PathBuf> {
        let others: Vec<_> = plan.dependencies().into_iter().map(|(_, bytes)| bytes).collect();
        self.place(&plan.name(), (plan.path.file_name(), &plan.bytes, others, options))
    }

    /// A program that works for the command, which does not link the runtime. It is built once.
    pub fn helper(&self, project: &Project) -> Result<PathBuf> {
        let program = self.place("fmlc-helper", project)?;
        self.build_if_missing(project, &program)?;
        Self::mark_used(&program);
        Ok(program)
    }

    /// Makes the quickest build of `project` the binary at `place`, unless there is one.
    pub fn build_if_missing(&self, project: &Project, place: &Path) -> Result<()> {
        if place.exists() {
            return Ok(());
        }
        let lock = self.lock()?;
        // Another process may have built it while this one waited.
        if !place.exists() {
            lock.keep(&lock.build(project, &Settings::default())?, place)?;
        }
        Ok(())
    }

    fn place(&self, name: &str, source: impl Hash) -> Result<PathBuf> {
        let compiler =
            env::current_exe().and_then(fs::metadata).context("cannot find fmlc itself")?;
        let compiler = (env!("CARGO_PKG_VERSION"), compiler.len(), compiler.modified().ok());
        let key = digest((compiler, source));
        let name = format!("{name}{}", env::consts::EXE_SUFFIX);
        Ok(self.folder.join(BINARIES).join(key).join(name))
    }

    /// Marks a binary as recently used, for eviction.
    pub fn mark_used(binary: &Path) {
        let _ = File::open(binary).and_then(|file| file.set_modified(SystemTime::now()));
    }

    /// Waits until no other process is changing the cache.
    pub fn lock(&self) -> Result<Lock<'_>> {
        let attempt = || -> io::Result<File> {
            fs::create_dir_all(&self.folder)?;
            let file = File::create(self.folder.join(LOCK))?;
            match file.try_lock() {
                Ok(()) => {}
                Err(TryLockError::WouldBlock) => {
                    output::note("Waiting for another fmlc to finish its build");
                    file.lock()?;
                }
                Err(TryLockError::Error(error)) => return Err(error),
            }
            Ok(file)
        };
        let file = attempt().with_context(|| {
            format!(
                "cannot use the cache `{}`; name another in FMLC_CACHE_DIR",
                self.folder.display()
            )
        })?;
        Ok(Lock { folder: &self.folder, _file: file })
    }
}

impl Lock<'_> {
    /// Builds a project. The next build replaces the binary, so copy it while the lock is held.
    pub fn build(&self, project: &Project, settings: &Settings) -> Result<PathBuf> {
        let root = self.folder.join(CARGO);
        if size(&root) > MAX_CARGO_BYTES {
            remove(&root)?;
        }
        let folder = root.join(format!("project-{}", runtime::digest()));
        project.stage(&folder)?;
        cargo::build(&folder, &root.join("target"), &digest(&project.main), settings)
    }

    /// Copies a binary to the place that [`Cache::binary`] gave.
    fn keep(&self, built: &Path, place: &Path) -> Result<()> {
        evict(&self.folder.join(BINARIES), MAX_BINARY_BYTES.saturating_sub(size(built)));
        files::copy_program(built, place)
    }

    /// Removes all that builds have left, and says how many bytes that was.
    pub fn empty(&self) -> Result<u64> {
        let mut freed = 0;
        for folder in [BINARIES, CARGO].map(|name| self.folder.join(name)) {
            freed += size(&folder);
            remove(&folder)?;
        }
        Ok(freed)
    }
}

/// Keeps the binaries that were used last, up to `room` bytes of them.
fn evict(binaries: &Path, room: u64) {
    let found = WalkDir::new(binaries).min_depth(2).max_depth(2).into_iter().flatten();
    let mut found: Vec<_> = found.filter_map(|file| Some((file.metadata().ok()?, file))).collect();
    found.sort_by_key(|(metadata, _)| Reverse(metadata.modified().ok()));
    let mut used = 0;
    for (metadata, file) in found {
        used += metadata.len();
        if used > room {
            // One that cannot go now, such as a running program on Windows, goes another time.
            let _ = remove(files::folder_of(file.path()));
        }
    }
}

fn size(path: &Path) -> u64 {
    let found =
        WalkDir::new(path).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    found.filter_map(|file| file.metadata().ok()).map(|metadata| metadata.len()).sum()
}

fn remove(folder: &Path) -> Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        outcome => outcome.with_context(|| format!("cannot remove `{}`", folder.display())),
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn the_binaries_that_were_used_longest_ago_go_first() {
        let folder = tempfile::tempdir().unwrap();
        let binaries = ["a", "b", "c", "d"].map(|key| folder.path().join(key).join("plan"));
        for (age, binary) in (1..).zip(&binaries) {
            files::write(binary, [0; 100]).unwrap();
            let time = SystemTime::now() - Duration::from_secs(age * 60);
            File::options().write(true).open(binary).unwrap().set_modified(time).unwrap();
        }
        Cache::mark_used(&binaries[3]);
        evict(folder.path(), 250);
        assert_eq!(binaries.map(|binary| binary.exists()), [true, false, false, true]);
    }
}
