//! A client's way to the store: directly if it has `--store`, and else through a worker.

use std::collections::HashMap;
use std::pin::pin;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use temporalio_client::errors::WorkflowQueryError;
use temporalio_client::{UntypedQuery, WorkflowIdConflictPolicy, WorkflowStartOptions};

use super::Client;
use crate::error::{Error, Result};
use crate::journal::Place;
use crate::store::unique_name;
use crate::temporal::data::{PART, garbled};
use crate::temporal::messages::{Reference, payload, read};
use crate::temporal::server::refused;
use crate::temporal::store_proxy::{self, Call, Reply, StoreProxy, StoreRequest};

/// How many parts one request carries. In base64 they must stay under the limit on payloads.
const PARTS: usize = 2;
/// How many secrets one query seals.
const SEALED_AT_ONCE: usize = 200;
/// After this the user is told that no worker has answered.
pub(super) const MAX_WAIT: Duration = Duration::from_secs(15);

impl Client {
    pub(super) async fn ask_store<T: DeserializeOwned>(&self, request: StoreRequest) -> Result<T> {
        let reply = self.reply(request).await?;
        let Some(reference) = Reference::of(&reply) else {
            return serde_json::from_value(reply).map_err(garbled);
        };
        let (whole, mut bytes) = (reference.bytes(0), Vec::new());
        for start in whole.clone().step_by(PARTS * PART) {
            let range = start..whole.end.min(start + (PARTS * PART) as u64);
            let more = self
                .reply(StoreRequest::Get { data: reference.data.clone(), bytes: range })
                .await?;
            BASE64_STANDARD
                .decode_vec(more.as_str().unwrap_or_default(), &mut bytes)
                .map_err(garbled)?;
        }
        serde_json::from_slice(&bytes).map_err(garbled)
    }

    pub(super) async fn upload(&self, data: &str, text: &str) -> Result<()> {
        for (first, bytes) in (0..).step_by(PARTS).zip(text.as_bytes().chunks(PARTS * PART)) {
            let base64 = BASE64_STANDARD.encode(bytes);
            self.reply(StoreRequest::Put { data: data.to_owned(), first, base64 }).await?;
        }
        Ok(())
    }

    /// Has a worker seal each `@secret` value, so that only a worker can read it.
    pub(super) async fn seal(&self, runs: &mut [&mut Value]) -> Result<()> {
        let names: Vec<_> = self
            .plan
            .outline()
            .parameters
            .iter()
            .filter(|it| it.secret)
            .map(|it| it.name)
            .collect();
        let given = |params: &Value, name| {
            params.get(name).filter(|it| !it.is_null()).map(|it| (name, it.clone()))
        };
        let all =
            runs.iter().flat_map(|params| names.iter().filter_map(|name| given(params, *name)));
        let secrets: Vec<_> = all.collect::<indexmap::IndexSet<_>>().into_iter().collect();
        if secrets.is_empty() {
            return Ok(());
        }
        let (proxy, mut sealed) =
            (self.handle(&self.call_proxy(StoreRequest::Nothing).await?.0), HashMap::new());
        for secrets in secrets.chunks(SEALED_AT_ONCE) {
            let input = || payload(json!([self.id, secrets]));
            let query =
                async || proxy.query(UntypedQuery::new("seal"), input(), Default::default()).await;
            let reply = self.server.call(query, query_status).await.map_err(refused)?;
            sealed.extend(
                secrets.iter().cloned().zip(read::<Vec<Value>>(&reply.payloads).map_err(garbled)?),
            );
        }
        for params in runs {
            for secret in names.iter().filter_map(|name| given(params, *name)).collect::<Vec<_>>() {
                params[secret.0] = sealed
                    .get(&secret)
                    .cloned()
                    .ok_or_else(|| garbled("a secret was not sealed"))?;
            }
        }
        Ok(())
    }

    async fn reply(&self, request: StoreRequest) -> Result<Value> {
        match &self.storage {
            Some(storage) => {
                store_proxy::perform(&Place::of_run(storage, &self.id)?, request).await
            }
            None => self.call_proxy(request).await?.1.0.map_err(Error::from_failure),
        }
    }

    /// The id of the request's workflow, and its reply.
    async fn call_proxy(&self, request: StoreRequest) -> Result<(String, Reply)> {
        let id = format!("fml-store-{}", unique_name());
        let options = WorkflowStartOptions::new(&self.server.queue, &id)
            .id_conflict_policy(WorkflowIdConflictPolicy::UseExisting);
        let call = json!(Call { id: self.id.clone(), request });
        self.start_workflow(StoreProxy::name(), call, options.build()).await?;
        let result = {
            let mut result = pin!(self.result(&id));
            match tokio::time::timeout(MAX_WAIT, &mut result).await {
                Ok(result) => result,
                Err(_) => {
                    self.note_no_worker();
                    result.await
                }
            }
        };
        Ok((id, read(&result.map_err(refused)?.payloads).map_err(garbled)?))
    }
}

fn query_status(error: &WorkflowQueryError) -> Option<&temporalio_client::tonic::Status> {
    if let WorkflowQueryError::Rpc(status) = error { Some(status) } else { None }
}
