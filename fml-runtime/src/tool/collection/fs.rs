//! The `fs` collection. Every path is opened through a handle on the root, which neither `..` nor
//! a link can leave, even one made between a check and its use.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cap_std::fs::{Dir, OpenOptions};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::resource::{Access, PrivateFile, read_limited, text};
use crate::tool::config::Entry;
use crate::tool::source::Connection;
use crate::tool::{Function, ToolError};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Located {
    /// Relative to the root folder, which is ".".
    path: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Write {
    /// Relative to the root folder.
    path: String,
    /// The whole text of the file.
    contents: String,
}

struct Root {
    folder: Dir,
    /// The absolute paths that it goes by: as written, and with links followed.
    paths: [PathBuf; 2],
    private: Vec<PrivateFile>,
}

pub(super) fn open(params: &Entry, private: Vec<PrivateFile>) -> Result<Connection, ToolError> {
    let path = match params.written("root") {
        Some(_) => params.text("root")?.unwrap_or_default(),
        None => ".".to_owned(),
    };
    let root = Root::open(Path::new(&path), private).map(Arc::new).map_err(|error| {
        let written = params.written("root").unwrap_or(&Value::Null);
        params.fault("root", &format!("is {written}, which cannot be opened as a folder: {error}"))
    })?;
    let functions = vec![
        function(&root, "fs_ls", "Lists the names and sizes in a folder.", |root, it: Located| {
            root.at(&it.path, Root::list)
        }),
        function(&root, "fs_read", "Reads a text file.", |root, it: Located| {
            root.at(&it.path, Root::read)
        }),
        function(&root, "fs_write", "Creates or replaces a text file.", |root, it: Write| {
            root.at(&it.path, |root, path| root.write(path, &it.contents))
        }),
    ];
    Ok(Connection { functions, link: None })
}

fn function<A: DeserializeOwned + JsonSchema + Send + 'static>(
    root: &Arc<Root>,
    name: &str,
    description: &str,
    work: fn(&Root, A) -> Result<Value, String>,
) -> Function {
    let root = Arc::clone(root);
    Function::new(name, description, move |arguments: A| {
        let root = Arc::clone(&root);
        async move { Ok(tokio::task::spawn_blocking(move || work(&root, arguments)).await??) }
    })
    .repeatable(|_| true)
}

impl Root {
    fn open(path: &Path, private: Vec<PrivateFile>) -> io::Result<Self> {
        let folder = Dir::open_ambient_dir(path, cap_std::ambient_authority())?;
        Ok(Self { folder, paths: [std::path::absolute(path)?, path.canonicalize()?], private })
    }

    /// Does `work` on a path that is relative to the root, or absolute and under it.
    fn at(
        &self,
        written: &str,
        work: impl FnOnce(&Self, &Path) -> io::Result<Value>,
    ) -> Result<Value, String> {
        let path = Path::new(written);
        let path = self.paths.iter().find_map(|root| path.strip_prefix(root).ok()).unwrap_or(path);
        let path = if path.as_os_str().is_empty() { Path::new(".") } else { path };
        work(self, path).map_err(|error| match (error.kind(), error.raw_os_error()) {
            // The refusal is cap-std's own, and not the system's.
            (ErrorKind::PermissionDenied, None) => {
                format!("`{written}` leads outside the collection's root")
            }
            _ => format!("`{written}`: {error}"),
        })
    }

    fn list(&self, path: &Path) -> io::Result<Value> {
        let mut entries = Vec::new();
        for entry in self.folder.read_dir(path)? {
            let entry = entry?;
            // A file may go while the folder is being listed.
            if let Ok(metadata) = entry.metadata() {
                entries.push((entry.file_name().to_string_lossy().into_owned(), metadata.len()));
            }
        }
        entries.sort();
        Ok(entries.into_iter().map(|(name, size)| json!({ "name": name, "size": size })).collect())
    }

    fn read(&self, path: &Path) -> io::Result<Value> {
        let file = self.file(path, OpenOptions::new().read(true), Access::Read)?;
        Ok(json!({ "content": text(read_limited(file)?)? }))
    }

    fn write(&self, path: &Path, contents: &str) -> io::Result<Value> {
        self.refuse_special(path)?;
        if let Some(parent) = path.parent() {
            self.folder.create_dir_all(parent)?;
        }
        // It is emptied only once it is known not to be private.
        let mut file =
            self.file(path, OpenOptions::new().write(true).create(true), Access::Write)?;
        file.set_len(0)?;
        io::Write::write_all(&mut file, contents.as_bytes())?;
        Ok(json!({ "success": true }))
    }

    fn file(&self, path: &Path, options: &OpenOptions, access: Access) -> io::Result<File> {
        self.refuse_special(path)?;
        let file = self.folder.open_with(path, options)?.into_std();
        self.private.iter().try_for_each(|private| private.refuse(&file, access))?;
        Ok(file)
    }

    /// Opening a named pipe would wait for its other end.
    fn refuse_special(&self, path: &Path) -> io::Result<()> {
        match self.folder.metadata(path) {
            Ok(metadata) if !metadata.is_file() => Err(io::Error::other("it is not a file")),
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
            _ => Ok(()),
        }
    }
}
