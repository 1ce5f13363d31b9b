//! Strings, borrowed where they can be.

use std::borrow::Borrow;
use std::hash::{Hash, Hasher};
use std::ops::{Deref, Range};
use std::sync::Arc;

use super::limits;

#[derive(Clone)]
pub enum Text<'a> {
    Borrowed(&'a str),
    Shared(Arc<String>),
}

impl Text<'_> {
    /// The part of this that `choose` picks.
    pub(super) fn part(&self, choose: impl FnOnce(&str) -> &str) -> Self {
        match self {
            Self::Borrowed(text) => Self::Borrowed(choose(text)),
            Self::Shared(text) => choose(text).to_owned().into(),
        }
    }

    /// These bytes. Go counts in bytes, so the range may cut a character in two.
    pub(super) fn bytes_in(&self, range: Range<usize>) -> Self {
        if self.get(range.clone()).is_some() {
            self.part(|text| &text[range])
        } else {
            from_bytes(self.as_bytes().get(range).unwrap_or_default()).into()
        }
    }
}

/// Bytes as Go shows them in JSON: each one that is not part of a character is U+FFFD.
pub(super) fn from_bytes(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|_| char::REPLACEMENT_CHARACTER));
    }
    text
}

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        match self {
            Self::Borrowed(text) => text,
            Self::Shared(text) => text,
        }
    }
}

impl<'a> From<&'a str> for Text<'a> {
    fn from(text: &'a str) -> Self {
        Self::Borrowed(text)
    }
}

impl From<String> for Text<'_> {
    fn from(text: String) -> Self {
        limits::charge_bytes(text.len());
        Self::Shared(Arc::new(text))
    }
}

impl Borrow<str> for Text<'_> {
    fn borrow(&self) -> &str {
        self
    }
}

impl PartialEq for Text<'_> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl Eq for Text<'_> {}

impl Hash for Text<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (**self).hash(state);
    }
}
