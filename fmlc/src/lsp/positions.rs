//! Positions as the protocol counts them: lines, and UTF-16 units.

use fmlc::syntax::Span;

use super::protocol::{Position, Range};

/// An index of one text.
pub struct Positions {
    line_starts: Vec<usize>,
    /// For each character outside ASCII: where it ends, and how many more bytes than UTF-16 units
    /// the text has up to there.
    surplus: Vec<(usize, usize)>,
}

impl Positions {
    pub fn new(text: &str) -> Self {
        let ends = text.match_indices(['\n', '\r']).map(|(at, _)| at);
        let ends = ends.filter(|&at| !text[at..].starts_with("\r\n"));
        let line_starts = [0].into_iter().chain(ends.map(|at| at + 1)).collect();
        let wide = text.char_indices().filter(|(_, c)| !c.is_ascii());
        let surplus = wide.scan(0, |total, (at, c)| {
            *total += c.len_utf8() - c.len_utf16();
            Some((at + c.len_utf8(), *total))
        });
        Self { line_starts, surplus: surplus.collect() }
    }

    pub fn range(&self, text: &str, span: Span) -> Range {
        let [start, end] =
            [span.start, span.end].map(|it| self.position(text.floor_char_boundary(it)));
        Range { start, end }
    }

    /// A position past the end of its line, or of the text, means that end.
    pub fn offset(&self, text: &str, position: Position) -> usize {
        let Some(&start) = self.line_starts.get(position.line as usize) else {
            return text.len();
        };
        let mut units = 0;
        let length = text[start..].find(|c: char| {
            units += c.len_utf16();
            units > position.character as usize || c == '\n' || c == '\r'
        });
        length.map_or(text.len(), |length| start + length)
    }

    fn position(&self, offset: usize) -> Position {
        let line = self.line_starts.partition_point(|&start| start <= offset) - 1;
        let column = self.units_before(offset) - self.units_before(self.line_starts[line]);
        Position { line: line as u32, character: column as u32 }
    }

    fn units_before(&self, offset: usize) -> usize {
        let passed = &self.surplus[..self.surplus.partition_point(|&(end, _)| end <= offset)];
        offset - passed.last().map_or(0, |&(_, surplus)| surplus)
    }
}
