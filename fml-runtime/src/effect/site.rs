//! Where in a run something happens, and telling the listeners of it.

use crate::error::Error;
use crate::event::{Event, EventKind, Listener};
use crate::journal::{Entry, Kind};
use crate::plan::Run;
use crate::plan::outline::Session;
use crate::tool::RunTools;

/// A run's top level, one of its sessions, or an item of one.
#[derive(Clone, Copy)]
pub(crate) struct Site<'a> {
    pub run: &'a Run,
    pub session: Option<usize>,
    pub item: Option<usize>,
}

impl<'a> Site<'a> {
    pub(crate) fn top(run: &'a Run) -> Self {
        Self { run, session: None, item: None }
    }

    pub(crate) fn session(run: &'a Run, number: usize) -> Self {
        Self { run, session: Some(number), item: None }
    }

    pub(crate) fn tools(self) -> RunTools<'a> {
        self.run.setup.tools.for_run(self.run.now())
    }

    /// Whether a resource's path was built from run-time data.
    pub(crate) fn is_computed(self, path: &str) -> bool {
        !self.outline().is_some_and(|session| session.resources.contains(&path))
    }

    /// Whether anyone listens for prompts and replies, which cost something to put together.
    pub(crate) fn tells_content(self) -> bool {
        self.listeners().any(|listener| listener.hears_content)
    }

    pub(crate) fn emit(self, kind: EventKind<'_>) {
        let is_content = kind.is_content();
        let mut listeners =
            self.listeners().filter(|it| it.hears_content || !is_content).peekable();
        if listeners.peek().is_none() {
            return;
        }
        let masked;
        let mut kind = kind;
        if let Some(text) = kind.text_mut() {
            masked = self.run.secrets.mask(text);
            *text = &masked;
        }
        let event =
            Event { line: self.run.options.line, session: self.name(), item: self.item, kind };
        listeners.for_each(|listener| (listener.hear)(&event));
    }

    /// An error that happened here, as it may be shown.
    pub(crate) fn publish(self, error: Error) -> Error {
        let error = match self.name() {
            Some(session) => error.within(session, self.item),
            None => error,
        };
        error.published(self.run.outline.file, &self.run.secrets)
    }

    /// A line of the journal about this place.
    pub(super) fn entry(self, kind: Kind) -> Entry {
        let (line, session) = (self.run.options.line, self.name().map(str::to_owned));
        Entry { kind, line, session, item: self.item, ..Entry::default() }
    }

    fn name(self) -> Option<&'static str> {
        self.outline().map(|session| session.name)
    }

    fn outline(self) -> Option<&'static Session> {
        self.run.outline.sessions.get(self.session?)
    }

    fn listeners(self) -> impl Iterator<Item = &'a Listener> {
        self.run.runtime.0.choices.listeners.iter().chain(&self.run.options.listener)
    }
}
