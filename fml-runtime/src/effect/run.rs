//! What the effects of one run have in common.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::{Listener, Scope, Setup, Site, clock, fingerprint};
use crate::error::Result;
use crate::journal::{Ledger, Origin};
use crate::outline::Outline;
use crate::secret::Secrets;

pub(crate) struct RunContext {
    /// No other run of the process has it.
    pub(super) id: u64,
    pub scope: Arc<Scope>,
    pub outline: &'static Outline,
    pub setup: Arc<Setup>,
    pub secrets: Secrets,
    /// Cancelled by its first failure, or with its scope. What is in flight is left to finish.
    pub stop: CancellationToken,
    pub began: SystemTime,
    pub options: RunOptions,
    pub(super) ledger: Option<Ledger>,
}

/// What may differ between the runs of one scope.
#[derive(Default)]
pub(crate) struct RunOptions {
    /// Hears this run alone.
    pub listener: Option<Listener>,
    pub origin: Origin,
    /// Whether the outputs that an error holds are for showing.
    pub masks_outputs: bool,
}

impl RunContext {
    /// `params` fit `schema`, and have `secrets` among them.
    pub(crate) async fn begin(
        scope: &Arc<Scope>,
        setup: &Arc<Setup>,
        (schema, params): (&Value, &Value),
        mut secrets: Secrets,
        options: RunOptions,
    ) -> Result<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        secrets.extend(&scope.keys);
        let open = |it| Ledger::open(it, fingerprint::of_params(schema, params), &options.origin);
        let mut run = Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            ledger: scope.responder.journal().map(open).transpose()?,
            scope: Arc::clone(scope),
            outline: setup.outline,
            setup: Arc::clone(setup),
            secrets,
            stop: scope.stop.child_token(),
            began: SystemTime::now(),
            options,
        };
        if run.outline.reads_clock {
            let site = Site::top(&run);
            run.began = clock::read(site).await.map_err(|error| site.publish(error))?;
        }
        Ok(run)
    }

    /// Its line of a batch.
    pub(crate) fn line(&self) -> Option<u64> {
        if let Origin::Line(number, _) = self.options.origin { Some(number) } else { None }
    }
}
