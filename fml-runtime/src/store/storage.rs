//! A store as the runtime uses it: chosen by its location, and waited for while it is away.

use std::fmt;
use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use ring::rand::{SecureRandom, SystemRandom};

use super::Store;
use super::erased::{AnyStore, Call, Catalog};
use super::folder::Folder;
use crate::backoff::Backoff;
use crate::env::Env;
use crate::error::{Error, ErrorKind, Result};
use crate::record::stored::{STORE_VERSION, is_postgres_url};

/// How long a writer that has gone silent keeps others out.
pub(crate) const LEASE_TERM: Duration = Duration::from_secs(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
pub(crate) const BACKOFF: Backoff = Backoff::new(Duration::from_millis(20), LONGEST_PAUSE);

/// A connection to a store. It is cheap to clone.
#[derive(Clone)]
pub struct Storage {
    pub(super) store: Arc<dyn AnyStore>,
    #[cfg_attr(not(feature = "cli"), allow(dead_code))]
    catalog: Option<Arc<dyn Catalog>>,
    /// How long the lease of a process that has died can outlast it.
    pub(crate) max_wait: Duration,
    warn: Arc<dyn Fn(&str) + Send + Sync>,
    is_down: Arc<AtomicBool>,
}

impl Storage {
    /// For a store of your own. Its outages are told to `tracing`, and to no listener.
    pub fn new(store: impl Store) -> Self {
        Self::of(Arc::new(store))
    }

    fn of(store: Arc<dyn AnyStore>) -> Self {
        let (max_wait, warn) = (LEASE_TERM + 2 * LONGEST_PAUSE, Arc::new(|_: &str| ()));
        Self { store, catalog: None, max_wait, warn, is_down: Arc::default() }
    }

    fn built_in<S: Store + Catalog>(store: S) -> Self {
        let store = Arc::new(store);
        Self { catalog: Some(Arc::<S>::clone(&store)), ..Self::of(store) }
    }

    /// A folder, or a `postgres://` URL. With `creates`, a store is made where there is none.
    pub(crate) async fn connect(location: &Path, env: &Env, creates: bool) -> Result<Self> {
        let text = location.to_string_lossy();
        if is_postgres_url(&text) {
            return Self::in_postgres(&text, env, creates).await;
        }
        // It is not quoted, since it may hold a password.
        if text.contains("://") || text.starts_with("postgres:") || text.contains("password=") {
            let error = Error::configuration("the store is neither a folder nor a PostgreSQL URL");
            return Err(error.with_hint("a URL is postgres://USER:PASSWORD@HOST:5432/DATABASE"));
        }
        let folder = Folder::open(location, creates).map_err(|error| {
            Error::configuration(format!("{text} cannot be used as a store: {error}"))
        })?;
        Ok(Self { max_wait: Duration::ZERO, ..Self::built_in(folder) })
    }

    #[cfg(feature = "postgres")]
    async fn in_postgres(url: &str, env: &Env, creates: bool) -> Result<Self> {
        let mut address = crate::postgres::Address::parse(url, env).map_err(|complaint| {
            let error = Error::configuration(format!("the store's address {}", complaint.text));
            complaint.hint.into_iter().fold(error, Error::with_hint)
        })?;
        if let Some(password) = env.get("PGPASSWORD").filter(|_| address.password().is_none()) {
            address.set_password(&password);
        }
        let store = super::postgres::Postgres::open(address, creates).await.map_err(|error| {
            Error::configuration(format!("PostgreSQL cannot be used as a store: {error}"))
                .with_hint("check the store's address, and that the server is running")
        })?;
        Ok(Self::built_in(store))
    }

    #[cfg(not(feature = "postgres"))]
    async fn in_postgres(_: &str, _: &Env, _: bool) -> Result<Self> {
        Err(Error::configuration("this program was built without the `postgres` feature")
            .with_hint("build it with `--features postgres`"))
    }

    /// `warn` hears when the store goes away and when it is back.
    pub(crate) fn with_warnings(self, warn: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { warn: Arc::new(warn), ..self }
    }

    pub(crate) async fn read(&self, log: &str, parts: Range<u64>) -> Vec<Vec<u8>> {
        self.until_answered(&|| self.store.read(log, parts.clone())).await
    }

    /// Whether the log now has this very part under this number.
    pub(crate) async fn append(&self, log: &str, number: u64, part: &[u8]) -> bool {
        // An attempt whose answer was lost may have succeeded.
        self.until_answered(&|| self.store.append(log, number, part)).await
            || self.read(log, number..number + 1).await == [part]
    }

    pub(super) async fn lease(&self, log: &str, holder: &str) -> bool {
        self.until_answered(&|| self.store.lease(log, holder, LEASE_TERM)).await
    }

    #[cfg(feature = "serve")]
    pub(crate) async fn is_down(&self) -> bool {
        let probe = tokio::time::timeout(2 * LONGEST_PAUSE, self.store.read("probe", 0..1));
        !matches!(probe.await, Ok(Ok(_)))
    }

    async fn until_answered<'a, T>(&self, call: &(dyn Fn() -> Call<'a, T> + Sync)) -> T {
        let mut backoff = BACKOFF;
        loop {
            let result = call().await;
            if self.is_down.swap(result.is_err(), Ordering::Relaxed) != result.is_err() {
                let news = result.as_ref().err().map_or_else(
                    || "the store is back".to_owned(),
                    |error| format!("the store is away, and is waited for: {error}"),
                );
                tracing::warn!("{news}");
                (self.warn)(&news);
            }
            match result {
                Ok(answer) => return answer,
                Err(_) => backoff.wait().await,
            }
        }
    }
}

#[cfg(feature = "cli")]
impl Storage {
    pub(crate) async fn list(&self, prefix: &str) -> Result<Vec<super::Listed>> {
        self.catalog()?.list(prefix).await.map_err(|error| failure("list", &error))
    }

    pub(crate) async fn remove(&self, log: &str) -> Result<()> {
        self.catalog()?.remove(log).await.map_err(|error| failure("remove", &error))
    }

    fn catalog(&self) -> Result<&dyn Catalog> {
        self.catalog.as_deref().ok_or_else(|| failure("list", &io::ErrorKind::Unsupported.into()))
    }
}

#[cfg_attr(not(feature = "cli"), allow(dead_code))]
fn failure(verb: &str, error: &io::Error) -> Error {
    Error::new(ErrorKind::Journal, format!("cannot {verb} the store's runs: {error}"))
}

impl fmt::Debug for Storage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Storage").finish_non_exhaustive()
    }
}

/// 32 digits that nobody can guess, and that no other process will choose.
pub(crate) fn unique_name() -> String {
    let mut bytes = fastrand::u128(..).to_le_bytes();
    // Where the system has no randomness, the name is still unique.
    let _ = SystemRandom::new().fill(&mut bytes);
    format!("{:032x}", u128::from_le_bytes(bytes))
}

pub(super) fn check_version(version: Option<i64>) -> io::Result<()> {
    match version {
        Some(version) if version == i64::from(STORE_VERSION) => Ok(()),
        Some(newer) if newer > 0 => Err(io::Error::other(format!(
            "it is of version {newer}, and this program knows version {STORE_VERSION}; \
             rebuild the plan with a newer fmlc"
        ))),
        _ => Err(io::Error::other("the note of its version is damaged")),
    }
}
