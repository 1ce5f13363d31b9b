//! The parts of lists, strings and objects. As in Go, a string's parts are its bytes.

use std::ops::Range;

use super::{Fault, Result, Value};

impl Value<'_> {
    /// How many positions a list or a string has.
    pub(super) fn positions_for(&self, operation: &str) -> Result<usize> {
        match self {
            Self::List(list) => Ok(list.len()),
            Self::Text(text) => Ok(text.len()),
            _ => Err(Fault::needs(operation, "a list or a string", self)),
        }
    }

    /// The field or element at `key`, or `None` if that is a position out of range.
    pub(super) fn part(&self, key: &Value<'_>, negative_from_end: bool) -> Result<Option<Self>> {
        let position = |length: usize| {
            let position = key.int_for("index")?;
            let start = if position < 0 && negative_from_end { length as i64 } else { 0 };
            Ok(usize::try_from(start + position).ok())
        };
        Ok(match self {
            Self::Null => Some(Self::Null),
            Self::Object(object) => Some(object.find(key)?.unwrap_or(Self::Null)),
            Self::List(list) => position(list.len())?.and_then(|at| list.get(at)),
            Self::Text(text) => (position(text.len())?.and_then(|at| text.as_bytes().get(at)))
                .map(|byte| Self::Int((*byte).into())),
            _ => return Err(Fault::needs("index", "a list, a string or an object", self)),
        })
    }

    /// The slice of a list or a string.
    pub(super) fn between(&self, positions: Range<usize>) -> Result<Self> {
        match self {
            Self::Text(text) => Ok(Self::Text(text.bytes_in(positions))),
            _ => self.list_for("slice")?.slice(positions),
        }
    }
}
