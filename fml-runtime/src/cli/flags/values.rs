//! Reading the values of flags.

use std::time::Duration;

use crate::journal::check_run_id;

pub(super) fn run_id(text: &str) -> Result<String, String> {
    check_run_id(text).map(|()| text.to_owned()).map_err(|error| error.message().to_owned())
}

pub(super) fn dollars(text: &str) -> Result<f64, &'static str> {
    let amount = text.trim().trim_start_matches('$').parse().ok();
    amount
        .filter(|it: &f64| it.is_finite() && *it >= 0.0)
        .ok_or("expected dollars, such as 5 or 0.25")
}

pub(super) fn price(text: &str) -> Result<(String, f64, f64), &'static str> {
    let parse = || {
        let (model, rates) = text.rsplit_once('=').filter(|(model, _)| !model.trim().is_empty())?;
        let (input, output) = rates.split_once('/')?;
        Some((model.trim().to_owned(), dollars(input).ok()?, dollars(output).ok()?))
    };
    parse().ok_or(
        "expected a model and its dollars for a million tokens, such as openai/gpt-5=1.25/10",
    )
}

pub(super) fn temperature(text: &str) -> Result<f64, &'static str> {
    text.trim()
        .parse()
        .ok()
        .filter(|it| (0.0..=2.0).contains(it))
        .ok_or("expected a number from 0 to 2")
}

/// Numbers with units, as in `1m30s`, or a number of seconds.
pub(super) fn duration(text: &str) -> Result<Duration, &'static str> {
    let (mut rest, mut seconds) = (text.trim(), 0.0);
    while !rest.is_empty() {
        let unit_on = rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        let after = unit_on.trim_start_matches(|c: char| c.is_ascii_alphabetic());
        let unit = match &unit_on[..unit_on.len() - after.len()] {
            "ms" => 0.001,
            "s" => 1.0,
            "" if rest == text.trim() && after.is_empty() => 1.0,
            "m" => 60.0,
            "h" => 3600.0,
            "d" => 86400.0,
            _ => f64::NAN,
        };
        seconds += unit * rest[..rest.len() - unit_on.len()].parse().unwrap_or(f64::NAN);
        rest = if seconds.is_nan() { "" } else { after.trim_start() };
    }
    let duration = Duration::try_from_secs_f64(seconds).ok().filter(|it| !it.is_zero());
    duration.ok_or("expected a time above zero, such as 500ms, 30s, 10m or 1h30m")
}

#[cfg(test)]
mod tests {
    use super::duration;

    #[test]
    fn reads_durations() {
        for (text, ms) in [("500ms", 500), ("1m30s", 90_000), ("1.5h", 5_400_000), ("45", 45_000)] {
            assert_eq!(duration(text).unwrap().as_millis(), ms);
        }
        for text in ["", "0s", "-1s", "m", "1m30", "ten", "5 parsecs", "1e400", "1é"] {
            assert!(duration(text).is_err(), "{text}");
        }
    }
}
