//! A plan on a runtime, from JSON to JSON: what the command line and the servers run.

use futures_util::future::BoxFuture;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::Runtime;
use crate::effect::{RunOptions, Scope};
use crate::env::Env;
use crate::error::Result;
use crate::journal::Batch;
use crate::outline::Outline;
use crate::plan::params::{Missing, settle};
use crate::plan::{Signature, Untyped};

#[derive(Clone)]
pub(crate) struct JsonPlan {
    plan: &'static dyn Untyped,
    pub runtime: Runtime,
}

#[cfg_attr(not(feature = "serve"), allow(dead_code))]
impl JsonPlan {
    pub(crate) fn new(plan: &'static dyn Untyped, runtime: Runtime) -> Self {
        Self { plan, runtime }
    }

    /// The same plan on another runtime.
    pub(crate) fn on(&self, runtime: Runtime) -> Self {
        Self { plan: self.plan, runtime }
    }

    /// The same plan, checked as for runs that each have a journal in a store. It runs nothing itself.
    #[cfg(feature = "__durable")]
    pub(crate) async fn prepared_for_store(&self) -> Result<Self> {
        let mut stand_in = crate::journal::Journal::in_memory()?;
        stand_in.is_durable = true;
        let plan = self.on(self.runtime.scope().build_on(stand_in.into())?);
        plan.prepare().await.map(|()| plan)
    }

    /// What a run with these parameters masks. Inner plans' count once it has been prepared.
    #[cfg(feature = "__durable")]
    pub(crate) fn secrets(&self, params: &Value) -> crate::secret::Secrets {
        let names = self.outline().parameters.iter().filter(|it| it.secret).map(|it| it.name);
        let given = names.filter_map(|name| Some((name.to_owned(), params.get(name)?.clone())));
        let given = given.collect::<Map<_, _>>().into();
        let settled = settle(self.signature(), self.env(), given, Missing::Allowed);
        let mut secrets = settled.map(|(_, secrets)| secrets).unwrap_or_default();
        for prepared in crate::lock(&self.runtime.0.plans).values().filter_map(|cell| cell.get()) {
            secrets.extend(&prepared.secrets);
        }
        secrets.extend(&self.scope().keys);
        secrets
    }

    /// Checks parameters for a run elsewhere, where the variables of `later` may be set.
    #[cfg(feature = "temporal")]
    pub(crate) fn check_without_env(&self, params: Value, later: &[&'static str]) -> Result<()> {
        settle(self.signature(), self.env(), params, Missing::AllowedFor(later)).map(drop)
    }

    /// Finds its models and tools now, so that a fault in them is not met by every run.
    pub(crate) async fn prepare(&self) -> Result<()> {
        self.runtime.prepare(self.signature(), &Default::default()).await.map(drop)
    }

    /// The parameters as a run would settle them, so that a fault is found before any server starts.
    pub(crate) fn check(&self, params: Value) -> Result<Value> {
        settle(self.signature(), self.env(), params, Missing::Refused).map(|(params, _)| params)
    }

    /// Checks parameters that each run will add its own to.
    pub(crate) fn check_partial(&self, params: &Map<String, Value>) -> Result<()> {
        settle(self.signature(), self.env(), params.clone().into(), Missing::Allowed).map(drop)
    }

    /// Says that a line of the batch will have these parameters.
    pub(crate) fn expect_line(&self, batch: &Batch, params: Value) {
        if let Ok(params) = self.check(params) {
            self.scope().expect_line(batch, self.params_schema(), &params);
        }
    }

    pub(crate) fn scope(&self) -> &Scope {
        &self.runtime.0.scope
    }

    pub(crate) fn signature(&self) -> &'static Signature {
        self.plan.signature()
    }

    pub(crate) fn outline(&self) -> &'static Outline {
        self.signature().outline
    }

    pub(crate) fn params_schema(&self) -> &'static Value {
        self.signature().params_schema()
    }

    pub(crate) fn output_schema(&self) -> Value {
        self.signature().output_schema()
    }

    pub(crate) fn env(&self) -> &Env {
        &self.scope().env
    }

    /// Dropping the future cancels the run. Secrets are left out of an error's outputs too.
    pub(crate) fn run(
        &self,
        params: Value,
        options: RunOptions,
    ) -> BoxFuture<'_, Result<Box<RawValue>>> {
        let options = RunOptions { masks_outputs: true, ..options };
        self.plan.complete_as_json(self.runtime.start(self.signature(), params, options))
    }
}
