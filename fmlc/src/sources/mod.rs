//! The files of one compilation: a plan, and all that it imports or runs.
//!
//! Their texts stand one after another in one string, so a [`Span`] also says which file it is in.
//! The first file starts at offset 0.

mod load;
mod paths;

pub(crate) use load::{Loaded, Tests, load};
pub use load::{MAX_DEPTH, MAX_FILES, plans};
pub use paths::tidy;

use crate::diagnostic::{Code, Diagnostic};
use crate::loader::Files;
use crate::on_large_stack;
use crate::syntax::Span;

/// A file's place in [`Sources::files`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FileId(pub usize);

/// One file, however many paths lead to it.
#[derive(Debug, Clone, Default)]
pub struct SourceFile {
    /// As the loader takes it.
    pub path: String,
    /// As messages cite it: the path without its detours.
    pub name: String,
    /// Its text.
    pub span: Span,
    /// The path in the first `import` or `run` of it. Absent for a file that the caller named.
    pub reached_by: Option<Span>,
}

/// The files, in the order in which they were reached.
#[derive(Debug, Clone)]
pub struct Sources {
    text: String,
    files: Vec<SourceFile>,
}

impl Default for Sources {
    fn default() -> Self {
        Self::one("", "")
    }
}

impl Sources {
    /// A file alone.
    pub fn one(path: &str, text: &str) -> Self {
        let span = Span::new(0, text.len());
        let file = SourceFile { path: path.into(), name: path.into(), span, reached_by: None };
        Self { text: text.into(), files: vec![file] }
    }

    /// The plan whose text is `source`, the plans at the paths `others`, and all that they reach.
    pub fn reached_from(source: &str, files: Files, others: &[String]) -> Self {
        on_large_stack(|| load(source, files, others, Tests::Kept).sources)
    }

    /// What spans are offsets into.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Never empty.
    pub fn files(&self) -> &[SourceFile] {
        &self.files
    }

    /// The file that a span starts in, and the span as offsets into that file's own text.
    pub fn locate(&self, span: Span) -> (FileId, Span) {
        let place = self.files.partition_point(|file| file.span.start <= span.start) - 1;
        let start = self.files[place].span.start;
        (FileId(place), Span::new(span.start - start, span.end.saturating_sub(start)))
    }

    /// The text of one file.
    pub fn text_of(&self, file: FileId) -> &str {
        let Span { start, end } = self[file].span;
        &self.text[start..end]
    }

    /// The place in the first file that leads to this span: itself, or an `import` or `run`.
    pub fn entry_to(&self, span: Span) -> Span {
        self[self.locate(span).0].reached_by.map_or(span, |path| self.entry_to(path))
    }

    fn push(&mut self, path: String, text: &str, reached_by: Option<Span>) -> FileId {
        self.text.push('\n');
        let start = self.text.len();
        self.text.push_str(text);
        let (name, span) = (paths::tidy(&path), Span::new(start, self.text.len()));
        self.files.push(SourceFile { path, name, span, reached_by });
        FileId(self.files.len() - 1)
    }
}

impl std::ops::Index<FileId> for Sources {
    type Output = SourceFile;

    fn index(&self, file: FileId) -> &SourceFile {
        &self.files[file.0]
    }
}

impl SourceFile {
    /// Its name without folder or extension.
    pub fn stem(&self) -> &str {
        let name = self.name.rsplit('/').next().unwrap_or_default();
        name.rsplit_once('.').map(|it| it.0).filter(|stem| !stem.is_empty()).unwrap_or(name)
    }

    /// The place before its first byte, for what concerns all of it.
    pub fn start(&self) -> Span {
        Span::new(self.span.start, self.span.start)
    }
}

/// The text of a file, or the error, whose span is a place in the lossy reading of the bytes.
pub fn decode(bytes: &[u8]) -> Result<&str, Diagnostic> {
    std::str::from_utf8(bytes).map_err(|error| {
        let start = error.valid_up_to();
        let span = Span::new(start, start + char::REPLACEMENT_CHARACTER.len_utf8());
        let diagnostic = Diagnostic::new(Code::NotUtf8, span, "the plan is not UTF-8 text");
        diagnostic.help("save the file with the encoding UTF-8, not UTF-16 or ANSI")
    })
}
