//! A compiled plan as a program.

mod batch;
mod draft;
mod events;
mod executor;
mod files;
mod flags;
#[cfg(feature = "temporal")]
mod fleet;
mod input;
mod output;
mod parameters;
mod progress;
mod sheet;
mod signals;
mod stored;
#[cfg(feature = "otel")]
mod telemetry;
mod terminal;
#[cfg(feature = "test")]
pub(crate) mod test;
mod waiting;

use std::cell::RefCell;
use std::collections::HashSet;
use std::process::ExitCode;

use futures_util::future::LocalBoxFuture;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use tokio_util::sync::CancellationToken;

use self::events::Events;
use self::executor::Executor;
use self::files::Files;
use self::flags::{Action, Flags};
use self::output::Output;
use self::progress::Progress;
use self::sheet::Sheet;
use crate::durable::StoredRun;
use crate::effect::RunOptions;
use crate::error::{Error, ErrorKind, Result};
use crate::journal::Origin;
use crate::plan::{Plan, Untyped};
use crate::runtime::JsonPlan;
use crate::store::{Storage, unique_name};
use crate::table::Format;

const FAILED: u8 = 1;
/// Bad arguments or configuration, found before any model request.
const REFUSED: u8 = 2;
const WAITING: u8 = 3;
const INTERRUPTED: u8 = 130;

impl<P, O> Plan<P, O>
where
    P: Serialize + DeserializeOwned + JsonSchema + Send + Sync,
    O: Serialize + JsonSchema + Send,
{
    /// Runs the plan as a program, by its command line.
    pub fn main(&'static self) -> ExitCode {
        main(self)
    }
}

fn main(plan: &'static dyn Untyped) -> ExitCode {
    let signature = plan.signature();
    let matches = flags::command(signature).get_matches();
    let flags = Flags::new(&matches);
    let progress = Progress::new(signature.outline, flags.verbosity(), flags.action());
    let (mut usage, mut events) = (None, None);
    let ready = flags.wants_events().then(Events::start).transpose().and_then(|started| {
        events = started;
        flags.check_files()?;
        usage = flags.usage().map(|file| Output::open(Some(file))).transpose()?;
        Ok(())
    });
    let code = ready.and_then(|()| start(plan, &flags, &progress, events.as_ref())).unwrap_or_else(
        |error| {
            events.iter().for_each(|events| events.error(&error));
            progress.fail(&error);
            if error.kind() == ErrorKind::Interrupted { INTERRUPTED } else { REFUSED }
        },
    );
    let write =
        |mut file: Output| file.write(&progress.usage().to_string()).and_then(|()| file.commit());
    if let Some(error) =
        [usage.map(write), events.map(Events::finish)].into_iter().find_map(|it| it?.err())
    {
        progress.fail(&error);
        return ExitCode::from(code.max(FAILED));
    }
    ExitCode::from(code)
}

