//! An exchange in two halves, with a batch between them.

use reqwest::header::HeaderMap;

use super::{Progress, Remote};
use crate::model::ModelErrorKind::{Rejected, Unavailable};
use crate::model::provider::batch::{BatchApi, Outcome};
use crate::model::provider::endpoint::shown;
use crate::model::provider::failure::Failure;
use crate::model::provider::outgoing::Outgoing;
use crate::model::{ModelError, Request, Response};

/// A header that names the version of an API.
type Version = Option<(&'static str, &'static str)>;

impl Remote {
    pub(in crate::model) fn batch_api(&self) -> Option<BatchApi> {
        let mut api = BatchApi::new(&self.endpoint, &self.urls[0])?;
        api.version = self.version(&self.unstreamed(&Request::default(), &Progress::default()));
        Some(api)
    }

    /// The body of the next attempt, and the version that it is written for.
    pub(in crate::model) fn write_batched(
        &self,
        request: &Request,
        progress: &mut Progress<'_>,
    ) -> Result<(String, Version), ModelError> {
        let outgoing = self.unstreamed(request, progress);
        let written = (self.body(&outgoing)?, self.version(&outgoing));
        progress.batched_as = Some(outgoing.quirks);
        Ok(written)
    }

    /// As [`attempt`](Self::attempt), from what a batch has given.
    pub(in crate::model) fn read_batched(
        &self,
        outcome: Outcome,
        request: &Request,
        progress: &mut Progress<'_>,
    ) -> Result<Option<Response>, ModelError> {
        let quirks =
            progress.batched_as.take().unwrap_or_else(|| self.unstreamed(request, progress).quirks);
        let (status, mut reply) = match outcome {
            Outcome::Reply(status, reply) => (status, reply),
            Outcome::Unrun(why) => return Err(ModelError::new(Unavailable, why)),
            Outcome::Withdrawn(why) => {
                let error = ModelError::new(Rejected, self.quote(&why));
                return Err(error.with_hint("running the plan again sends it again"));
            }
        };
        let (provider, body) = (self.endpoint.provider, reply.to_string());
        progress.usage += (provider.usage)(&reply);
        match Failure::find(status, &HeaderMap::new(), &reply, body.as_bytes()) {
            None => self.read(&mut reply, body.as_bytes(), (request, quirks), progress),
            Some(failure) if self.adapt(&failure, request, quirks, progress) => Ok(None),
            Some(failure) => {
                let message = self.quote(&failure.message);
                Err(failure.into_error(provider, &shown(&self.urls[0]), &message, None))
            }
        }
    }

    fn unstreamed<'a>(&'a self, request: &'a Request, progress: &'a Progress<'_>) -> Outgoing<'a> {
        let mut outgoing = self.outgoing(request, progress);
        outgoing.quirks.streams = false;
        outgoing
    }

    fn version(&self, outgoing: &Outgoing<'_>) -> Version {
        (self.endpoint.provider.version_header)(outgoing)
    }
}
