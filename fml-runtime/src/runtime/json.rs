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
use crate::plan::Untyped;
use crate::plan::params::{Missing, settle};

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

    /// Finds its models and tools now, so that a fault in them is not met by every run.
    pub(crate) async fn prepare(&self) -> Result<()> {
        self.runtime.prepare(self.plan.signature(), &Default::default()).await.map(drop)
    }

    /// The parameters as a run would settle them, so that a fault is found before any server starts.
    pub(crate) fn check(&self, params: Value) -> Result<Value> {
        settle(self.plan.signature(), self.env(), params, Missing::Refused)
            .map(|(params, _)| params)
    }

    /// Checks parameters that each run will add its own to.
    pub(crate) fn check_some(&self, params: &Map<String, Value>) -> Result<()> {
        settle(self.plan.signature(), self.env(), params.clone().into(), Missing::Allowed).map(drop)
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

    pub(crate) fn outline(&self) -> &'static Outline {
        self.plan.signature().outline
    }

    pub(crate) fn params_schema(&self) -> &'static Value {
        self.plan.signature().params_schema()
    }

    pub(crate) fn output_schema(&self) -> Value {
        self.plan.signature().output_schema()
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
        self.plan.complete_as_json(self.runtime.start(self.plan.signature(), params, options))
    }
}
