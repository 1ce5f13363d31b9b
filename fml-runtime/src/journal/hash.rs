//! The hashes that a journal holds. They are part of its format.

use std::io;

use ring::digest::{Context, SHA256};
use serde::Serialize;

use crate::record::Digest;

/// The first half of the SHA-256 of a value's compact JSON, in hexadecimal.
pub(crate) fn hash(value: &impl Serialize) -> String {
    hex(&sha256(value).as_ref()[..16])
}

/// The first quarter of it.
pub(crate) fn digest(value: &impl Serialize) -> Digest {
    Digest(sha256(value).as_ref().first_chunk().copied().map_or(0, u64::from_be_bytes))
}

pub(super) fn checksum(bytes: &[u8]) -> String {
    hex(&ring::digest::digest(&SHA256, bytes).as_ref()[..4])
}

fn sha256(value: &impl Serialize) -> ring::digest::Digest {
    struct Hasher(Context);
    impl io::Write for Hasher {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0.update(bytes);
            Ok(bytes.len())
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let mut hasher = Hasher(Context::new(&SHA256));
    // Only a map whose keys are not strings could fail, and none is hashed.
    let _ = serde_json::to_writer(&mut hasher as &mut dyn io::Write, value);
    hasher.0.finish()
}

fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
}
