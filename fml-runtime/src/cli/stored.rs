//! `--store`: a run of the command line in a store, and looking after the store's runs.

use serde_json::{Value, json};

use super::Program;
use super::flags::{Action, Flags};
use super::output::Output;
use crate::durable::{StoredRun, catalog, check_plan, check_request, request_for};
use crate::error::{Error, Result};
use crate::journal::Place;
use crate::record::stored::RunRequest;
use crate::runtime::JsonPlan;
use crate::store::Storage;

/// The store, and the run `id` in it if this process is to run it.
pub(super) async fn open(
    plan: &JsonPlan,
    flags: &Flags<'_>,
    id: &str,
) -> Result<(Option<Storage>, Option<StoredRun>)> {
    let Some(location) = flags.store() else { return Ok((None, None)) };
    let action = flags.action();
    let runs = matches!(action, Action::Run | Action::Batch(_));
    let creates = runs || matches!(action, Action::Serve(_) | Action::Worker);
    let storage = plan.runtime.connect(location, creates).await?;
    if !runs || flags.temporal().is_some() {
        return Ok((Some(storage), None));
    }
    let journal = Place::of_run(&storage, id)?.open_or_refuse().await?;
    if let Err(error) = check_plan(&journal, plan.outline().name) {
        journal.close().await;
        return Err(error);
    }
    let run = StoredRun::new(plan, plan.runtime.scope().refresh(flags.refreshes()), journal)?;
    Ok((Some(storage), Some(run)))
}

impl Program<'_> {
    /// `None` outside a store. A run may go on with other parameters, as with a file, unless a
    /// service or a worker answers for it.
    pub(super) fn stored_request(&self, params: &Value) -> Result<Option<RunRequest>> {
        let Some(run) = &self.stored else { return Ok(None) };
        let request = request_for(&self.plan, params);
        if run.journal.request()?.is_some_and(|it| it.params.is_some() || it.types.is_some()) {
            check_request(&run.journal, &request)?;
        }
        Ok(Some(request))
    }

    pub(super) async fn begin_stored(&self, request: Option<RunRequest>) -> Result<()> {
        let Some((run, request)) = self.stored.as_ref().zip(request) else { return Ok(()) };
        Box::pin(run.begin(request)).await.map(|()| self.tell_id())
    }

    pub(super) async fn end_stored(&self, result: Result<()>) -> Result<()> {
        let Some(run) = &self.stored else { return result };
        let state = Box::pin(run.state_after(&result)).await?;
        // The output stands even if another writer has come since.
        drop(Box::pin(run.end(state, Vec::new())).await);
        result
    }

    /// Without it the run could not be found again, so `--quiet` does not hide it.
    pub(super) fn tell_id(&self) {
        if self.flags.run_id().is_none() {
            self.progress.tell(&format!("run id: {}", self.id));
        }
    }

    /// `--pending`, `--runs` and `--remove-runs`.
    pub(super) async fn manage(&self, mut output: Output) -> Result<()> {
        let storage =
            self.storage.as_ref().ok_or_else(|| Error::configuration("name a --store"))?;
        let (plan, id) = (self.plan.outline().name, self.flags.run_id());
        let runs = match self.flags.action() {
            Action::Pending => {
                let journal = Place::of_run(storage, &self.id)?.read().await?;
                let hint = "--runs lists the runs; for a batch on workers, give --temporal too";
                let journal = journal.ok_or_else(|| catalog::unknown(&self.id).with_hint(hint))?;
                return super::waiting::print_questions(&journal.pending()?, output);
            }
            Action::RemoveRuns(None) if id.is_none() => {
                let error = Error::configuration("--remove-runs does not say which runs");
                return Err(error.with_hint("give it an age, such as 30d, or give --run-id"));
            }
            Action::RemoveRuns(age) => {
                catalog::remove(storage, plan, id, age.unwrap_or_default()).await?
            }
            _ => catalog::list(storage, plan, id).await?,
        };
        if id.is_some()
            && runs.is_empty()
            && !matches!(self.flags.action(), Action::RemoveRuns(Some(_)))
        {
            return Err(catalog::unknown(&self.id));
        }
        runs.iter().try_for_each(|run| output.write(&json!(run).to_string()))?;
        output.commit()
    }
}
