//! Stores behind `dyn`.

use std::io;
use std::ops::Range;
use std::time::{Duration, SystemTime};

use futures_util::future::BoxFuture;

use super::Store;

pub(super) type Call<'a, T> = BoxFuture<'a, io::Result<T>>;

/// A [`Store`] of any type.
pub(super) trait AnyStore: Send + Sync {
    fn read<'a>(&'a self, log: &'a str, parts: Range<u64>) -> Call<'a, Vec<Vec<u8>>>;
    fn append<'a>(&'a self, log: &'a str, number: u64, part: &'a [u8]) -> Call<'a, bool>;
    fn lease<'a>(&'a self, log: &'a str, holder: &'a str, term: Duration) -> Call<'a, bool>;
}

impl<S: Store> AnyStore for S {
    fn read<'a>(&'a self, log: &'a str, parts: Range<u64>) -> Call<'a, Vec<Vec<u8>>> {
        Box::pin(Store::read(self, log, parts))
    }

    fn append<'a>(&'a self, log: &'a str, number: u64, part: &'a [u8]) -> Call<'a, bool> {
        Box::pin(Store::append(self, log, number, part))
    }

    fn lease<'a>(&'a self, log: &'a str, holder: &'a str, term: Duration) -> Call<'a, bool> {
        Box::pin(Store::lease(self, log, holder, term))
    }
}

/// What the built-in stores can do besides.
#[cfg_attr(not(feature = "cli"), allow(dead_code))]
pub(super) trait Catalog: Send + Sync {
    /// The logs whose names start so, in the order of their names.
    fn list<'a>(&'a self, prefix: &'a str) -> Call<'a, Vec<Listed>>;
    fn remove<'a>(&'a self, log: &'a str) -> Call<'a, ()>;
}

#[cfg_attr(not(feature = "cli"), allow(dead_code))]
pub(crate) struct Listed {
    pub log: String,
    pub parts: u64,
    pub written: SystemTime,
}
