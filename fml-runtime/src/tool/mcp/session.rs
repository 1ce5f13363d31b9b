//! One connection to a server, from its start until it is lost or closed.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::FutureExt;
use rmcp::model::{
    CallToolRequestParams, CallToolResult, ClientCapabilities, ClientConfig, Implementation,
    ProtocolVersion, Tool,
};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, RoleClient, RunningService};
use rmcp::transport::Transport;
use tokio::sync::{RwLock, SetOnce};

use super::Address;
use super::failure::{Cause, Fault};
use super::process::Process;

/// Pages of one list of tools, past which its cursors are taken to go round in a cycle.
const MAX_PAGES: usize = 10_000;
/// How long a server is given to end its session.
const FAREWELL: Duration = Duration::from_secs(2);

type Client = RunningService<RoleClient, ClientConfig>;

pub(super) struct Session {
    /// Calls share it, and closing takes it.
    client: RwLock<Client>,
    process: Option<Process>,
    /// Set once it takes no more calls. Those in flight go on.
    pub(super) lost: Arc<SetOnce<()>>,
    has_answered: AtomicBool,
}

impl Session {
    /// Starts or reaches a server, and lists its tools.
    pub(super) async fn open(
        address: &Address,
        max_wait: Duration,
    ) -> Result<(Self, Vec<Tool>), Fault> {
        let either_era = ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::V_2026_07_28],
            legacy_version: Some(ProtocolVersion::V_2025_11_25),
        };
        match Self::open_in(either_era, address, max_wait).await {
            Err(fault) if fault.blames_the_probe => {
                Self::open_in(ClientLifecycleMode::Initialize, address, max_wait).await
            }
            opened => opened,
        }
    }

    async fn open_in(
        mode: ClientLifecycleMode,
        address: &Address,
        max_wait: Duration,
    ) -> Result<(Self, Vec<Tool>), Fault> {
        let lost = Arc::default();
        let (process, opening) = match address {
            Address::Stdio(launch) => {
                let (process, transport) = launch.spawn(&lost)?;
                (Some(process), introduce(transport, mode).boxed())
            }
            Address::Http(remote) => (None, introduce(remote.transport()?, mode).boxed()),
        };
        let opening = async {
            let late = |_| Fault::broken(format!("it did not answer within {max_wait:?}"));
            tokio::time::timeout(max_wait, opening).await.map_err(late)?
        };
        match watching(process.as_ref(), opening).await {
            Ok((client, tools)) => {
                let (client, has_answered) = (RwLock::new(client), AtomicBool::new(false));
                Ok((Self { client, process, lost, has_answered }, tools))
            }
            Err(mut fault) => {
                if let Some(process) = process {
                    fault.add_stderr_tail(&process.stderr_tail());
                    process.end().await;
                }
                Err(fault)
            }
        }
    }

    /// Dropping the future tells the server that the call is cancelled.
    pub(super) async fn call(
        &self,
        request: CallToolRequestParams,
    ) -> Result<CallToolResult, Fault> {
        let calling = async {
            let result = self.client.read().await.call_tool(request).await.map_err(Fault::from);
            match result.as_ref().map_err(|fault| fault.cause) {
                Ok(_) | Err(Cause::Answer) => self.has_answered.store(true, Ordering::Relaxed),
                Err(Cause::Unreadable) => {}
                Err(Cause::Broken | Cause::Unsent) => _ = self.lost.set(()),
            }
            result
        };
        watching(self.process.as_ref(), calling).await.map_err(|mut fault| {
            if fault.is_hangup {
                fault.message += &self.stderr_tail();
            }
            fault
        })
    }

    pub(super) fn has_answered(&self) -> bool {
        self.has_answered.load(Ordering::Relaxed)
    }

    pub(super) fn stderr_tail(&self) -> String {
        self.process.as_ref().map(Process::stderr_tail).unwrap_or_default()
    }

    /// Closes a process's stdin, or deletes an HTTP session.
    pub(super) async fn close(&self) {
        self.client.read().await.cancellation_token().cancel();
        let closing = async { self.client.write().await.close().await };
        drop(tokio::time::timeout(FAREWELL, closing).await);
        if let Some(process) = &self.process {
            process.end().await;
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
