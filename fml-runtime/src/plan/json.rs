//! A plan as a function from JSON to JSON, for the command line, batches and serving.

use std::collections::HashMap;
use std::sync::atomic::Ordering;

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::outline::{Outline, OutputKey};
use super::params::Missing;
use super::{Plan, Run, RunOptions, Signature, Start, encode, unfit};
use crate::Runtime;
use crate::error::Result;

/// A [`Plan`] of any types.
pub(crate) trait Untyped: Sync {
    fn signature(&self) -> &Signature;
    fn complete_as_json<'a>(&'a self, start: Start<'a>) -> BoxFuture<'a, Result<Box<RawValue>>>;
}

impl<P, O> Untyped for Plan<P, O>
where
    P: Serialize + DeserializeOwned + JsonSchema + Send + Sync,
    O: Serialize + JsonSchema + Send,
{
    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn complete_as_json<'a>(&'a self, start: Start<'a>) -> BoxFuture<'a, Result<Box<RawValue>>> {
        Box::pin(async move {
            let (run, output) = self.complete(start).await?;
            with_null_answers(&run, encode(&output)?)
        })
    }
}

/// `Output` has one `None` for a session that was skipped and for one that answered null, and
/// leaves both out. The second has a key.
fn with_null_answers(run: &Run, output: Box<RawValue>) -> Result<Box<RawValue>> {
    let is_null = |key: &OutputKey| match key.session.and_then(|number| run.sessions.get(number)) {
        Some(session) if !key.from_call => {
            session.answered_null.load(Ordering::Relaxed)
                || run.given.get(key.key).is_some_and(Value::is_null)
        }
        _ => false,
    };
    if !run.outline.outputs.iter().any(is_null) {
        return Ok(output);
    }
    let written: HashMap<String, &RawValue> = serde_json::from_str(output.get()).map_err(unfit)?;
    let entries = run.outline.outputs.iter().filter_map(|key| {
        let value = written.get(key.key).copied().or(is_null(key).then_some(RawValue::NULL))?;
        Some((key.key, value))
    });
    let mut json = Vec::new();
    serde_json::Serializer::new(&mut json).collect_map(entries).map_err(unfit)?;
    serde_json::from_slice(&json).map_err(unfit)
}

/// A plan and the runtime that it runs on.
#[derive(Clone)]
pub(crate) struct JsonPlan {
    plan: &'static dyn Untyped,
    runtime: Runtime,
}

#[cfg_attr(not(feature = "serve"), allow(dead_code))]
impl JsonPlan {
    pub(crate) fn new(plan: &'static dyn Untyped, runtime: Runtime) -> Self {
        Self { plan, runtime }
    }

    /// Finds its models and tools now, so that a fault in them is not met by every run.
    pub(crate) async fn prepare(&self) -> Result<()> {
        self.runtime.setup(self.plan.signature()).await.map(drop)
    }

    /// The parameters as a run would settle them, so that a fault is found before any server starts.
    pub(crate) fn check(&self, params: Value) -> Result<Value> {
        super::params::settle(self.plan.signature(), self.env(), params, Missing::Refused)
            .map(|(params, _)| params)
    }

    /// Checks parameters that each run will add its own to.
    pub(crate) fn check_some(&self, params: &Map<String, Value>) -> Result<()> {
        let plan = self.plan.signature();
        super::params::settle(plan, self.env(), params.clone().into(), Missing::Allowed).map(drop)
    }

    /// How many runs at once keep the models busy.
    pub(crate) fn concurrency(&self) -> usize {
        self.runtime.0.choices.concurrency
    }

    pub(crate) fn sync_journal(&self) -> Result<()> {
        self.runtime.0.mode.journal().map_or(Ok(()), crate::journal::Journal::sync)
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

    pub(crate) fn env(&self) -> &crate::env::Env {
        &self.runtime.0.env
    }

    /// Dropping the future cancels the run. Secrets are left out of an error's outputs too.
    pub(crate) fn run(
        &self,
        params: Value,
        options: RunOptions,
    ) -> BoxFuture<'_, Result<Box<RawValue>>> {
        let options = RunOptions { masks_outputs: true, ..options };
        self.plan.complete_as_json(Run::start(
            &self.runtime,
            self.plan.signature(),
            params,
            options,
        ))
    }
}
