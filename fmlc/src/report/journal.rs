//! Reading a journal. It takes no lock, so a run that is still going can be reported on.

use std::collections::HashMap;
use std::io::BufRead;

use anyhow::{Context, Result, bail};

use super::record::{Entry, ReadError, read_lines};

/// Gives each entry to `found`, in order, with its long texts put back.
pub fn read(name: &str, lines: &mut dyn BufRead, mut found: impl FnMut(Entry)) -> Result<()> {
    let unreadable = || format!("cannot read `{name}`");
    let mut texts: HashMap<String, String> = HashMap::new();
    let visit = |line: &[u8], _| {
        match Entry::parse(line).map_err(|error| error.to_string())? {
            Entry::Text(text) => drop(texts.insert(text.id, text.text)),
            Entry::Effect(mut effect) => {
                // A payload whose text has been deleted is left out.
                effect.join_request(|id| texts.get(id));
                effect.join_result(|id| texts.get(id));
                found(Entry::Effect(effect));
            }
            entry => found(entry),
        }
        Ok(())
    };
    match read_lines(lines, visit) {
        Ok(extent) if extent.version.is_some() => Ok(()),
        Ok(_) | Err(ReadError::Foreign) => {
            bail!("`{name}` is not a journal; run a plan with `--journal FILE` to make one")
        }
        Err(ReadError::Io(error)) => Err(error).with_context(unreadable),
        Err(ReadError::Newer(newer)) => {
            bail!("`{name}` is a version {newer} journal; install a newer fmlc to read it")
        }
        Err(ReadError::Damaged { line, .. }) => {
            bail!("`{name}` is damaged at line {line}; delete that line to see the rest")
        }
    }
}
