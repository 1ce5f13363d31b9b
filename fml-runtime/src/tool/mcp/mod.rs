//! MCP servers, over stdio or streamable HTTP, in either era of the protocol.

mod failure;
mod process;
mod remote;
mod result;
mod warden;

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use rmcp::model::{
    CallToolRequestParams, ClientCapabilities, ClientConfig, Implementation, ProtocolVersion, Tool,
};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, RoleClient, RunningService};
use rmcp::transport::Transport;
use serde_json::Value;
use tokio::sync::RwLock;

use self::failure::Fault;
use self::process::{Launch, Process};
use self::remote::Remote;
use super::config::Entry;
use super::function::Failure;
use super::source::{Connection, Link, SourceId};
use super::{Function, ToolError};

/// Pages of one list of tools, past which its cursors are taken to go round in a ring.
const MAX_PAGES: usize = 10_000;
/// How long a server is given to end its session.
const FAREWELL: Duration = Duration::from_secs(2);
const SETTINGS: [&str; 8] =
    ["command", "args", "env", "cwd", "url", "headers", "token", "disabled"];

type Client = RunningService<RoleClient, ClientConfig>;

/// How a server is reached.
enum Address {
    Stdio(Launch),
    Http(Remote),
}

struct Server {
    /// Calls share it, and closing takes it.
    client: RwLock<Client>,
    process: Option<Process>,
}

/// Starts or reaches a server, and lists its tools.
pub(super) async fn connect(
    id: &SourceId,
    entry: &Entry<'_>,
    patience: Duration,
) -> Result<Connection, ToolError> {
    let address = Address::read(entry)?;
    let either_era = ClientLifecycleMode::Auto {
        preferred_versions: vec![ProtocolVersion::V_2026_07_28],
        legacy_version: Some(ProtocolVersion::V_2025_11_25),
    };
    let mut opened = address.open(either_era, patience).await;
    if opened.as_ref().is_err_and(|fault| fault.blames_the_probe) {
        opened = address.open(ClientLifecycleMode::Initialize, patience).await;
    }
    let (server, tools) = opened.map_err(|fault| fault.into_error(id, &address, &entry.secrets))?;
    let server = Arc::new(server);
    let functions = tools.into_iter().map(|tool| function(&server, tool)).collect();
    Ok(Connection { functions, link: Some(server) })
}

impl Address {
    fn read(entry: &Entry) -> Result<Self, ToolError> {
        entry.refuse_misspellings(&SETTINGS)?;
        match (entry.text("command")?, entry.text("url")?) {
            (Some(command), None) => Launch::read(command, entry).map(Self::Stdio),
            (None, Some(url)) => Remote::read(&url, entry).map(Self::Http),
            (None, None) => Err(entry.fault("command", "or `url` must be given")),
            (Some(_), Some(_)) => Err(entry.fault("command", "and `url` cannot both be given")),
        }
    }

    async fn open(
        &self,
        mode: ClientLifecycleMode,
        patience: Duration,
    ) -> Result<(Server, Vec<Tool>), Fault> {
        let (process, opening) = match self {
            Self::Stdio(launch) => {
                let (process, transport) = launch.spawn()?;
                (Some(process), introduce(transport, mode).boxed())
            }
            Self::Http(remote) => (None, introduce(remote.transport()?, mode).boxed()),
        };
        let opening = async {
            let late = |_| Fault::new(format!("it did not answer within {patience:?}"));
            tokio::time::timeout(patience, opening).await.map_err(late)?
        };
        match watching(process.as_ref(), opening).await {
            Ok((client, tools)) => Ok((Server { client: RwLock::new(client), process }, tools)),
            Err(mut fault) => {
                if let Some(process) = process {
                    fault.add_last_words(&process.last_words());
                    process.end().await;
                }
                Err(fault)
            }
        }
    }
}

async fn introduce(
    transport: impl Transport<RoleClient> + 'static,
    mode: ClientLifecycleMode,
) -> Result<(Client, Vec<Tool>), Fault> {
    let us = Implementation::new("fml-runtime", env!("CARGO_PKG_VERSION"));
    let config = ClientConfig::new(ClientCapabilities::default(), us)
        .with_protocol_version(ProtocolVersion::V_2025_11_25);
    let client = config.serve_with_lifecycle(transport, mode).await?;
    match client.list_all_tools_with_max_pages(MAX_PAGES).await {
        // A server of prompts or resources alone need not know the request.
        Err(_) if client.peer_info().is_some_and(|it| it.capabilities.tools.is_none()) => {
            Ok((client, Vec::new()))
        }
        tools => Ok((client, tools?.items)),
    }
}

/// Ends `request` if the server's process does.
async fn watching<T>(
    process: Option<&Process>,
    request: impl Future<Output = Result<T, Fault>>,
) -> Result<T, Fault> {
    match process {
        Some(process) => process.watch(request).await,
        None => request.await,
    }
}

fn function(server: &Arc<Server>, tool: Tool) -> Function {
    let name = tool.name.to_string();
    let description = tool.description.as_deref().or(tool.title.as_deref()).unwrap_or_default();
    let schema = Value::Object((*tool.input_schema).clone());
    let promise = Arc::new(tool.output_schema.map(|it| Value::Object(Arc::unwrap_or_clone(it))));
    let (server, called) = (Arc::clone(server), name.clone());
    let handler = move |_, arguments| {
        let (server, name, promise) = (Arc::clone(&server), called.clone(), Arc::clone(&promise));
        async move { server.call(name, arguments, promise.as_ref().as_ref()).await }.boxed()
    };
    let function = Function::untyped(name, description.to_owned(), schema, Arc::new(handler));
    let hints = tool.annotations.unwrap_or_default();
    match hints.read_only_hint == Some(true) || hints.idempotent_hint == Some(true) {
        true => function.repeatable(|_| true),
        false => function,
    }
}

impl Server {
    /// Dropping the future tells the server that the call is cancelled.
    async fn call(
        &self,
        name: String,
        arguments: Value,
        output_schema: Option<&Value>,
    ) -> Result<Value, Failure> {
        let Value::Object(arguments) = arguments else {
            return Err("its arguments must be an object".into());
        };
        let request = CallToolRequestParams::new(name).with_arguments(arguments);
        let calling = async { Ok(self.client.read().await.call_tool(request).await?) };
        match watching(self.process.as_ref(), calling).await {
            Ok(result) => Ok(result::value(result, output_schema)?),
            Err(fault) if fault.is_hangup => Err((fault.message + &self.last_words()).into()),
            Err(fault) => Err(fault.message.into()),
        }
    }
}

impl Link for Server {
    fn last_words(&self) -> String {
        self.process.as_ref().map(Process::last_words).unwrap_or_default()
    }

    fn has_newly_ended(&self) -> bool {
        self.process.as_ref().is_some_and(Process::has_newly_ended)
    }

    fn close(&self) -> BoxFuture<'_, ()> {
        async {
            // This closes a process's stdin, or deletes an HTTP session.
            self.client.read().await.cancellation_token().cancel();
            let closing = async { self.client.write().await.close().await };
            drop(tokio::time::timeout(FAREWELL, closing).await);
            if let Some(process) = &self.process {
                process.end().await;
            }
        }
        .boxed()
    }
}
