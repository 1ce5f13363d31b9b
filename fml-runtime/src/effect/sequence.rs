//! The effects of one run of a body, numbered in order and held to its `@timeout`.

use std::time::Duration;

use futures_util::future::{BoxFuture, join_all};
use serde_json::Value;
use tokio::time::Instant;

use super::file::{Read, Show};
use super::model::{Answer, Ask};
use super::tool::{Call, Callee};
use super::{Receipt, Site, perform};
use crate::error::{Error, ErrorKind, Result};
use crate::model::{Part, Request, ToolCall};
use crate::plan::outline::Session;
use crate::runtime::SessionSetup;

pub(crate) struct Effects<'a> {
    site: Site<'a>,
    deadline: Option<Deadline>,
    /// Each kind is counted alone, so that adding a call moves no model request in the journal.
    requests: Counter,
    calls: Counter,
    model_calls: Counter,
    scripts: Counter,
    files: Counter,
}

/// When a session's `@timeout` is up.
#[derive(Clone, Copy)]
pub(super) struct Deadline {
    pub at: Instant,
    limit: Duration,
}

#[derive(Default)]
struct Counter(u32);

impl<'a> Effects<'a> {
    pub(crate) fn new(site: Site<'a>, timeout: Option<Duration>) -> Self {
        let deadline = |limit| Some(Deadline { at: Instant::now().checked_add(limit)?, limit });
        let (requests, calls, model_calls, scripts, files) = Default::default();
        Self {
            site,
            deadline: timeout.and_then(deadline),
            requests,
            calls,
            model_calls,
            scripts,
            files,
        }
    }

    /// The model's next turn.
    pub(crate) async fn ask(
        &mut self,
        session: &Session,
        setup: &SessionSetup,
        request: &Request,
    ) -> Result<Answer> {
        let ask = Ask { session, setup, request, deadline: self.deadline.as_mut() };
        ask.perform(self.site, self.requests.next()).await
    }

    pub(crate) fn call(
        &mut self,
        name: &'static str,
        arguments: Value,
    ) -> BoxFuture<'a, Result<Value>> {
        let (step, deadline) = (self.calls.next(), self.deadline);
        Box::pin(Call { callee: Callee::Tool, name, arguments, step, deadline }.perform(self.site))
    }

    pub(crate) fn script(
        &mut self,
        name: &'static str,
        code: &'static str,
        arguments: Value,
    ) -> BoxFuture<'a, Result<Value>> {
        let (callee, step) = (Callee::Script(code), self.scripts.next());
        Box::pin(Call { callee, name, arguments, step, deadline: self.deadline }.perform(self.site))
    }

    /// Runs a model's calls side by side. An inner error is for the model to read.
    pub(crate) async fn run_calls(&mut self, calls: &[ToolCall]) -> Result<Vec<Result<Value>>> {
        let (site, deadline) = (self.site, self.deadline);
        let mut running = Vec::with_capacity(calls.len());
        for call in calls {
            let step = self.model_calls.next();
            running.push(async move {
                let arguments =
                    call.parse_arguments().map_err(|it| Error::new(ErrorKind::Tool, it))?;
                let (callee, name) = (Callee::Offered, call.name.as_str());
                Call { callee, name, arguments, step, deadline }.perform(site).await
            });
        }
        let sort = |result: Result<Value>| match result {
            Err(error) if !error.is_for_model() => Err(error),
            result => Ok(result),
        };
        join_all(running).await.into_iter().map(sort).collect()
    }

    pub(crate) async fn resource(&mut self, path: &str) -> Result<Part> {
        let show = Show { path, deadline: self.deadline };
        perform(self.site, self.files.next(), show, &mut Receipt::default()).await
    }

    pub(crate) async fn read(&mut self, path: &str) -> Result<Value> {
        let read = Read { path, deadline: self.deadline };
        perform(self.site, self.files.next(), read, &mut Receipt::default()).await
    }
}

impl Counter {
    fn next(&mut self) -> u32 {
        self.0 += 1;
        self.0 - 1
    }
}

impl Deadline {
    pub(super) fn missed(self) -> Error {
        let message = format!("timed out after {:?}, the session's `@timeout`", self.limit);
        Error::new(ErrorKind::Timeout, message).with_hint("raise `@timeout`")
    }
}

pub(super) async fn before<T, E: Into<Error>>(
    deadline: Option<Deadline>,
    work: impl Future<Output = Result<T, E>>,
) -> Result<T> {
    let result = match deadline {
        Some(it) => tokio::time::timeout_at(it.at, work).await.map_err(|_| it.missed())?,
        None => work.await,
    };
    result.map_err(Into::into)
}
