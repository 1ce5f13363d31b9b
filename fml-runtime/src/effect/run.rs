//! What the effects of one run have in common.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use indexmap::IndexMap;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::{Listener, Scope, Setup, Site, Stopwatch, clock, fingerprint};
use crate::error::{Error, Result};
use crate::journal::{Ledger, Origin};
use crate::lock;
use crate::outline::Outline;
use crate::record::{Address, Digest, Pending};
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
    pub(super) ledger: Option<Arc<Ledger>>,
    pub(super) outer: Outer,
    /// The questions that it has stopped at, by id.
    pub(super) pending: Arc<Mutex<IndexMap<String, Pending>>>,
}

/// What a plan that is `run` has from the one that runs it. It is empty for the outermost.
#[derive(Default)]
pub(super) struct Outer {
    /// The outermost plan's name.
    pub plan: Option<&'static str>,
    pub address: Address,
    pub elements: Vec<Digest>,
    /// Whether its arguments hold no run-time data, so that nothing inside does.
    pub is_constant: bool,
    /// One for each `@timeout` that it runs under.
    pub stopwatches: Vec<Arc<Stopwatch>>,
}

/// One `run`, about to begin.
pub(crate) struct Nesting<'a> {
    pub site: Site<'a>,
    /// Among those of its body.
    pub number: usize,
    pub is_constant: bool,
    pub stopwatch: Option<Arc<Stopwatch>>,
}

/// What may differ between the runs of one scope.
#[derive(Clone, Default)]
pub(crate) struct RunOptions {
    /// Hears this run alone.
    pub listener: Option<Listener>,
    pub origin: Origin,
    /// Whether it takes up a run of this process that waited. What failed then is not tried again.
    pub is_later_pass: bool,
    /// Whether transient failures are tried again all the same.
    pub retries_transient: bool,
    /// Whether the outputs that an error holds are for showing.
    pub masks_outputs: bool,
    /// Present if it is a test's.
    #[cfg(feature = "test")]
    pub trial: Option<Arc<super::Trial>>,
}

impl RunContext {
    /// `params` fit `schema`, and have `secrets` among them.
    pub(crate) async fn begin(
        scope: &Arc<Scope>,
        setup: &Arc<Setup>,
        (schema, params): (&Value, &Value),
        mut secrets: Secrets,
        reads_clock: bool,
        options: RunOptions,
    ) -> Result<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        secrets.extend(&scope.keys);
        let open = |it| Ledger::open(it, fingerprint::of_params(schema, params), &options.origin);
        let mut run = Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            ledger: scope.responder.journal().map(open).transpose()?.map(Arc::new),
            outer: Outer::default(),
            pending: Arc::default(),
            scope: Arc::clone(scope),
            outline: setup.outline,
            setup: Arc::clone(setup),
            secrets,
            stop: scope.stop.child_token(),
            began: SystemTime::now(),
            options,
        };
        if reads_clock {
            let site = Site::top(&run);
            run.began = clock::read(site).await.map_err(|error| site.publish(error))?;
        }
        Ok(run)
    }

    /// For a plan that another runs. It shares all but its set-up, and has `secrets` besides.
    pub(crate) fn nested(nesting: Nesting<'_>, setup: &Arc<Setup>, own: &Secrets) -> Self {
        let Nesting { site, number, is_constant, stopwatch } = nesting;
        let (run, name) = (site.run, setup.outline.name);
        let (mut address, mut elements) = (site.address(), site.elements());
        if site.session.is_none() {
            address.0.extend(Address::of(name, None).0);
        }
        if run.ledger.is_some() {
            elements.push(fingerprint::of_run(&(elements.last(), address.sessions()), number));
        }
        let mut secrets = Secrets::default();
        secrets.extend(&run.secrets);
        secrets.extend(own);
        let outer = Outer {
            plan: Some(run.outer.plan.unwrap_or(run.outline.name)),
            address,
            elements,
            is_constant: is_constant || run.outer.is_constant,
            stopwatches: run.outer.stopwatches.iter().cloned().chain(stopwatch).collect(),
        };
        Self {
            id: run.id,
            scope: Arc::clone(&run.scope),
            outline: setup.outline,
            setup: Arc::clone(setup),
            secrets,
            stop: run.stop.child_token(),
            began: run.began,
            options: run.options.clone(),
            ledger: run.ledger.clone(),
            pending: Arc::clone(&run.pending),
            outer,
        }
    }

    /// Adds what is waited for to the error that the outermost plan ends with.
    pub(crate) fn with_pending(&self, error: Error) -> Error {
        match error.is_waiting() && self.outer.plan.is_none() {
            true => error.with_pending(lock(&self.pending).drain(..).map(|(_, it)| it).collect()),
            false => error,
        }
    }

    /// Its line of a batch.
    pub(crate) fn line(&self) -> Option<u64> {
        if let Origin::Line(number, _) = self.options.origin { Some(number) } else { None }
    }
}
