//! An open plan, and the files that it reaches.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::rc::Rc;

use fmlc::check::{Analysis, analyze};
use fmlc::diagnostic::Code;
use fmlc::loader::{Files, Loader};
use fmlc::plan_file::Disk;
use fmlc::sources::{FileId, Sources};
use fmlc::syntax::Span;

use super::positions::Positions;
use super::protocol::{Location, Position, Range};
use super::uri::path_of;
use super::workspace::{Workspace, real};

pub struct Document {
    pub uri: String,
    pub version: i64,
    pub text: String,
    positions: Positions,
    /// Absent for a document that is no file.
    around: Option<Around>,
    analysis: OnceCell<Analysis>,
}

/// Loads the files around a document: as the editor has them, or else as they are saved.
struct Around {
    path: PathBuf,
    disk: Disk,
    workspace: Rc<Workspace>,
}

impl Loader for Around {
    fn load(&self, path: &str) -> io::Result<Option<Vec<u8>>> {
        match self.workspace.open_text(&self.disk.full_path(path)) {
            Some(text) => Ok(Some(text.into())),
            None => self.disk.load(path),
        }
    }

    fn identity(&self, path: &str) -> Option<String> {
        Some(real(&self.disk.full_path(path)).to_string_lossy().into_owned())
    }
}

impl Document {
    pub fn new(uri: String, version: i64, text: String, workspace: &Rc<Workspace>) -> Self {
        let around = path_of(&uri).map(|path| Around {
            disk: Disk::around(&path),
            path,
            workspace: Rc::clone(workspace),
        });
        Self {
            uri,
            version,
            positions: Positions::new(&text),
            text,
            around,
            analysis: OnceCell::new(),
        }
    }

    pub fn files(&self) -> Files<'_> {
        self.around
            .as_ref()
            .map_or(Files::NONE, |around| Files { loader: around, ..around.disk.files() })
    }

    /// Forgets what was read from the files around it.
    pub fn reload(&mut self) {
        self.around.iter_mut().for_each(|around| around.disk = Disk::around(&around.path));
        self.analysis.take();
    }

    /// Whether what is known of it may change with another document.
    pub fn reads_others(&self) -> bool {
        self.analysis.get().is_some_and(|analysis| {
            analysis.sources.files().len() > 1
                || analysis.diagnostics.iter().any(|it| it.code == Code::BadPath)
        })
    }

    pub fn analysis(&self) -> &Analysis {
        self.analysis.get_or_init(|| analyze(&self.text, self.files()))
    }

    /// The paths of the plans that may use what is declared at `definition`.
    pub fn users_of(&self, definition: Span) -> Vec<String> {
        let Some(Around { path, disk, workspace }) = &self.around else { return Vec::new() };
        let sources = &self.analysis().sources;
        let file = disk.full_path(&sources[sources.locate(definition).0].path);
        // The first is the file itself, which this document reaches already.
        let users = workspace.dependents(&file, path).into_iter().skip(1);
        users.map(|path| path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")).collect()
    }

    pub fn range(&self, span: Span) -> Range {
        self.positions.range(&self.text, span)
    }

    pub fn offset(&self, position: Position) -> usize {
        self.positions.offset(&self.text, position)
    }

    /// Where these spans of `sources` are. Its first file is this document.
    pub fn locations(
        &self,
        sources: &Sources,
        spans: impl IntoIterator<Item = Span>,
    ) -> Vec<Location> {
        let mut others = HashMap::new();
        let location = |span| match sources.locate(span) {
            (FileId(0), span) => Some(Location { uri: self.uri.clone(), range: self.range(span) }),
            (file, span) => {
                let (around, text) = (self.around.as_ref()?, sources.text_of(file));
                let (uri, positions) = others.entry(file).or_insert_with(|| {
                    (
                        around.workspace.uri(&around.disk.full_path(&sources[file].path)),
                        Positions::new(text),
                    )
                });
                Some(Location { uri: uri.clone()?, range: positions.range(text, span) })
            }
        };
        spans.into_iter().filter_map(location).collect()
    }
}
