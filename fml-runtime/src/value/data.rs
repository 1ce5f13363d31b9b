//! How a plan's typed data is seen as dynamic values.

use serde::de::{Deserialize, DeserializeOwned, Deserializer, Error};
use serde_json::Value as Any;

use super::{List, Object, Value};

/// A type of the plan. References do not implement it, so that `x.value()` borrows for as long as
/// the data lives.
pub trait Data: Sync {
    /// A view of this that copies nothing.
    fn value(&self) -> Value<'_>;

    /// This as a struct's field, unless it is an optional one that is absent.
    fn present(&self) -> Option<Value<'_>> {
        Some(self.value())
    }
}

/// A struct of the plan. `record!` implements it.
pub trait Record: Sync {
    /// The fields' names as the plan spells them, in its order.
    fn keys(&self) -> &'static [&'static str];

    /// The field at this position of `keys`, if it is present.
    fn field(&self, position: usize) -> Option<Value<'_>>;

    /// Its form as JSON data, if that holds more than the fields that a plan sees.
    fn own_json(&self) -> Option<Any> {
        None
    }
}

/// Implements `Data` for a struct: `record!(Ticket { id = "id", r#type = "type" })`.
#[doc(hidden)]
#[macro_export]
macro_rules! __record {
    ($name:ident { $($field:ident = $key:literal),* $(,)? }) => {
        impl $crate::generated::Record for $name {
            fn keys(&self) -> &'static [&'static ::core::primitive::str] {
                &[$($key),*]
            }

            fn field(
                &self,
                position: ::core::primitive::usize,
            ) -> ::core::option::Option<$crate::generated::Value<'_>> {
                let fields: &[&dyn $crate::generated::Data] = &[$(&self.$field),*];
                $crate::generated::Data::present(*fields.get(position)?)
            }
        }

        impl $crate::generated::Data for $name {
            fn value(&self) -> $crate::generated::Value<'_> {
                $crate::generated::Value::record(self)
            }
        }
    };
}

/// Gives an enum `as_str`, `Display` and `Data`: `members!(Tier { Free = "free", Pro = "pro" })`.
#[doc(hidden)]
#[macro_export]
macro_rules! __members {
    ($name:ident { $($member:ident = $text:literal),+ $(,)? }) => {
        impl $name {
            /// The member as the plan spells it.
            pub fn as_str(&self) -> &'static ::core::primitive::str {
                match self {
                    $(Self::$member => $text,)+
                }
            }
        }

        impl ::core::fmt::Display for $name {
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl $crate::generated::Data for $name {
            fn value(&self) -> $crate::generated::Value<'_> {
                $crate::generated::Data::value(self.as_str())
            }
        }
    };
}

/// Gives an enum of structs `tag`, `Data`, and a `Deserialize` that goes by the tag:
/// `union!(Doc by "kind" as DocKind { Invoice = Invoice, Credit = CreditNote })`.
#[doc(hidden)]
#[macro_export]
macro_rules! __union {
    ($name:ident by $key:literal as $tags:ident { $($member:ident = $tag:ident),+ $(,)? }) => {
        impl $name {
            /// The value of the field that tells the members apart.
            pub fn tag(&self) -> &'static $tags {
                match self {
                    $(Self::$member(_) => &$tags::$tag,)+
                }
            }
        }

        impl $crate::generated::Data for $name {
            fn value(&self) -> $crate::generated::Value<'_> {
                match self {
                    $(Self::$member(member) => $crate::generated::Data::value(member),)+
                }
            }
        }

        impl<'de> $crate::generated::Deserialize<'de> for $name {
            fn deserialize<From_: $crate::generated::serde::Deserializer<'de>>(
                from: From_,
            ) -> ::core::result::Result<Self, From_::Error> {
                use $crate::generated::serde::de::Error as _;

                let (tag, object) = $crate::generated::tagged(from, $key)?;
                let member = match tag {
                    $($tags::$tag => $crate::generated::serde_json::from_value(object)
                        .map(Self::$member),)+
                };
                member.map_err(From_::Error::custom)
            }
        }
    };
}

/// An object, and its field `key` as a `T`.
pub fn tagged<'de, T: DeserializeOwned, D: Deserializer<'de>>(
    from: D,
    key: &'static str,
) -> Result<(T, Any), D::Error> {
    let object = Any::deserialize(from)?;
    let tag = object.get(key).ok_or_else(|| D::Error::missing_field(key))?;
    Ok((T::deserialize(tag).map_err(D::Error::custom)?, object))
}

impl Data for () {
    fn value(&self) -> Value<'_> {
        Value::Null
    }
}

impl Data for bool {
    fn value(&self) -> Value<'_> {
        Value::Bool(*self)
    }
}

impl Data for i64 {
    fn value(&self) -> Value<'_> {
        Value::Int(*self)
    }
}

impl Data for f64 {
    fn value(&self) -> Value<'_> {
        Value::Float(*self)
    }
}

impl Data for str {
    fn value(&self) -> Value<'_> {
        self.into()
    }
}

impl Data for String {
    fn value(&self) -> Value<'_> {
        self.as_str().into()
    }
}

impl<T: Data> Data for Vec<T> {
    fn value(&self) -> Value<'_> {
        List::borrow(self)
    }
}

impl<T: Data> Data for Box<T> {
    fn value(&self) -> Value<'_> {
        T::value(self)
    }
}

impl<T: Data> Data for Option<T> {
    fn value(&self) -> Value<'_> {
        self.present().unwrap_or(Value::Null)
    }

    fn present(&self) -> Option<Value<'_>> {
        self.as_ref().map(T::value)
    }
}

impl Data for Any {
    fn value(&self) -> Value<'_> {
        match self {
            Self::Null => Value::Null,
            Self::Bool(truth) => Value::Bool(*truth),
            Self::Number(number) => from_number(number),
            Self::String(text) => text.value(),
            Self::Array(elements) => elements.value(),
            Self::Object(fields) => Object::borrow(fields),
        }
    }
}

pub(super) fn from_number(number: &serde_json::Number) -> Value<'static> {
    (number.as_i64().map(Value::Int))
        .or_else(|| number.as_u64().map(Value::Unsigned))
        .or_else(|| number.as_f64().map(Value::Float))
        .unwrap_or(Value::Null)
}

impl<'a, T: Data + ?Sized> From<Option<&'a T>> for Value<'a> {
    fn from(data: Option<&'a T>) -> Self {
        data.map_or(Self::Null, T::value)
    }
}
