//! Running a plan's sessions, each as soon as the ones that it comes after are over.

use std::sync::atomic::Ordering;
use std::time::SystemTime;

use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use tracing::Instrument;

use super::result_slots::{ResultSlots, Var};
use super::{Awaited, Run, Slot, Step};
use crate::effect::{EventKind, spans};
use crate::error::{Error, ErrorKind, Result};
use crate::outline::OutputKey;
use crate::record::SessionState;

/// The sessions of a run, before any has begun.
///
/// The generic methods are not inlined: a plan calls them once for each session from one function,
/// and the time to optimise a function grows much faster than its length.
pub struct Schedule<'a> {
    run: &'a Run,
    tasks: Vec<Task<'a>>,
    results: ResultSlots<'a>,
}

struct Task<'a> {
    number: usize,
    slot: &'a dyn Awaited,
    after: Vec<&'a dyn Awaited>,
    /// Fills the slot.
    body: BoxFuture<'a, Result<()>>,
}

impl<'a> Schedule<'a> {
    /// Adds a session whose `body` runs after the sessions of `after`, and fills `slot`.
    #[inline(never)]
    pub fn add<T, F>(
        &mut self,
        number: usize,
        slot: &'a Slot<T>,
        after: &[&'a dyn Awaited],
        body: impl FnOnce(Step<'a>) -> F + Send + 'a,
    ) where
        T: Serialize + DeserializeOwned + Send + Sync,
        F: Future<Output = Result<T>> + Send + 'a,
    {
        let run = self.run;
        let body = Box::pin(async move {
            slot.fill(body(Step { run, number }).await?);
            Ok(())
        });
        self.push(number, slot, after, body);
    }

    /// Adds a session that an `expect` or `@on_error = skip` may leave without an output.
    #[inline(never)]
    pub fn add_skippable<T, F>(
        &mut self,
        number: usize,
        slot: &'a Slot<Option<T>>,
        after: &[&'a dyn Awaited],
        body: impl FnOnce(Step<'a>) -> F + Send + 'a,
    ) where
        T: Serialize + DeserializeOwned + Send + Sync,
        F: Future<Output = Result<Option<T>>> + Send + 'a,
    {
        let run = self.run;
        let body = Box::pin(async move {
            let output = body(Step { run, number }).await?;
            if output.is_none() {
                run.note_none(number);
            }
            slot.fill(output);
            Ok(())
        });
        self.push(number, slot, after, body);
    }

    /// Adds the slot of the call that ends in `-> context:key`.
    pub fn add_output(&mut self, key: &'static str, slot: &'a dyn Awaited) {
        self.results.outputs.insert(key, slot);
    }

    /// Adds the slot of a call in `session`, which the sessions `readers` read as `vars.name`. The
    /// number after the last session's stands for a top-level `return`.
    pub fn add_var(
        &mut self,
        session: usize,
        name: &'static str,
        slot: &'a dyn Awaited,
        readers: &'static [usize],
    ) {
        self.results.vars.push(Var { session, name, slot, readers });
    }

    fn push(
        &mut self,
        number: usize,
        slot: &'a dyn Awaited,
        after: &[&'a dyn Awaited],
        body: BoxFuture<'a, Result<()>>,
    ) {
        self.tasks.push(Task { number, slot, after: after.to_vec(), body });
    }

    /// Runs every session. A failure drops none of the others: what is in flight finishes.
    pub fn join(self) -> BoxFuture<'a, Result<()>> {
        self.join_then(Box::new(|| Ok(())))
    }

    /// The same, and then gives what a top-level `return` makes of the answers. If that fails, the error has them.
    pub async fn join_with<O: Send>(self, output: impl FnOnce() -> Result<O> + Send) -> Result<O> {
        let mut made = None;
        self.join_then(Box::new(|| output().map(|output| made = Some(output)))).await?;
        made.ok_or_else(Error::interrupted)
    }

    fn join_then<'f>(
        self,
        finish: Box<dyn FnOnce() -> Result<()> + Send + 'f>,
    ) -> BoxFuture<'f, Result<()>>
    where
        'a: 'f,
    {
        let Self { run, tasks, results } = self;
        Box::pin(async move {
            results.fill_given(run)?;
            let slots: Vec<_> = tasks.iter().map(|task| task.slot).collect();
            let mut running: FuturesUnordered<_> =
                tasks.into_iter().map(|task| run.run_session(task)).collect();
            while running.next().await.is_some() {}
            let outcome = match run.is_stopping() {
                true => Err(run.failure.get().cloned().unwrap_or_else(Error::interrupted)),
                false if (0..slots.len()).any(|number| run.waits(number)) => Err(Error::waiting()),
                false => finish(),
            };
            #[cfg(feature = "test")]
            run.context.keep_for_test(|| run.finished(&slots, &results));
            outcome.map_err(|error| error.with_outputs(run.finished(&slots, &results)))
        })
    }
}

impl Run {
    /// An empty schedule.
    pub fn schedule(&self) -> Schedule<'_> {
        Schedule { run: self, tasks: Vec::new(), results: ResultSlots::default() }
    }

    fn note_none(&self, number: usize) {
        let session = &self.sessions[number];
        session.answered_null.store(!session.skipped.load(Ordering::Relaxed), Ordering::Relaxed);
    }

    async fn run_session(&self, Task { number, slot, after, body }: Task<'_>) {
        for earlier in after {
            earlier.over().wait().await;
        }
        let (site, started) = (self.site(number), SystemTime::now());
        let follows_a_wait = self.follows_a_wait(number);
        let (state, error) = if self.is_stopping() {
            (SessionState::Stopped, None)
        } else if self.given.covers(number) {
            self.settle(number, slot, SessionState::Given, self.give(number, slot))
        } else if follows_a_wait {
            (SessionState::Waiting, None)
        } else {
            site.emit(EventKind::SessionStarted {});
            let span = spans::session(self.outline().sessions[number].name);
            let result = body.instrument(span.clone()).await;
            let ending = self.settle(number, slot, SessionState::Finished, result);
            ending.1.iter().for_each(|error| spans::failed(&span, error));
            ending
        };
        let progress = &self.sessions[number];
        progress.state.get_or_init(|| state);
        let items = progress.items.get().copied();
        if let Err(error) = site.end_session(started, state, items, error.as_ref()) {
            self.fail(&error);
        }
        let _ = slot.over().set(());
    }

    /// A given session may stand between this one and one that waits, whose output it still reads.
    fn follows_a_wait(&self, number: usize) -> bool {
        let is_behind = |earlier: &usize| {
            self.waits(*earlier) || self.sessions[*earlier].follows_a_wait.load(Ordering::Relaxed)
        };
        let follows = self.outline().sessions[number].after.iter().any(is_behind);
        self.sessions[number].follows_a_wait.store(follows, Ordering::Relaxed);
        follows
    }

    /// How a session ended, and why if it went wrong. A failure stops the run.
    fn settle(
        &self,
        number: usize,
        slot: &dyn Awaited,
        success: SessionState,
        result: Result<()>,
    ) -> (SessionState, Option<Error>) {
        let error = match result {
            Ok(()) if self.sessions[number].skipped.load(Ordering::Relaxed) => {
                return (SessionState::Skipped, None);
            }
            Ok(()) => return (success, None),
            Err(error) if error.is_waiting() => return (SessionState::Waiting, None),
            Err(error) => self.where_it_ended(number, self.site(number)).publish(error),
        };
        let session = &self.outline().sessions[number];
        let may_skip = session.skip_on_error && !session.iterates && error.is_local();
        if may_skip && slot.fill_from(Value::Null).is_ok() {
            return (SessionState::Skipped, Some(error));
        }
        self.fail(&error);
        match error.kind() {
            ErrorKind::Interrupted => (SessionState::Stopped, None),
            _ => (SessionState::Failed, Some(error)),
        }
    }

    fn give(&self, number: usize, slot: &dyn Awaited) -> Result<()> {
        let answer = |output: &&OutputKey| output.session == Some(number) && !output.from_call;
        match self.outline().outputs.iter().find(answer) {
            Some(output) => slot.fill_from(self.given.get(output.key).cloned().into()),
            // A session of calls alone has `()` in its slot, or a list of them.
            None => {
                slot.fill_from(Value::Null).or_else(|_| slot.fill_from(Value::Array(Vec::new())))
            }
        }
    }

    /// The outputs that are whole, by key.
    fn finished(&self, slots: &[&dyn Awaited], results: &ResultSlots<'_>) -> Map<String, Value> {
        let output = |output: &OutputKey| {
            if let Some(number) = output.session {
                let state = self.sessions.get(number)?.state.get()?;
                matches!(state, SessionState::Finished | SessionState::Given).then_some(())?;
            }
            let slot = match output.from_call {
                true => results.outputs.get(output.key),
                false => slots.get(output.session?),
            };
            let mut value = match slot {
                Some(slot) => serde_json::from_str(slot.to_json().ok()?.get()).ok()?,
                None => self.output_if_kept(output.key)?,
            };
            if self.context.options.masks_outputs {
                self.context.secrets.mask_json(&mut value);
            }
            Some((output.key.to_owned(), value))
        };
        self.outline().outputs.iter().filter_map(output).collect()
    }
}
