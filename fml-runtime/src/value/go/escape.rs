//! Go's ways of escaping a string.

use std::fmt::{self, Write};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::value::limits::Bounded;
use crate::value::{Result, Value, print};

/// Prints the values as one string, and has `escape` write that.
fn escaped<'a>(
    values: Vec<Value<'_>>,
    escape: fn(&mut dyn Write, &str) -> fmt::Result,
) -> Result<Value<'a>> {
    let values = values.into_iter().map(|it| if it.is_null() { it.to_string().into() } else { it });
    let printed = super::print(values.collect())?;
    let text = printed.text_for("print")?;
    Bounded::build(|out| escape(out, text))
}

/// `html values…`
pub fn html<'a>(values: Vec<Value<'_>>) -> Result<Value<'a>> {
    escaped(values, |out, text| {
        print::escaped(
            out,
            text,
            |c| "\0\"'&<>".contains(c),
            |out, c| match c {
                '\0' => out.write_char(char::REPLACEMENT_CHARACTER),
                '&' => out.write_str("&amp;"),
                '<' => out.write_str("&lt;"),
                '>' => out.write_str("&gt;"),
                _ => write!(out, "&#{};", u32::from(c)),
            },
        )
    })
}

/// `js values…`
pub fn js<'a>(values: Vec<Value<'_>>) -> Result<Value<'a>> {
    escaped(values, |out, text| {
        let is_special = |c| "\\'\"<>&=".contains(c) || (c != '\x7f' && !is_printable(c));
        print::escaped(out, text, is_special, |out, c| match c {
            '\\' | '\'' | '"' => write!(out, "\\{c}"),
            _ => write!(out, "\\u{:04X}", u32::from(c)),
        })
    })
}

/// `urlquery values…`
pub fn urlquery<'a>(values: Vec<Value<'_>>) -> Result<Value<'a>> {
    const RESERVED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
    escaped(values, |out, text| {
        print::separated(out, "+", text.split(' '), |out, word| {
            write!(out, "{}", utf8_percent_encode(word, RESERVED))
        })
    })
}

/// Go's `IsPrint`, which is also what Rust leaves unescaped after a string's first character.
pub(super) fn is_printable(c: char) -> bool {
    match c {
        ' '..='~' => true,
        _ => String::from_iter(['a', c]).escape_debug().count() == 2,
    }
}

/// A Go literal between two of `quote`.
pub(super) fn quoted(
    out: &mut dyn Write,
    text: &str,
    quote: char,
    only_ascii: bool,
) -> fmt::Result {
    let is_special = |c| c == quote || c == '\\' || !is_printable(c) || (only_ascii && c > '~');
    out.write_char(quote)?;
    print::escaped(out, text, is_special, |out, c| match (c, u32::from(c)) {
        (' '..='~', _) => write!(out, "\\{c}"),
        (_, code @ 7..=13) => write!(out, "\\{}", char::from(b"abtnvfr"[code as usize - 7])),
        (_, code @ ..0x80) => write!(out, "\\x{code:02x}"),
        (_, code @ ..0x10000) => write!(out, "\\u{code:04x}"),
        (_, code) => write!(out, "\\U{code:08x}"),
    })?;
    out.write_char(quote)
}
