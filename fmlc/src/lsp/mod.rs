//! The language server: JSON-RPC on stdio, over `fmlc::editor`.

mod document;
mod positions;
mod protocol;
mod requests;
mod server;
mod symbols;
mod uri;
mod workspace;

use std::io::{self, ErrorKind, Write};
use std::ops::ControlFlow;
use std::process::ExitCode;
use std::sync::mpsc;
use std::thread;

use anyhow::{Context, Result};
use lsp_server::{ErrorCode, Message};
use serde_json::json;

use self::server::Server;

/// Serves one editor until it says to exit, or closes stdin.
pub fn serve() -> Result<ExitCode> {
    let (sender, inbox) = mpsc::channel();
    // `lsp_server::Connection` would stop reading at the first malformed message.
    thread::spawn(move || {
        let mut stdin = io::stdin().lock();
        while let Some(message) = Message::read(&mut stdin).transpose() {
            let is_fatal = message.as_ref().is_err_and(|it| it.kind() != ErrorKind::InvalidData);
            if is_fatal || sender.send(message).is_err() {
                break;
            }
        }
    });

    let mut server = Server::default();
    let mut stdout = io::stdout().lock();
    let mut outbox = Vec::new();
    loop {
        // Diagnostics wait until the editor is quiet, so a burst of edits is checked once.
        let next = inbox.try_recv().ok();
        if next.is_none() {
            server.publish(&mut outbox);
        }
        for message in outbox.drain(..) {
            message.write(&mut stdout).context("cannot write to the editor")?;
        }
        match next
            .or_else(|| inbox.recv().ok())
            .map(|it| it.map(|it| server.handle(it, &mut outbox)))
        {
            Some(Ok(ControlFlow::Continue(()))) => {}
            Some(Err(_)) => refuse_malformed(&mut stdout).context("cannot write to the editor")?,
            Some(Ok(ControlFlow::Break(()))) | None => return Ok(server.exit_code()),
        }
    }
}

/// The answer has a null id, which `lsp_server::Response` cannot hold.
fn refuse_malformed(out: &mut impl Write) -> io::Result<()> {
    let error =
        json!({ "code": ErrorCode::ParseError as i32, "message": "the message is not JSON-RPC" });
    let body = json!({ "jsonrpc": "2.0", "id": null, "error": error }).to_string();
    write!(out, "Content-Length: {}\r\n\r\n{body}", body.len())?;
    out.flush()
}
