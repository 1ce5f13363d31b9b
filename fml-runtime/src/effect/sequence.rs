//! The effects of one run of a body, numbered in order and held to its `@timeout`.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{BoxFuture, join_all};
use serde_json::Value;
use tokio::time::Instant;

use super::file::{Read, Show};
use super::model::{Answer, Ask};
use super::partial::Publisher;
use super::tool::{Arguments, Call, Callee};
use super::{Receipt, SessionSetup, Site, Stopwatch, perform};
use crate::error::{Error, ErrorKind, Result};
use crate::file::File;
use crate::journal::Position;
use crate::model::{Part, Request, ToolCall, Unfinished};
use crate::tool::Output;

pub(crate) struct Effects<'a> {
    site: Site<'a>,
    deadline: Option<Deadline>,
    /// Where the last rejected answer is.
    rejected: Option<Position>,
    publisher: Option<Box<Publisher>>,
    /// Each kind is counted alone.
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
            rejected: None,
            publisher: Publisher::new(site),
            requests,
            calls,
            model_calls,
            scripts,
            files,
        }
    }

    /// The model's next turn.
    pub(crate) async fn ask(&mut self, setup: &SessionSetup, request: &Request) -> Result<Answer> {
        let publisher = self.publisher.as_deref_mut().filter(|_| !request.may_call_tools());
        let ask = Ask {
            setup,
            request,
            deadline: self.deadline.as_mut(),
            publisher,
            after: self.rejected,
        };
        ask.perform(self.site, self.requests.next()).await
    }

    /// The same, but only if it has been paid for already.
    pub(crate) fn recall(
        &mut self,
        setup: &SessionSetup,
        request: &Request,
    ) -> Result<Option<Answer>> {
        let ask = Ask { setup, request, deadline: None, publisher: None, after: self.rejected };
        ask.recall(self.site, self.requests.next())
    }

    /// Ends the partial answers with the whole one, wherever that came from.
    pub(crate) fn publish(&mut self, answer: &Value) {
        if let Some(publisher) = &mut self.publisher {
            publisher.publish(self.site, Unfinished { value: answer.clone(), ends_in_text: false });
        }
    }

    /// From here on, only an answer that was given after this one will do.
    pub(crate) fn reject(&mut self, answer: &Answer) {
        self.rejected = answer.position;
    }

    /// Takes back this many requests, so that they are answered anew. False if there is
    /// nobody to give a new answer.
    pub(crate) fn start_over(&mut self, requests: u32) -> bool {
        self.requests.0 = self.requests.0.saturating_sub(requests);
        self.site.run.scope.responder.is_live()
    }

    pub(crate) fn call(
        &mut self,
        name: &'static str,
        arguments: Arguments,
        expected: Option<&'static Value>,
    ) -> BoxFuture<'a, Result<Output>> {
        let (step, deadline) = (self.calls.next(), self.deadline);
        Box::pin(
            Call { callee: Callee::Tool, name, arguments, expected, step, deadline }
                .perform(self.site),
        )
    }

    pub(crate) fn script(
        &mut self,
        name: &'static str,
        code: &'static str,
        arguments: Arguments,
        expected: Option<&'static Value>,
    ) -> BoxFuture<'a, Result<Output>> {
        let (callee, step) = (Callee::Script(code), self.scripts.next());
        Box::pin(
            Call { callee, name, arguments, expected, step, deadline: self.deadline }
                .perform(self.site),
        )
    }

    /// Runs a model's calls side by side. An inner error is for the model to read.
    pub(crate) async fn run_calls(&mut self, calls: &[ToolCall]) -> Result<Vec<Result<Output>>> {
        let (site, deadline) = (self.site, self.deadline);
        let mut running = Vec::with_capacity(calls.len());
        for call in calls {
            let step = self.model_calls.next();
            running.push(async move {
                let arguments =
                    call.parse_arguments().map_err(|it| Error::new(ErrorKind::Tool, it))?;
                let is_constant = site.outline().is_some_and(|session| session.is_constant);
                let mut arguments = Arguments::from(arguments).or_constant(is_constant);
                arguments.guard.needs_approval =
                    site.session.is_some_and(|it| site.tools().needs_approval(it, &call.name));
                let (callee, name) = (Callee::Offered, call.name.as_str());
                Call { callee, name, arguments, expected: None, step, deadline }.perform(site).await
            });
        }
        let sort = |result: Result<Output>| match result {
            Err(error) if !error.is_for_model() => Err(error),
            result => Ok(result),
        };
        let results = join_all(running).await;
        let ends_run = |error: &&Error| !error.is_for_model() && !error.is_waiting();
        match results.iter().filter_map(|result| result.as_ref().err()).find(ends_run) {
            Some(error) => Err(error.clone()),
            None => results.into_iter().map(sort).collect(),
        }
    }

    /// What an inner plan must keep running while its requests are queued, if there is a `@timeout`.
    pub(crate) fn stopwatch(&self) -> Option<Arc<Stopwatch>> {
        self.deadline.map(|_| Arc::default())
    }

    /// Holds an inner plan to the `@timeout`, but for the time on its `stopwatch`.
    pub(crate) async fn await_inner<T>(
        &mut self,
        stopwatch: Option<Arc<Stopwatch>>,
        mut inner: BoxFuture<'_, Result<T>>,
    ) -> Result<T> {
        /// So that a stopwatch which is running is not looked at over and over.
        const LEAST_EXTENSION: Duration = Duration::from_millis(10);
        let Some((deadline, stopwatch)) = self.deadline.as_mut().zip(stopwatch) else {
            return inner.await;
        };
        loop {
            let until = (deadline.at + stopwatch.elapsed()).max(Instant::now() + LEAST_EXTENSION);
            match tokio::time::timeout_at(until, &mut inner).await {
                Ok(result) => {
                    deadline.at += stopwatch.elapsed();
                    return result;
                }
                Err(_) if Instant::now() < deadline.at + stopwatch.elapsed() => {}
                Err(_) => return Err(deadline.missed()),
            }
        }
    }

    pub(crate) fn site(&self) -> Site<'a> {
        self.site
    }

    pub(crate) async fn resource(&mut self, path: &str) -> Result<Part> {
        let show = Show { path, deadline: self.deadline };
        perform(self.site, self.files.next(), show, &mut Receipt::default()).await
    }

    /// A parameter's file. Every run is given it anew, so no journal holds it but by its hash in a
    /// request.
    pub(crate) async fn show_file(&mut self, file: &File) -> Result<Part> {
        let content = file.load().await?;
        before(self.deadline, self.site.tools().present(&file.name, content)).await
    }

    pub(crate) async fn read_file(&mut self, file: &File) -> Result<Value> {
        let content = file.load().await?;
        before(self.deadline, self.site.tools().transform_resource(&file.name, content)).await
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
