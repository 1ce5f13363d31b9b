//! The state of one run of a plan.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::SystemTime;

use serde_json::Value;
use tracing::Span;

use super::given::Given;
use super::kept::Kept;
use super::{Prepared, Signature};
use crate::effect::{RunContext, RunOptions, Scope, Site, Warnings, spans};
use crate::error::{Error, ErrorKind, Result};
use crate::lock;
use crate::outline::Outline;
use crate::record::SessionState;
use crate::secret::Secrets;

/// One run of a plan.
pub struct Run {
    pub(super) context: RunContext,
    pub(super) plan: &'static Signature,
    pub(super) prepared: Arc<Prepared>,
    pub(super) given: Arc<Given>,
    pub(super) span: Span,
    pub(super) system: OnceLock<Arc<str>>,
    pub(super) kept: Kept,
    /// In the order of the outline.
    pub(super) sessions: Vec<Progress>,
    /// The first failure, which ends the run.
    pub(super) failure: OnceLock<Error>,
}

/// How far a session has come.
#[derive(Default)]
pub(super) struct Progress {
    /// Set by a false `expect`.
    pub skipped: AtomicBool,
    /// Set where `None` in the slot is an answer.
    pub answered_null: AtomicBool,
    /// Set if a session before it waits.
    pub follows_a_wait: AtomicBool,
    pub items: OnceLock<usize>,
    pub state: OnceLock<SessionState>,
    /// The round that each item is in, for the address of its failure.
    pub rounds: Mutex<HashMap<Option<usize>, u32>>,
    pub kept: Kept,
}

impl Run {
    /// When the run began.
    pub fn now(&self) -> SystemTime {
        self.context.began
    }

    /// For what comes before the sessions.
    pub fn warnings(&self) -> Warnings<'_> {
        Warnings::new(Site::top(&self.context))
    }

    /// `params` have been checked, and `secrets` are among them.
    pub(crate) async fn begin(
        scope: &Arc<Scope>,
        (plan, prepared): (&'static Signature, Arc<Prepared>),
        params: &Value,
        mut secrets: Secrets,
        options: RunOptions,
    ) -> Result<Self> {
        let (params, Prepared { setup, reads_clock, .. }) =
            ((plan.params_schema(), params), &*prepared);
        secrets.extend(&prepared.secrets);
        let context =
            RunContext::begin(scope, setup, params, secrets, *reads_clock, options).await?;
        Ok(Self::new(plan, prepared, context))
    }

    pub(super) fn new(
        plan: &'static Signature,
        prepared: Arc<Prepared>,
        context: RunContext,
    ) -> Self {
        Self {
            plan,
            given: prepared.given.unmasked(&context.secrets),
            span: spans::run(plan.outline.name, context.line()),
            prepared,
            context,
            system: OnceLock::new(),
            kept: Kept::default(),
            sessions: plan.outline.sessions.iter().map(|_| Progress::default()).collect(),
            failure: OnceLock::new(),
        }
    }

    /// The site of a body that is over, in its last round if it loops.
    pub(super) fn where_it_ended<'a>(&self, number: usize, site: Site<'a>) -> Site<'a> {
        let loops = self.outline().sessions[number].loops;
        site.in_round(
            loops.then(|| lock(&self.sessions[number].rounds).remove(&site.item)).flatten(),
        )
    }

    pub(super) fn outline(&self) -> &'static Outline {
        self.plan.outline
    }

    /// The site of the session with this number.
    pub(super) fn site(&self, session: usize) -> Site<'_> {
        Site::session(&self.context, session)
    }

    /// Whether the session with this number is over for now, and has no output yet.
    pub(super) fn waits(&self, session: usize) -> bool {
        self.sessions[session].state.get() == Some(&SessionState::Waiting)
    }

    pub(super) fn is_stopping(&self) -> bool {
        self.context.stop.is_cancelled()
    }

    /// Lets nothing new start. The first cause is the one that the run reports.
    pub(super) fn fail(&self, error: &Error) {
        if error.kind() != ErrorKind::Interrupted {
            self.failure.get_or_init(|| error.clone());
        }
        self.context.stop.cancel();
    }

    /// The error that the run ends with.
    pub(super) fn failed(&self, error: Error) -> Error {
        let error = Site::top(&self.context).publish(error);
        spans::failed(&self.span, &error);
        self.context.with_pending(error)
    }
}
