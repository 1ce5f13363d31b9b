//! Where in a run something happens, and telling the listeners of it.

use serde_json::Value;

use super::{Event, EventKind, Listener, RunContext, fingerprint};
use crate::error::{Error, Result};
use crate::journal::Sharers;
use crate::outline::Session;
use crate::record::{Address, Digest, Segment};
use crate::tool::Caller;

/// A run's top level, one of its sessions, or an item or a round of one.
#[derive(Clone, Copy)]
pub(crate) struct Site<'a> {
    pub run: &'a RunContext,
    pub session: Option<usize>,
    pub item: Option<usize>,
    pub round: Option<u32>,
    /// The size of the item's fan-out.
    pub(super) items: usize,
    /// What the item is known by, wherever it stands in its list.
    element: Option<Digest>,
}

/// The items of one fan-out.
pub(crate) struct Items<'a> {
    session: Site<'a>,
    /// Empty if nobody needs them.
    elements: Vec<Digest>,
}

impl<'a> Site<'a> {
    pub(crate) fn top(run: &'a RunContext) -> Self {
        Self { run, session: None, item: None, round: None, items: 0, element: None }
    }

    pub(crate) fn session(run: &'a RunContext, number: usize) -> Self {
        Self { session: Some(number), ..Self::top(run) }
    }

    /// Begins a fan-out. `element` gives the value of the item with this index.
    pub(crate) fn list_items(self, count: usize, element: &dyn Fn(usize) -> Value) -> Items<'a> {
        let mut elements = Vec::new();
        if let Some(ledger) = &self.run.ledger {
            let within = (self.run.outer.elements.last(), self.name());
            elements = fingerprint::of_elements(&within, (0..count).map(element));
            ledger.expect(&elements);
        }
        self.emit(EventKind::ItemsListed { count });
        Items { session: Self { items: count, ..self }, elements }
    }

    pub(crate) fn in_round(self, round: Option<u32>) -> Self {
        Self { round, ..self }
    }

    pub(crate) fn address(self) -> Address {
        let Self { item, round, .. } = self;
        let own = self.name().map(|session| Segment { session: session.into(), item, round });
        Address(self.run.outer.address.0.iter().cloned().chain(own).collect())
    }

    /// Whether nothing new may start.
    pub(crate) fn is_stopping(self) -> bool {
        self.run.stop.is_cancelled()
    }

    /// Finds now what would keep a resource from being read later.
    pub(crate) async fn check_resource(self, path: &str) -> Result<()> {
        if self.run.scope.responder.is_replay() {
            return Ok(());
        }
        Ok(self.tools().check_resource(path, self.is_computed(path)).await?)
    }

    /// Whether anyone listens for prompts and replies, which cost something to put together.
    pub(crate) fn tells_content(self) -> bool {
        self.listeners().any(|listener| listener.hears_content) && !self.is_stopping()
    }

    pub(super) fn tells_partials(self) -> bool {
        self.listeners().any(|listener| listener.hears_partials)
    }

    pub(crate) fn emit(self, kind: EventKind<'_>) {
        let (is_content, is_partial) =
            (kind.is_content(), matches!(kind, EventKind::Partial { .. }));
        let hears = |it: &&Listener| {
            if is_partial { it.hears_partials } else { it.hears_content || !is_content }
        };
        let mut listeners = self.listeners().filter(hears).peekable();
        if listeners.peek().is_none() {
            return;
        }
        let masked;
        let mut kind = kind;
        if let Some(text) = kind.text_mut() {
            masked = self.run.secrets.mask(text);
            *text = &masked;
        }
        let address = &self.address();
        let session = address.sessions();
        let event = Event {
            plan: self.run.outer.plan.unwrap_or(self.run.outline.name),
            run: Some(self.run.id),
            line: self.run.line(),
            address,
            session: session.as_deref(),
            item: address.item(),
            kind,
        };
        listeners.for_each(|listener| (listener.hear)(&event));
    }

    /// An error that happened here, as it may be shown.
    pub(crate) fn publish(self, error: Error) -> Error {
        let RunContext { outline, secrets, scope, .. } = self.run;
        error.at(self.address()).published(outline.file, secrets, scope.settings.audience)
    }

    /// Inside a plan that is run with constant arguments, every call is as if its own were.
    pub(super) fn sharers(self, own: Sharers) -> Sharers {
        if self.run.outer.is_constant { Sharers::SameRun } else { own }
    }

    pub(super) fn tools(self) -> Caller<'a> {
        let caller = self.run.setup.tools.caller(self.run.began);
        #[cfg(feature = "test")]
        let caller = caller.with_stubs(self.run.options.trial.as_ref().map(|it| &it.stubs));
        caller
    }

    /// Whether a resource's path was built from run-time data.
    pub(super) fn is_computed(self, path: &str) -> bool {
        !self.outline().is_some_and(|session| session.resources.contains(&path))
    }

    /// What each item, round and inner plan on its path is known by.
    pub(super) fn elements(self) -> Vec<Digest> {
        let mut elements = self.run.outer.elements.clone();
        elements.extend(self.element);
        let within = (elements.last().copied(), self.name());
        elements.extend(self.round.map(|round| fingerprint::of_round(&within, round)));
        elements
    }

    pub(super) fn outline(self) -> Option<&'static Session> {
        self.run.outline.sessions.get(self.session?)
    }

    fn name(self) -> Option<&'static str> {
        self.outline().map(|session| session.name)
    }

    fn listeners(self) -> impl Iterator<Item = &'a Listener> {
        self.run.scope.settings.listeners.iter().chain(&self.run.options.listener)
    }
}

impl<'a> Items<'a> {
    pub(crate) fn site(&self, index: usize) -> Site<'a> {
        Site { item: Some(index), element: self.elements.get(index).copied(), ..self.session }
    }
}
