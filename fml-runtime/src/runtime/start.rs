//! Starting a plan on a runtime.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::partials::Closing;
use super::{Partials, Runtime};
use crate::effect::{Feed, RunOptions};
use crate::error::{Error, ErrorKind, Result};
use crate::lock;
use crate::plan::params::{Missing, settle};
use crate::plan::{Plan, Prepared, Run, Signature, Start};
use crate::secret::Secrets;

impl<P, O> Plan<P, O>
where
    P: Serialize + DeserializeOwned + JsonSchema + Send + Sync,
    O: Serialize + JsonSchema + Send,
{
    /// Runs the plan. Its parameters go through JSON, where their bounds are checked.
    pub async fn run(&'static self, runtime: &Runtime, params: P) -> Result<O> {
        let json = to_raw_value(&params);
        drop(params);
        Ok(self.complete(runtime.start_from_text(&self.signature, json, None)).await?.1)
    }

    /// The same, with its partial answers.
    pub fn stream<T: DeserializeOwned>(
        &'static self,
        runtime: &Runtime,
        params: P,
    ) -> (impl Future<Output = Result<O>> + Send + use<P, O, T>, Partials<T>) {
        let (runtime, json, feed) = (runtime.clone(), to_raw_value(&params), Feed::default());
        let closing = Closing(feed.clone());
        let run = async move {
            let start = runtime.start_from_text(&self.signature, json, Some(&closing));
            Ok(self.complete(start).await?.1)
        };
        (run, Partials::new(feed))
    }

    /// Does the checks that a run starts with, but for those of its parameters.
    pub fn check<'a>(&'static self, runtime: &'a Runtime) -> BoxFuture<'a, Result<()>> {
        runtime.check(&self.signature)
    }
}

impl Runtime {
    fn check(&self, plan: &'static Signature) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            let none = Value::Object(serde_json::Map::new());
            let (_, secrets) = settle(plan, &self.0.scope.env, none, Missing::Allowed)?;
            self.prepare(plan, &secrets).await.map(drop)
        })
    }

    /// Checks the parameters and then everything else that the plan needs.
    pub(super) fn start(
        &self,
        plan: &'static Signature,
        params: Value,
        options: RunOptions,
    ) -> Start<'_> {
        Box::pin(async move {
            let scope = &self.0.scope;
            let (params, secrets) = settle(plan, &scope.env, params, Missing::Refused)?;
            let prepared = self.prepare(plan, &secrets).await?;
            Ok((Run::begin(scope, (plan, prepared), &params, secrets, options).await?, params))
        })
    }

    fn start_from_text(
        &self,
        plan: &'static Signature,
        params: serde_json::Result<Box<RawValue>>,
        partials: Option<&Closing>,
    ) -> Start<'_> {
        let listener = partials.map(|Closing(feed)| feed.listener(false));
        match params.and_then(|params| serde_json::from_str(params.get())) {
            Ok(params) => {
                self.start(plan, params, RunOptions { listener, ..RunOptions::default() })
            }
            Err(error) => {
                let message = format!("the parameters cannot be written as JSON: {error}");
                Box::pin(std::future::ready(Err(Error::new(ErrorKind::Parameters, message))))
            }
        }
    }

    /// Finds the plan's models and tools, once. Nothing is lost if a stop ends this.
    pub(super) async fn prepare(
        &self,
        plan: &'static Signature,
        secrets: &Secrets,
    ) -> Result<Arc<Prepared>> {
        let (scope, given) = (&*self.0.scope, self.0.inherited.given.as_deref());
        let address = std::ptr::from_ref(plan).addr();
        let cell = Arc::clone(lock(&self.0.plans).entry(address).or_default());
        let preparing = cell.get_or_try_init(|| Box::pin(Prepared::new(scope, plan, given)));
        let prepared = scope.stop.run_until_cancelled(preparing).await;
        let prepared = prepared.unwrap_or_else(|| Err(Error::interrupted()));
        prepared
            .cloned()
            .map_err(|it| it.published(plan.outline.file, secrets, scope.settings.audience))
    }
}
