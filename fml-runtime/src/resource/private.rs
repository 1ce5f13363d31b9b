//! Files that no path from a plan or a model may lead to.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use same_file::Handle;

use crate::env::Env;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Access {
    Read,
    #[cfg_attr(not(feature = "fs"), allow(dead_code))]
    Write,
}

pub(crate) struct PrivateFile {
    path: PathBuf,
    reason: &'static str,
    is_readable: bool,
}

impl PrivateFile {
    pub(crate) fn new(path: &Path, reason: &'static str, is_readable: bool) -> Self {
        let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        Self { path, reason, is_readable }
    }

    pub(crate) fn dotenv(env: &Env) -> Option<Self> {
        Some(Self::new(env.file_path()?, "keys are read from it", false))
    }

    /// Goes by the open file and not by its name, which links and case would get around.
    pub(crate) fn refuse(&self, file: &File, access: Access) -> io::Result<()> {
        // Opening a named pipe would wait for a writer.
        if self.is_readable && access == Access::Read || !self.path.is_file() {
            return Ok(());
        }
        match Handle::from_path(&self.path)? == Handle::from_file(file.try_clone()?)? {
            true => Err(io::Error::other(format!("it is off limits, since {}", self.reason))),
            false => Ok(()),
        }
    }
}
