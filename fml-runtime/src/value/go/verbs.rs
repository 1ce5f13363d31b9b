//! What each of `printf`'s verbs makes of a value.

use std::fmt::{self, Write};

use super::escape::{is_printable, quoted};
use crate::value::{Value, float, print};

/// What stands between a `%` and its verb.
#[derive(Clone, Copy, Default)]
pub(super) struct Spec {
    pub sharp: bool,
    pub zero: bool,
    pub plus: bool,
    pub minus: bool,
    pub space: bool,
    pub width: usize,
    pub precision: Option<usize>,
}

/// The type that Go would have for this, had it come from JSON.
fn go_type(value: &Value<'_>) -> &'static str {
    match value {
        Value::Null => "<nil>",
        Value::Bool(_) => "bool",
        Value::Int(_) => "int",
        Value::Unsigned(_) => "uint64",
        Value::Float(_) => "float64",
        Value::Text(_) => "string",
        Value::List(_) => "[]interface {}",
        Value::Object(_) => "map[string]interface {}",
        #[cfg(feature = "dates")]
        Value::Temporal(temporal) => temporal.go_type(),
    }
}

/// `int=3`, as Go shows a value that a format has no use for.
pub(super) fn write_typed(out: &mut dyn Write, value: &Value<'_>, spec: Spec) -> fmt::Result {
    out.write_str(go_type(value))?;
    if value.is_null() {
        return Ok(());
    }
    out.write_char('=')?;
    spec.plain(out, 'v', value)
}

impl Spec {
    pub fn write(self, out: &mut dyn Write, verb: char, value: &Value<'_>) -> fmt::Result {
        match (verb, value) {
            ('v' | 'T', Value::Null) => self.pad(out, "<nil>"),
            ('T', _) => self.string(out, 's', go_type(value)),
            (_, Value::Null) => self.bad_verb(out, verb, value),
            ('v', _) if self.sharp => Self { sharp: false, plus: false, ..self }.source(out, value),
            _ => Self { plus: self.plus && verb != 'v', ..self }.plain(out, verb, value),
        }
    }

    fn plain(self, out: &mut dyn Write, verb: char, value: &Value<'_>) -> fmt::Result {
        let takes = |verbs: &str| verbs.contains(verb);
        match value {
            Value::Null => out.write_str("<nil>"),
            Value::Bool(truth) if takes("tv") => self.pad(out, &truth.to_string()),
            Value::Int(number) if takes("vdboOxXcqU") => self.integer(out, verb, (*number).into()),
            Value::Unsigned(number) if takes("vdboOxXcqU") => {
                self.integer(out, verb, (*number).into())
            }
            Value::Float(number) if takes("veEfFgGbxX") => self.float(out, verb, *number),
            Value::Text(text) if takes("vsqxX") => self.string(out, verb, text),
            Value::List(_) | Value::Object(_) => {
                print::structure(out, value, &|out, part| self.plain(out, verb, part))
            }
            #[cfg(feature = "dates")]
            Value::Temporal(temporal) => match temporal.count() {
                _ if takes("vsqxX") => self.string(out, verb, &temporal.to_string()),
                Some(count) if takes("dboOcU") => self.integer(out, verb, count.into()),
                _ => self.bad_verb(out, verb, value),
            },
            _ => self.bad_verb(out, verb, value),
        }
    }

    fn bad_verb(self, out: &mut dyn Write, verb: char, value: &Value<'_>) -> fmt::Result {
        write!(out, "%!{verb}(")?;
        write_typed(out, value, self)?;
        out.write_char(')')
    }

    /// `%#v`: the value as Go source.
    fn source(self, out: &mut dyn Write, value: &Value<'_>) -> fmt::Result {
        let members: Vec<_> = match value {
            Value::Null => return out.write_str("interface {}(nil)"),
            Value::Text(text) => return self.string(out, 'q', text),
            Value::List(list) => list.iter().map(|element| (None, element)).collect(),
            Value::Object(object) => {
                object.sorted_entries().into_iter().map(|(key, field)| (Some(key), field)).collect()
            }
            _ => return self.plain(out, 'v', value),
        };
        write!(out, "{}{{", go_type(value))?;
        print::separated(out, ", ", members, |out, (key, member)| {
            if let Some(key) = key {
                self.source(out, &key)?;
                out.write_char(':')?;
            }
            self.source(out, &member)
        })?;
        out.write_char('}')
    }

    fn pad(self, out: &mut dyn Write, text: &str) -> fmt::Result {
        let missing = self.width.saturating_sub(text.chars().count());
        let padding = if self.zero && !self.minus { "0" } else { " " }.repeat(missing);
        if self.minus { write!(out, "{text}{padding}") } else { write!(out, "{padding}{text}") }
    }

    fn pad_with_spaces(self, out: &mut dyn Write, text: &str) -> fmt::Result {
        Self { zero: false, ..self }.pad(out, text)
    }

    fn sign(self, is_negative: bool) -> &'static str {
        match self {
            _ if is_negative => "-",
            Self { plus: true, .. } => "+",
            Self { space: true, .. } => " ",
            _ => "",
        }
    }

    /// The digits that a number needs so that zeros fill the width.
    fn zero_filled(self, sign: &str) -> usize {
        if self.zero && !self.minus { self.width.saturating_sub(sign.len()) } else { 0 }
    }

    fn string(self, out: &mut dyn Write, verb: char, text: &str) -> fmt::Result {
        let limit = self.precision.unwrap_or(usize::MAX);
        let cut = text.char_indices().nth(limit).map_or(text, |(end, _)| &text[..end]);
        let is_raw = |c| c == '\t' || !matches!(c, ..' ' | '`' | '\x7f' | '\u{feff}');
        let mut written = String::new();
        match verb {
            'q' if self.sharp && cut.chars().all(is_raw) => write!(written, "`{cut}`")?,
            'q' => quoted(&mut written, cut, '"', self.plus)?,
            'x' | 'X' => {
                for (position, byte) in text.bytes().take(limit).enumerate() {
                    let space = if self.space && position > 0 { " " } else { "" };
                    let prefix =
                        if self.sharp && (self.space || position == 0) { "0x" } else { "" };
                    write!(written, "{space}{prefix}{byte:02x}")?;
                }
                written = in_case_of(verb, written);
            }
            _ => return self.pad(out, cut),
        }
        self.pad(out, &written)
    }

    fn integer(self, out: &mut dyn Write, verb: char, number: i128) -> fmt::Result {
        let character = u32::try_from(number).ok().and_then(char::from_u32);
        let shown = character.unwrap_or(char::REPLACEMENT_CHARACTER).to_string();
        let size = number.unsigned_abs();
        let (digits, prefix) = match verb {
            'c' => return self.pad(out, &shown),
            'q' => {
                let mut literal = String::new();
                quoted(&mut literal, &shown, '\'', self.plus)?;
                return self.pad(out, &literal);
            }
            'U' => {
                let digits =
                    zeros(format!("{:X}", number as u64), self.precision.unwrap_or(0).max(4));
                let character = character.filter(|c| self.sharp && is_printable(*c));
                let character = character.map(|c| format!(" '{c}'")).unwrap_or_default();
                return self.pad_with_spaces(out, &format!("U+{digits}{character}"));
            }
            _ if number == 0 && self.precision == Some(0) => return self.pad_with_spaces(out, ""),
            'b' => (format!("{size:b}"), "0b"),
            'o' | 'O' => (format!("{size:o}"), "0"),
            'x' => (format!("{size:x}"), "0x"),
            'X' => (format!("{size:X}"), "0X"),
            _ => (size.to_string(), ""),
        };
        let sign = self.sign(number < 0);
        let digits = zeros(digits, self.precision.unwrap_or(self.zero_filled(sign)));
        let prefix =
            if self.sharp && !(prefix == "0" && digits.starts_with('0')) { prefix } else { "" };
        let octal = if verb == 'O' { "0o" } else { "" };
        self.pad_with_spaces(out, &format!("{sign}{octal}{prefix}{digits}"))
    }

    fn float(self, out: &mut dyn Write, verb: char, number: f64) -> fmt::Result {
        let sign = self.sign(number.is_sign_negative() && !number.is_nan());
        if !number.is_finite() {
            let sign = if sign.is_empty() && !number.is_nan() { "+" } else { sign };
            let name = if number.is_nan() { "NaN" } else { "Inf" };
            return self.pad_with_spaces(out, &format!("{sign}{name}"));
        }
        let size = number.abs();
        let mut digits = match (verb.to_ascii_lowercase(), self.precision) {
            ('e', decimals) => float::scientific(size, decimals.unwrap_or(6)),
            ('f', decimals) => float::fixed(size, decimals.unwrap_or(6)),
            ('b', _) => float::binary(size),
            ('x', decimals) => float::hexadecimal(size, decimals),
            ('v', None) => float::printed(size),
            (_, None) => float::general(size, None, 6),
            (_, Some(digits)) => float::general(size, Some(digits.max(1)), digits.max(1) as i32),
        };
        if self.sharp && verb != 'b' {
            let significant = if "vgGx".contains(verb) { self.precision.unwrap_or(6) } else { 0 };
            digits = with_point(&digits, significant);
        }
        let digits = zeros(in_case_of(verb, digits), self.zero_filled(sign));
        self.pad_with_spaces(out, &format!("{sign}{digits}"))
    }
}

fn in_case_of(verb: char, text: String) -> String {
    if verb.is_uppercase() { text.to_uppercase() } else { text }
}

fn zeros(digits: String, least: usize) -> String {
    "0".repeat(least.saturating_sub(digits.len())) + &digits
}

/// The float with a decimal point, and zeros up to this many significant digits.
fn with_point(float: &str, significant: usize) -> String {
    let marker = if float.starts_with("0x") { 'p' } else { 'e' };
    let (mantissa, exponent) = float.split_at(float.find(marker).unwrap_or(float.len()));
    let present = mantissa.trim_start_matches(['0', '.']).replace('.', "").len();
    let missing = significant.saturating_sub(present + usize::from(mantissa == "0"));
    let point = if mantissa.contains('.') { "" } else { "." };
    format!("{mantissa}{point}{}{exponent}", "0".repeat(missing))
}
