//! Running every case of every test, side by side.

use std::cell::{Cell, OnceCell};
use std::collections::HashSet;
use std::sync::Arc;
use std::time::Instant;

use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use super::case::{Case, CaseReader};
use super::flags::{Chosen, Options};
use super::outcome::{Failure, Outcome, preview};
use super::results::{CaseResult, Results, TestResult};
use super::transcript::Recorder;
use crate::cli::files::Files;
use crate::cli::parameters;
use crate::cli::progress::Progress;
use crate::effect::{Listener, RunOptions, Trial};
use crate::error::{Error, ErrorKind, Result};
use crate::journal::{Batch, Origin};
use crate::plan::{FailedAssertion, Subject};
use crate::runtime::Runtime;
use crate::tool::Stubbing;

pub(super) struct Runner<'a> {
    runtime: &'a Runtime,
    options: &'a Options<'a>,
    progress: &'a Progress,
    tests: Vec<Ready>,
    /// The cases hold their handles.
    _files: Files,
    /// How many runs have begun. Each is a line of a batch to the journal.
    runs: Cell<u64>,
    stopped_by: OnceCell<Error>,
}

/// A test that only remains to be run.
struct Ready {
    chosen: Chosen,
    cases: Vec<Case>,
    /// One for each compared model, or else one alone.
    compared_models: Vec<ComparedModel>,
    /// The scope of the test's own `run`s.
    judges: Runtime,
}

struct ComparedModel {
    runtime: Runtime,
    /// One for each repeat. Within a batch, an entry of the journal serves one case.
    batches: Vec<Batch>,
}

/// One run of one case.
#[derive(Clone, Copy)]
struct Attempt<'a> {
    test: &'a Ready,
    case: &'a Case,
    compared: &'a ComparedModel,
    repeat: u32,
}

/// The two runs that an attempt is made of.
#[derive(Clone, Copy)]
enum Part {
    Plan,
    Checks,
}

impl<'a> Runner<'a> {
    pub(super) async fn new(
        runtime: &'a Runtime,
        chosen: Vec<Chosen>,
        options: &'a Options<'a>,
        progress: &'a Progress,
    ) -> Result<Self> {
        let (files, mut read) = (Files::default(), Vec::new());
        let reader = CaseReader::new(runtime, &files).await?;
        for plan in chosen.chunk_by(|a, b| std::ptr::eq(a.suite, b.suite)) {
            let flagged = parameters::read(options.flags, plan[0].plan())?;
            for test in plan {
                read.push((test.clone(), reader.cases(test, &flagged)?));
            }
        }
        let mut tests = Vec::new();
        for (chosen, cases) in read {
            tests.push(Ready::new(runtime, chosen, cases, options).await?);
        }
        let (runs, stopped_by) = Default::default();
        Ok(Self { runtime, options, progress, tests, _files: files, runs, stopped_by })
    }

    pub(super) async fn run(self) -> Results {
        let (scope, mut tests) = (self.runtime.own_scope(), Vec::new());
        // One plan at a time, so that a journal's report can tell whose each entry is.
        for plan in self.tests.chunk_by(|a, b| std::ptr::eq(a.chosen.suite, b.chosen.suite)) {
            if let Err(error) = scope.note_plan(plan[0].chosen.plan().outline) {
                self.stop(error);
            }
            tests.extend(self.run_side_by_side(plan).await);
        }
        let stopped_by = self.stopped_by.into_inner().or(scope.sync().err());
        let (repeats, is_dry) = (self.options.repeats, self.options.flags.verbosity().dry_run);
        Results { tests, repeats, is_dry, stopped_by }
    }

    async fn run_side_by_side(&self, tests: &[Ready]) -> Vec<TestResult> {
        let repeats = self.options.repeats;
        let cases = tests.iter().flat_map(|test| test.cases.iter().map(move |case| (test, case)));
        let jobs = cases.flat_map(|(test, case)| (0..repeats).map(move |it| (test, case, it)));
        let width = self.runtime.own_scope().client.concurrency();
        let running =
            stream::iter(jobs.enumerate()).map(|(number, (test, case, repeat))| async move {
                (number, self.run_models(test, case, repeat).await)
            });
        let mut done: Vec<_> = running.buffer_unordered(width).collect().await;
        done.sort_by_key(|(number, _)| *number);

        let mut done = done.into_iter().map(|(_, outcomes)| outcomes);
        let result = |test: &Ready| {
            let cases = test.cases.iter().filter_map(|case| {
                let repeats: Vec<_> = done.by_ref().take(repeats as usize).collect();
                Some(CaseResult::new(case, repeats.into_iter().collect::<Option<_>>()?))
            });
            TestResult::new(&test.chosen, test.cases.len(), cases.collect(), self.model_names())
        };
        tests.iter().map(result).collect()
    }

