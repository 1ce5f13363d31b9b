//! The entries of a journal that are not effects: what a report needs, and the tools on offer.

use std::sync::Arc;
use std::time::SystemTime;

use serde_json::json;
use serde_json::value::to_raw_value;

use super::{EventKind, Responder, Scope, Site};
use crate::error::{Error, Result};
use crate::journal::{hash, timestamp};
use crate::model::{ToolSpec, Usage};
use crate::outline::{Outline, Session, ToolSource, ToolUse};
use crate::record::{
    Address, Attempt, Entry, FailedItem, Offer, PlanNote, SessionEnd, SessionNote, SessionState,
};

impl Site<'_> {
    /// `error` has been published, so it holds no secret.
    pub(crate) fn end_session(
        self,
        started: SystemTime,
        state: SessionState,
        items: Option<usize>,
        error: Option<&Error>,
    ) -> Result<()> {
        // A line of a batch that only reuses leaves no trace, or each rerun would add to the file.
        let is_quiet = self.run.line().is_some() && error.is_none();
        let noted = match &self.run.ledger {
            Some(ledger) if is_quiet && !ledger.has_written() => Ok(()),
            _ => self.note(|line, at, ended| {
                let (started, ended) = (Some(timestamp(started)), Some(ended));
                let error = error.map(|error| error.failure().clone());
                Entry::Session(SessionEnd { line, at, started, ended, state, items, error })
            }),
        };
        self.emit(EventKind::SessionEnded { state, error });
        noted
    }

    /// The same for an item.
    pub(crate) fn fail_item(self, error: &Error, skipped: bool) -> Result<()> {
        self.emit(EventKind::ItemEnded { error: Some(error), skipped });
        self.note(|line, at, ended| {
            Entry::Item(FailedItem { line, at, ended: Some(ended), error: error.failure().clone() })
        })
    }

    /// Notes a request that was paid for and gave no answer.
    pub(super) fn note_attempt(self, model: &str, usage: Usage, cost: Option<f64>) -> Result<()> {
        let model = model.to_owned();
        self.note(|line, at, ended| Entry::Attempt(Attempt { line, at, ended, model, usage, cost }))
    }

    /// `entry` is given the line, the address and the time.
    fn note(self, entry: impl FnOnce(Option<u64>, Address, u64) -> Entry) -> Result<()> {
        let Some(ledger) = &self.run.ledger else { return Ok(()) };
        ledger.journal.note(&entry(self.run.line(), self.address(), timestamp(SystemTime::now())))
    }
}

pub(super) fn note_plan(responder: &Responder, outline: &Outline) -> Result<()> {
    let Some(journal) = responder.journal() else { return Ok(()) };
    let session = |session: &Session| {
        let after = session.after.iter().filter_map(|number| outline.sessions.get(*number));
        let after = after.map(|earlier| earlier.name.to_owned()).collect();
        SessionNote { name: session.name.to_owned(), after, iterates: session.iterates }
    };
    journal.note(&Entry::Plan(PlanNote {
        started: Some(timestamp(SystemTime::now())),
        name: outline.name.to_owned(),
        sessions: outline.sessions.iter().map(session).collect(),
    }))
}

/// The tools that a session shows its model: those that were `found`, or in a replay, where no
/// server is asked, those that were recorded for the same `use` lines.
pub(super) fn offer(
    scope: &Scope,
    inner_plan: Option<&'static str>,
    session: &Session,
    found: Arc<[ToolSpec]>,
) -> Result<Arc<[ToolSpec]>> {
    // Stand-ins are made the same way in every run, and differ between tests.
    #[cfg(feature = "test")]
    if scope.settings.stubbing.is_some_and(|it| !it.is_live) {
        return Ok(found);
    }
    let responder = &scope.responder;
    let uses_any = session.search || !session.uses.is_empty();
    let Some(journal) = responder.journal().filter(|_| uses_any) else { return Ok(found) };
    let usage = |ToolUse { source, allowlist }: &ToolUse| match source {
        ToolSource::Mcp(name) => json!(["mcp", name, allowlist]),
        ToolSource::Collection(name) => json!(["collection", name, allowlist]),
        ToolSource::Function(name) => json!(["function", name, allowlist]),
    };
    // An inner plan is set up once, however many paths lead to it.
    let names = inner_plan.into_iter().chain([session.name]);
    let at = Address(names.flat_map(|name| Address::of(name, None).0).collect());
    let hash = hash(&session.uses.iter().map(usage).collect::<Vec<_>>());
    let recorded = journal.offer(&at, &hash)?;
    let recorded = recorded.and_then(|it| serde_json::from_str::<Vec<ToolSpec>>(it.get()).ok());
    if responder.is_replay() {
        return Ok(recorded.unwrap_or_default().into());
    }
    if recorded.as_deref() != Some(&found)
        && let Ok(result) = to_raw_value(&*found)
    {
        journal.note(&Entry::Offer(Offer { at, hash, result }))?;
    }
    Ok(found)
}
