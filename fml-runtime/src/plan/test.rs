//! A plan's tests, as generated code describes them.

use std::collections::HashSet;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::given::Given;
use super::{Plan, Prepared, Run, Signature, Untyped};
use crate::error::Result;
use crate::outline::{Outline, SchemaFn};
use crate::schema::annotate::schema;
use crate::tool::{KnownTool, Stubs};

/// The tests of one plan.
pub struct Suite {
    pub(crate) plan: &'static dyn Untyped,
    pub(crate) tests: &'static [&'static Test],
    pub(crate) tools: &'static [KnownTool],
}

/// One `test` block.
pub struct Test {
    /// As the plan spells it.
    pub name: &'static str,
    /// In the plan, from 1.
    pub line: u32,
    /// The file of its cases, from the plan's folder.
    pub cases: Option<&'static str>,
    /// The share of its cases that must hold.
    pub pass: f64,
    /// `tools=live`.
    pub is_live: bool,
    /// Each place where it reads `case`.
    pub cells: &'static [Cell],
    /// The parameters that it gives, each with whether it computes the value.
    pub params: &'static [(&'static str, bool)],
    /// The tools that it stubs.
    pub stubs: &'static [&'static str],
    /// Gives an object of its `params`, `given` and `stubs`. Of the subject it reads only `case`.
    pub inputs: fn(&Run, &Subject) -> Result<Value>,
    /// Its `run`s and `assert`s.
    pub checks: Checks,
}

/// One reading of `case`.
pub struct Cell {
    /// Its key in [`Subject::case`].
    pub key: &'static str,
    /// `None` for the whole row.
    pub column: Option<&'static str>,
    /// The schema of what it is compared with.
    pub schema: Option<SchemaFn>,
}

/// What a test reads.
#[derive(Default)]
#[allow(missing_docs)]
pub struct Subject {
    pub case: Value,
    pub params: Value,
    pub context: Value,
    pub output: Value,
}

type Body =
    for<'a> fn(&'a Run, &'a Subject, &'a mut Vec<FailedAssertion>) -> BoxFuture<'a, Result<()>>;

/// What a test does once the plan has run. It is set up as a plan of top-level `run`s alone.
pub struct Checks {
    pub(crate) signature: Signature,
    body: Body,
}

/// An `assert` that did not hold.
pub struct FailedAssertion {
    pub(crate) line: u32,
    pub(crate) source: &'static str,
    /// The source and the value of each operand.
    pub(crate) operands: Vec<(&'static str, Value)>,
}

impl Suite {
    /// For a static.
    pub const fn new<P, O>(
        plan: &'static Plan<P, O>,
        tests: &'static [&'static Test],
        tools: &'static [KnownTool],
    ) -> Self
    where
        P: Serialize + DeserializeOwned + JsonSchema + Send + Sync,
        O: Serialize + JsonSchema + Send,
    {
        Self { plan, tests, tools }
    }
}

impl Checks {
    /// For a static.
    pub const fn new(outline: &'static Outline, body: Body) -> Self {
        let object = schema::<Map<String, Value>>;
        Self { signature: Signature::new(outline, object, object), body }
    }

    pub(crate) async fn run(
        &self,
        run: &Run,
        subject: &Subject,
        failures: &mut Vec<FailedAssertion>,
    ) -> Result<()> {
        (self.body)(run, subject, failures).await.map_err(|error| run.failed(error))
    }
}

impl FailedAssertion {
    /// With no operands yet.
    pub fn new(line: u32, source: &'static str) -> Self {
        Self { line, source, operands: Vec::new() }
    }

    /// Adds an operand, unless it cannot be evaluated.
    #[must_use]
    pub fn with(mut self, source: &'static str, value: impl FnOnce() -> Result<Value>) -> Self {
        if self.operands.iter().all(|operand| operand.0 != source) {
            self.operands.extend(value().ok().map(|value| (source, value)));
        }
        self
    }
}

impl Run {
    /// With other values for the outputs that it was prepared to be given.
    pub(crate) fn with_given(self, given: &Value) -> Result<Self> {
        Ok(Self { given: Arc::new(Given::check(self.plan, given)?), ..self })
    }
}

impl Signature {
    pub(crate) fn check_given(&self, given: &Value) -> Result<()> {
        Given::check(self, given).map(drop)
    }
}

impl Prepared {
    /// Holds the stubs against each call that this plan, or one inside it, may make.
    pub(crate) async fn check_stubs(&self, stubs: &Stubs) -> Result<()> {
        let (mut ahead, mut seen) = (vec![self], HashSet::new());
        while let Some(Self { setup, given, inner, .. }) = ahead.pop() {
            for call in setup.outline().call_sites {
                if !given.replaces(call.session, call.output) {
                    setup.check_stub(call, stubs).await?;
                }
            }
            let inner = inner.values().filter(|plan| seen.insert(Arc::as_ptr(plan)));
            ahead.extend(inner.map(Arc::as_ref));
        }
        Ok(())
    }
}
