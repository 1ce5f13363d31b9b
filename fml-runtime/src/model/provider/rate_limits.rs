//! What a reply's headers say of the rate limits.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;

use crate::model::pace::{Reading, Readings, Resource};

/// A reset in seconds that is larger than this is a Unix time.
const LONGEST_RESET: f64 = 1e9;
/// Our clock is taken to be wrong if the server's differs by more than this.
const SKEW: Duration = Duration::from_secs(3);

/// `elapsed` is the time from the request to its reply's end. `None` if the headers say nothing.
pub(super) fn read(headers: &HeaderMap, elapsed: Duration) -> Option<Box<Readings>> {
    if !headers.keys().any(|name| name.as_str().contains("ratelimit-")) {
        return None;
    }
    let sent = time_of_request(headers, elapsed);
    Some(Box::new(Resource::ALL.map(|resource| reading(headers, resource, sent))))
}

fn reading(headers: &HeaderMap, resource: Resource, sent: Option<SystemTime>) -> Option<Reading> {
    let name = match resource {
        Resource::Requests => "requests",
        Resource::Tokens => "tokens",
        Resource::InputTokens => "input-tokens",
        Resource::OutputTokens => "output-tokens",
    };
    let field = |field: &str| {
        let openai = headers.get(format!("x-ratelimit-{field}-{name}"));
        let anthropic = || headers.get(format!("anthropic-ratelimit-{name}-{field}"));
        openai.or_else(anthropic)?.to_str().ok().map(str::trim)
    };
    let remaining = count(field("remaining")?)?;
    let limit = field("limit").and_then(count);
    // Gateways fill in 0 or -1 for a limit that they do not have.
    (!matches!(field("limit"), Some("-1")) && limit != Some(0.0)).then(|| Reading {
        limit,
        remaining,
        reset: field("reset").and_then(|it| reset(it, sent)),
    })
}

fn count(text: &str) -> Option<f64> {
    text.parse().ok().filter(|count| (0.0..1e15).contains(count))
}

/// OpenAI's is a duration such as `6m0s`, Anthropic's is a time of RFC 3339, and some gateways'
/// is a number of seconds.
fn reset(text: &str, sent: Option<SystemTime>) -> Option<Duration> {
    let until = |time: SystemTime| Some(time.duration_since(sent?).unwrap_or_default());
    match count(text) {
        Some(seconds) if seconds < LONGEST_RESET => Some(Duration::from_secs_f64(seconds)),
        Some(seconds) => {
            until(SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs_f64(seconds))?)
        }
        None => (humantime::parse_duration(text).ok())
            .or_else(|| until(humantime::parse_rfc3339(text).ok()?)),
    }
}

/// By the server's clock.
fn time_of_request(headers: &HeaderMap, elapsed: Duration) -> Option<SystemTime> {
    let (now, date) = (SystemTime::now(), headers.get("date").and_then(|it| it.to_str().ok()));
    let sent = now.checked_sub(elapsed)?;
    // The date is in whole seconds, and of any moment between the request and its reply.
    match date.and_then(|date| httpdate::parse_http_date(date).ok()) {
        Some(date) if date + SKEW < sent || date > now + SKEW => date.checked_sub(elapsed),
        _ => Some(sent),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn readings(headers: &[(&'static str, &str)]) -> Readings {
        let parsed = headers.iter().map(|(name, it)| (name.parse().unwrap(), it.parse().unwrap()));
        *read(&parsed.collect(), Duration::ZERO).unwrap()
    }

    #[test]
    fn openai_gives_durations() {
        for (text, millis) in [("6m0s", 360_000), ("20ms", 20), ("2m59.56s", 179_560), ("7", 7000)]
        {
            let found = readings(&[
                ("x-ratelimit-limit-tokens", "150000"),
                ("x-ratelimit-remaining-tokens", "149984"),
                ("x-ratelimit-reset-tokens", text),
            ]);
            let reset = Some(Duration::from_millis(millis));
            let tokens = Reading { limit: Some(150_000.0), remaining: 149_984.0, reset };
            assert_eq!(found, [None, Some(tokens), None, None], "{text}");
        }
    }

    #[test]
    fn anthropic_gives_times_by_its_own_clock() {
        let found = readings(&[
            ("date", "Sun, 01 Mar 2015 12:00:00 GMT"),
            ("anthropic-ratelimit-output-tokens-limit", "8000"),
            ("anthropic-ratelimit-output-tokens-remaining", "7000"),
            ("anthropic-ratelimit-output-tokens-reset", "2015-03-01T12:00:08Z"),
        ]);
        let reset = Some(Duration::from_secs(8));
        let output = Reading { limit: Some(8000.0), remaining: 7000.0, reset };
        assert_eq!(found, [None, None, None, Some(output)]);
    }

    #[test]
    fn nonsense_is_no_reading() {
        for text in
            ["-1", "", "NaN", "inf", "1e300", "many", "99999999999999999999h", "9999-99-99T"]
        {
            assert_eq!(readings(&[("x-ratelimit-remaining-requests", text)]), [None; 4], "{text}");
            let found = readings(&[
                ("x-ratelimit-remaining-requests", "3"),
                ("x-ratelimit-limit-requests", text),
                ("x-ratelimit-reset-requests", text),
            ]);
            let reading = Reading { limit: None, remaining: 3.0, reset: None };
            assert_eq!(found[0], (text != "-1").then_some(reading), "{text}");
        }
    }
}