/// An error here was found before the plan began.
fn start(
    plan: &'static dyn Untyped,
    flags: &Flags<'_>,
    progress: &Progress,
    events: Option<&Events>,
) -> Result<u8> {
    let signature = plan.signature();
    let mut output = Output::open(flags.output())?;
    if flags.action() == Action::Schema {
        let schemas =
            json!({ "params": signature.params_schema(), "output": signature.output_schema() });
        output.write(&format!("{schemas:#}"))?;
        return output.commit().map(|()| 0);
    }
    if let Some(journal) = flags.journal().filter(|_| flags.action() == Action::Pending) {
        return waiting::print_pending(journal, output).map(|()| 0);
    }
    if flags.output().and_then(Format::of) == Some(Format::Workbook) {
        progress.warn("--output will hold JSON, not a workbook; name a .csv file for a table");
    }
    let params = parameters::read(flags, signature)?;
    events.inspect(|_| output.leave_stdout());
    let listeners = [progress.listener()].into_iter().chain(events.map(Events::listener));
    let runtime = flags.builder(signature.outline)?.for_command_line(listeners).build()?;
    #[cfg(feature = "otel")]
    let telemetry = telemetry::Telemetry::start(signature.outline.name)?;
    let executor = Executor::start()?;
    let (plan, id) = (JsonPlan::new(plan, runtime.clone()), flags.run_id().map(str::to_owned));
    let needs_id = flags.store().is_some() || flags.temporal().is_some();
    let id = id.or_else(|| needs_id.then(unique_name)).unwrap_or_default();
    let (storage, stored) = executor.block_on(Box::pin(stored::open(&plan, flags, &id)))?;
    let program = Program {
        plan: stored.as_ref().map_or(plan, |run| run.plan.clone()),
        id,
        storage,
        stored,
        flags,
        progress,
        events,
        files: Files::default(),
        stop: CancellationToken::new(),
        may_resume: flags.defers() || signature.outline.can_wait() && flags.may_ask(),
        ended_lines: RefCell::default(),
    };
    if program.may_resume {
        progress.expect_passes();
    }
    let work = Box::pin(async {
        let code = program.run(params, output).await;
        if program.stored.is_some() {
            program.plan.runtime.shutdown().await;
        }
        runtime.shutdown().await;
        code
    });
    let code = executor.run(progress, &|| program.stop_gently(), work).unwrap_or_else(|| {
        progress.close();
        events.inspect(|events| events.error(&Error::interrupted()));
        Ok(INTERRUPTED)
    });
    #[cfg(feature = "otel")]
    if telemetry.is_some_and(|telemetry| !telemetry.finish()) {
        progress.say("warning: the trace could not be sent; check OTEL_EXPORTER_OTLP_ENDPOINT");
    }
    code
}

struct Program<'a> {
    plan: JsonPlan,
    /// The run's, in a store or on Temporal.
    id: String,
    storage: Option<Storage>,
    /// If the run is this process's own, and in a store.
    stored: Option<StoredRun>,
    flags: &'a Flags<'a>,
    progress: &'a Progress,
    events: Option<&'a Events>,
    files: Files,
    /// Cancelled by the first signal.
    stop: CancellationToken,
    /// Whether a run that waits may go on before the process ends.
    may_resume: bool,
    /// If so, the lines of a batch that a pass has reported.
    ended_lines: RefCell<HashSet<u64>>,
}

