//! The state of one run of a plan.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use serde_json::Value;
use tracing::Span;

use super::Signature;
use super::given::Given;

use crate::effect::{RunContext, RunOptions, Scope, Setup, Site, Warnings, spans};
use crate::error::{Error, ErrorKind, Result};
use crate::outline::{CallSite, Outline};
use crate::record::SessionState;
use crate::secret::Secrets;

/// One run of a plan.
pub struct Run {
    pub(super) context: RunContext,
    pub(super) plan: &'static Signature,
    pub(super) given: Arc<Given>,
    pub(super) span: Span,
    pub(super) system: OnceLock<Arc<str>>,

    /// In the order of the outline.
    pub(super) sessions: Vec<Progress>,
    /// The first failure, which ends the run.
    pub(super) failure: OnceLock<Error>,
}

/// A plan that is ready to run in one scope.
#[derive(Clone)]
pub(crate) struct Prepared {
    plan: &'static Signature,
    setup: Arc<Setup>,
    given: Arc<Given>,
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
}

impl Prepared {
    pub(crate) async fn new(
        scope: &Scope,
        plan: &'static Signature,
        given: Option<&Value>,
    ) -> Result<Self> {
        let given = given.map(|given| Given::check(plan, given)).transpose()?.unwrap_or_default();
        let runs: Vec<_> = (0..plan.outline.sessions.len()).map(|it| !given.covers(it)).collect();
        let is_made = |call: &&CallSite| match call.session {
            Some(session) => !given.covers(session),
            None => call.output.is_none_or(|key| given.get(key).is_none()),
        };
        let calls: Vec<_> = plan.outline.call_sites.iter().filter(is_made).collect();
        let setup = Arc::new(Setup::new(scope, plan.outline, &runs, &calls).await?);
        Ok(Self { plan, setup, given: Arc::new(given) })
    }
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
        Prepared { plan, setup, given }: &Prepared,
        params: &Value,
        secrets: Secrets,
        options: RunOptions,
    ) -> Result<Self> {
        let params = (plan.params_schema(), params);
        let context = RunContext::begin(scope, setup, params, secrets, options).await?;
        Ok(Self {
            plan,
            given: given.unmasked(&context.secrets),
            span: spans::run(plan.outline.name, context.line()),
            context,
            system: OnceLock::new(),

            sessions: plan.outline.sessions.iter().map(|_| Progress::default()).collect(),
            failure: OnceLock::new(),
        })
    }

    pub(super) fn outline(&self) -> &'static Outline {
        self.plan.outline
    }

    /// That of the session with this number.
    pub(super) fn site(&self, session: usize) -> Site<'_> {
        Site::session(&self.context, session)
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
        error
    }
}