    /// One model after another, so that with a journal they share what they have in common: the
    /// clock, a session whose model is fixed, and a judge's verdict on the same answer.
    async fn run_models(&self, test: &Ready, case: &Case, repeat: u32) -> Option<Vec<Outcome>> {
        let mut outcomes = Vec::new();
        for compared in &test.compared_models {
            let outcome = self.run_one(Attempt { test, case, compared, repeat }).await;
            outcomes.push(outcome.map_err(|error| self.stop(error)).ok()?);
        }
        Some(outcomes)
    }

    /// An error here says nothing about the case.
    async fn run_one(&self, attempt: Attempt<'_>) -> Result<Outcome> {
        let line = self.runs.get() + 1;
        self.runs.set(line);
        let keeps_text = self.options.flags.path("report").is_some();
        let (plan, judges) = (Recorder::new(keeps_text), Recorder::new(keeps_text));
        let (began, mut assertions) = (Instant::now(), Vec::new());
        let subject = attempt.run_plan(line, plan.listener()).await;
        let time = began.elapsed();
        let error = match &subject {
            Ok(subject) => {
                attempt.check(line, judges.listener(), subject, &mut assertions).await.err()
            }
            Err(error) => Some(error.clone()),
        };
        if let Some(error) = error.clone().filter(stops_all) {
            return Err(error);
        }
        self.progress.line_ended(line, None, false);
        let (path, secrets) = (&attempt.test.chosen.path, &attempt.case.secrets);
        let assertions = assertions.into_iter().map(|it| Failure::of_assertion(it, path, secrets));
        Ok(Outcome {
            failures: assertions.chain(error.as_ref().map(Failure::of_error)).collect(),
            is_unrecorded: error.is_some_and(|error| error.kind() == ErrorKind::Replay),
            output: subject.ok().filter(|_| keeps_text).map(|it| preview(it.output, secrets, true)),
            time,
            plan: plan.finish(),
            judges: judges.finish(),
        })
    }

    fn stop(&self, cause: Error) {
        // A case's own scope is not told the figures of the budget that it shares.
        let spent = self.runtime.own_scope().client.check_budget().err();
        let spent = spent.filter(|_| cause.kind() == ErrorKind::Budget);
        self.stopped_by.get_or_init(|| spent.map_or(cause, Error::from));
        self.runtime.stop();
    }

    /// `None` where no flag names one.
    fn model_names(&self) -> Vec<Option<String>> {
        if !self.options.models.is_empty() {
            return self.options.models.iter().map(|name| Some((*name).to_owned())).collect();
        }
        let chosen = self.runtime.own_scope().settings.model.as_ref();
        vec![chosen.map(|names| names.iter().collect::<Vec<_>>().join(","))]
    }
}

/// A model that cannot be used, such as a misspelt one, says nothing about the plan.
fn stops_all(error: &Error) -> bool {
    let is_unusable_model = error.kind() == ErrorKind::Configuration && error.model().is_some();
    error.stops_other_runs() || is_unusable_model || error.kind() == ErrorKind::Interrupted
}

impl Ready {
    /// Finds the models and tools of the plan and its judges, and holds the stubs against them.
    async fn new(
        runtime: &Runtime,
        chosen: Chosen,
        cases: Vec<Case>,
        options: &Options<'_>,
    ) -> Result<Self> {
        let Chosen { suite, test, .. } = chosen;
        let stubbing = Stubbing { known: suite.tools, stubbed: test.stubs, is_live: test.is_live };
        let resources = options.flags.path("resources").map_or(chosen.beside("."), Into::into);
        let scope = || runtime.test_scope(stubbing).resources(&resources);
        let mut models: Vec<_> = options.models.iter().map(Some).collect();
        models.extend(models.is_empty().then_some(None));
        let mut compared_models = Vec::new();
        for model in models {
            // All cases give the same outputs, if not the same values.
            let builder =
                cases.iter().take(1).fold(scope(), |it, case| it.given(case.given.clone()));
            let runtime =
                model.into_iter().fold(builder, |it, name| it.model_name(*name)).build()?;
            let batches = (0..options.repeats).map(|_| Batch::new(true)).collect();
            compared_models.push(ComparedModel { runtime, batches });
        }
        let ready = Self { judges: scope().build()?, chosen, cases, compared_models };
        ready.check().await?;
        ready.reserve_answers();
        Ok(ready)
    }

