//! The lines of a journal that are not effects: what a report needs, and the tools on offer.

use std::sync::Arc;
use std::time::SystemTime;

use serde_json::json;

use super::recorded::raw;
use super::{Mode, Site};
use crate::SessionState;
use crate::error::{Error, Result};
use crate::journal::{Entry, Kind, hash, timestamp};
use crate::model::ToolSpec;
use crate::plan::outline::{Outline, Session, ToolSource, ToolUse};

pub(crate) fn note_plan(mode: &Mode, outline: &Outline) -> Result<()> {
    let Some(journal) = mode.journal() else { return Ok(()) };
    let session = |session: &Session| {
        let after = session.after.iter().filter_map(|number| outline.sessions.get(*number));
        let after: Vec<_> = after.map(|earlier| earlier.name).collect();
        json!({ "name": session.name, "after": after, "iterates": session.iterates })
    };
    journal.append(&Entry {
        kind: Kind::Plan,
        started: Some(timestamp(SystemTime::now())),
        name: Some(outline.name),
        sessions: raw(&outline.sessions.iter().map(session).collect::<Vec<_>>()),
        ..Entry::default()
    })
}

/// `error` has been published, so it holds no secret.
pub(crate) fn note_session(
    site: Site<'_>,
    started: SystemTime,
    state: SessionState,
    items: Option<usize>,
    error: Option<&Error>,
) -> Result<()> {
    let Some(journal) = site.run.runtime.0.mode.journal() else { return Ok(()) };
    journal.append(&Entry {
        started: Some(timestamp(started)),
        ended: Some(timestamp(SystemTime::now())),
        state: Some(state),
        items,
        error: error.and_then(raw),
        ..site.entry(Kind::Session)
    })
}

pub(crate) fn note_failed_item(site: Site<'_>, error: &Error) -> Result<()> {
    let Some(journal) = site.run.runtime.0.mode.journal() else { return Ok(()) };
    let ended = Some(timestamp(SystemTime::now()));
    journal.append(&Entry { ended, error: raw(error), ..site.entry(Kind::Item) })
}

/// The tools that a session shows its model: those that were `found`, or in a replay, where no
/// server is asked, those that were recorded for the same `use` lines.
pub(crate) fn offer(
    mode: &Mode,
    session: &Session,
    found: Arc<[ToolSpec]>,
) -> Result<Arc<[ToolSpec]>> {
    let uses_any = session.search || !session.uses.is_empty();
    let Some(journal) = mode.journal().filter(|_| uses_any) else { return Ok(found) };
    let usage = |ToolUse { source, allowlist }: &ToolUse| match source {
        ToolSource::Mcp(name) => json!(["mcp", name, allowlist]),
        ToolSource::Collection(name) => json!(["collection", name, allowlist]),
        ToolSource::Function(name) => json!(["function", name, allowlist]),
    };
    let entry = Entry {
        kind: Kind::Tools,
        session: Some(session.name.to_owned()),
        hash: Some(hash(&session.uses.iter().map(usage).collect::<Vec<_>>())),
        ..Entry::default()
    };
    let read =
        &mut |it: &Entry| serde_json::from_str::<Vec<ToolSpec>>(it.result.as_ref()?.get()).ok();
    let recorded = journal.find(&entry, read)?;
    if mode.is_replay() {
        return Ok(recorded.unwrap_or_default().into());
    }
    if recorded.as_deref() != Some(&found) {
        journal.append(&Entry { result: raw(&&*found), ..entry })?;
    }
    Ok(found)
}
