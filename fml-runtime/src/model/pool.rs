//! What the scopes of a process share: connections, the limit on requests in flight, and the pace
//! of each credential.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tokio::sync::Semaphore;

use super::ModelError;
use super::pace::Pace;
use super::provider::{self, Connections, Credential, Endpoint, Remote};
use crate::env::Env;
use crate::lock;

/// With fewer credentials than this, none is forgotten.
const FEW_CREDENTIALS: usize = 64;

pub(super) struct Pool {
    pub(super) concurrency: usize,
    pub(super) in_flight: Semaphore,
    connections: Connections,
    credentials: Mutex<HashMap<Credential, Connected>>,
}

/// The models that have been named under one credential.
struct Connected {
    endpoint: Arc<Endpoint>,
    pace: Arc<Pace>,
    models: HashMap<String, Arc<Remote>>,
}

impl Pool {
    pub(super) fn new(concurrency: usize) -> Self {
        let (connections, credentials) = Default::default();
        Self { concurrency, in_flight: Semaphore::new(concurrency), connections, credentials }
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
                let pace = Arc::new(Pace::new(self.concurrency));
                Connected { endpoint, pace, models: HashMap::new() }
            }
        };
        let remote = (connected.models.entry(model.to_owned()))
            .or_insert_with(|| Arc::new(Remote::new(Arc::clone(&connected.endpoint), model)));
        let found = (Arc::clone(remote), Arc::clone(&connected.pace));
        credentials.insert(credential, connected);
        Ok(found)
    }
}

/// A service may see any number of keys. Those that no scope holds go when the table would grow.
fn forget_idle(credentials: &mut HashMap<Credential, Connected>) {
    if credentials.len() >= credentials.capacity().max(FEW_CREDENTIALS) {
        credentials.retain(|_, it| Arc::strong_count(&it.pace) > 1 || it.pace.is_paused());
    }
}
