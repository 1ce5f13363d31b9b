//! `fmlc lsp`

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;

/// Serve an editor over the Language Server Protocol, on stdin and stdout
#[derive(Args)]
pub struct Lsp {
    /// Some editors pass this; there is no other transport
    #[arg(long, hide = true)]
    stdio: bool,
}

impl Lsp {
    pub fn execute(self) -> Result<ExitCode> {
        crate::lsp::serve()
    }
}
