//! A server over the life of a runtime. Whenever its session is lost, another is opened.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use rmcp::model::{CallToolRequestParams, CallToolResult};
use tokio::sync::watch;
use tokio::task::AbortHandle;
use tokio::time::Instant;

use super::Address;
use super::failure::Cause;
use super::session::Session;
use crate::tool::function::Failure;
use crate::tool::outage::{BACKOFF, MAX_WAIT, Outage};
use crate::tool::source::Link;

/// How many sessions a call is offered to, if none of them takes it.
const MAX_SESSIONS_FOR_A_CALL: usize = 3;
const SHUT_DOWN: &str = "the runtime has been shut down";

pub(super) struct Server {
    state: watch::Sender<State>,
    supervisor: AbortHandle,
}

#[derive(Clone)]
enum State {
    Up(Arc<Session>),
    /// Calls wait.
    Restarting,
    /// It has been gone for too long for calls to wait, for this reason.
    Down(String),
}

impl State {
    fn session(&self) -> Option<&Arc<Session>> {
        if let Self::Up(session) = self { Some(session) } else { None }
    }

    fn takes_calls(&self) -> bool {
        self.session().is_some_and(|session| !session.lost.initialized())
    }
}

impl Server {
    pub(super) fn new(address: Address, session: Session, max_wait: Duration) -> Self {
        let session = Arc::new(session);
        let state = watch::Sender::new(State::Up(Arc::clone(&session)));
        let supervisor = tokio::spawn(supervise(address, session, max_wait, state.clone()));
        Self { state, supervisor: supervisor.abort_handle() }
    }

    /// A call that may have reached the server is never sent again: it may have changed something.
    pub(super) async fn call(
        &self,
        request: CallToolRequestParams,
    ) -> Result<CallToolResult, Failure> {
        let mut sessions = 0;
        loop {
            sessions += 1;
            let fault = match self.session().await?.call(request.clone()).await {
                Ok(result) => return Ok(result),
                Err(fault) => fault,
            };
            match fault.cause {
                Cause::Answer => return Err(fault.message.into()),
                Cause::Unsent if sessions < MAX_SESSIONS_FOR_A_CALL => {}
                _ => return Err(Outage(fault.message).into()),
            }
        }
    }

    async fn session(&self) -> Result<Arc<Session>, Outage> {
        let is_settled = |state: &State| state.takes_calls() || matches!(state, State::Down(_));
        match self.state.subscribe().wait_for(is_settled).await.as_deref() {
            Ok(State::Up(session)) => Ok(Arc::clone(session)),
            Ok(State::Down(cause)) => Err(Outage(cause.clone())),
            _ => Err(Outage(SHUT_DOWN.to_owned())),
        }
    }
}

/// It goes on trying while nobody calls, since a service that is down gets no requests.
async fn supervise(
    address: Address,
    mut session: Arc<Session>,
    max_wait: Duration,
    state: watch::Sender<State>,
) {
    let mut backoff = BACKOFF;
    loop {
        let opened = Instant::now();
        session.lost.wait().await;
        if session.has_answered() || opened.elapsed() > MAX_WAIT {
            backoff = BACKOFF;
        }
        drop((session, state.send_replace(State::Restarting)));
        let lost = Instant::now();
        session = loop {
            backoff.wait().await;
            match Session::open(&address, max_wait).await {
                Ok((session, _)) => break Arc::new(session),
                Err(fault) if lost.elapsed() > MAX_WAIT => {
                    let cause =
                        format!("its server was lost, and is still down: {}", fault.message);
                    state.send_replace(State::Down(cause));
                }
                Err(_) => {}
            }
        };
        state.send_replace(State::Up(Arc::clone(&session)));
    }
}

impl Link for Server {
    fn stderr_tail(&self) -> String {
        self.state.borrow().session().map(|session| session.stderr_tail()).unwrap_or_default()
    }

    fn is_down(&self) -> BoxFuture<'_, bool> {
        async { !self.state.borrow().takes_calls() }.boxed()
    }

    fn close(&self) -> BoxFuture<'_, ()> {
        async {
            self.supervisor.abort();
            if let State::Up(session) = self.state.send_replace(State::Down(SHUT_DOWN.to_owned())) {
                session.close().await;
            }
        }
        .boxed()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.supervisor.abort();
    }
}
