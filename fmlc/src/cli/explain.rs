//! `fmlc explain`

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Args;
use fmlc::diagnostic::Code;

use crate::output;

/// Describe an error or a warning, with an example and its fix
#[derive(Args)]
pub struct Explain {
    /// A code such as E0402; without one, list them all
    code: Option<String>,
}

impl Explain {
    pub fn execute(self) -> Result<ExitCode> {
        output::print(match self.code {
            Some(id) => page(find(&id)?),
            None => Code::ALL.iter().map(|code| heading(*code)).collect(),
        })?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Also takes the code as it is pasted from a diagnostic: `error[E0402]:`.
fn find(typed: &str) -> Result<Code> {
    let mut words = typed.split(|c: char| !c.is_alphanumeric());
    let named = |word: &str| Code::ALL.iter().find(|code| code.id().eq_ignore_ascii_case(word));
    words.find_map(named).copied().with_context(|| {
        format!(
            "there is no code `{typed}`; codes look like `E0402`, and `fmlc explain` lists them"
        )
    })
}

fn heading(code: Code) -> String {
    format!("{}: {}\n", code.id(), code.explanation().lines().next().unwrap_or_default())
}

/// The explanation for a terminal, with its examples indented and not fenced.
fn page(code: Code) -> String {
    let mut page = heading(code);
    let mut in_example = false;
    for line in code.explanation().lines().skip(1) {
        if line.starts_with("```") {
            in_example = !in_example;
        } else {
            page.extend([if in_example && !line.is_empty() { "    " } else { "" }, line, "\n"]);
        }
    }
    page
}
