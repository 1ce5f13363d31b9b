//! An open plan, and its positions as the protocol counts them: lines, and UTF-16 units.

use std::cell::OnceCell;
use std::path::PathBuf;

use fmlc::check::{Analysis, analyze};
use fmlc::loader::Files;
use fmlc::plan_file::Disk;
use fmlc::syntax::Span;
use lsp_types::{Position, Range, Uri};

pub struct Document {
    pub uri: Uri,
    pub version: i32,
    pub text: String,
    line_starts: Vec<usize>,
    /// For each character outside ASCII: where it ends, and how many more bytes than UTF-16 units
    /// the text has up to there.
    surplus: Vec<(usize, usize)>,
    /// Absent for a document that is no file.
    disk: Option<Disk>,
    analysis: OnceCell<Analysis>,
}

impl Document {
    pub fn new(uri: Uri, version: i32, text: String) -> Self {
        let ends = text.match_indices(['\n', '\r']).map(|(at, _)| at);
        let ends = ends.filter(|&at| !text[at..].starts_with("\r\n"));
        let line_starts = [0].into_iter().chain(ends.map(|at| at + 1)).collect();
        let wide = text.char_indices().filter(|(_, c)| !c.is_ascii());
        let surplus = wide.scan(0, |total, (at, c)| {
            *total += c.len_utf8() - c.len_utf16();
            Some((at + c.len_utf8(), *total))
        });
        let surplus = surplus.collect();
        let disk = path_of(&uri).map(|path| Disk::around(&path));
        Self { uri, version, text, line_starts, surplus, disk, analysis: OnceCell::new() }
    }

    pub fn files(&self) -> Files<'_> {
        self.disk.as_ref().map_or(Files::NONE, Disk::files)
    }

    /// Forgets what was read from the files around it.
    pub fn reload(&mut self) {
        self.disk = path_of(&self.uri).map(|path| Disk::around(&path));
        self.analysis.take();
    }

    pub fn analysis(&self) -> &Analysis {
        self.analysis.get_or_init(|| analyze(&self.text, self.files()))
    }

    pub fn range(&self, span: Span) -> Range {
        Range::new(self.position(span.start), self.position(span.end))
    }

    /// A position past the end of its line, or of the text, means that end.
    pub fn offset(&self, position: Position) -> usize {
        let Some(&start) = self.line_starts.get(position.line as usize) else {
            return self.text.len();
        };
        let mut units = 0;
        let length = self.text[start..].find(|c: char| {
            units += c.len_utf16();
            units > position.character as usize || c == '\n' || c == '\r'
        });
        length.map_or(self.text.len(), |length| start + length)
    }

    fn position(&self, offset: usize) -> Position {
        let offset = self.text.floor_char_boundary(offset);
        let line = self.line_starts.partition_point(|&start| start <= offset) - 1;
        let column = self.units_before(offset) - self.units_before(self.line_starts[line]);
        Position::new(line as u32, column as u32)
    }

    fn units_before(&self, offset: usize) -> usize {
        let passed = &self.surplus[..self.surplus.partition_point(|&(end, _)| end <= offset)];
        offset - passed.last().map_or(0, |&(_, surplus)| surplus)
    }
}

fn path_of(uri: &Uri) -> Option<PathBuf> {
    url::Url::parse(uri.as_str()).ok().filter(|url| url.scheme() == "file")?.to_file_path().ok()
}
