//! Turns byte offsets into the lines and columns that people count.

use std::ops::Range;

/// Characters are counted ahead in blocks of this many bytes, so that a column costs the same on
/// a line of any length.
const BLOCK: usize = 512;

/// An index of a text's lines.
pub(crate) struct Lines<'a> {
    text: &'a str,
    starts: Vec<usize>,
    characters_before_block: Vec<usize>,
}

impl<'a> Lines<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        let first = text.len() - text.strip_prefix('\u{feff}').unwrap_or(text).len();
        let mut starts = vec![first];
        starts.extend(text.match_indices('\n').map(|(at, _)| at + 1));
        let mut characters_before_block = vec![0];
        characters_before_block.extend(text.as_bytes().chunks(BLOCK).scan(0, |total, block| {
            *total += characters(block);
            Some(*total)
        }));
        Self { text, starts, characters_before_block }
    }

    /// The nearest offset that is in the text, after its byte-order mark and between characters.
    pub(crate) fn clamp(&self, offset: usize) -> usize {
        self.text.floor_char_boundary(offset).max(self.starts[0])
    }

    /// The line of an offset, from 1.
    pub(crate) fn line(&self, offset: usize) -> usize {
        let offset = self.clamp(offset);
        self.starts.partition_point(|&start| start <= offset)
    }

    /// The column of an offset, in characters from 1.
    pub(crate) fn column(&self, offset: usize) -> usize {
        let start = self.around(offset).start;
        self.characters_before(self.clamp(offset)) - self.characters_before(start) + 1
    }

    /// The line that holds an offset, without its ending.
    pub(crate) fn around(&self, offset: usize) -> Range<usize> {
        let line = self.line(offset);
        let start = self.starts[line - 1];
        let text =
            &self.text[start..self.starts.get(line).map_or(self.text.len(), |next| next - 1)];
        start..start + text.strip_suffix('\r').unwrap_or(text).len()
    }

    fn characters_before(&self, offset: usize) -> usize {
        let block = offset / BLOCK;
        self.characters_before_block[block]
            + characters(&self.text.as_bytes()[block * BLOCK..offset])
    }
}

/// How many characters start in `bytes`, which may begin or end inside one.
fn characters(bytes: &[u8]) -> usize {
    bytes.iter().filter(|&&byte| byte & 0xC0 != 0x80).count()
}
