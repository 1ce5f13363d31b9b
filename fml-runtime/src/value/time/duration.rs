//! Durations as Go writes them, with `d` and `w` besides.

use std::fmt;

use super::moment::{DAY, SECOND};
use super::{Fault, Result};

pub(super) const MINUTE: i128 = 60 * SECOND;
pub(super) const HOUR: i128 = 60 * MINUTE;

pub(super) fn too_long() -> Fault {
    Fault::new("overflow: a duration is at most 292 years")
}

/// The nanoseconds in a text such as `-1h30m` or `1.5d`.
pub(super) fn parse(text: &str) -> Result<i64> {
    let (sign, mut rest) = match text.strip_prefix('-') {
        Some(rest) => (-1, rest),
        None => (1, text.strip_prefix('+').unwrap_or(text)),
    };
    let mut total: i128 = 0;
    while rest != "0" || rest.len() + 1 < text.len() {
        let is_numeral = |c: char| c.is_ascii_digit() || c == '.';
        let (number, after) = rest.split_at(rest.find(|c| !is_numeral(c)).unwrap_or(rest.len()));
        let (unit, after) = after.split_at(after.find(is_numeral).unwrap_or(after.len()));
        total = total.saturating_add(term(number, unit).ok_or_else(|| {
            Fault::new(
                "not a duration: write one like `90s` or `1h30m`, in ns, us, ms, s, m, h, d or w",
            )
        })?);
        rest = after;
        if rest.is_empty() {
            break;
        }
    }
    (sign * total).try_into().map_err(|_| too_long())
}

fn term(number: &str, unit: &str) -> Option<i128> {
    let unit = match unit {
        "ns" => 1,
        "us" | "µs" | "μs" => 1_000,
        "ms" => 1_000_000,
        "s" => SECOND,
        "m" => MINUTE,
        "h" => HOUR,
        "d" => DAY,
        "w" => 7 * DAY,
        _ => return None,
    };
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if fraction.contains('.') || whole.len() + fraction.len() == 0 {
        return None;
    }
    let digit = |byte: u8| i128::from(byte - b'0');
    let whole =
        whole.bytes().fold(0i128, |sum, it| sum.saturating_mul(10).saturating_add(digit(it)));
    let fraction = fraction.bytes().rev().fold(0, |sum, it| (sum + digit(it) * unit) / 10);
    Some(whole.saturating_mul(unit).saturating_add(fraction))
}

pub(super) fn write(f: &mut fmt::Formatter<'_>, nanos: i64) -> fmt::Result {
    if nanos < 0 {
        f.write_str("-")?;
    }
    let nanos = i128::from(nanos).abs();
    if nanos >= HOUR {
        write!(f, "{}h", nanos / HOUR)?;
    }
    if nanos >= MINUTE {
        write!(f, "{}m", nanos / MINUTE % 60)?;
    }
    let (decimals, unit) = match nanos {
        1..1_000 => (0, "ns"),
        1_000..1_000_000 => (3, "µs"),
        1_000_000..SECOND => (6, "ms"),
        _ => (9, "s"),
    };
    let (rest, scale) = (nanos % MINUTE, 10i128.pow(decimals as u32));
    let fraction = format!(".{:0decimals$}", rest % scale);
    write!(f, "{}{}{unit}", rest / scale, fraction.trim_end_matches(['0', '.']))
}
