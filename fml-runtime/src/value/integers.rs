//! Integers in JSON text that do not fit 64 bits. serde_json rounds them to floats in silence, and
//! they are mostly ids, which must not change.

use std::borrow::Cow;
use std::ops::Range;

use serde::de::Error;

/// Go and JavaScript write a float of up to this many digits with no exponent.
const FLOAT_DIGITS: usize = 21;

/// As `serde_json::from_str`, but an integer that would be rounded is an error.
pub(crate) fn parse_json(json: &str) -> serde_json::Result<serde_json::Value> {
    let value = serde_json::from_str(json)?;
    let Some(Range { start, .. }) = big_integers(json).next() else { return Ok(value) };
    let line = json[..start].matches('\n').count() + 1;
    let column = start - json[..start].rfind('\n').map_or(0, |at| at + 1) + 1;
    Err(serde_json::Error::custom(format!(
        "an integer needs more than 64 bits and would be rounded; put it in quotes, or for a \
         float add `.0`, at line {line} column {column}"
    )))
}

/// The same JSON text, with each integer that would be rounded as a string of its digits.
pub(crate) fn quote_big_integers(json: &str) -> Cow<'_, str> {
    let (mut quoted, mut copied) = (String::new(), 0);
    for Range { start, end } in big_integers(json) {
        quoted.extend([&json[copied..start], "\"", &json[start..end], "\""]);
        copied = end;
    }
    if copied == 0 { json.into() } else { (quoted + &json[copied..]).into() }
}

fn big_integers(json: &str) -> impl Iterator<Item = Range<usize>> {
    let (bytes, mut at, mut in_string) = (json.as_bytes(), 0, false);
    std::iter::from_fn(move || {
        loop {
            let start = at;
            at += 1;
            match bytes.get(start)? {
                b'"' => in_string = !in_string,
                b'\\' => at += 1,
                b'-' | b'0'..=b'9' if !in_string => {
                    let is_part =
                        |b: &&u8| matches!(b, b'0'..=b'9' | b'.' | b'e' | b'E' | b'+' | b'-');
                    at += bytes[at..].iter().take_while(is_part).count();
                    if is_rounded(&json[start..at]) {
                        return Some(start..at);
                    }
                }
                _ => {}
            }
        }
    })
}

fn is_rounded(number: &str) -> bool {
    let digits = number.strip_prefix('-').unwrap_or(number);
    let is_integer = digits.starts_with(|c| matches!(c, '1'..='9'))
        && digits.bytes().all(|byte| byte.is_ascii_digit());
    let is_float = || {
        digits.len() <= FLOAT_DIGITS
            && digits.parse::<f64>().is_ok_and(|float| float.to_string() == digits)
    };
    is_integer && number.parse::<i64>().is_err() && number.parse::<u64>().is_err() && !is_float()
}
