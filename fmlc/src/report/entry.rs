//! Reading a journal, whose format is in `docs/journal.md`. It takes no lock, so a run that is still
//! going can be reported on.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::ops::AddAssign;
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::Value;

const VERSION: u64 = 1;
/// A first line longer than this is not a header, and is not read to its end.
const MAX_HEADER: u64 = 4096;

#[derive(Deserialize)]
pub struct Entry {
    #[serde(rename = "type")]
    pub kind: Kind,
    /// Of a batch's input.
    pub line: Option<u64>,
    pub session: Option<String>,
    pub item: Option<u64>,
    pub step: Option<u64>,
    pub started: Option<u64>,
    pub ended: Option<u64>,
    pub model: Option<String>,
    pub usage: Option<Usage>,
    pub retries: Option<u32>,
    pub state: Option<String>,
    pub items: Option<u64>,
    pub name: Option<String>,
    #[serde(default)]
    pub sessions: Vec<Declared>,
    #[serde(default)]
    pub request: Value,
    #[serde(default)]
    pub result: Value,
    pub error: Option<Failure>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Plan,
    Session,
    Item,
    Model,
    Call,
    Tool,
    Script,
    File,
    #[serde(other)]
    Other,
}

/// A session as the plan has it.
#[derive(Deserialize)]
pub struct Declared {
    pub name: String,
    #[serde(default)]
    pub after: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Failure {
    pub message: String,
    pub item: Option<u64>,
    pub hint: Option<String>,
    pub reply: Option<String>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub input_tokens: u64,
    pub cache_read_tokens: u64,
    pub output_tokens: u64,
    pub reasoning_tokens: u64,
}

impl AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.cache_read_tokens = self.cache_read_tokens.saturating_add(more.cache_read_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
        self.reasoning_tokens = self.reasoning_tokens.saturating_add(more.reasoning_tokens);
    }
}

/// Gives each entry to `found`, in order.
pub fn read(path: &Path, mut found: impl FnMut(Entry)) -> Result<()> {
    let name = path.display();
    let unreadable = || format!("cannot read `{name}`");
    let mut reader = BufReader::new(File::open(path).with_context(unreadable)?);
    let mut line = Vec::new();
    (&mut reader).take(MAX_HEADER).read_until(b'\n', &mut line).with_context(unreadable)?;
    let header = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
    match serde_json::from_slice::<Value>(header).unwrap_or_default()["fml_journal"].as_u64() {
        Some(VERSION) => {}
        Some(newer) if newer > VERSION => {
            bail!("`{name}` is a version {newer} journal; install a newer fmlc to read it")
        }
        _ => bail!("`{name}` is not a journal; run a plan with `--journal FILE` to make one"),
    }
    for number in 2_u64.. {
        line.clear();
        if reader.read_until(b'\n', &mut line).with_context(unreadable)? == 0 {
            break;
        }
        match serde_json::from_slice(&line) {
            Ok(entry) => found(entry),
            Err(_) if line.trim_ascii().is_empty() => {}
            // Its writer is, or was killed, in the middle of it.
            Err(_) if !line.ends_with(b"\n") => break,
            Err(_) => {
                bail!("`{name}` is damaged at line {number}; delete that line to see the rest")
            }
        }
    }
    Ok(())
}
