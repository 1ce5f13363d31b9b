//! String escapes and numbers, as each of the three languages spells them.

use super::expr::ExprKind;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    /// FML's own strings.
    Json,
    Go,
    Expr,
}

/// What an escape stands for.
pub(super) enum Escaped {
    Char(char),
    /// Go's `\xff` and `\377`, several of which may make up one character.
    Byte(u8),
}

/// Reads the escape that `text` starts with, backslash included, and gives its length too.
pub(super) fn escape(text: &str, dialect: Dialect) -> Option<(Escaped, usize)> {
    let digits = |from: usize, to: usize, radix: u32| {
        let digits = text.get(from..to).filter(|digits| !digits.starts_with('+'))?;
        u32::from_str_radix(digits, radix).ok()
    };
    let character = |code: u32, length| Some((Escaped::Char(char::from_u32(code)?), length));
    let byte = |code: u32| match dialect {
        Dialect::Go => Some((Escaped::Byte(u8::try_from(code).ok()?), 4)),
        _ => character(code, 4),
    };
    let simple = |c: char| Some((Escaped::Char(c), 2));
    match (text.chars().nth(1)?, dialect) {
        (c @ ('"' | '\\'), _) => simple(c),
        ('n', _) => simple('\n'),
        ('t', _) => simple('\t'),
        ('r', _) => simple('\r'),
        ('b', _) => simple('\u{8}'),
        ('f', _) => simple('\u{c}'),
        ('/', Dialect::Json) => simple('/'),
        ('u', Dialect::Json)
            if text.get(6..8) == Some("\\u") && character(digits(2, 6, 16)?, 6).is_none() =>
        {
            let pair = [digits(2, 6, 16)? as u16, digits(8, 12, 16)? as u16];
            Some((Escaped::Char(char::decode_utf16(pair).next()?.ok()?), 12))
        }
        ('u', Dialect::Expr) if text.get(2..3) == Some("{") => {
            let end = text.bytes().take(10).position(|byte| byte == b'}')?;
            character(digits(3, end, 16)?, end + 1)
        }
        ('u', _) => character(digits(2, 6, 16)?, 6),
        (_, Dialect::Json) => None,
        ('\'', _) => simple('\''),
        ('a', _) => simple('\u{7}'),
        ('v', _) => simple('\u{b}'),
        ('U', _) => character(digits(2, 10, 16)?, 10),
        ('x', _) => byte(digits(2, 4, 16)?),
        ('0'..='3', _) => byte(digits(1, 4, 8)?),
        _ => None,
    }
}

/// A literal that has no value: what is wrong with it, and how to fix it.
pub(super) struct Invalid {
    pub message: String,
    pub help: &'static str,
}

/// The error for the escape that `text` starts with.
pub(super) fn bad_escape(text: &str) -> Invalid {
    let written: String = text.chars().take(2).collect();
    let message = match written.as_str() {
        "\\u" => "`\\u` must be followed by the four hexadecimal digits of a character".to_owned(),
        _ => format!("`{written}` is not an escape"),
    };
    Invalid { message, help: "write `\\\\` for a backslash, or put the string between backticks" }
}

/// The value of a template's or an expression's string, given with its quotes.
pub(super) fn string(written: &str, dialect: Dialect) -> Result<String, Invalid> {
    let mut rest = written.get(1..written.len().saturating_sub(1)).unwrap_or_default();
    if written.starts_with('`') {
        return Ok(rest.replace("``", "`"));
    }
    let mut bytes = Vec::with_capacity(rest.len());
    while let Some(at) = rest.find('\\') {
        bytes.extend(rest[..at].bytes());
        rest = &rest[at..];
        let (escaped, length) = escape(rest, dialect).ok_or_else(|| bad_escape(rest))?;
        match escaped {
            Escaped::Char(c) => bytes.extend(c.encode_utf8(&mut [0; 4]).bytes()),
            Escaped::Byte(byte) => bytes.push(byte),
        }
        rest = &rest[length..];
    }
    bytes.extend(rest.bytes());
    String::from_utf8(bytes).map_err(|_| Invalid {
        message: "the bytes of this string are not UTF-8".to_owned(),
        help: "write the character itself, or its code as `\\u00e9`",
    })
}

/// An `Int` or a `Float`.
pub(super) fn number(written: &str, dialect: Dialect) -> Result<ExprKind, Invalid> {
    let plain = written.replace('_', "").to_ascii_lowercase();
    let unsigned = plain.trim_start_matches(['+', '-']);
    let sign = if plain.starts_with('-') { "-" } else { "" };
    let whole = unsigned.bytes().all(|byte| byte.is_ascii_digit());
    let (radix, digits) = match unsigned.split_at_checked(2) {
        Some(("0x", digits)) => (16, digits),
        Some(("0o", digits)) => (8, digits),
        Some(("0b", digits)) => (2, digits),
        _ if dialect == Dialect::Go && whole && unsigned.starts_with('0') => (8, unsigned),
        _ => (10, unsigned),
    };
    let out_of_range = |help| Invalid { message: "this number is too large".to_owned(), help };
    if !digits.is_empty() && digits.chars().all(|c| c.is_digit(radix)) {
        return i64::from_str_radix(&format!("{sign}{digits}"), radix)
            .map(ExprKind::Int)
            .map_err(|_| out_of_range("an int has 64 bits; write a float or a string instead"));
    }
    let float = match radix {
        10 => digits.parse().ok(),
        16 if dialect == Dialect::Go => hexadecimal_float(digits),
        _ => None,
    };
    match float {
        Some(float) if f64::is_finite(float) => {
            Ok(ExprKind::Float(if sign.is_empty() { float } else { -float }))
        }
        Some(_) => Err(out_of_range("the largest float is about 1.8e308")),
        None => Err(Invalid {
            message: format!("`{written}` is not a number"),
            help: "write one like `42`, `1.5`, `1e3` or `0x1F`, or put text in quotes",
        }),
    }
}

/// Go's `0x1.8p3`, without its `0x`.
fn hexadecimal_float(digits: &str) -> Option<f64> {
    let (mantissa, exponent) = digits.split_once('p')?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let mantissa = u128::from_str_radix(&format!("{whole}{fraction}"), 16).ok()?;
    let exponent = f64::from(exponent.parse::<i32>().ok()?) - 4.0 * fraction.len() as f64;
    Some(mantissa as f64 * exponent.exp2())
}
