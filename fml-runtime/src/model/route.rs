//! From a list of model names to the models.

use std::fmt;
use std::sync::Arc;

use super::pace::Pace;
use super::provider::{self, Progress, Remote};
use super::{ModelError, ModelErrorKind, OwnModel, Request, Response};

/// The name of a model, and those of its fallbacks.
#[derive(Debug, Clone)]
pub(crate) struct ModelNames(Arc<[String]>);

/// A model, and those to fall back on, in order.
#[derive(Clone)]
pub(crate) struct Route(pub(super) Arc<[Target]>);

/// One model.
#[derive(Clone)]
pub(super) struct Target {
    pub(super) name: String,
    pub(super) pace: Arc<Pace>,
    pub(super) backend: Backend,
}

#[derive(Clone)]
pub(super) enum Backend {
    Own(OwnModel),
    Remote(Arc<Remote>),
}

impl ModelNames {
    /// From a list with commas.
    pub(crate) fn parse(list: &str) -> Self {
        Self(list.split(',').map(|name| name.trim().to_owned()).collect())
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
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

    /// Whether its first model is known to have a prompt cache that saves money.
    pub(crate) fn caches(&self) -> bool {
        self.0.first().is_some_and(|target| match &target.backend {
            Backend::Own(_) => false,
            Backend::Remote(_) => {
                ["openai/", "anthropic/", "gemini/"].iter().any(|it| target.name.starts_with(it))
            }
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
        progress: &mut Progress<'_>,
    ) -> Result<Option<Response>, ModelError> {
        let response = match &self.backend {
            Backend::Remote(remote) => remote.attempt(request, progress).await?,
            Backend::Own(model) => {
                progress.sink.inspect(|sink| sink.restart());
                let answer = model.0.respond(request, progress.sink).await;
                progress.usage += answer.as_ref().map_or_else(ModelError::usage, |r| r.usage);
                let mut response = answer?;
                provider::fill_in_ids(&mut response.turn.calls, request);
                Some(response)
            }
        };
        without_stray_calls(request, response)
    }
}

pub(super) fn without_stray_calls(
    request: &Request,
    response: Option<Response>,
) -> Result<Option<Response>, ModelError> {
    if !request.may_call_tools() && response.as_ref().is_some_and(|it| !it.turn.calls.is_empty()) {
        let message = "the model called a tool when asked for its final answer";
        return Err(ModelError::new(ModelErrorKind::Malformed, message));
    }
    Ok(response)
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
