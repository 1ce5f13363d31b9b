//! Numbers as spreadsheets write them. One that could be read in two ways is refused.

use serde_json::{Number, Value};

use super::cell::Problem;

const NOT_A_NUMBER: Problem = ("is not a number", "write the number alone, with no unit or symbol");
const AMBIGUOUS: Problem = (
    "is ambiguous: its mark could set off thousands or decimals",
    "write 1234 for the one, and 1.2340 for the other",
);
const CONTRADICTS: Problem = (
    "has another decimal mark than an earlier number, such as 1.234, was read with",
    "write every number with one decimal mark, and no mark for thousands",
);
/// Marks that only ever set off thousands.
const SPACERS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

/// What a table has shown of its decimal mark.
pub(super) struct Marks {
    delimiter: u8,
    has_point: bool,
    has_comma: bool,
    /// The mark that a number such as `1.234` has been read with, as the decimal one.
    assumed: Option<char>,
}

impl Marks {
    pub(super) fn new(delimiter: u8) -> Self {
        Self { delimiter, has_point: false, has_comma: false, assumed: None }
    }

    pub(super) fn note(&mut self, text: &str) {
        drop(standard(text, self));
        self.assumed = None;
    }

    /// Whether the mark in `1,234` or `1.234` is known to be the decimal one.
    fn is_decimal(&self, mark: char) -> bool {
        match mark {
            ',' => self.has_comma && !self.has_point && self.delimiter != b',',
            _ => !self.has_comma && (self.has_point || self.delimiter != b';'),
        }
    }
}

pub(super) fn float(text: &str, marks: &mut Marks) -> Result<Value, Problem> {
    let number = standard(text, marks)?.parse().ok().and_then(Number::from_f64);
    number.map(Value::Number).ok_or(NOT_A_NUMBER)
}

pub(super) fn integer(text: &str, marks: &mut Marks) -> Result<Value, Problem> {
    let number = standard(text, marks)?;
    let (whole, fraction) = number.split_once('.').unwrap_or((&number, ""));
    if number.contains('e') {
        let hint = "give the column a number format with no decimals, and save it again";
        return Err(("is in scientific notation, and may have lost digits", hint));
    }
    if fraction.len() == 3 && could_lead_groups(whole.trim_start_matches('-')) {
        return Err(AMBIGUOUS);
    }
    if fraction.bytes().any(|digit| digit != b'0') {
        return Err(("is not a whole number", "correct it, or make the field a `float`"));
    }
    let whole = whole.parse::<i64>().map(Value::from);
    whole.map_err(|_| ("is too large for an integer", "make the field a `string`"))
}

/// The number as Rust reads one.
fn standard(text: &str, marks: &mut Marks) -> Result<String, Problem> {
    let text = text.trim();
    let (sign, text) = match text.strip_prefix(['-', '−']) {
        Some(rest) => ("-", rest),
        None => ("", text.strip_prefix('+').unwrap_or(text)),
    };
    let (text, exponent) = match text.split_once(['e', 'E']) {
        Some((text, exponent)) => (text, Some(exponent.parse::<i32>().map_err(|_| NOT_A_NUMBER)?)),
        None => (text, None),
    };
    // The last mark is the decimal one, unless it stands more than once.
    let mark = text.chars().rfind(|c| matches!(c, '.' | ','));
    let mark = mark.filter(|mark| text.matches(*mark).count() == 1);
    let (whole, fraction) = mark.and_then(|mark| text.split_once(mark)).unwrap_or((text, ""));
    let digits = ungrouped(whole).ok_or(NOT_A_NUMBER)?;
    if !is_digits(fraction) || digits.is_empty() && fraction.is_empty() {
        return Err(NOT_A_NUMBER);
    }
    let shown = match mark {
        Some(mark) if fraction.len() == 3 && could_lead_groups(whole) && exponent.is_none() => {
            marks.is_decimal(mark).then_some(()).ok_or(AMBIGUOUS)?;
            marks.assumed = Some(mark);
            None
        }
        None if whole.contains('.') => Some(','),
        None if whole.contains(',') => Some('.'),
        mark => mark,
    };
    marks.has_comma |= shown == Some(',');
    marks.has_point |= shown == Some('.');
    if shown.zip(marks.assumed).is_some_and(|(shown, assumed)| shown != assumed) {
        return Err(CONTRADICTS);
    }
    let digits = if digits.is_empty() { "0" } else { &digits };
    let point = if fraction.is_empty() { "" } else { "." };
    let exponent = exponent.map(|it| format!("e{it}")).unwrap_or_default();
    Ok(format!("{sign}{digits}{point}{fraction}{exponent}"))
}

/// The digits of `1234567` or `1,234,567`, or of `12,34,567` as it is written in India.
fn ungrouped(whole: &str) -> Option<String> {
    let Some(mark) = whole.chars().find(|c| !c.is_ascii_digit()) else { return Some(whole.into()) };
    let groups: Vec<_> = whole.split(mark).collect();
    let [first, between @ .., last] = &groups[..] else { return None };
    let is_grouped = (matches!(mark, '.' | ',') || SPACERS.contains(&mark))
        && groups.iter().all(|group| is_digits(group))
        && could_lead_groups(first)
        && between.iter().all(|group| group.len() == 3 || group.len() == 2 && mark == ',')
        && last.len() == 3;
    is_grouped.then(|| groups.concat())
}

fn could_lead_groups(digits: &str) -> bool {
    (1..=3).contains(&digits.len()) && is_digits(digits) && !digits.starts_with('0')
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}
