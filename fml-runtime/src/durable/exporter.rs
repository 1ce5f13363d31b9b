//! The program that `fmlc report` builds and runs, since the compiler links no client for PostgreSQL.
//!
//! It reads `[store, id]` on stdin, where no other user sees a password, and prints the run's journal.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use super::catalog;
use crate::runtime::Runtime;

/// Its `main`.
pub fn export_run() -> ExitCode {
    let Err(error) = export() else { return ExitCode::SUCCESS };
    let _ = writeln!(io::stderr(), "{error}");
    ExitCode::FAILURE
}

fn export() -> Result<(), Box<dyn std::error::Error>> {
    let (store, id): (PathBuf, String) = serde_json::from_reader(io::stdin().lock())?;
    let journal =
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            catalog::export(&Runtime::from_env()?.connect(&store, false).await?, &id).await
        })?;
    Ok(io::stdout().write_all(&journal)?)
}