    async fn check(&self) -> Result<()> {
        let Self { chosen, .. } = self;
        let plans = self.compared_models.iter().map(|it| (&it.runtime, chosen.plan()));
        for (runtime, plan) in plans.chain([(&self.judges, &chosen.test.checks.signature)]) {
            let prepared = runtime.prepare_test(plan).await.map_err(|it| chosen.blame("", it))?;
            let mut seen = HashSet::new();
            for case in self.cases.iter().filter(|case| seen.insert(&case.stubs.results)) {
                let publish = |error: Error| {
                    let audience = runtime.own_scope().settings.audience;
                    chosen.blame(&case.place, error.published("", &case.secrets, audience))
                };
                prepared.check_stubs(&case.stubs).await.map_err(publish)?;
            }
        }
        Ok(())
    }

    /// Keeps each case's answers in the journal from the cases ahead of it.
    fn reserve_answers(&self) {
        let scope = self.judges.own_scope();
        for compared in self.compared_models.iter().filter(|_| scope.expects_lines()) {
            for (batch, repeat) in compared.batches.iter().zip(0..) {
                for case in &self.cases {
                    let attempt = Attempt { test: self, case, compared, repeat };
                    for part in [Part::Plan, Part::Checks] {
                        scope.expect_line(batch, &Value::Null, &attempt.identity(part));
                    }
                }
            }
        }
    }
}

impl Attempt<'_> {
    async fn run_plan(self, line: u64, listener: Listener) -> Result<Subject> {
        let (Case { params, given, secrets, cells, .. }, chosen) = (self.case, &self.test.chosen);
        let (identity, (options, trial)) =
            (self.identity(Part::Plan), self.options(line, listener));
        let start = Box::pin(async move {
            let run = self.compared.runtime.begin_test(chosen.plan(), &identity, secrets, options);
            Ok((run.await?.with_given(given)?, params.clone()))
        });
        let output = chosen.suite.plan.complete_as_json(start).await;
        let output = output.map_err(|error| trial.unless_missed(error))?;
        let output = serde_json::from_str(output.get()).map_err(|error| {
            Error::new(ErrorKind::Evaluation, format!("the output cannot be read: {error}"))
        })?;
        let context = trial.context.get().cloned().unwrap_or_default();
        Ok(Subject { case: cells.clone(), params: params.clone(), context: context.into(), output })
    }

    async fn check(
        self,
        line: u64,
        listener: Listener,
        subject: &Subject,
        failures: &mut Vec<FailedAssertion>,
    ) -> Result<()> {
        let (checks, secrets) = (&self.test.chosen.test.checks, &self.case.secrets);
        let (identity, (options, trial)) =
            (self.identity(Part::Checks), self.options(line, listener));
        let checking = async {
            let run = self.test.judges.begin_test(&checks.signature, &identity, secrets, options);
            checks.run(&run.await?, subject, failures).await
        };
        checking.await.map_err(|error| trial.unless_missed(error))
    }

    /// What the journal knows the run by. Neither its model nor its row is part of that, so a case
    /// keeps its answers wherever it moves.
    fn identity(self, part: Part) -> Value {
        let (chosen, Case { params, rank, .. }) = (&self.test.chosen, self.case);
        let is_plan = matches!(part, Part::Plan);
        json!([chosen.plan().outline.name, chosen.test.name, params, rank, self.repeat, is_plan])
    }

    fn options(self, line: u64, listener: Listener) -> (RunOptions, Arc<Trial>) {
        let (stubs, repeat) = (self.case.stubs.clone(), self.repeat);
        let (context, miss) = Default::default();
        let trial = Arc::new(Trial { stubs, repeat, context, miss });
        let options = RunOptions {
            listener: Some(listener),
            origin: Origin::Line(line, self.compared.batches[repeat as usize].clone()),
            trial: Some(Arc::clone(&trial)),
            ..RunOptions::default()
        };
        (options, trial)
    }
}
