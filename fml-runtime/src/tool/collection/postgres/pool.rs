//! The connections to one database. Each call has one to itself.

use std::sync::Mutex;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::Value;
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::timeout;
use tokio_postgres::{Client, SimpleQueryMessage};

use super::address::Address;
use super::{Work, describe};
use crate::lock;
use crate::tool::function::Failure;
use crate::tool::source::Link;

const MAX_CONNECTIONS: usize = 8;
/// How long cancellations and goodbyes are given to reach the server.
const FAREWELL: Duration = Duration::from_secs(2);
/// The two times differ in any statement of a transaction but its first.
const IS_IDLE: &str = "SELECT 1 WHERE now() = statement_timestamp()";

pub(super) struct Pool {
    address: Address,
    patience: Duration,
    vacancies: Semaphore,
    idle: Mutex<Vec<Session>>,
    /// Those that drive connections, and those that cancel queries.
    tasks: Mutex<JoinSet<()>>,
}

struct Session {
    client: Client,
    driver: AbortHandle,
}

/// A session that may be running a query. Dropped like that, it has the server cancel the query.
struct Busy<'a> {
    pool: &'a Pool,
    session: Option<Session>,
}

impl Pool {
    pub(super) async fn open(address: Address, patience: Duration) -> Result<Self, String> {
        let (idle, tasks) = Default::default();
        let pool =
            Self { address, patience, vacancies: Semaphore::new(MAX_CONNECTIONS), idle, tasks };
        let session = pool.connect().await?;
        lock(&pool.idle).push(session);
        Ok(pool)
    }

    pub(super) async fn run(&self, work: impl Work) -> Result<Value, Failure> {
        let _vacancy = self.vacancies.acquire().await?;
        let session = match self.take_idle() {
            Some(session) => session,
            None => self.connect().await?,
        };
        let mut busy = Busy { pool: self, session: None };
        let client = &busy.session.insert(session).client;
        // After a failure rows may still be on their way, so the session is given up.
        let value = work.run(client).await?;
        let answer = client.simple_query(IS_IDLE).await?;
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

    async fn connect(&self) -> Result<Session, String> {
        let Address { config, tls } = &self.address;
        let (client, connection) = timeout(self.patience, config.connect(tls.clone()))
            .await
            .map_err(|_| format!("it did not answer within {:?}", self.patience))?
            .map_err(|error| describe(&error))?;
        // The client reports a broken connection.
        Ok(Session { client, driver: self.spawn(connection.map(drop)) })
    }

    fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) -> AbortHandle {
        let mut tasks = lock(&self.tasks);
        while tasks.try_join_next().is_some() {}
        tasks.spawn(task)
    }
}

impl Drop for Busy<'_> {
    fn drop(&mut self) {
        let Some(Session { client, driver }) = self.session.take() else { return };
        driver.abort();
        if Handle::try_current().is_ok() {
            let (token, tls) = (client.cancel_token(), self.pool.address.tls.clone());
            self.pool.spawn(async move { drop(timeout(FAREWELL, token.cancel_query(tls)).await) });
        }
    }
}

impl Link for Pool {
    fn close(&self) -> BoxFuture<'_, ()> {
        lock(&self.idle).clear();
        let mut tasks = std::mem::take(&mut *lock(&self.tasks));
        timeout(FAREWELL, async move { while tasks.join_next().await.is_some() {} })
            .map(drop)
            .boxed()
    }
}
