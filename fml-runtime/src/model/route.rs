//! From a list of model names to the models.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use super::pace::Pace;
use super::provider::{self, Endpoint, Progress, Remote};
use super::{ModelError, ModelErrorKind, OwnModel, Request, Response};
use crate::env::Env;

/// A model, and those to fall back on, in order.
#[derive(Clone)]
pub(crate) struct Route(Arc<[Target]>);

/// One model.
#[derive(Clone)]
pub(super) struct Target {
    pub(super) name: String,
    pub(super) pace: Arc<Pace>,
    backend: Backend,
}

#[derive(Clone)]
enum Backend {
    Own(OwnModel),
    Remote(Arc<Remote>),
}

/// The models that have been named so far. Those of one provider share connections and a pace.
pub(super) struct Catalog {
    env: Env,
    concurrency: usize,
    own: Vec<Target>,
    providers: Mutex<HashMap<&'static str, Connected>>,
}

struct Connected {
    endpoint: Arc<Endpoint>,
    pace: Arc<Pace>,
    models: HashMap<String, Arc<Remote>>,
}

impl Catalog {
    pub(super) fn new(env: Env, own: Vec<(String, OwnModel)>, concurrency: usize) -> Self {
        let target = |(name, model)| Target {
            name,
            pace: Arc::new(Pace::new(concurrency)),
            backend: Backend::Own(model),
        };
        let own = own.into_iter().map(target).collect();
        Self { env, concurrency, own, providers: Mutex::default() }
    }

    pub(super) fn route(&self, names: &str) -> Result<Route, ModelError> {
        names.split(',').map(|name| self.target(name.trim())).collect::<Result<_, _>>().map(Route)
    }

    fn target(&self, name: &str) -> Result<Target, ModelError> {
        if let Some(own) = self.own.iter().rfind(|own| own.name == name) {
            return Ok(own.clone());
        }
        let (provider, model) = provider::find(name)?;
        let mut providers = self.providers.lock().unwrap_or_else(PoisonError::into_inner);
        let connected = match providers.entry(provider.name) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let endpoint =
                    Endpoint::new(provider, &self.env).map_err(|e| e.with_model(name))?;
                let pace = Arc::new(Pace::new(self.concurrency));
                new.insert(Connected { endpoint: Arc::new(endpoint), pace, models: HashMap::new() })
            }
        };
        let remote = (connected.models.entry(model.to_owned()))
            .or_insert_with(|| Arc::new(Remote::new(Arc::clone(&connected.endpoint), model)));
        let backend = Backend::Remote(Arc::clone(remote));
        Ok(Target { name: name.to_owned(), pace: Arc::clone(&connected.pace), backend })
    }
}

impl Route {
    /// Whether every model of the route can search the web by itself.
    pub(crate) fn searches(&self, beside_tools: bool) -> bool {
        self.0.iter().all(|target| match &target.backend {
            Backend::Own(_) => false,
            Backend::Remote(remote) => remote.searches(beside_tools),
        })
    }

    /// Whether any model of the route may be shown a PDF.
    pub(crate) fn reads_pdfs(&self) -> bool {
        self.0.iter().any(|target| match &target.backend {
            Backend::Own(_) => true,
            Backend::Remote(remote) => remote.reads_pdfs(),
        })
    }

    /// The models to try. A conversation that has fallen back stays with the model that holds its
    /// reasoning, and comes to the earlier ones last.
    pub(super) fn order(&self, request: &Request) -> impl Iterator<Item = &Target> {
        let first = self.0.iter().position(|target| target.name == request.speaker);
        let (earlier, later) = self.0.split_at(first.unwrap_or(0));
        later.iter().chain(earlier)
    }
}

impl Target {
    /// One request. `None` means that `progress` has moved on, and that another must follow.
    pub(super) async fn attempt(
        &self,
        request: &Request,
        progress: &mut Progress,
    ) -> Result<Option<Response>, ModelError> {
        let response = match &self.backend {
            Backend::Remote(remote) => remote.attempt(request, progress).await?,
            Backend::Own(model) => {
                let answer = model.0.respond(request).await;
                progress.usage += answer.as_ref().map_or_else(ModelError::usage, |r| r.usage);
                let mut response = answer?;
                provider::fill_in_ids(&mut response.turn.calls, request);
                Some(response)
            }
        };
        if !request.may_call_tools() && response.as_ref().is_some_and(|r| !r.turn.calls.is_empty())
        {
            let message = "the model called a tool when asked for its final answer";
            return Err(ModelError::new(ModelErrorKind::Malformed, message));
        }
        Ok(response)
    }
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.0.iter().map(|target| target.name.as_str()).collect();
        f.write_str(&names.join(","))
    }
}

impl fmt::Debug for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Route({self})")
    }
}
