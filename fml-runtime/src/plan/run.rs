//! The state of one run of a plan.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use serde_json::Value;
use serde_json::value::RawValue;
use tracing::Span;

use super::kept::Kept;
use super::outline::Outline;
use super::{Signature, Start, params};
use crate::effect::{self, Site};
use crate::error::{Error, ErrorKind};
use crate::event::Listener;
use crate::runtime::{Given, Setup};
use crate::secret::Secrets;
use crate::stop::Stop;
use crate::{Runtime, SessionState, spans};

/// One run of a plan.
pub struct Run {
    pub(crate) runtime: Runtime,
    pub(crate) outline: &'static Outline,
    pub(crate) setup: Arc<Setup>,
    pub(crate) options: RunOptions,
    pub(crate) secrets: Secrets,
    pub(super) given: Arc<Given>,
    pub(crate) stop: Stop,
    pub(super) span: Span,
    pub(super) system: OnceLock<Arc<str>>,
    /// The results of top-level calls.
    pub(super) top: Kept,
    /// In the order of the outline.
    pub(super) sessions: Vec<Progress>,
    /// The first failure, which ends the run.
    pub(super) failure: OnceLock<Error>,
    began: SystemTime,
}

/// What may differ between the runs of one runtime.
#[derive(Default)]
pub(crate) struct RunOptions {
    /// Hears this run alone.
    pub listener: Option<Listener>,
    /// Interrupts it.
    pub stop: Option<Stop>,
    /// Its line of a batch.
    pub line: Option<u64>,
    /// Whether the outputs that an error holds are for showing.
    pub masks_outputs: bool,
}

/// How far a session has come.
#[derive(Default)]
pub(super) struct Progress {
    /// Set by a false `expect`.
    pub skipped: AtomicBool,
    /// Set where `None` in the slot is an answer.
    pub answered_null: AtomicBool,
    pub items: OnceLock<usize>,
    pub state: OnceLock<SessionState>,
    pub kept: Kept,
}

impl Run {
    /// When the run began.
    pub fn now(&self) -> SystemTime {
        self.began
    }

    /// Checks the parameters and then everything else that the plan needs.
    pub(super) fn start<'a>(
        runtime: &'a Runtime,
        plan: &'static Signature,
        params: Value,
        options: RunOptions,
    ) -> Start<'a> {
        Box::pin(async move {
            let outline = plan.outline;
            let (params, secrets) =
                params::settle(plan, &runtime.0.env, params, params::Missing::Refused)?;
            let setup = runtime.setup(plan).await;
            let setup = setup.map_err(|error| error.published(outline.file, &secrets))?;
            let mut run = Self {
                given: setup.given.unmasked(&secrets),
                setup,
                runtime: runtime.clone(),
                outline,
                stop: options.stop.as_ref().map(Stop::child).unwrap_or_default(),
                span: spans::run(outline.name, options.line),
                options,
                secrets,
                system: OnceLock::new(),
                top: Kept::default(),
                sessions: outline.sessions.iter().map(|_| Progress::default()).collect(),
                failure: OnceLock::new(),
                began: SystemTime::now(),
            };
            if outline.reads_clock {
                run.began = effect::clock(Site::top(&run)).await.map_err(|it| run.failed(it))?;
            }
            Ok((run, params))
        })
    }

    pub(super) fn start_from_text<'a>(
        runtime: &'a Runtime,
        plan: &'static Signature,
        params: serde_json::Result<Box<RawValue>>,
    ) -> Start<'a> {
        match params.and_then(|params| serde_json::from_str(params.get())) {
            Ok(params) => Self::start(runtime, plan, params, RunOptions::default()),
            Err(error) => {
                let message = format!("the parameters cannot be written as JSON: {error}");
                Box::pin(std::future::ready(Err(Error::new(ErrorKind::Parameters, message))))
            }
        }
    }

    /// Lets nothing new start. The first cause is the one that the run reports.
    pub(super) fn fail(&self, error: &Error) {
        if error.kind() != ErrorKind::Interrupted {
            self.failure.get_or_init(|| error.clone());
        }
        self.stop.set();
    }

    /// The error that the run ends with.
    pub(super) fn failed(&self, error: Error) -> Error {
        let error = Site::top(self).publish(error);
        spans::failed(&self.span, &error);
        error
    }
}
