//! A session as it runs: once, or once for each item.

use std::sync::Mutex;
use std::sync::atomic::Ordering;
use std::time::SystemTime;

use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use tracing::Instrument;

use super::{Chat, Run};
use crate::effect::{EventKind, Items, Warnings, spans};
use crate::error::{Error, ErrorKind, Result};
use crate::lock;
use crate::value::{Data, Value};

/// What a session's function is handed.
#[derive(Clone, Copy)]
pub struct Step<'a> {
    pub(super) run: &'a Run,
    pub(super) number: usize,
}

/// What a session can iterate over a list of.
pub trait Element: Sync {
    /// What tells it from the others.
    fn to_json(&self) -> serde_json::Value;
}

impl<T: Data> Element for T {
    fn to_json(&self) -> serde_json::Value {
        self.value().to_json()
    }
}

impl Element for Value<'_> {
    fn to_json(&self) -> serde_json::Value {
        self.to_any().unwrap_or_default()
    }
}

/// Starts the body for the item with this index.
type StartItem<'a, 'f> = &'f (dyn Fn(Chat<'a>, usize) -> BoxFuture<'f, Result<()>> + Sync);

impl<'a> Step<'a> {
    /// The conversation of a session that does not iterate.
    pub fn chat(self) -> Chat<'a> {
        Chat::new(self, self.run.site(self.number))
    }

    /// For the session's templates and expressions.
    pub fn warnings(self) -> Warnings<'a> {
        Warnings::new(self.run.site(self.number))
    }

    /// When the run began.
    pub fn now(self) -> SystemTime {
        self.run.now()
    }

    /// What a session gives whose `expect` is false.
    pub fn skip<T>(self) -> Result<Option<T>> {
        self.mark_skipped();
        Ok(None)
    }

    /// Runs `body` for each item, concurrently and each in a conversation of its own. The results
    /// are in the order of the items.
    pub fn each<T, R, F>(
        self,
        items: &'a [T],
        body: impl Fn(Chat<'a>, &'a T) -> F + Send + Sync + 'a,
    ) -> BoxFuture<'a, Result<Vec<R>>>
    where
        T: Element,
        R: Send + 'a,
        F: Future<Output = Result<R>> + Send + 'a,
    {
        self.collect(items, body, false, |result| result)
    }

    /// The same under `@on_error = skip`: an item that fails is `None`.
    pub fn each_or_skip<T, R, F>(
        self,
        items: &'a [T],
        body: impl Fn(Chat<'a>, &'a T) -> F + Send + Sync + 'a,
    ) -> BoxFuture<'a, Result<Vec<Option<R>>>>
    where
        T: Element,
        R: Send + 'a,
        F: Future<Output = Result<Option<R>>> + Send + 'a,
    {
        self.collect(items, body, true, |result| Some(result.flatten()))
    }

    /// `settle` has the last word on each result, which is `None` for an item that was skipped.
    fn collect<T, R, F>(
        self,
        items: &'a [T],
        body: impl Fn(Chat<'a>, &'a T) -> F + Send + Sync + 'a,
        skips: bool,
        settle: fn(Option<R>) -> Option<R>,
    ) -> BoxFuture<'a, Result<Vec<R>>>
    where
        T: Element,
        R: Send + 'a,
        F: Future<Output = Result<R>> + Send + 'a,
    {
        Box::pin(async move {
            let mut results = Vec::new();
            results.resize_with(items.len(), || None);
            let (results, body) = (&Mutex::new(results), &body);
            let start = move |chat, index: usize| -> BoxFuture<'_, Result<()>> {
                Box::pin(async move {
                    let result = body(chat, &items[index]).await?;
                    lock(results)[index] = Some(result);
                    Ok(())
                })
            };
            self.fan_out(items.len(), &|index| items[index].to_json(), skips, &start).await?;
            let results = std::mem::take(&mut *lock(results));
            Ok(results.into_iter().filter_map(settle).collect())
        })
    }

    fn mark_skipped(self) {
        self.run.sessions[self.number].skipped.store(true, Ordering::Relaxed);
    }

    /// An item is not started until there is room for it, so the others take no memory.
    fn fan_out<'f>(
        self,
        count: usize,
        element: &(dyn Fn(usize) -> serde_json::Value + Sync),
        skips: bool,
        start: StartItem<'a, 'f>,
    ) -> BoxFuture<'f, Result<()>>
    where
        'a: 'f,
    {
        let Self { run, number } = self;
        let own_width = run.outline().sessions[number].concurrency;
        let width = own_width.unwrap_or(run.context.scope.client.concurrency()).max(1);
        run.sessions[number].items.get_or_init(|| count);
        let items = run.site(number).list_items(count, element);
        Box::pin(async move {
            let (mut unstarted, mut running) = (0..count, FuturesUnordered::new());
            let (mut succeeded, mut skipped, mut waiting) = (0, 0, 0);
            let (mut first_skipped, mut failure) = (None, None);
            loop {
                while running.len() < width && !run.is_stopping() {
                    let Some(index) = unstarted.next() else { break };
                    running.push(self.item(&items, index, skips, start));
                }
                match running.next().await {
                    None => break,
                    Some(Ok(())) => succeeded += 1,
                    Some(Err(error)) if error.kind() == ErrorKind::Interrupted => {}
                    Some(Err(error)) if error.is_waiting() => waiting += 1,
                    Some(Err(error)) if skips && error.is_local() => {
                        skipped += 1;
                        first_skipped.get_or_insert(error);
                    }
                    Some(Err(error)) => {
                        run.fail(&error);
                        failure.get_or_insert(error);
                    }
                }
                // Items whose answers come at once must not starve the rest.
                tokio::task::coop::consume_budget().await;
            }
            match (failure, first_skipped) {
                (Some(error), _) => Err(error),
                _ if succeeded + skipped + waiting < count => Err(Error::interrupted()),
                _ if waiting > 0 => Err(Error::waiting()),
                (None, Some(error)) if succeeded == 0 => Err(error.after("every item failed")),
                _ => Ok(()),
            }
        })
    }

    async fn item(
        self,
        items: &Items<'a>,
        index: usize,
        skips: bool,
        start: StartItem<'a, '_>,
    ) -> Result<()> {
        let site = items.site(index);
        let span = spans::item(index);
        let result = start(Chat::new(self, site), index).instrument(span.clone()).await;
        let last = self.run.where_it_ended(self.number, site);
        match result.map_err(|error| last.publish(error)) {
            Ok(()) => {
                site.emit(EventKind::ItemEnded { error: None, skipped: false });
                Ok(())
            }
            Err(error) if matches!(error.kind(), ErrorKind::Interrupted | ErrorKind::Waiting) => {
                Err(error)
            }
            Err(error) => {
                spans::failed(&span, &error);
                self.run.sessions[self.number].kept.forget_item(index);
                site.fail_item(&error, skips && error.is_local()).and(Err(error))
            }
        }
    }
}
