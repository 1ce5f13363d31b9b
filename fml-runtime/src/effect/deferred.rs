//! A model request whose answer is "not yet" until a batch has brought it.

use serde::Serialize;

use super::{Receipt, Site};
use crate::error::{Error, Result};
use crate::journal::{Sharers, attempt_id, hash};
use crate::model::{Notice, Request, Response, Route};
use crate::record::{self, EffectKind};

/// `recorded` is the request as the journal has it.
pub(super) fn send(
    site: Site<'_>,
    (route, request): (&Route, &Request),
    recorded: &impl Serialize,
    receipt: &mut Receipt,
    hear: &(dyn Fn(Notice<'_>) + Sync),
) -> Result<Response> {
    let ticket = receipt.ticket.insert(ticket(site, hash(&(recorded, route.to_string())))?);
    let answer =
        site.run.scope.client.send_deferred(route, request, &|it| attempt_id(ticket, it), hear);
    answer.map_err(|error| error.into_error(&site.run.secrets))?.ok_or_else(Error::waiting)
}

/// What stands for this very request in every pass and process, until it has its entry.
fn ticket(site: Site<'_>, hash: String) -> Result<String> {
    let ledger = site.run.ledger.as_ref();
    let ledger =
        ledger.ok_or_else(|| Error::configuration("a deferred request needs a journal"))?;
    let (line, at) = (site.run.line(), site.address());
    let mut entry = record::Effect { kind: EffectKind::Deferred, line, at, hash, ..<_>::default() };
    entry.owner = Some(ledger.owner(&entry, site.elements()));
    if let Some(ticket) = ledger.claim(&entry, Sharers::AnyRun, &|found, _| found.ticket)? {
        return Ok(ticket);
    }
    let ticket = ledger.journal.new_id(&entry);
    entry.ticket = Some(ticket.clone());
    ledger.record(entry).map(|_| ticket)
}
