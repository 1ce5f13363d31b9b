//! The connections to one database. Each call has one to itself.

use std::sync::Mutex;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::Value;
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{Instant, timeout};
use tokio_postgres::{Client, Error, SimpleQueryMessage};

use super::Work;
use super::cancel::cancel;
use super::describe::{Describer, Description};
use crate::lock;
use crate::postgres::{Address, explain};
use crate::tool::function::Failure;
use crate::tool::outage::{BACKOFF, MAX_WAIT, Outage};
use crate::tool::source::Link;

const MAX_CONNECTIONS: usize = 8;
/// How long cancellations and goodbyes are given to reach the server.
const FAREWELL: Duration = Duration::from_secs(2);
/// How long a check of health waits for a connection.
const PROBE: Duration = Duration::from_secs(2);
/// The two times differ in any statement of a transaction but its first.
const IS_IDLE: &str = "SELECT 1 WHERE now() = statement_timestamp()";

pub(super) struct Pool {
    address: Address,
    max_wait: Duration,
    vacancies: Semaphore,
    idle: Mutex<Vec<Session>>,
    /// Set while no connection can be made.
    down_since: Mutex<Option<Instant>>,
    /// Those that drive connections, and those that cancel queries.
    tasks: Mutex<JoinSet<()>>,
}

pub(super) struct Session {
    pub(super) client: Client,
    describer: Describer,
    driver: AbortHandle,
}

impl Session {
    pub(super) async fn describe(&mut self, sql: &str) -> Result<Description, Error> {
        self.describer.describe(&self.client, sql).await
    }
}

/// A session that may be running a query. Dropped like that, it has the server cancel the query.
struct Busy<'a> {
    pool: &'a Pool,
    session: Option<Session>,
}

impl Pool {
    pub(super) async fn open(address: Address, max_wait: Duration) -> Result<Self, String> {
        let (idle, down_since, tasks) = Default::default();
        let pool = Self {
            address,
            max_wait,
            vacancies: Semaphore::new(MAX_CONNECTIONS),
            idle,
            down_since,
            tasks,
        };
        let session = pool.connect().await?;
        lock(&pool.idle).push(session);
        Ok(pool)
    }

    pub(super) async fn run(&self, work: impl Work) -> Result<Value, Failure> {
        let _vacancy = self.vacancies.acquire().await?;
        let session = match self.take_idle() {
            Some(session) => session,
            None => self.reconnect().await?,
        };
        let mut busy = Busy { pool: self, session: None };
        let session = busy.session.insert(session);
        // After a failure rows may still be on their way, so the session is given up.
        let value = work.run(session).await?;
        let answer = session.client.simple_query(IS_IDLE).await?;
        if !answer.iter().any(|message| matches!(message, SimpleQueryMessage::Row(_))) {
            return Err("it left a transaction open, which was rolled back; \
                        put BEGIN and COMMIT in one statement"
                .into());
        }
        lock(&self.idle).extend(busy.session.take());
        Ok(value)
    }

    fn take_idle(&self) -> Option<Session> {
        let mut idle = lock(&self.idle);
        idle.retain(|session| !session.client.is_closed());
        idle.pop()
    }

    /// Waits a while for a server that is restarting.
    async fn reconnect(&self) -> Result<Session, Outage> {
        let mut backoff = BACKOFF;
        loop {
            let cause = match self.connect().await {
                Ok(session) => return Ok(session),
                Err(cause) => cause,
            };
            if lock(&self.down_since).get_or_insert_with(Instant::now).elapsed() > MAX_WAIT {
                return Err(Outage(cause));
            }
            backoff.wait().await;
        }
    }

    async fn connect(&self) -> Result<Session, String> {
        let (client, connection) = timeout(self.max_wait, self.address.connect())
            .await
            .map_err(|_| format!("it did not answer within {:?}", self.max_wait))?
            .map_err(|error| explain(&error))?;
        *lock(&self.down_since) = None;
        Ok(Session { client, describer: Describer::default(), driver: self.spawn(connection) })
    }

    fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) -> AbortHandle {
        let mut tasks = lock(&self.tasks);
        while tasks.try_join_next().is_some() {}
        tasks.spawn(task)
    }
}

impl Drop for Busy<'_> {
    fn drop(&mut self) {
        let Some(Session { client, driver, .. }) = self.session.take() else { return };
        if Handle::try_current().is_err() || client.is_closed() {
            return driver.abort();
        }
        let address = self.pool.address.clone();
        self.pool.spawn(async move {
            // A pooler passes a cancellation on only while the connection that it is for is open.
            drop(timeout(FAREWELL, cancel(&client, &address)).await);
            driver.abort();
        });
    }
}

impl Link for Pool {
    /// It connects only if no connection is left.
    fn is_down(&self) -> BoxFuture<'_, bool> {
        async {
            if lock(&self.idle).iter().any(|session| !session.client.is_closed()) {
                return false;
            }
            let Ok(_all) = self.vacancies.try_acquire_many(MAX_CONNECTIONS as u32) else {
                return lock(&self.down_since).is_some();
            };
            let Ok(Ok(session)) = timeout(PROBE, self.connect()).await else {
                lock(&self.down_since).get_or_insert_with(Instant::now);
                return true;
            };
            *lock(&self.idle) = vec![session];
            false
        }
        .boxed()
    }

    fn close(&self) -> BoxFuture<'_, ()> {
        lock(&self.idle).clear();
        let mut tasks = std::mem::take(&mut *lock(&self.tasks));
        timeout(FAREWELL, async move { while tasks.join_next().await.is_some() {} })
            .map(drop)
            .boxed()
    }
}
