//! Decoded text that remembers where each of its bytes was written.

use super::Span;

/// A string without its quotes and escapes, a prompt without its indent, or a bare expression.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Text {
    /// The decoded text.
    pub value: String,
    /// All of it as written, with any quotes, `$( )` or prompt marker.
    pub span: Span,
    /// Pairs of an offset in `value` and the file's offset for it, rising; bytes between run in step.
    pub(super) anchors: Vec<(usize, usize)>,
}

impl Text {
    /// Where the bytes `start..end` of the decoded text stand in the file.
    pub fn locate(&self, start: usize, end: usize) -> Span {
        Span::new(self.offset(start), self.offset(end))
    }

    fn offset(&self, decoded: usize) -> usize {
        let next = self.anchors.partition_point(|&(at, _)| at <= decoded);
        let anchor = next.checked_sub(1).and_then(|i| self.anchors.get(i));
        anchor.map_or(self.span.start, |&(at, file)| file + (decoded - at))
    }
}
