//! What the scopes of a process share: connections, the limit on requests in flight, and the pace
//! of each model under each credential.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::ModelError;
use super::pace::Pace;
use super::provider::{self, Connections, Credential, Endpoint, Remote};
use super::queue::FairSemaphore;
use crate::env::Env;
use crate::lock;

/// With fewer credentials than this, none is forgotten.
const FEW_CREDENTIALS: usize = 64;

pub(super) struct Pool {
    pub(super) in_flight: FairSemaphore,
    connections: Connections,
    credentials: Mutex<HashMap<Credential, Connected>>,
}

/// The models that have been named under one credential.
struct Connected {
    endpoint: Arc<Endpoint>,
    models: HashMap<String, (Arc<Remote>, Arc<Pace>)>,
}

impl Pool {
    pub(super) fn new(concurrency: usize) -> Self {
        let (connections, credentials) = Default::default();
        Self { in_flight: FairSemaphore::new(concurrency), connections, credentials }
    }

    /// The model `provider/name`, at the address and under the key that `env` gives.
    pub(super) fn remote(
        &self,
        name: &str,
        env: &Env,
    ) -> Result<(Arc<Remote>, Arc<Pace>), ModelError> {
        let (provider, model) = provider::find(name)?;
        let credential = Credential::read(provider, env);
        let mut credentials = lock(&self.credentials);
        let mut connected = match credentials.remove(&credential) {
            Some(known) => known,
            None => {
                let endpoint = Endpoint::new(provider, &credential, &self.connections);
                let endpoint = Arc::new(endpoint.map_err(|error| error.with_model(name))?);
                forget_idle(&mut credentials);
                Connected { endpoint, models: HashMap::new() }
            }
        };
        let connect = || {
            let remote = Remote::new(Arc::clone(&connected.endpoint), model);
            (Arc::new(remote), Arc::new(Pace::new(true)))
        };
        let found = connected.models.entry(model.to_owned()).or_insert_with(connect).clone();
        credentials.insert(credential, connected);
        Ok(found)
    }
}

/// A service may see any number of keys. Those that no scope holds go when the table would grow.
fn forget_idle(credentials: &mut HashMap<Credential, Connected>) {
    if credentials.len() >= credentials.capacity().max(FEW_CREDENTIALS) {
        let is_busy = |(_, pace): &(_, Arc<Pace>)| Arc::strong_count(pace) > 1 || pace.is_paused();
        credentials.retain(|_, connected| connected.models.values().any(is_busy));
    }
}
