//! Paths for parameters of type `file`. Only a command line gives them, never a served plan's caller.

use std::collections::HashMap;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde_json::{Map, Value};

use crate::env::Env;
use crate::error::{Error, ErrorKind, Result};
use crate::file::{File, holds_files, is_file};
use crate::lock;
use crate::plan::Signature;
use crate::resource::{Content, read_limited};
use crate::sort::sort_by;

/// Enough to tell a PDF or an image.
const HEAD_BYTES: u64 = 1024;
/// What file managers leave in folders, beside names that start with a dot.
const LITTER: [&str; 2] = ["Thumbs.db", "desktop.ini"];

/// The files that have been named and checked. Their handles are good while it lives.
#[derive(Default)]
pub(super) struct Files(Mutex<HashMap<PathBuf, File>>);

impl Files {
    /// Adds the paths that the variables of `@env` parameters hold.
    pub(super) fn add_variables(plan: &Signature, env: &Env, params: &mut Map<String, Value>) {
        let root = plan.params_schema();
        for parameter in plan.outline.parameters {
            if holds_files(root, &root["properties"][parameter.name])
                && let Some(path) = parameter.env.and_then(|name| env.get(name))
                && !path.is_empty()
                && !path.starts_with(['{', '['])
            {
                params.entry(parameter.name).or_insert(path.into());
            }
        }
    }

    /// Puts files in the place of paths. `root` is the schema of the parameters.
    pub(super) fn resolve(&self, root: &Value, params: &mut Map<String, Value>) -> Result<()> {
        for (name, value) in params {
            let schema = &root["properties"][name];
            let fault =
                |why| Error::new(ErrorKind::Parameters, format!("the parameter `{name}`: {why}"));
            if is_file(root, schema) {
                if let Value::String(path) = value {
                    *value = self.open(Path::new(path)).map_err(fault)?;
                }
            } else if holds_files(root, schema) {
                let given = match value {
                    Value::Array(items) => std::mem::take(items),
                    Value::String(_) => vec![value.take()],
                    _ => continue,
                };
                let files: Result<Vec<_>, _> =
                    given.into_iter().map(|it| self.expand(it)).collect();
                *value = files.map_err(fault)?.into_iter().flatten().collect();
            }
        }
        Ok(())
    }

    /// One file, or those of a folder.
    fn expand(&self, item: Value) -> Result<Vec<Value>, String> {
        let Some(path) = item.as_str().map(Path::new) else { return Ok(vec![item]) };
        if !path.is_dir() {
            return Ok(vec![self.open(path)?]);
        }
        let paths =
            list(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        paths.iter().map(|path| self.open(path)).collect()
    }

    fn open(&self, path: &Path) -> Result<Value, String> {
        let mut known = lock(&self.0);
        if let Some(file) = known.get(path) {
            return Ok(file.handle());
        }
        let file =
            checked(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        Ok(known.entry(path.to_owned()).or_insert(file).handle())
    }
}

/// The files directly in a folder, in name order.
fn list(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder)? {
        let (path, name) = entry.map(|it| (it.path(), it.file_name()))?;
        let is_hidden =
            name.as_encoded_bytes().starts_with(b".") || LITTER.iter().any(|it| name == *it);
        if !is_hidden && (path.is_file() || !path.exists()) {
            paths.push(path);
        }
    }
    sort_by(&mut paths, Ord::cmp);
    Ok(paths)
}

/// Finds now what would fail its item later, and keeps none of the content.
fn checked(path: &Path) -> io::Result<File> {
    let (name, metadata) =
        (path.file_name().unwrap_or_default().to_string_lossy(), path.metadata()?);
    if metadata.is_dir() {
        return Err(io::Error::other("it is a folder, which only a `file[]` takes"));
    }
    let mut input = fs::File::open(path)?;
    if !metadata.is_file() {
        // A pipe can be read only once.
        return Ok(File::new(name, read_limited(input)?));
    }
    crate::resource::check_size(metadata.len())?;
    let mut bytes = Vec::new();
    input.by_ref().take(HEAD_BYTES).read_to_end(&mut bytes)?;
    if !matches!(Content::of(&name, bytes.clone()), Ok(Content::Media(_))) {
        bytes.extend(read_limited(input)?);
        let hint = "a file is UTF-8 text, a PDF, or a PNG, JPEG, GIF or WebP image";
        Content::of(&name, bytes).map_err(|why| io::Error::other(format!("{why} ({hint})")))?;
    }
    Ok(File::on_disk(&name, path.to_owned()))
}
