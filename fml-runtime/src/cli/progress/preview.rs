//! The ends of the answers that are being written, for a terminal.

use indexmap::IndexMap;
use serde_json::Value;

/// More answers than this are written unseen, until there is room.
const MAX_ANSWERS: usize = 4;
/// Shared between the answers.
const LINES: usize = 12;
/// In columns. With the margin it fits the narrowest usual terminal.
const WIDTH: usize = 74;
/// More than the lines can hold.
const TAIL_BYTES: usize = 4 * LINES * WIDTH;

/// By where in the run each is.
#[derive(Default)]
pub(super) struct Preview(IndexMap<String, Vec<String>>);

impl Preview {
    pub(super) fn show(&mut self, place: String, value: &Value) {
        if self.0.len() < MAX_ANSWERS || self.0.contains_key(&place) {
            let mut text = String::new();
            write(&mut text, "", value);
            let tail = &text[text.ceil_char_boundary(text.len().saturating_sub(TAIL_BYTES))..];
            self.0.insert(place, tail.trim().lines().flat_map(wrap).collect());
        }
    }

    /// Takes away what was written at a place that is over, or within it.
    pub(super) fn end(&mut self, place: &str) {
        let is_within = |rest: &str| rest.is_empty() || rest.starts_with(['[', '(', '/']);
        self.0.retain(|other, _| !other.strip_prefix(place).is_some_and(is_within));
    }

    pub(super) fn lines(&self) -> impl Iterator<Item = String> {
        self.0.iter().flat_map(|(place, lines)| {
            let last = lines.iter().skip(lines.len().saturating_sub(LINES / self.0.len()));
            [format!("  {place}")].into_iter().chain(last.map(|line| format!("  │ {line}")))
        })
    }
}

/// A line for each thing in the value, after the name of its field.
fn write(text: &mut String, name: &str, value: &Value) {
    let colon = if name.is_empty() { "" } else { ": " };
    match value {
        Value::Array(items) => items.iter().for_each(|item| write(text, name, item)),
        Value::Object(fields) => fields.iter().for_each(|(name, field)| write(text, name, field)),
        Value::String(said) => text.extend([name, colon, said, "\n"]),
        other => text.extend([name, colon, &other.to_string(), "\n"]),
    }
}

/// Breaks between words where it can. No control character gets through.
fn wrap(line: &str) -> Vec<String> {
    // Scripts from Hangul on are mostly twice as wide.
    let columns =
        |text: &str| text.chars().map(|c| 1 + usize::from(c >= '\u{1100}')).sum::<usize>();
    let (mut lines, mut current) = (Vec::new(), String::new());
    for character in line.chars() {
        if columns(&current) >= WIDTH {
            let rest = current.split_off(current.rfind(' ').map_or(current.len(), |at| at + 1));
            lines.push(std::mem::replace(&mut current, rest));
        }
        current.push(if character.is_control() { ' ' } else { character });
    }
    lines.push(current);
    lines
}
