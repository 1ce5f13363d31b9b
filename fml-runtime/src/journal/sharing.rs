//! Storing a long text once, however many payloads hold it and wherever in them it stands.
//!
//! A payload is cut at places that its content chooses, so equal text is cut alike whatever comes
//! before it. The chunks that were seen lately become references.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::ops::Range;
use std::sync::Arc;

use fastcdc::v2020::FastCDC;

use crate::record::Piece;

/// In bytes. A shorter payload stays in its entry.
pub(super) const LONG_PAYLOAD: usize = 1024;
/// In bytes. A shorter stretch of new text stays in its entry.
const LONG_STRETCH: usize = 256;
/// In bytes, on average. Chunks are larger where a payload would have more than [`MAX_CHUNKS`].
const CHUNK: usize = 512;
const MAX_CHUNKS: usize = 2048;
/// How many chunks a generation holds, which bounds the memory of a long batch.
const GENERATION: usize = 4 * MAX_CHUNKS;

#[derive(Default)]
pub(super) struct Sharing {
    /// A chunk that is met again moves from the older generation to the newer.
    newer: HashMap<u64, Place>,
    older: HashMap<u64, Place>,
    hasher: RandomState,
}

/// A stored text, with the hash and the end of each of its chunks.
struct Stored {
    id: String,
    chunks: Vec<(u64, usize)>,
}

/// A chunk of a stored text, by its number.
#[derive(Clone)]
struct Place(Arc<Stored>, usize);

impl Sharing {
    /// The pieces of `json`. `store` keeps a new text, and gives its id.
    pub(super) fn split(
        &mut self,
        json: &str,
        mut store: impl FnMut(&str) -> io::Result<String>,
    ) -> io::Result<Vec<Piece>> {
        let mut pieces = Vec::new();
        let (mut new, mut last): (Vec<(u64, Range<usize>)>, Option<Place>) = (Vec::new(), None);
        for range in chunks(json) {
            let hash = self.hasher.hash_one(&json[range.clone()]);
            // Text that repeats itself has equal chunks, and the next one makes the longest piece.
            let next = last.take().and_then(|last| last.followed_by(hash));
            let known = || self.newer.get(&hash).or(self.older.get(&hash)).cloned();
            let Some(place) = next.or_else(known) else {
                new.push((hash, range));
                continue;
            };
            pieces.extend(self.keep(json, std::mem::take(&mut new), &mut store)?);
            let (id, Range { start, end }) = (&place.0.id, place.range());
            match pieces.last_mut() {
                Some(Piece::Shared(other, _, so_far)) if other == id && *so_far == start => {
                    *so_far = end;
                }
                _ => pieces.push(Piece::Shared(id.clone(), start, end)),
            }
            self.remember(hash, place.clone());
            last = Some(place);
        }
        pieces.extend(self.keep(json, new, &mut store)?);
        Ok(pieces)
    }

    /// The piece for a stretch of new chunks, if there are any.
    fn keep(
        &mut self,
        json: &str,
        new: Vec<(u64, Range<usize>)>,
        store: &mut impl FnMut(&str) -> io::Result<String>,
    ) -> io::Result<Option<Piece>> {
        let Some(((_, first), (_, last))) = new.first().zip(new.last()) else { return Ok(None) };
        let (start, text) = (first.start, &json[first.start..last.end]);
        if text.len() < LONG_STRETCH {
            return Ok(Some(Piece::Inline(text.to_owned())));
        }
        let chunks = new.iter().map(|(hash, range)| (*hash, range.end - start)).collect();
        let stored = Arc::new(Stored { id: store(text)?, chunks });
        for (number, (hash, _)) in new.iter().enumerate() {
            self.remember(*hash, Place(Arc::clone(&stored), number));
        }
        Ok(Some(Piece::Shared(stored.id.clone(), 0, text.len())))
    }

    fn remember(&mut self, hash: u64, place: Place) {
        if self.newer.len() >= GENERATION {
            self.older = std::mem::take(&mut self.newer);
        }
        self.newer.entry(hash).or_insert(place);
    }
}

impl Place {
    fn range(&self) -> Range<usize> {
        let Self(stored, number) = self;
        number.checked_sub(1).map_or(0, |before| stored.chunks[before].1)..stored.chunks[*number].1
    }

    /// The next chunk of the same text, if it has this hash.
    fn followed_by(self, hash: u64) -> Option<Self> {
        (self.0.chunks.get(self.1 + 1)?.0 == hash).then(|| Self(self.0, self.1 + 1))
    }
}

fn chunks(text: &str) -> impl Iterator<Item = Range<usize>> {
    let size = (text.len() / MAX_CHUNKS).next_power_of_two().clamp(CHUNK, 1 << 20);
    let cuts = FastCDC::new(text.as_bytes(), size / 4, size, size * 2);
    let ends = cuts.map(|chunk| text.floor_char_boundary(chunk.offset + chunk.length));
    ends.scan(0, |start, end| Some(std::mem::replace(start, end)..end))
}
