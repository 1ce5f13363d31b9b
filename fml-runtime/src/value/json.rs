//! Values as JSON. The text is written here and not by serde_json because it must be Go's:
//! `3` for a whole float, and for `toJSON` sorted keys and escaped HTML.

use std::fmt::{self, Write};

use serde_json::Value as Any;

use super::limits::{self, Bounded};
use super::{Fault, List, Object, Result, Value, data, float, print};

/// Displays a value as compact JSON, in field order. A float that is not finite, which only
/// arithmetic can make, is `null`.
#[derive(Debug)]
pub struct Json<'a>(pub Value<'a>);

impl Json<'_> {
    pub(super) fn write(&self, out: &mut dyn Write) -> fmt::Result {
        Style::Compact.write(out, &self.0)
    }
}

impl fmt::Display for Json<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f)
    }
}

#[derive(Clone, Copy)]
pub(super) enum Style {
    Compact,
    /// Go's `MarshalIndent`, at this level.
    Indented(usize),
}

impl Style {
    pub fn text<'a>(self, value: &Value<'_>) -> Result<Value<'a>> {
        ensure_finite(value)?;
        Bounded::build(|out| self.write(out, value))
    }

    fn write(self, out: &mut dyn Write, value: &Value<'_>) -> fmt::Result {
        match value {
            Value::Float(number) if number.is_finite() => out.write_str(&float::json(*number)),
            Value::Null | Value::Float(_) => out.write_str("null"),
            Value::Bool(_) | Value::Int(_) | Value::Unsigned(_) => print::plain(out, value),
            Value::Text(text) => self.string(out, text),
            Value::List(list) => self.block(out, ['[', ']'], list.iter().map(|v| (None, v))),
            Value::Object(object) => {
                let fields = match self {
                    Self::Compact => object.iter().collect(),
                    Self::Indented(_) => object.sorted(),
                };
                self.block(out, ['{', '}'], fields.iter().map(|(k, v)| (Some(&**k), v.clone())))
            }
            #[cfg(feature = "dates")]
            Value::Temporal(temporal) => self.write(out, &temporal.for_json()),
        }
    }

    fn block<'v>(
        self,
        out: &mut dyn Write,
        [open, close]: [char; 2],
        members: impl ExactSizeIterator<Item = (Option<&'v str>, Value<'v>)>,
    ) -> fmt::Result {
        let (inner, colon) = match self {
            Self::Compact => (self, ":"),
            Self::Indented(level) => (Self::Indented(level + 1), ": "),
        };
        let is_empty = members.len() == 0;
        out.write_char(open)?;
        print::separated(out, ",", members, |out, (key, value)| {
            inner.new_line(out)?;
            if let Some(key) = key {
                self.string(out, key)?;
                out.write_str(colon)?;
            }
            inner.write(out, &value)
        })?;
        if !is_empty {
            self.new_line(out)?;
        }
        out.write_char(close)
    }

    fn new_line(self, out: &mut dyn Write) -> fmt::Result {
        match self {
            Self::Compact => Ok(()),
            Self::Indented(level) => write!(out, "\n{:1$}", "", 2 * level),
        }
    }

    fn string(self, out: &mut dyn Write, text: &str) -> fmt::Result {
        limits::charge_bytes(text.len());
        let escapes_html = matches!(self, Self::Indented(_));
        let is_special = |c| match c {
            '"' | '\\' | ..' ' | '\u{2028}' | '\u{2029}' => true,
            '<' | '>' | '&' => escapes_html,
            _ => false,
        };
        out.write_char('"')?;
        print::escaped(out, text, is_special, |out, c| match c {
            '"' | '\\' | '\n' | '\r' | '\t' => write!(out, "{}", c.escape_default()),
            '\x08' => out.write_str("\\b"),
            '\x0c' => out.write_str("\\f"),
            _ => write!(out, "\\u{:04x}", u32::from(c)),
        })?;
        out.write_char('"')
    }
}

fn not_finite(number: f64) -> Fault {
    let number = float::printed(number);
    Fault::new(format!("JSON cannot hold {number}, which comes of overflow or division by zero"))
}

fn ensure_finite(value: &Value<'_>) -> Result<()> {
    match value {
        Value::Float(number) if !number.is_finite() => Err(not_finite(*number)),
        Value::List(list) => list.iter().try_for_each(|element| ensure_finite(&element)),
        Value::Object(object) => object.iter().try_for_each(|(_, field)| ensure_finite(&field)),
        _ => Ok(()),
    }
}

/// Up to here, every whole number is exact as a float.
pub(crate) const EXACT_FLOATS: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

impl Value<'_> {
    /// A copy as JSON. A whole float becomes an integer, as in Go, so that a tool that wants an
    /// integer takes `n / 2`.
    pub fn to_any(&self) -> Result<Any> {
        Ok(match self {
            Self::Null => Any::Null,
            Self::Bool(truth) => (*truth).into(),
            Self::Int(number) => (*number).into(),
            Self::Unsigned(number) => (*number).into(),
            Self::Float(number) if !number.is_finite() => return Err(not_finite(*number)),
            Self::Float(number) if number.fract() == 0.0 && number.abs() <= EXACT_FLOATS => {
                (*number as i64).into()
            }
            Self::Float(number) => (*number).into(),
            Self::Text(text) => (**text).into(),
            Self::List(list) => {
                list.iter().map(|element| element.to_any()).collect::<Result<_>>()?
            }
            Self::Object(object) if let Some(json) = object.own_json() => json,
            Self::Object(object) => (object.iter())
                .map(|(key, field)| Ok((key.to_string(), field.to_any()?)))
                .collect::<Result<_>>()?,
            #[cfg(feature = "dates")]
            Self::Temporal(temporal) => temporal.for_json().to_any()?,
        })
    }

    pub(super) fn from_any(any: Any) -> Result<Self> {
        match any {
            Any::Null => Ok(Self::Null),
            Any::Bool(truth) => Ok(truth.into()),
            Any::Number(number) => Ok(data::from_number(&number)),
            Any::String(text) => Ok(text.into()),
            Any::Array(elements) => List::collect(elements.into_iter().map(Self::from_any)),
            Any::Object(fields) => Object::collect(
                fields.into_iter().map(|(key, field)| Ok((key.into(), Self::from_any(field)?))),
            ),
        }
    }
}