impl Program<'_> {
    async fn run(&self, mut params: Map<String, Value>, output: Output) -> Result<u8> {
        if matches!(self.flags.action(), Action::Run | Action::Batch(_)) {
            Files::add_variables(self.plan.signature(), self.plan.env(), &mut params);
            self.files.resolve(self.plan.params_schema(), &mut params)?;
        }
        let result = match self.flags.action() {
            Action::Serve(_) | Action::Mcp | Action::Worker if !params.is_empty() => {
                let message = "a served plan takes its parameters from each request";
                return Err(Error::configuration(message));
            }
            _ if self.flags.temporal().is_some() => {
                Box::pin(self.on_temporal(params, output)).await
            }
            Action::Pending | Action::Runs | Action::RemoveRuns(_) => {
                return Box::pin(self.manage(output)).await.map(|()| 0);
            }
            Action::Batch(file) => {
                self.plan.check_partial(&params).map_err(explain)?;
                let request = self.stored_request(&Value::Null)?;
                let mut source = batch::Source::check(file, self, &params)?;
                if self.may_resume {
                    source.keep()?;
                }
                self.take_answers()?;
                self.plan.prepare().await?;
                self.begin_stored(request).await?;
                let result = batch::run(self, &params, &source, output).await;
                self.progress.summarize();
                self.end_stored(self.plan.scope().sync().and(result)).await
            }
            Action::Serve(_) | Action::Mcp | Action::Worker => {
                return self.serve().await.map(|()| 0);
            }
            Action::Run | Action::Schema => {
                let params = params.into();
                let request = self.stored_request(&params);
                let (params, request) = (self.plan.check(params).map_err(explain)?, request?);
                self.take_answers()?;
                self.plan.prepare().await?;
                self.begin_stored(request).await?;
                self.end_stored(self.run_once(params, output).await).await
            }
        };
        let result = match result {
            Err(error) if error.is_waiting() => self.explain_wait(&error).map(|()| WAITING),
            result => result.map(|()| 0),
        };
        let Err(error) = result else { return result };
        self.events.inspect(|events| events.error(&error));
        self.progress.fail(&error);
        self.progress.salvage(&error, self.flags.keeps_answers());
        Ok(match error.kind() {
            _ if self.stop.is_cancelled() => INTERRUPTED,
            ErrorKind::Parameters | ErrorKind::Configuration if !self.progress.has_spent() => {
                REFUSED
            }
            _ => FAILED,
        })
    }

    async fn run_once(&self, params: Value, output: Output) -> Result<()> {
        self.print(Box::pin(self.run_passes(params)), output).await
    }

    async fn run_passes(&self, params: Value) -> Result<Box<RawValue>> {
        let mut options = RunOptions { origin: Origin::Continuing, ..RunOptions::default() };
        // Parameters can be large, so they are copied only where another pass may follow.
        let again = self.may_resume.then(|| params.clone());
        let mut json = self.plan.run(params, options.clone()).await;
        options.is_later_pass = true;
        while let Some(params) =
            again.as_ref().filter(|_| json.as_ref().is_err_and(Error::is_waiting))
        {
            json = match self.resume().await {
                Ok(true) => self.plan.run(params.clone(), options.clone()).await,
                Ok(false) => break,
                Err(error) => Err(error),
            };
        }
        json
    }

    /// Writes the output that `run` gives.
    async fn print(
        &self,
        run: LocalBoxFuture<'_, Result<Box<RawValue>>>,
        mut output: Output,
    ) -> Result<()> {
        let table = sheet::writer(self.flags.output()).map(|it| (it, self.plan.output_schema()));
        let sheet = table.as_ref().and_then(|(writer, schema)| {
            Sheet::new(*writer, schema).inspect_err(|why| self.progress.warn(why)).ok()
        });
        let json = run.await;
        self.progress.summarize();
        let synced = self.plan.scope().sync();
        let json = json?;
        let written = synced.and_then(|()| match sheet {
            Some(sheet) => sheet.write(json.get(), &mut output),
            None => output.write_document(json.get()),
        });
        let written = written.and_then(|()| output.commit());
        self.events.filter(|_| written.is_ok()).inspect(|events| events.output(&json));
        written.map_err(|error| {
            error.with_outputs(serde_json::from_str(json.get()).unwrap_or_default())
        })
    }

    /// The parameters of a batch's line, whose own win over those of the command line.
    fn merged(&self, shared: &Map<String, Value>, mut own: Map<String, Value>) -> Result<Value> {
        self.files.resolve(self.plan.params_schema(), &mut own)?;
        let mut params = shared.clone();
        params.extend(own);
        Ok(params.into())
    }

    fn stop_gently(&self) {
        self.stop.cancel();
        // A service answers the runs that it has taken on.
        if !matches!(self.flags.action(), Action::Serve(_) | Action::Mcp | Action::Worker) {
            self.plan.runtime.stop();
        }
    }
}

/// Adds how parameters are given on a command line.
fn explain(error: Error) -> Error {
    match error.hint() {
        Some(_) => error,
        None => error.with_hint("--help lists each parameter's flag and type"),
    }
}

impl Program<'_> {
    #[cfg(not(feature = "serve"))]
    async fn serve(&self) -> Result<()> {
        Err(feature_off("serve"))
    }

    #[cfg(feature = "serve")]
    async fn serve(&self) -> Result<()> {
        let service = crate::serve::Service::start(&self.plan, self.storage.as_ref());
        let service =
            self.stop.run_until_cancelled(service).await.ok_or_else(Error::interrupted)??;
        match self.flags.action() {
            Action::Serve(address) => crate::serve::http(service, address, self.stop.clone()).await,
            _ => crate::serve::mcp(service, self.stop.clone()).await,
        }
    }

    #[cfg(not(feature = "temporal"))]
    async fn on_temporal(&self, _: Map<String, Value>, _: Output) -> Result<()> {
        Err(feature_off("temporal"))
    }
}

#[cfg(not(all(feature = "serve", feature = "temporal")))]
fn feature_off(name: &str) -> Error {
    Error::configuration(format!("this program was built without the `{name}` feature"))
        .with_hint(format!("build it with `fmlc build --features {name}`"))
}
