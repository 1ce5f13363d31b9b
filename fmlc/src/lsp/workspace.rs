//! The files that the editor has open, and those in its folders.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::uri::{path_of, uri_of};

/// A search of the folders looks at no more files and folders than this.
const MAX_ENTRIES: usize = 200_000;

#[derive(Default)]
pub struct Workspace {
    pub folders: RefCell<Vec<PathBuf>>,
    /// The URI and the text in the editor, which may not be saved, by the file's real path.
    open: RefCell<BTreeMap<PathBuf, (String, String)>>,
}

/// The path without links. The file itself need not exist yet.
pub fn real(path: &Path) -> PathBuf {
    let in_real_folder = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(in_real_folder).unwrap_or_else(|| path.to_owned())
}

impl Workspace {
    /// With no text, the file has been closed.
    pub fn set(&self, uri: &str, text: Option<&str>) {
        let Some(path) = path_of(uri).map(|path| real(&path)) else { return };
        match text {
            Some(text) => self.open.borrow_mut().insert(path, (uri.into(), text.into())),
            None => self.open.borrow_mut().remove(&path),
        };
    }

    pub fn open_text(&self, path: &Path) -> Option<String> {
        self.open.borrow().get(&real(path)).map(|(_, text)| text.clone())
    }

    /// What the editor calls the file, or would.
    pub fn uri(&self, path: &Path) -> Option<String> {
        let path = real(path);
        let known = self.open.borrow().get(&path).map(|(uri, _)| uri.clone());
        known.or_else(|| uri_of(&path))
    }

    /// The plans that name the file, or name one that does. It goes by their text, so there may be
    /// more than really reach it. With no folder from the editor, it looks around `near`.
    pub fn dependents(&self, file: &Path, near: &Path) -> Vec<PathBuf> {
        let mut folders = self.folders.borrow().clone();
        if !folders.iter().any(|folder| real(near).starts_with(real(folder))) {
            folders.extend([near, file].into_iter().filter_map(|it| Some(it.parent()?.to_owned())));
        }
        let is_wanted = |entry: &walkdir::DirEntry| {
            let name = entry.file_name().to_string_lossy();
            entry.depth() == 0
                || !(name.starts_with('.') || name == "target" || name == "node_modules")
        };
        let entries =
            folders.iter().flat_map(|it| WalkDir::new(it).into_iter().filter_entry(is_wanted));
        let paths = entries.take(MAX_ENTRIES).flatten().map(|entry| entry.into_path());
        let plans =
            paths.filter(|path| path.extension().is_some_and(|it| it == "fml") && path.is_file());
        let mut texts: BTreeMap<_, _> =
            plans.filter_map(|path| Some((real(&path), fs::read_to_string(path).ok()?))).collect();
        texts.extend(
            self.open.borrow().iter().map(|(path, (_, text))| (path.clone(), text.clone())),
        );

        let mut found = vec![real(file)];
        texts.remove(&found[0]);
        let mut searched = 0;
        while let Some(name) = found.get(searched).and_then(|path| path.file_name()) {
            let name = name.to_string_lossy().into_owned();
            found
                .extend(texts.extract_if(.., |_, text| text.contains(&name)).map(|(path, _)| path));
            searched += 1;
        }
        found
    }
}
