//! A new file beside the one that it will replace.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

const PREFIX: &str = ".fml-";
const SUFFIX: &str = ".draft";

/// It is removed unless it has been renamed. Its lock tells it from one whose writer was killed.
pub(super) struct Draft {
    pub path: PathBuf,
    pub file: File,
}

impl Draft {
    pub(super) fn beside(target: &Path) -> io::Result<Self> {
        loop {
            let path = target.with_file_name(format!("{PREFIX}{:016x}{SUFFIX}", fastrand::u64(..)));
            let draft = Self { file: File::create_new(&path)?, path };
            // Another program's sweep may have come between making it and locking it.
            if matches!(draft.file.try_lock(), Err(TryLockError::WouldBlock))
                || !draft.path.exists()
            {
                continue;
            }
            if let Ok(metadata) = target.metadata() {
                draft.file.set_permissions(metadata.permissions())?;
            }
            return Ok(draft);
        }
    }

    /// Removes the drafts beside `target` that nobody is writing.
    pub(super) fn sweep(target: &Path) {
        let folder = target.parent().filter(|it| !it.as_os_str().is_empty());
        for entry in fs::read_dir(folder.unwrap_or(Path::new("."))).into_iter().flatten().flatten()
        {
            let name = entry.file_name();
            let number = name.to_str().and_then(|it| it.strip_prefix(PREFIX)?.strip_suffix(SUFFIX));
            if number.is_some_and(|number| u64::from_str_radix(number, 16).is_ok())
                && entry.file_type().is_ok_and(|kind| kind.is_file())
                && let Ok(file) = File::open(entry.path())
                && file.try_lock().is_ok()
            {
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
