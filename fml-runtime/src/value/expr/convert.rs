//! The built-ins that turn one kind of value into another.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::value::json::Style;
use crate::value::limits::{self, Bounded};
use crate::value::{Fault, Result, Value, parse_json, print, text};

/// `type(value)`
pub fn type_of<'a>(value: Value<'_>) -> Result<Value<'a>> {
    Ok(Value::from(match value {
        Value::Null => "nil",
        Value::Bool(_) => "bool",
        Value::Int(_) => "int",
        Value::Unsigned(_) => "uint",
        Value::Float(_) => "float",
        Value::Text(_) => "string",
        Value::List(_) => "array",
        Value::Object(_) => "map",
        #[cfg(feature = "dates")]
        Value::Temporal(temporal) => temporal.go_type(),
    }))
}

/// `int(value)`
pub fn int<'a>(value: Value<'_>) -> Result<Value<'a>> {
    let number = match &value {
        Value::Float(number) if !number.is_nan() => Some(*number as i128),
        Value::Text(_) => Some(value.text_for("int")?.parse().map_err(|_| {
            Fault::new(
                "`int` was given a string that is not a whole number; `float` reads decimals",
            )
        })?),
        #[cfg(feature = "dates")]
        Value::Temporal(temporal) => temporal.count().map(i128::from),
        _ => value.integer(),
    };
    let number = number.ok_or_else(|| Fault::needs("int", "a number or a string", &value))?;
    Value::checked("int", Some(number))
}

/// `float(value)`
pub fn float<'a>(value: Value<'_>) -> Result<Value<'a>> {
    let Value::Text(_) = value else { return value.float_for("float").map(Value::Float) };
    let text = value.text_for("float")?;
    match text.parse::<f64>() {
        Ok(number) if number.is_infinite() && text.contains(char::is_numeric) => {
            Err(Fault::overflow("float"))
        }
        Ok(number) => Ok(number.into()),
        Err(_) => Err(Fault::new("`float` was given a string that is not a number")),
    }
}

/// `string(value)`
pub fn string(value: Value<'_>) -> Result<Value<'_>> {
    match value {
        Value::Null => Err(Fault::needs("string", "a value", &value)),
        Value::Text(_) => Ok(value),
        _ => Bounded::build(|out| print::plain(out, &value)),
    }
}

/// `toJSON(value)`
pub fn to_json<'a>(value: Value<'_>) -> Result<Value<'a>> {
    Style::Indented(0).text(&value)
}

/// `fromJSON(text)`
pub fn from_json<'a>(text: Value<'_>) -> Result<Value<'a>> {
    let text = text.text_for("fromJSON")?;
    // Counted before the values are made, since they take far more room than their text.
    limits::check_count(text.bytes().filter(|byte| matches!(byte, b',' | b'[' | b'{')).count())?;
    Value::from_any(parse_json(text).map_err(|error| {
        Fault::new(format!("`fromJSON` was given a string that is not JSON: {error}"))
    })?)
}

/// `toBase64(text)`
pub fn to_base64<'a>(text: Value<'_>) -> Result<Value<'a>> {
    let text = text.text_for("toBase64")?;
    limits::check_size(text.len() / 3 * 4)?;
    Ok(BASE64_STANDARD.encode(text.as_bytes()).into())
}

/// `fromBase64(text)`
pub fn from_base64<'a>(text: Value<'_>) -> Result<Value<'a>> {
    let unwrapped = text.text_for("fromBase64")?.replace(['\r', '\n'], "");
    let bytes = BASE64_STANDARD
        .decode(unwrapped)
        .map_err(|_| Fault::new("`fromBase64` was given a string that is not padded Base64"))?;
    Ok(text::from_bytes(&bytes).into())
}
