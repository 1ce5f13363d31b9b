//! `run`: one plan inside another.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, TryFutureExt};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::params::{Missing, settle};
use super::{Plan, Run, Signature, Start};
use crate::effect::{Arguments, Effects, Nesting, RunContext};
use crate::env::Env;
use crate::error::{Error, ErrorKind, Result};
use crate::outline::{Inner, InnerPlan, Outline, Parameter, SchemaFn};
use crate::secret::Secrets;

impl<P, O> InnerPlan for Plan<P, O> {
    fn outline(&self) -> &'static Outline {
        self.signature.outline
    }

    fn params_schema(&self) -> SchemaFn {
        self.signature.params
    }
}

impl<P, O> Plan<P, O>
where
    P: Serialize + DeserializeOwned + JsonSchema + Send + Sync,
    O: Serialize + JsonSchema + Send,
{
    /// As the `run` of this number, in the body that has these effects.
    pub(super) fn run_within<'a>(
        &'static self,
        outer: &'a Run,
        effects: &'a mut Effects<'_>,
        number: usize,
        Arguments { value, is_constant, .. }: Arguments,
    ) -> BoxFuture<'a, Result<O>> {
        let stopwatch = effects.stopwatch();
        let nesting =
            Nesting { site: effects.site(), number, is_constant, stopwatch: stopwatch.clone() };
        let start: Start<'_> =
            Box::pin(std::future::ready(outer.nest(&self.signature, nesting, value)));
        // The outputs that an error holds are those of the outermost plan.
        let running =
            self.complete(start).map_ok(|it| it.1).map_err(|it| it.with_outputs(Map::new()));
        effects.await_inner(stopwatch, running.boxed()).boxed()
    }
}

impl Run {
    fn nest(
        &self,
        plan: &'static Signature,
        nesting: Nesting<'_>,
        arguments: Value,
    ) -> Result<(Self, Value)> {
        let prepared = self.prepared.inner.get(&(nesting.site.session, nesting.number));
        let prepared = prepared.filter(|_| !self.is_stopping()).ok_or_else(Error::interrupted)?;
        // The outer plan computed them, so it is no fault of whoever gave that its parameters.
        let unfit = |error: Error| {
            let message = format!("{} cannot be run: {}", plan.outline.file, error.message());
            Error::new(ErrorKind::Evaluation, message)
        };
        let (params, _) =
            settle(plan, &self.context.scope.env, arguments, Missing::Refused).map_err(unfit)?;
        let secrets = secrets(plan.outline, &params, |_| true);
        let context = RunContext::nested(nesting, &prepared.setup, &secrets);
        Ok((Self::new(plan, Arc::clone(prepared), context), params))
    }
}

/// Checks the parameters that a `run` leaves to their variables, and gives the secret ones.
pub(super) fn secrets_known_at_start(
    Inner { plan, arguments, .. }: &Inner,
    env: &Env,
) -> Result<Secrets> {
    let outline = plan.outline();
    let is_left = |parameter: &Parameter| !arguments.contains(&parameter.name);
    if !outline.parameters.iter().any(|it| is_left(it) && (it.env.is_some() || it.secret)) {
        return Ok(Secrets::default());
    }
    let signature = Signature::new(outline, plan.params_schema(), plan.params_schema());
    let (params, _) = settle(&signature, env, Map::new().into(), Missing::AllowedFor(arguments))
        .map_err(|error| {
            let message = format!("{}: {}", outline.file, error.message());
            error.hint().into_iter().fold(Error::configuration(message), Error::with_hint)
        })?;
    Ok(secrets(outline, &params, is_left))
}

/// Under names that no parameter of another plan has.
fn secrets(outline: &Outline, params: &Value, include: impl Fn(&Parameter) -> bool) -> Secrets {
    let mut secrets = Secrets::default();
    for Parameter { name, .. } in outline.parameters.iter().filter(|it| it.secret && include(it)) {
        secrets.add(&format!("{}/{name}", outline.name), &params[name]);
    }
    secrets
}
