//! What came of one run of one case. No text here holds a secret.

use std::fmt::Write;
use std::path::Path;
use std::time::Duration;

use serde_json::Value;

use super::transcript::{LONGEST_TEXT, Transcript};
use crate::error::Error;
use crate::plan::FailedAssertion;
use crate::secret::Secrets;

pub(super) struct Outcome {
    /// Empty if it passed.
    pub failures: Vec<Failure>,
    /// Whether a replay lacked one of its answers.
    pub is_unrecorded: bool,
    /// Only for a report.
    pub output: Option<String>,
    /// How long the plan ran, without its judges.
    pub time: Duration,
    pub plan: Transcript,
    pub judges: Transcript,
}

pub(super) struct Failure {
    /// An assertion's place and source, or an error.
    pub message: String,
    /// The source and the value of each of an assertion's operands.
    pub operands: Vec<(String, String)>,
}

impl Outcome {
    pub(super) fn has_passed(&self) -> bool {
        self.failures.is_empty()
    }
}

impl Failure {
    pub(super) fn of_assertion(failed: FailedAssertion, plan: &Path, secrets: &Secrets) -> Self {
        let FailedAssertion { line, source, operands } = failed;
        let operand = |(source, value): (&str, Value)| {
            (secrets.mask(source).into_owned(), preview(value, secrets, false))
        };
        Self {
            message: format!("{}:{line}: {}", plan.display(), secrets.mask(source)),
            operands: operands.into_iter().map(operand).collect(),
        }
    }

    /// The error has been published.
    pub(super) fn of_error(error: &Error) -> Self {
        Self { message: format!("the run failed: {error}"), operands: Vec::new() }
    }

    /// With each value cut to `width` characters.
    pub(super) fn describe(&self, width: usize) -> String {
        let mut text = self.message.clone();
        for (source, value) in &self.operands {
            let _ = write!(text, "\n  {source} = {}", clipped(value, width));
        }
        text
    }
}

/// A value as JSON. It is masked before it is cut, since half a secret would not be found.
pub(super) fn preview(mut value: Value, secrets: &Secrets, is_indented: bool) -> String {
    secrets.mask_json(&mut value);
    clipped(&if is_indented { format!("{value:#}") } else { value.to_string() }, LONGEST_TEXT)
}

/// The start and the end of a text that has more than `width` characters.
pub(super) fn clipped(text: &str, width: usize) -> String {
    let length = text.chars().count();
    if length <= width {
        return text.to_owned();
    }
    let (head, tail) = (width * 2 / 3, width / 3);
    let end: String = text.chars().skip(length - tail).collect();
    format!("{text:.head$} … {end}")
}

/// A model's text may hold control characters, which a terminal would obey and XML forbids.
pub(super) fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.replace("\r\n", "\n").chars() {
        match character {
            '\n' | '\t' => safe.push(character),
            '\u{fffe}' | '\u{ffff}' => safe.extend(character.escape_default()),
            _ if character.is_control() => safe.extend(character.escape_default()),
            _ => safe.push(character),
        }
    }
    safe
}
