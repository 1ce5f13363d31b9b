//! One line of a journal. `docs/journal.md` describes the format, which is kept for good.

use std::io;
use std::time::{SystemTime, UNIX_EPOCH};

use ring::digest::{Context, SHA256};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::SessionState;
use crate::model::Usage;

/// What comes before the checksum that ends a line.
const SUM: &[u8] = br#","sum":""#;
const SUM_DIGITS: usize = 8;

/// What a line records.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    Model,
    /// A `call` of the plan's.
    Call,
    /// A call that a model made.
    Tool,
    Script,
    /// A call that a script made.
    ScriptCall,
    Clock,
    File,
    /// What a session offers its model.
    Tools,
    Plan,
    Session,
    Item,
    /// Written by a later release, and of no use to this one.
    #[default]
    #[serde(other)]
    Unknown,
}

/// A line. Only `kind` is on every one.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Entry {
    #[serde(rename = "type")]
    pub kind: Kind,
    /// The line of the `--batch` input.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub item: Option<usize>,
    /// How many of its kind came before it in the same run of the body.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<u32>,
    /// Of the request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hash: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub retries: Option<u32>,
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub state: Option<SessionState>,
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub items: Option<usize>,
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub name: Option<&'static str>,
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub sessions: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<Box<RawValue>>,
    /// Null reads back as `None`, so it is `error` that tells a failure from a result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Box<RawValue>>,
    /// The hash of the result or error as it was before secrets were taken out, if any were.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unmasked: Option<String>,
}

impl Entry {
    /// What must be equal, with the hash, for an entry to be reused.
    pub(super) fn place(&self) -> impl std::hash::Hash + Eq {
        (self.kind, self.line, self.session.as_deref(), self.item, self.step)
    }

    pub(super) fn to_line(&self) -> io::Result<Vec<u8>> {
        let mut line = serde_json::to_vec(self)?;
        line.pop();
        let sum = checksum(&line);
        line.extend([SUM, sum.as_bytes(), b"\"}\n"].concat());
        Ok(line)
    }

    /// The entry, or what is wrong with the line. One that has no checksum is taken on trust.
    pub(super) fn from_line(line: &[u8]) -> Result<Self, String> {
        let line = line.trim_ascii();
        let (body, end) = line.split_at(line.len().saturating_sub(SUM.len() + SUM_DIGITS + 2));
        let sum = end.strip_prefix(SUM).and_then(|rest| rest.strip_suffix(b"\"}"));
        if sum.is_some_and(|sum| sum != checksum(body).as_bytes()) {
            return Err("it does not match its checksum".to_owned());
        }
        serde_json::from_slice(line).map_err(|error| format!("it is not an entry ({error})"))
    }
}

fn checksum(bytes: &[u8]) -> String {
    hex(&ring::digest::digest(&SHA256, bytes).as_ref()[..SUM_DIGITS / 2])
}

/// The first half of the SHA-256 of a value's compact JSON, in hexadecimal.
pub(crate) fn hash(value: &impl Serialize) -> String {
    struct Hasher(Context);
    impl io::Write for Hasher {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0.update(bytes);
            Ok(bytes.len())
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let mut hasher = Hasher(Context::new(&SHA256));
    // Only a map whose keys are not strings could fail, and none is hashed.
    let _ = serde_json::to_writer(&mut hasher as &mut dyn io::Write, value);
    hex(&hasher.0.finish().as_ref()[..16])
}

fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
}

/// Milliseconds since the Unix epoch.
pub(crate) fn timestamp(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as u64)
}
