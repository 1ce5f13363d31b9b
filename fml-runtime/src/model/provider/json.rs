//! A request body that borrows its texts, so that a long conversation is copied once for a request.

use std::borrow::Cow;

use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

pub(super) enum Json<'a> {
    /// A field with this value is left out.
    Absent,
    Text(Cow<'a, str>),
    Borrowed(&'a Value),
    Owned(Value),
    Raw(&'a RawValue),
    List(Vec<Json<'a>>),
    Object(Vec<(&'static str, Json<'a>)>),
}

/// An object of these fields, without those that are `None`.
macro_rules! object {
    ($($name:literal: $value:expr),* $(,)?) => {
        Json::object(<[&str]>::len(&[$($name),*]))$(.with($name, $value))*
    };
}
pub(super) use object;

impl<'a> Json<'a> {
    /// With room for this many fields. Inlined, this and `with` would be most of a provider's code.
    #[inline(never)]
    pub(super) fn object(fields: usize) -> Self {
        Self::Object(Vec::with_capacity(fields))
    }

    #[inline(never)]
    pub(super) fn with(mut self, name: &'static str, value: impl Into<Self>) -> Self {
        if let Self::Object(fields) = &mut self {
            fields.push((name, value.into()));
        }
        self
    }

    /// A list, or nothing in place of an empty one, which providers refuse.
    pub(super) fn some(items: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        let items: Vec<_> = items.into_iter().map(Into::into).collect();
        if items.is_empty() { Self::Absent } else { Self::List(items) }
    }

    /// Nothing in place of an object with no fields.
    pub(super) fn unless_empty(self) -> Self {
        match &self {
            Self::Object(fields) if fields.iter().all(|(_, it)| matches!(it, Self::Absent)) => {
                Self::Absent
            }
            _ => self,
        }
    }
}

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Absent => to.serialize_none(),
            Self::Text(text) => to.serialize_str(text),
            Self::Borrowed(value) => value.serialize(to),
            Self::Owned(value) => value.serialize(to),
            Self::Raw(value) => value.serialize(to),
            Self::List(items) => items.serialize(to),
            Self::Object(fields) => {
                let mut object = to.serialize_map(None)?;
                for (name, value) in fields.iter().filter(|(_, v)| !matches!(v, Self::Absent)) {
                    object.serialize_entry(name, value)?;
                }
                object.end()
            }
        }
    }
}

macro_rules! convert {
    ($($from:ty => $variant:ident),* $(,)?) => {$(
        impl<'a> From<$from> for Json<'a> {
            fn from(value: $from) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

convert! {
    &'a str => Text,
    &'a String => Text,
    String => Text,
    Cow<'a, str> => Text,
    &'a Value => Borrowed,
    Value => Owned,
    bool => Owned,
    u32 => Owned,
    i64 => Owned,
    f64 => Owned,
    &'a RawValue => Raw,
    Vec<Json<'a>> => List,
}

impl<'a, T: Into<Json<'a>>> From<Option<T>> for Json<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Absent, Into::into)
    }
}
