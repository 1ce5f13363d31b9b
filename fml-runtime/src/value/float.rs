//! Floats in Go's notations.

/// No float has more decimals than this, and Rust refuses to write very many more.
const DECIMALS: usize = 1100;

/// Go's name for a float that is not finite.
fn special(number: f64) -> Option<&'static str> {
    match number {
        f64::INFINITY => Some("+Inf"),
        f64::NEG_INFINITY => Some("-Inf"),
        _ => number.is_nan().then_some("NaN"),
    }
}

/// The mantissa and the exponent of ten. With no count of decimals, as few as tell it apart.
fn parts(number: f64, decimals: Option<usize>) -> (String, i32) {
    let mut text = match decimals {
        Some(decimals) => format!("{number:.0$e}", decimals.min(DECIMALS)),
        None => format!("{number:e}"),
    };
    let at = text.find('e').unwrap_or(text.len());
    let exponent = text.split_off(at).trim_start_matches('e').parse().unwrap_or(0);
    (text, exponent)
}

/// Go's `%e`, whose exponent has a sign and at least two digits.
pub(super) fn scientific(number: f64, decimals: usize) -> String {
    let (mantissa, exponent) = parts(number, Some(decimals));
    format!("{mantissa}{}e{exponent:+03}", "0".repeat(decimals.saturating_sub(DECIMALS)))
}

/// Go's `%f`.
pub(super) fn fixed(number: f64, decimals: usize) -> String {
    let zeros = "0".repeat(decimals.saturating_sub(DECIMALS));
    format!("{number:.*}{zeros}", decimals.min(DECIMALS))
}

/// The whole number and the power of two whose product is this size.
fn factors(size: f64) -> (u64, i64) {
    let (exponent, fraction) = ((size.to_bits() >> 52) as i64, size.to_bits() & ((1 << 52) - 1));
    (fraction | u64::from(exponent > 0) << 52, exponent.max(1) - 1075)
}

/// Go's `%b`, of what is not negative.
pub(super) fn binary(size: f64) -> String {
    let (mantissa, exponent) = factors(size);
    format!("{mantissa}p{exponent:+}")
}

/// Go's `%x`, of what is not negative.
pub(super) fn hexadecimal(size: f64, decimals: Option<usize>) -> String {
    let (mut mantissa, mut exponent) = factors(size);
    // Moves the leading one to bit 52, before 13 hexadecimal digits.
    let shift = mantissa.leading_zeros() - 11;
    (mantissa, exponent) = (mantissa << shift, exponent + 52 - i64::from(shift));
    if let Some(decimals @ ..13) = decimals {
        let unit = (1u64 << (52 - 4 * decimals)) as f64;
        mantissa = ((mantissa as f64 / unit).round_ties_even() * unit) as u64;
        let carry = mantissa >> 53;
        (mantissa, exponent) = (mantissa >> carry, exponent + carry as i64);
    }
    let digits = format!("{mantissa:014x}");
    let (whole, fraction) = (&digits[..1], digits[1..].trim_end_matches('0'));
    let zeros = "0".repeat(decimals.unwrap_or(0).saturating_sub(fraction.len()));
    let point = if fraction.is_empty() && zeros.is_empty() { "" } else { "." };
    format!("0x{whole}{point}{fraction}{zeros}p{:+03}", if size == 0.0 { 0 } else { exponent })
}

/// Go's `%g`: plain while the exponent is from -4 up to `plain_below`, with no trailing zeros.
pub(super) fn general(number: f64, digits: Option<usize>, plain_below: i32) -> String {
    let (mantissa, exponent) = parts(number, digits.map(|digits| digits.saturating_sub(1)));
    let trimmed = |text: &str| match text.contains('.') {
        true => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
        false => text.to_owned(),
    };
    match digits {
        _ if exponent < -4 || exponent >= plain_below => {
            format!("{}e{exponent:+03}", trimmed(&mantissa))
        }
        None => number.to_string(),
        Some(digits) => {
            let decimals = digits.saturating_add_signed(-1 - exponent as isize);
            trimmed(&fixed(number, decimals))
        }
    }
}

/// What `{{ x }}` prints: Go's `%v`, but plain up to 1e21 and not only up to a million.
pub(super) fn printed(number: f64) -> String {
    special(number).map_or_else(|| general(number, None, 21), str::to_owned)
}

/// A finite float as Go's JSON has it.
pub(super) fn json(number: f64) -> String {
    match parts(number, None) {
        (mantissa, exponent @ (..-6 | 21..)) => format!("{mantissa}e{exponent:+}"),
        _ => number.to_string(),
    }
}
