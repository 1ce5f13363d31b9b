//! The connection to a Temporal server, which is waited for once it has been reached.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use temporalio_client::envconfig::LoadClientConfigProfileOptions;
use temporalio_client::grpc::WorkflowService;
use temporalio_client::tonic::{Code, IntoRequest, Status};
use temporalio_client::{Client, ClientOptions, Connection, ConnectionOptions};
use temporalio_common::envconfig::load_client_config_profile;
use temporalio_common::protos::temporal::api::workflowservice::v1::DescribeNamespaceRequest;

use crate::env::Env;
use crate::error::tool::with_causes;
use crate::error::{Error, ErrorKind, Result};
use crate::store::BACKOFF;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Hears a line for the user, and whether it is a warning.
pub(crate) type Notes = Arc<dyn Fn(&str, bool) + Send + Sync>;

pub(crate) struct Server {
    pub(super) client: Client,
    pub(super) queue: String,
    pub(super) notes: Notes,
    is_down: AtomicBool,
}

impl Server {
    /// The namespace, TLS and an API key come from Temporal's usual variables and profiles.
    pub(crate) async fn connect(
        address: &str,
        queue: &str,
        env: &Env,
        notes: Notes,
    ) -> Result<Self> {
        let refuse = |why: &str| {
            Error::configuration(format!("cannot use Temporal at `{address}`: {why}"))
                .with_hint("check that the server is running, and the variables TEMPORAL_*")
        };
        let failed = |error: &(dyn std::error::Error + 'static)| refuse(&with_causes(error));
        let names = env.names().filter(|name| name.starts_with("TEMPORAL_"));
        let variables: HashMap<_, _> =
            names.filter_map(|name| Some((name.clone(), env.get(&name)?))).collect();
        let options = LoadClientConfigProfileOptions::default();
        let mut profile =
            load_client_config_profile(options, Some(&variables)).map_err(|it| failed(&it))?;
        profile.address = Some(address.to_owned());
        let namespace = profile.namespace.clone().unwrap_or_else(|| "default".to_owned());
        let options = ConnectionOptions::try_from(profile).map_err(|it| failed(&it))?;
        let connecting = async {
            let connection = Connection::connect(options).await.map_err(|it| failed(&it))?;
            let options = ClientOptions::new(namespace.clone()).build();
            let client = Client::new(connection, options).map_err(|it| failed(&it))?;
            let request = DescribeNamespaceRequest { namespace, ..Default::default() };
            let found =
                WorkflowService::describe_namespace(&mut client.clone(), request.into_request())
                    .await;
            found.map(|_| client).map_err(|status| refuse(status.message()))
        };
        let client = tokio::time::timeout(CONNECT_TIMEOUT, connecting).await;
        let client = client
            .map_err(|_| refuse(&format!("it did not answer within {CONNECT_TIMEOUT:?}")))??;
        Ok(Self { client, queue: queue.to_owned(), notes, is_down: AtomicBool::new(false) })
    }

    /// Makes a call until the server has answered it. `status` finds the call's own in an error.
    pub(super) async fn call<T, E>(
        &self,
        call: impl AsyncFn() -> Result<T, E>,
        status: fn(&E) -> Option<&Status>,
    ) -> Result<T, E> {
        let mut backoff = BACKOFF;
        loop {
            let result = call().await;
            let outage = result.as_ref().err().and_then(status).filter(|it| is_transient(it));
            let is_down = outage.is_some_and(|it| it.code() == Code::Unavailable);
            if !self.is_down.swap(is_down, Ordering::Relaxed) && is_down {
                (self.notes)("Temporal is away, and is waited for", true);
            }
            if outage.is_none() {
                return result;
            }
            backoff.wait().await;
        }
    }
}

fn is_transient(status: &Status) -> bool {
    use Code::{
        Aborted, Cancelled, DeadlineExceeded, Internal, ResourceExhausted, Unavailable, Unknown,
    };
    // The SDK marks the one exhausted resource that no wait restores.
    !status.metadata().contains_key("message-too-large")
        && matches!(
            status.code(),
            Aborted
                | Cancelled
                | DeadlineExceeded
                | Internal
                | ResourceExhausted
                | Unavailable
                | Unknown
        )
}

pub(super) fn refused(error: impl std::error::Error + 'static) -> Error {
    Error::new(ErrorKind::Io, format!("Temporal refused a call: {}", with_causes(&error)))
}
