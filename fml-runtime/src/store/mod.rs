//! Where the journals of many runs are kept, so that any process can go on with one.
//!
//! A [`Storage`] is a folder or PostgreSQL, from [`Runtime::storage`](crate::Runtime::storage), or a
//! [`Store`] of your own. [`Builder::open`](crate::Builder::open) opens a run in it.

mod erased;
mod folder;
#[cfg(feature = "postgres")]
mod postgres;
mod storage;
mod writer;

use std::io;
use std::ops::Range;
use std::time::Duration;

#[cfg(feature = "cli")]
pub(crate) use self::erased::Listed;
pub use self::storage::Storage;
pub(crate) use self::storage::{BACKOFF, LEASE_TERM, unique_name};
pub(crate) use self::writer::{Lease, Writer};

/// Logs that only grow. A log is a list of parts, numbered from 0, and its name is at most 100
/// ASCII letters, digits and hyphens.
///
/// Any error is taken for an outage: the call is made again until it succeeds.
pub trait Store: Send + Sync + 'static {
    /// Those of these parts that the log has, in order. A log that does not exist has none.
    fn read(
        &self,
        log: &str,
        parts: Range<u64>,
    ) -> impl Future<Output = io::Result<Vec<Vec<u8>>>> + Send;

    /// Adds the part if the log has exactly `number` parts, and says whether it did. Of several
    /// calls with one number only one may succeed, and its part must then outlive a power cut. This
    /// is what keeps a writer that was thought dead from writing.
    fn append(
        &self,
        log: &str,
        number: u64,
        part: &[u8],
    ) -> impl Future<Output = io::Result<bool>> + Send;

    /// Gives `holder` the log's lease from now for `term`, unless another's has not run out, and
    /// says whether it did. A term of zero gives the lease up. It keeps writers from doing the same
    /// work, and need not be exact.
    fn lease(
        &self,
        log: &str,
        holder: &str,
        term: Duration,
    ) -> impl Future<Output = io::Result<bool>> + Send;
}
