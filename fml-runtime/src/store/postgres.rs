//! A store in PostgreSQL. Each call is one unnamed statement and leaves nothing in its session, so
//! a pooler in transaction mode may stand in between.

use std::io;
use std::ops::Range;
use std::sync::Mutex;
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Error, Row};

use super::erased::{Call, Catalog, Listed};
use super::storage::check_version;
use super::{Store, unique_name};
use crate::lock;
use crate::postgres::{Address, explain};

const MAX_CONNECTIONS: usize = 4;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// After this a connection is taken for dead.
const STATEMENT_TIMEOUT: Duration = Duration::from_secs(60);

/// One transaction. The lock lets many processes start on an empty database at once.
const CREATE: &str = r#"
    SELECT pg_advisory_xact_lock(hashtext('fml_store'));
    CREATE TABLE IF NOT EXISTS fml_parts (
        log text COLLATE "C",
        number bigint,
        written timestamptz NOT NULL DEFAULT now(),
        data bytea NOT NULL,
        PRIMARY KEY (log, number));
    CREATE TABLE IF NOT EXISTS fml_leases (
        log text COLLATE "C" PRIMARY KEY,
        holder text NOT NULL,
        expires timestamptz NOT NULL);
    CREATE TABLE IF NOT EXISTS fml_store (version integer NOT NULL);
    INSERT INTO fml_store SELECT 1 WHERE NOT EXISTS (SELECT FROM fml_store)"#;
const VERSION: &str = "SELECT max(version)::bigint FROM fml_store";
const READ: &str =
    "SELECT data FROM fml_parts WHERE log = $1 AND number >= $2 AND number < $3 ORDER BY number";
/// A server may be set to acknowledge a commit that a crash would lose. This one waits for the disk.
const APPEND: &str = "
    INSERT INTO fml_parts (log, number, data) SELECT $1, $2, $3
    WHERE $2 = 0 OR EXISTS (SELECT FROM fml_parts WHERE log = $1 AND number = $2 - 1)
    ON CONFLICT DO NOTHING
    RETURNING CASE current_setting('synchronous_commit')
        WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END";
/// Nobody could renew while the server was down, so after a restart every lease has one more term.
const LEASE: &str = "
    INSERT INTO fml_leases AS lease VALUES ($1, $2, now() + make_interval(secs => $3))
    ON CONFLICT (log) DO UPDATE SET holder = excluded.holder, expires = excluded.expires
    WHERE lease.holder = $2
        OR greatest(lease.expires, pg_postmaster_start_time() + make_interval(secs => $3)) < now()
    RETURNING 1";
const RELEASE: &str = "DELETE FROM fml_leases WHERE log = $1 AND holder = $2 RETURNING 1";
const LIST: &str = "
    SELECT log, count(*), max(written) FROM fml_parts WHERE log >= $1 AND log < $1 || '~'
    GROUP BY log ORDER BY log";
const REMOVE: &str = "DELETE FROM fml_parts WHERE log = $1";

type Parameter<'a> = (&'a (dyn ToSql + Sync), Type);

pub(super) struct Postgres {
    address: Address,
    vacancies: Semaphore,
    idle: Mutex<Vec<Connection>>,
}

struct Connection {
    client: Client,
    /// Dropping it closes the socket, whatever the server is doing.
    _driver: JoinSet<()>,
}

impl Postgres {
    /// With `creates`, makes the tables if there are none.
    pub(super) async fn open(address: Address, creates: bool) -> io::Result<Self> {
        let store =
            Self { address, vacancies: Semaphore::new(MAX_CONNECTIONS), idle: Mutex::default() };
        timeout(2 * CONNECT_TIMEOUT, store.check(creates)).await?.map(|()| store)
    }

