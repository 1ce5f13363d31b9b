//! MCP servers, over stdio or streamable HTTP, in either era of the protocol.

mod exchange;
mod failure;
mod message;
mod pipes;
mod process;
mod process_group;
mod remote;
mod result;
mod server;
mod session;

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use rmcp::model::{CallToolRequestParams, Tool};
use serde_json::Value;

use self::process::Launch;
use self::remote::Remote;
use self::server::Server;
use self::session::Session;
use super::config::Entry;
use super::source::{Connection, SourceId};
use super::{Function, ToolError};

const SETTINGS: [&str; 8] =
    ["command", "args", "env", "cwd", "url", "headers", "token", "disabled"];

/// How a server is reached.
enum Address {
    Stdio(Launch),
    Http(Remote),
}

/// Starts or reaches a server, and lists its tools.
pub(super) async fn connect(
    id: &SourceId,
    entry: &Entry<'_>,
    max_wait: Duration,
) -> Result<Connection, ToolError> {
    let address = Address::read(entry)?;
    let opened = Session::open(&address, max_wait).await;
    let (session, tools) =
        opened.map_err(|fault| fault.into_error(id, &address, &entry.secrets))?;
    let server = Arc::new(Server::new(address, session, max_wait));
    let functions = tools.into_iter().map(|tool| function(&server, tool)).collect();
    Ok(Connection { functions, link: Some(server) })
}

impl Address {
    fn read(entry: &Entry) -> Result<Self, ToolError> {
        entry.check_foreign_keys(&SETTINGS)?;
        match (entry.text("command")?, entry.text("url")?) {
            (Some(command), None) => Launch::read(command, entry).map(Self::Stdio),
            (None, Some(url)) => Remote::read(&url, entry).map(Self::Http),
            (None, None) => Err(entry.fault("command", "or `url` must be given")),
            (Some(_), Some(_)) => Err(entry.fault("command", "and `url` cannot both be given")),
        }
    }
}

fn function(server: &Arc<Server>, tool: Tool) -> Function {
    let name = tool.name.to_string();
    let description = tool.description.as_deref().or(tool.title.as_deref()).unwrap_or_default();
    let schema = Value::Object((*tool.input_schema).clone());
    let result_schema = tool.output_schema.map(|it| Value::Object(Arc::unwrap_or_clone(it)));
    let shared = Arc::new((Arc::clone(server), name.clone(), result_schema.clone()));
    let handler = move |_, arguments| {
        let shared = Arc::clone(&shared);
        async move {
            let (server, name, result_schema) = &*shared;
            let Value::Object(arguments) = arguments else {
                return Err("its arguments must be an object".into());
            };
            let request = CallToolRequestParams::new(name.clone()).with_arguments(arguments);
            Ok(result::output(server.call(request).await?, result_schema.as_ref())?)
        }
        .boxed()
    };
    let mut function = Function::untyped(name, description.to_owned(), schema, Arc::new(handler));
    function.result_schema = result_schema;
    let hints = tool.annotations.unwrap_or_default();
    match hints.read_only_hint == Some(true) || hints.idempotent_hint == Some(true) {
        true => function.repeatable(|_| true),
        false => function,
    }
}
