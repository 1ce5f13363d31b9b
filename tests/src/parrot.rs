//! An MCP server written without an SDK, so that it can send what no SDK would.

use std::fs::OpenOptions;
use std::io::{self, BufRead, Write};
use std::path::Path;
use std::process;

use serde_json::{Value, json};

/// The bytes that answer `message`, if it is a request.
///
/// The tool `say` sends its argument `line`, with the request's id for `ID` and a byte that is not
/// UTF-8 for `BYTE`.
pub fn answer(message: &Value) -> Option<Vec<u8>> {
    let id = message.get("id")?;
    let result = match message["method"].as_str()? {
        "initialize" => json!({
            "protocolVersion": "2025-06-18",
            "capabilities": { "tools": {} },
            "serverInfo": { "name": "parrot", "version": "1" },
        }),
        "tools/list" => json!({ "tools": tools() }),
        "tools/call" => match message["params"]["arguments"]["line"].as_str() {
            Some(line) => {
                let line = line.replace("ID", &id.to_string());
                return Some(line.split("BYTE").map(str::as_bytes).collect::<Vec<_>>().join(&0xff));
            }
            None => json!({ "content": [{ "type": "text", "text": "well" }] }),
        },
        _ => {
            let error = json!({ "code": -32601, "message": "no such method" });
            return Some(json!({ "jsonrpc": "2.0", "id": id, "error": error }).to_string().into());
        }
    };
    Some(json!({ "jsonrpc": "2.0", "id": id, "result": result }).to_string().into())
}

fn tools() -> Value {
    let tool = |name| json!({ "name": name, "inputSchema": { "type": "object" } });
    let mut tools = vec![tool("say"), tool("die")];
    if std::env::args().any(|argument| argument == "untidy") {
        tools.extend([
            json!({ "name": "bare" }),
            json!({ "name": "odd", "inputSchema": {}, "description": 7, "icons": "none" }),
            json!({ "name": "broken", "inputSchema": "text" }),
            json!({ "inputSchema": {} }),
            json!(null),
        ]);
    }
    tools.into()
}

/// Serves on stdio, unless there is a file `down` beside the log. The tool `die` ends the process.
pub fn serve(log: &Path) -> io::Result<()> {
    if log.with_file_name("down").exists() {
        eprintln!("the licence has expired");
        process::exit(3);
    }
    let mut log = OpenOptions::new().create(true).append(true).open(log)?;
    for line in io::stdin().lock().lines() {
        let message: Value = serde_json::from_str(&line?)?;
        if let Some(name) = message["params"]["name"].as_str() {
            log.write_all(format!("{name}\n").as_bytes())?;
            if name == "die" {
                process::exit(7);
            }
        }
        if let Some(bytes) = answer(&message) {
            io::stdout().write_all(&[&bytes[..], b"\n"].concat())?;
        }
    }
    Ok(())
}