    async fn check(&self, creates: bool) -> io::Result<()> {
        let connection = self.connect().await?;
        let rows = match connection.client.query_typed(VERSION, &[]).await {
            Err(error) if error.code() == Some(&SqlState::UNDEFINED_TABLE) => {
                if !creates {
                    return Err(io::Error::other("there is no store in that database"));
                }
                connection.client.batch_execute(CREATE).await.map_err(failure)?;
                connection.client.query_typed(VERSION, &[]).await
            }
            rows => rows,
        };
        check_version(rows.map_err(failure)?.first().and_then(|row| row.try_get(0).ok()))?;
        lock(&self.idle).push(connection);
        if creates {
            // These change nothing, and fail where writing would: on a standby, or without the right.
            let probe = unique_name();
            self.append(&probe, 1, &[]).await?;
            self.lease(&probe, &probe, CONNECT_TIMEOUT).await?;
            self.lease(&probe, &probe, Duration::ZERO).await?;
        }
        Ok(())
    }

    async fn connect(&self) -> io::Result<Connection> {
        let (client, work) =
            timeout(CONNECT_TIMEOUT, self.address.connect()).await?.map_err(failure)?;
        let mut driver = JoinSet::new();
        driver.spawn(work);
        Ok(Connection { client, _driver: driver })
    }

    async fn query(&self, sql: &str, parameters: &[Parameter<'_>]) -> io::Result<Vec<Row>> {
        let _vacancy = self.vacancies.acquire().await.map_err(io::Error::other)?;
        let idle = std::iter::from_fn(|| lock(&self.idle).pop()).find(|it| !it.client.is_closed());
        let connection = match idle {
            Some(connection) => connection,
            None => self.connect().await?,
        };
        let query = connection.client.query_typed(sql, parameters);
        // What has silently cut one connection off has cut off the others too.
        let rows =
            timeout(STATEMENT_TIMEOUT, query).await.inspect_err(|_| lock(&self.idle).clear());
        let rows = rows?.map_err(failure)?;
        lock(&self.idle).push(connection);
        Ok(rows)
    }
}

impl Store for Postgres {
    async fn read(&self, log: &str, parts: Range<u64>) -> io::Result<Vec<Vec<u8>>> {
        let [start, end] = [parts.start, parts.end].map(bigint);
        let parameters: [Parameter<'_>; 3] =
            [(&log, Type::TEXT), (&start, Type::INT8), (&end, Type::INT8)];
        let rows = self.query(READ, &parameters).await?;
        rows.into_iter().map(|row| row.try_get(0).map_err(failure)).collect()
    }

    async fn append(&self, log: &str, number: u64, part: &[u8]) -> io::Result<bool> {
        let parameters: [Parameter<'_>; 3] =
            [(&log, Type::TEXT), (&bigint(number), Type::INT8), (&part, Type::BYTEA)];
        Ok(!self.query(APPEND, &parameters).await?.is_empty())
    }

    async fn lease(&self, log: &str, holder: &str, term: Duration) -> io::Result<bool> {
        let parameters: [Parameter<'_>; 3] =
            [(&log, Type::TEXT), (&holder, Type::TEXT), (&term.as_secs_f64(), Type::FLOAT8)];
        let rows = match term.is_zero() {
            true => self.query(RELEASE, &parameters[..2]).await?,
            false => self.query(LEASE, &parameters).await?,
        };
        Ok(!rows.is_empty())
    }
}

impl Catalog for Postgres {
    fn list<'a>(&'a self, prefix: &'a str) -> Call<'a, Vec<Listed>> {
        let listed = |row: Row| {
            let parts = row.try_get::<_, i64>(1)?.unsigned_abs();
            Ok(Listed { log: row.try_get(0)?, parts, written: row.try_get(2)? })
        };
        Box::pin(async move {
            let rows = self.query(LIST, &[(&prefix, Type::TEXT)]).await?;
            rows.into_iter().map(listed).collect::<Result<_, _>>().map_err(failure)
        })
    }

    fn remove<'a>(&'a self, log: &'a str) -> Call<'a, ()> {
        Box::pin(async move { self.query(REMOVE, &[(&log, Type::TEXT)]).await.map(drop) })
    }
}

fn bigint(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

fn failure(error: Error) -> io::Error {
    io::Error::other(explain(&error))
}
