//! The files that a plan's `resource` lines name.

mod content;
mod pattern;
mod private;

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

pub(crate) use self::content::Content;
pub(crate) use self::pattern::{matches_name, matches_path};
pub(crate) use self::private::{Access, PrivateFile};
use crate::env::Env;
use crate::error::tool::ToolError;

/// The largest resource. No provider takes a request much larger.
const MAX_BYTES: u64 = 32 << 20;
/// How many of a folder's names are searched for a near miss.
const MAX_NEIGHBOURS: usize = 1000;

/// A file that may not exist.
pub(crate) struct Resource {
    folder: PathBuf,
    /// As the plan has it.
    path: String,
    /// Whether the path came from run-time data, and so must stay in the folder.
    computed: bool,
    dotenv: Option<PrivateFile>,
}

impl Resource {
    pub(crate) fn new(folder: &Path, path: &str, computed: bool, env: &Env) -> Self {
        let folder = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
        Self {
            folder: folder.to_owned(),
            path: path.to_owned(),
            computed,
            dotenv: PrivateFile::dotenv(env),
        }
    }

    /// Finds now what would make [`Self::load`] fail later.
    pub(crate) async fn check(self) -> Result<(), ToolError> {
        self.load().await.map(drop).map_err(ToolError::into_configuration)
    }

    pub(crate) async fn load(self) -> Result<Content, ToolError> {
        let loading = tokio::task::spawn_blocking(move || {
            let bytes = self.read(&self.locate()?).map_err(|error| self.unreadable(&error))?;
            Content::new(&self.path, bytes)
        });
        loading.await.map_err(|error| ToolError::failed(error.to_string()))?
    }

    fn locate(&self) -> Result<PathBuf, ToolError> {
        let path = self.folder.join(&self.path);
        if !self.computed {
            return Ok(path);
        }
        let folder = self.folder.canonicalize().map_err(|error| self.unreadable(&error))?;
        // Judged by the part that exists, so that the answer says nothing of files outside.
        let existing = path.ancestors().find_map(|ancestor| ancestor.canonicalize().ok());
        if !existing.is_some_and(|existing| existing.starts_with(&folder)) {
            let message = format!("the resource `{}` is outside {}", self.path, folder.display());
            return Err(ToolError::failed(message).with_hint(
                "a path built from run-time data must stay in the folder that `--resources` names",
            ));
        }
        Ok(path)
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        // Opening a named pipe would wait for a writer.
        if !fs::metadata(path)?.is_file() {
            return Err(io::Error::other("it is not a file"));
        }
        let file = File::open(path)?;
        self.dotenv.iter().try_for_each(|dotenv| dotenv.refuse(&file, Access::Read))?;
        read_limited(file)
    }

    fn unreadable(&self, error: &io::Error) -> ToolError {
        let Self { folder, path, .. } = self;
        if error.kind() != ErrorKind::NotFound {
            return ToolError::failed(format!("cannot read the resource `{path}`: {error}"));
        }
        let shown = std::path::absolute(folder).unwrap_or_else(|_| folder.clone());
        let error =
            ToolError::failed(format!("there is no resource `{path}` in {}", shown.display()))
                .with_hint("name the folder of the plan's resources with `--resources DIR`");
        let parent = Path::new(path).parent().unwrap_or(Path::new(""));
        let entries = fs::read_dir(folder.join(parent)).into_iter().flatten().flatten();
        let name = |entry: fs::DirEntry| parent.join(entry.file_name()).display().to_string();
        error.with_near_miss(path, &entries.take(MAX_NEIGHBOURS).map(name).collect::<Vec<_>>())
    }
}

/// All of a file, unless it is past the limit on resources.
pub(crate) fn read_limited(file: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    check_size(file.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64)?;
    Ok(bytes)
}

pub(crate) fn check_size(bytes: u64) -> io::Result<()> {
    if bytes > MAX_BYTES {
        let message = format!("it is larger than the limit of {} MiB", MAX_BYTES >> 20);
        return Err(io::Error::new(ErrorKind::FileTooLarge, message));
    }
    Ok(())
}

/// The text of a file's bytes, without a byte-order mark.
pub(crate) fn text(bytes: Vec<u8>) -> io::Result<String> {
    let mut text = String::from_utf8(bytes).map_err(|error| {
        let good = error.as_bytes().iter().take(error.utf8_error().valid_up_to());
        let line = good.filter(|byte| **byte == b'\n').count() + 1;
        io::Error::other(format!("line {line} is not UTF-8 text; save the file as UTF-8"))
    })?;
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    Ok(text)
}
