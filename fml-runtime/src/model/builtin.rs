//! A built-in provider's model, as a [`Model`] that a program can wrap.

use std::fmt;
use std::sync::Arc;

use super::provider::{Progress, Remote};
use super::{Model, ModelError, Request, Response, TextSink};

/// A model of a built-in provider, from [`Runtime::provider`](crate::Runtime::provider).
///
/// Like any [`Model`] it makes one attempt. The runtime that is given it, or a model around it,
/// adds limits and retries.
#[derive(Clone)]
pub struct ProviderModel(pub(super) Arc<Remote>);

impl Model for ProviderModel {
    async fn respond(&self, request: &Request) -> Result<Response, ModelError> {
        self.turn(request, None).await
    }

    async fn respond_streaming(
        &self,
        request: &Request,
        sink: &TextSink,
    ) -> Result<Response, ModelError> {
        self.turn(request, Some(sink)).await
    }
}

impl ProviderModel {
    async fn turn(
        &self,
        request: &Request,
        sink: Option<&TextSink>,
    ) -> Result<Response, ModelError> {
        let mut progress = Progress::new(sink, None);
        loop {
            match self.0.attempt(request, &mut progress).await {
                Ok(Some(response)) => return Ok(response.with_usage(progress.take_usage(request))),
                Ok(None) => {}
                Err(error) => return Err(error.with_usage(progress.take_usage(request))),
            }
        }
    }
}

impl fmt::Debug for ProviderModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ProviderModel").finish_non_exhaustive()
    }
}
