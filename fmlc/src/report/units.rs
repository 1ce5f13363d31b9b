//! Numbers and places in words.

use std::fmt::Write;
use std::time::{Duration, UNIX_EPOCH};

use indicatif::HumanCount;

use super::record::{Cost, Usage};
use super::run::Place;

pub fn duration(milliseconds: u64) -> String {
    let seconds = milliseconds / 1000;
    match seconds {
        0 => format!("{milliseconds} ms"),
        1..60 => format!("{:.1} s", milliseconds as f64 / 1000.0),
        60..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        _ => format!("{} h {} min", seconds / 3600, seconds / 60 % 60),
    }
}

pub fn counted(count: u64, one: &str, many: &str) -> String {
    format!("{} {}", HumanCount(count), if count == 1 { one } else { many })
}

/// With their cost, where it is known. Empty if there are none.
pub fn tokens(usage: Usage, cost: Cost) -> String {
    match usage.total() {
        0 => String::new(),
        total if cost.dollars().is_some() => {
            format!("{} · {cost}", counted(total, "token", "tokens"))
        }
        total => counted(total, "token", "tokens"),
    }
}

/// Empty for a body that runs once.
pub fn place(Place { line, repeats }: &Place) -> String {
    let repeats = repeats.iter().flat_map(|(item, round)| {
        [item.map(|item| format!("item {item}")), round.map(|round| format!("round {round}"))]
    });
    let parts = [line.map(|line| format!("line {line}"))].into_iter().chain(repeats);
    parts.flatten().collect::<Vec<_>>().join(", ")
}

/// Milliseconds since 1970 as a date and a time; `None` past the year 9999.
pub fn utc(milliseconds: u64) -> Option<String> {
    let time = UNIX_EPOCH.checked_add(Duration::from_millis(milliseconds))?;
    let mut text = String::new();
    write!(text, "{}", humantime::format_rfc3339_seconds(time)).ok()?;
    Some(text.replace('T', " ").replace('Z', " UTC"))
}
