//! What the subcommands print. A reader that has gone, such as `head`, is no error.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};

use anyhow::{Context, Result};
use clap::builder::styling::AnsiColor;
use fmlc::diagnostic::Diagnostic;
use fmlc::plan_file::PlanFile;

/// Prints a command's result on stdout.
pub fn print(text: impl AsRef<[u8]>) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_ref()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("cannot write to stdout"),
    }
}

/// Prints a line on stderr, with its colours only on a terminal.
pub fn note(line: impl Display) {
    let _ = anstream::stderr().write_all(format!("{line}\n").as_bytes());
}

/// Prints an error and its causes.
pub fn error(error: &anyhow::Error) {
    let style = AnsiColor::BrightRed.on_default().bold();
    note(format_args!("{style}error{style:#}: {error:#}"));
}

/// Prints diagnostics on stderr, each with its excerpt.
pub fn diagnostics(plan: &PlanFile, diagnostics: &[Diagnostic]) {
    for text in plan.render(diagnostics, |renderer, each| renderer.coloured(each)) {
        note(text + "\n");
    }
}

/// Such as "2 errors and 1 warning".
pub fn tally(diagnostics: &[Diagnostic]) -> String {
    let errors = diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).count();
    let counts = [(errors, "error"), (diagnostics.len() - errors, "warning")];
    let parts = counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, noun)| format!("{count} {noun}{}", if *count == 1 { "" } else { "s" }));
    parts.collect::<Vec<_>>().join(" and ")
}
