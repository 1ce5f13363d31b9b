//! Decoded text that remembers where each of its bytes was written.

use super::Span;
use crate::diagnostic::Diagnostic;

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

    /// The source at `span`, as it stands.
    pub(crate) fn written(source: &str, span: Span) -> Self {
        Self { value: source[span.start..span.end].to_owned(), ..Self::new(span, span.start) }
    }

    /// An empty text, written at `span`, whose content would start at the file's offset `at`.
    pub(super) fn new(span: Span, at: usize) -> Self {
        Self { value: String::new(), span, anchors: vec![(0, at)] }
    }

    /// Appends `piece`, which stands at the file's offset `at`.
    pub(super) fn push(&mut self, piece: &str, at: usize) {
        if self.offset(self.value.len()) != at {
            self.anchors.push((self.value.len(), at));
        }
        self.value.push_str(piece);
    }

    /// Appends `lines` in the same way, with every line ending as `\n`.
    pub(super) fn push_lines(&mut self, lines: &str, mut at: usize) {
        for (index, piece) in lines.split('\r').enumerate() {
            if index > 0 {
                self.push("\n", at - 1);
            }
            let skipped = usize::from(index > 0 && piece.starts_with('\n'));
            self.push(&piece[skipped..], at + skipped);
            at += piece.len() + 1;
        }
    }

    /// Moves a span of the decoded text to its place in the file.
    pub(super) fn place(&self, span: Span) -> Span {
        self.locate(span.start, span.end)
    }

    /// Moves a diagnostic about the decoded text to its place in the file. Its fix is kept only
    /// if it needs no escaping there.
    pub(super) fn place_error(&self, mut error: Diagnostic) -> Diagnostic {
        let quoted = self.offset(0) == self.span.start + 1;
        error.span = self.place(error.span);
        error.related.iter_mut().for_each(|(span, _)| *span = self.place(*span));
        error.fix = error.fix.filter(|fix| !(quoted && fix.1.contains(['"', '\\', '`'])));
        error.fix.iter_mut().for_each(|fix| fix.0 = self.place(fix.0));
        error
    }

    fn offset(&self, decoded: usize) -> usize {
        let next = self.anchors.partition_point(|&(at, _)| at <= decoded);
        let anchor = next.checked_sub(1).and_then(|i| self.anchors.get(i));
        anchor.map_or(self.span.start, |&(at, file)| file + (decoded - at))
    }
}
