//! The one dynamic value, and the operators and built-ins of templates ([`go`]) and of
//! expressions ([`expr`]). Nothing here knows the rest of the runtime.

mod approval;
mod compare;
mod data;
pub mod expr;
mod fault;
mod float;
pub mod go;
mod integers;
mod json;
mod limits;
mod list;
mod object;
mod parts;
#[cfg(feature = "regex")]
mod pattern;
mod print;
mod text;
#[cfg(feature = "dates")]
mod time;
mod view;

pub use approval::Approval;
pub use data::{Data, Record, tagged};
pub use fault::{At, Fault};
pub(crate) use integers::{parse_json, quote_big_integers};
pub(crate) use json::EXACT_FLOATS;
pub use json::Json;
pub use limits::Budget;
pub use list::items;
#[cfg(feature = "regex")]
pub(crate) use pattern::MAX_PATTERN_BYTES;
#[cfg(feature = "regex")]
pub use pattern::Pattern;
pub use view::View;

use fault::Result;
use list::List;
use object::Object;
use text::Text;

/// Any value of a plan. It borrows typed data without copying it, and is cheap to clone.
#[derive(Clone)]
pub enum Value<'a> {
    /// `null`, or what is absent.
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// An integer.
    Int(i64),
    /// An integer from JSON that is too large for `Int`, kept exact because it may be an id.
    Unsigned(u64),
    /// A floating-point number.
    Float(f64),
    /// A string or an enum's member.
    Text(Text<'a>),
    /// A list.
    List(List<'a>),
    /// An object.
    Object(Object<'a>),
    /// A time, a duration or a part of a date.
    #[cfg(feature = "dates")]
    Temporal(time::Temporal),
}

impl<'a> Value<'a> {
    /// A list of these elements, unless it is past the limits.
    pub fn list(elements: Vec<Self>) -> Result<Self> {
        List::collect(elements.into_iter().map(Ok))
    }

    /// An object of these fields, unless it is past the limits.
    pub fn object(fields: Vec<(&'a str, Self)>) -> Result<Self> {
        Object::collect(fields.into_iter().map(|(key, value)| Ok((key.into(), value))))
    }

    /// Whether this is null.
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// Go's truth: anything but null, false, zero and what is empty.
    pub fn truthy(&self) -> bool {
        match self {
            Self::Null => false,
            Self::Bool(truth) => *truth,
            Self::Int(number) => *number != 0,
            Self::Unsigned(number) => *number != 0,
            Self::Float(number) => *number != 0.0,
            Self::Text(text) => !text.is_empty(),
            Self::List(list) => list.len() > 0,
            Self::Object(object) => object.len() > 0,
            #[cfg(feature = "dates")]
            Self::Temporal(temporal) => temporal.count() != Some(0),
        }
    }

    /// Expr's truth: a bool, or null for false.
    pub fn condition(&self) -> Result<bool> {
        match self {
            Self::Null | Self::Bool(_) => Ok(self.truthy()),
            _ => Err(Fault::new(format!("a condition must be a bool, but got {}", self.kind()))),
        }
    }

    /// The field of this name, or null.
    #[must_use]
    pub fn get(&self, key: &str) -> Self {
        match self {
            Self::Object(object) => object.get(key).unwrap_or(Self::Null),
            _ => Self::Null,
        }
    }

    /// What messages call this sort of value.
    fn kind(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "a bool",
            Self::Int(_) => "an int",
            Self::Unsigned(_) => "a number too large for an int",
            Self::Float(_) => "a float",
            Self::Text(_) => "a string",
            Self::List(_) => "a list",
            Self::Object(_) => "an object",
            #[cfg(feature = "dates")]
            Self::Temporal(temporal) => temporal.kind(),
        }
    }

    /// The value of an integer of any sort.
    fn integer(&self) -> Option<i128> {
        match self {
            Self::Int(number) => Some((*number).into()),
            Self::Unsigned(number) => Some((*number).into()),
            #[cfg(feature = "dates")]
            Self::Temporal(time::Temporal::Named(number, _)) => Some((*number).into()),
            _ => None,
        }
    }

    /// The value of a number of any sort.
    fn number(&self) -> Option<f64> {
        match self {
            Self::Float(number) => Some(*number),
            _ => self.integer().map(|number| number as f64),
        }
    }

    /// This as an index or a count for `operation`. A whole float will do, since `/` gives floats.
    pub fn int_for(&self, operation: &str) -> Result<i64> {
        let whole = match self {
            Self::Float(number) if number.fract() == 0.0 => Some(*number as i128),
            _ => self.integer(),
        };
        let whole = whole.ok_or_else(|| Fault::needs(operation, "an int", self))?;
        whole.try_into().map_err(|_| Fault::overflow(operation))
    }

    /// This as a count for `operation`, of at least `least`.
    fn count_for(&self, operation: &str, least: i64) -> Result<usize> {
        match self.int_for(operation)? {
            count if count >= least => Ok(count.try_into().unwrap_or(usize::MAX)),
            count => {
                Err(Fault::new(format!("`{operation}` needs at least {least}, but got {count}")))
            }
        }
    }

    fn float_for(&self, operation: &str) -> Result<f64> {
        self.number().ok_or_else(|| Fault::needs(operation, "a number", self))
    }

    /// This as a string that `operation` is about to read through.
    fn text_for(&self, operation: &str) -> Result<&Text<'a>> {
        match self {
            Self::Text(text) => {
                limits::charge_bytes(text.len());
                Ok(text)
            }
            _ => Err(Fault::needs(operation, "a string", self)),
        }
    }

    fn list_for(&self, operation: &str) -> Result<&List<'a>> {
        match self {
            Self::List(list) => Ok(list),
            _ => Err(Fault::needs(operation, "a list", self)),
        }
    }

    fn object_for(&self, operation: &str) -> Result<&Object<'a>> {
        match self {
            Self::Object(object) => Ok(object),
            _ => Err(Fault::needs(operation, "an object", self)),
        }
    }

    /// The int that `operation` has worked out, if it fits.
    fn checked(operation: &str, result: Option<i128>) -> Result<Self> {
        let result = result.and_then(|result| result.try_into().ok());
        result.map(Self::Int).ok_or_else(|| Fault::overflow(operation))
    }

    /// A length or a position, which always fits.
    fn count(count: usize) -> Self {
        Self::Int(count as i64)
    }
}

impl From<bool> for Value<'_> {
    fn from(truth: bool) -> Self {
        Self::Bool(truth)
    }
}

impl From<i64> for Value<'_> {
    fn from(number: i64) -> Self {
        Self::Int(number)
    }
}

impl From<f64> for Value<'_> {
    fn from(number: f64) -> Self {
        Self::Float(number)
    }
}

impl<'a> From<&'a str> for Value<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Value<'_> {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}
