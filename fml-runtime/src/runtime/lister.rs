//! The program that `fmlc lock` builds and runs, since the compiler links no client for tools.
//!
//! It reads a [`Request`] on stdin. It prints a list with, for each plan, its `tools` or an `error`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use serde::Deserialize;
use serde_json::{Value, json};

use super::Runtime;
use crate::error::Error;
use crate::tool::listing::{Wanted, list};

#[derive(Deserialize)]
struct Request {
    /// To read in place of `tools.json`.
    tools_file: Option<PathBuf>,
    plans: Vec<Wanted>,
}

/// Its `main`.
pub fn list_tools() -> ExitCode {
    let Err(error) = answer() else { return ExitCode::SUCCESS };
    let _ = writeln!(io::stderr(), "error: {error}");
    ExitCode::FAILURE
}

fn answer() -> Result<(), Box<dyn std::error::Error>> {
    let Request { tools_file, plans } = serde_json::from_reader(io::stdin().lock())?;
    let builder = tools_file.into_iter().fold(Runtime::builder(), |it, file| it.tools_file(file));
    let runtime = builder.build()?;
    let mut answers: Vec<Value> = Vec::new();
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        for wanted in &plans {
            answers.push(match list(&runtime.0.scope.toolbox, wanted).await {
                Ok(tools) => json!({ "tools": tools }),
                Err(error) => json!({ "error": Error::from(error).to_string() }),
            });
        }
        runtime.shutdown().await;
    });
    Ok(serde_json::to_writer(io::stdout().lock(), &answers)?)
}
