//! What a plan does before its sessions.

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, TryFutureExt};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Plan, ResultSchema, Run};
use crate::effect::{Arguments, Effects, Site};
use crate::error::Result;
use crate::tool::Output;

/// Makes a plan's top-level calls.
pub struct Top<'a> {
    pub(super) run: &'a Run,
    effects: Effects<'a>,
}

impl Run {
    /// For what comes before the sessions.
    pub fn top(&self) -> Top<'_> {
        Top { run: self, effects: Effects::new(Site::top(&self.context), None) }
    }
}

impl Top<'_> {
    /// The result of the call that ends in `-> context:key`, if it is given.
    pub fn given(&mut self, key: &str) -> Option<Value> {
        self.run.given.get(key).cloned()
    }

    /// Calls a tool.
    pub fn call(
        &mut self,
        name: &'static str,
        arguments: impl Into<Arguments>,
    ) -> BoxFuture<'_, Result<Value>> {
        value_of(self.effects.call(name, arguments.into(), None))
    }

    /// Runs the JavaScript of a `code(…)`.
    pub fn script(
        &mut self,
        label: &'static str,
        code: &'static str,
        arguments: impl Into<Arguments>,
    ) -> BoxFuture<'_, Result<Value>> {
        value_of(self.effects.script(label, code, arguments.into(), None))
    }

    /// [`call`](Self::call), for a result that the caller will decode with `result`.
    pub fn typed_call(
        &mut self,
        name: &'static str,
        arguments: impl Into<Arguments>,
        result: &'static ResultSchema,
    ) -> BoxFuture<'_, Result<Value>> {
        value_of(self.effects.call(name, arguments.into(), Some(result.document())))
    }

    /// The same for a script.
    pub fn typed_script(
        &mut self,
        label: &'static str,
        code: &'static str,
        arguments: impl Into<Arguments>,
        result: &'static ResultSchema,
    ) -> BoxFuture<'_, Result<Value>> {
        value_of(self.effects.script(label, code, arguments.into(), Some(result.document())))
    }

    /// Runs the plan of this body's `run` with this number.
    pub fn run<P, O>(
        &mut self,
        number: usize,
        plan: &'static Plan<P, O>,
        arguments: impl Into<Arguments>,
    ) -> BoxFuture<'_, Result<O>>
    where
        P: Serialize + DeserializeOwned + JsonSchema + Send + Sync,
        O: Serialize + JsonSchema + Send,
    {
        plan.run_within(self.run, &mut self.effects, number, arguments.into())
    }

    /// Sets the text that is sent with every request.
    pub fn system(&mut self, text: impl Into<String>) {
        self.set_system(text.into());
    }

    fn set_system(&self, text: String) {
        self.run.system.get_or_init(|| text.into());
    }

    /// Checks now that a session will be able to read a resource.
    pub fn check_resource<'c>(
        &'c mut self,
        session: usize,
        path: &'c str,
    ) -> BoxFuture<'c, Result<()>> {
        let run = self.run;
        Box::pin(async move {
            if run.given.covers(session) {
                return Ok(());
            }
            let site = run.site(session);
            site.check_resource(path).await.map_err(|error| site.publish(error))
        })
    }
}

/// No model is shown a top-level call.
fn value_of(calling: BoxFuture<'_, Result<Output>>) -> BoxFuture<'_, Result<Value>> {
    calling.map_ok(|output| output.value).boxed()
}
