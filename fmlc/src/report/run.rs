//! What one process did, gathered from its entries. A journal that was resumed holds several.

use std::collections::{BTreeMap, HashMap};
use std::ops::AddAssign;

use super::entry::{Entry, Failure, Kind, Usage};

#[derive(Default)]
pub struct Run {
    pub plan: String,
    pub span: Option<Span>,
    /// In the plan's order. Top-level calls have one with an empty name.
    pub sessions: Vec<Session>,
    pub models: BTreeMap<String, Tally>,
    positions: HashMap<String, usize>,
}

#[derive(Default)]
pub struct Session {
    pub name: String,
    pub after: Vec<String>,
    /// By line of the batch, if there is one.
    pub spans: BTreeMap<Option<u64>, Span>,
    /// How often it ended in each way.
    pub states: BTreeMap<String, u64>,
    pub items: Option<u64>,
    pub bodies: BTreeMap<Place, Body>,
    pub tally: Tally,
}

/// Tells the runs of a session's body apart.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub line: Option<u64>,
    pub item: Option<u64>,
}

/// One run of a session's body.
#[derive(Default)]
pub struct Body {
    pub span: Option<Span>,
    pub steps: Vec<Entry>,
    pub failure: Option<Failure>,
    pub tally: Tally,
}

/// In milliseconds since the Unix epoch.
#[derive(Clone, Copy)]
pub struct Span {
    pub start: u64,
    pub end: u64,
}

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub requests: u64,
    pub retries: u64,
    pub calls: u64,
    pub usage: Usage,
}

impl Run {
    pub fn add(&mut self, mut entry: Entry) {
        let span = Span::of(&entry);
        self.span = Span::around(self.span, span);
        if entry.kind == Kind::Plan {
            self.plan = entry.name.unwrap_or_default();
            for declared in entry.sessions {
                self.session(&declared.name).after = declared.after;
            }
            return;
        }
        if entry.kind == Kind::Other {
            return;
        }
        let tally = Tally::of(&entry);
        if let Some(model) = &entry.model {
            *self.models.entry(model.clone()).or_default() += tally;
        }
        let session = self.session(entry.session.as_deref().unwrap_or_default());
        session.tally += tally;
        let so_far = session.spans.get(&entry.line).copied();
        session.spans.extend(Span::around(so_far, span).map(|span| (entry.line, span)));
        let place = Place { line: entry.line, item: entry.item };
        match entry.kind {
            Kind::Session => session.end(entry),
            Kind::Item => session.bodies.entry(place).or_default().failure = entry.error.take(),
            _ => {
                let body = session.bodies.entry(place).or_default();
                body.span = Span::around(body.span, span);
                body.tally += tally;
                body.steps.push(entry);
            }
        }
    }

    fn session(&mut self, name: &str) -> &mut Session {
        let position = *self.positions.entry(name.to_owned()).or_insert(self.sessions.len());
        if position == self.sessions.len() {
            self.sessions.push(Session { name: name.to_owned(), ..Session::default() });
        }
        &mut self.sessions[position]
    }

    pub fn tally(&self) -> Tally {
        self.sessions.iter().map(|session| session.tally).sum()
    }

    /// Each failure, with the position of its session.
    pub fn failures(&self) -> impl Iterator<Item = (usize, Place, &Failure)> {
        self.sessions.iter().enumerate().flat_map(|(position, session)| {
            let bodies = session.bodies.iter();
            bodies.filter_map(move |(place, body)| Some((position, *place, body.cause()?)))
        })
    }

    /// The chain of sessions that set the run's length: the one that ended last, the last to end of
    /// those that it waited for, and so on. In a batch it is that of the slowest line, given too.
    pub fn critical_path(&self) -> (Option<u64>, Vec<(usize, Span)>) {
        let mut lines: BTreeMap<Option<u64>, Option<Span>> = BTreeMap::new();
        for (line, span) in self.sessions.iter().flat_map(|session| &session.spans) {
            let whole = lines.entry(*line).or_default();
            *whole = Span::around(*whole, Some(*span));
        }
        let slowest = lines.into_iter().max_by_key(|(_, span)| span.map(Span::length));
        let line = slowest.and_then(|(line, _)| line);
        let mut candidates: Vec<usize> = (0..self.sessions.len()).collect();
        let mut path = Vec::new();
        loop {
            let timed = candidates
                .iter()
                .filter_map(|&at| Some((at, *self.sessions[at].spans.get(&line)?)));
            let Some((last, span)) = timed.max_by_key(|(_, span)| span.end) else { break };
            path.push((last, span));
            let after =
                self.sessions[last].after.iter().filter_map(|name| self.positions.get(name));
            // A plan lists a session after those that it waits for, so this ends.
            candidates = after.copied().filter(|earlier| *earlier < last).collect();
        }
        path.reverse();
        (line, path)
    }
}

impl Session {
    fn end(&mut self, entry: Entry) {
        *self.states.entry(entry.state.unwrap_or_default()).or_default() += 1;
        if let Some(items) = entry.items {
            self.items = Some(self.items.unwrap_or(0).saturating_add(items));
        }
        if let Some(failure) = entry.error {
            let body =
                self.bodies.entry(Place { line: entry.line, item: failure.item }).or_default();
            body.failure.get_or_insert(failure);
        }
    }

    pub fn label(&self) -> &str {
        if self.name.is_empty() { "top-level calls" } else { &self.name }
    }

    pub fn span(&self) -> Option<Span> {
        self.spans.values().fold(None, |whole, span| Span::around(whole, Some(*span)))
    }
}

impl Body {
    /// Why it failed. A top-level call, or a run that was killed, has only the step to tell.
    pub fn cause(&self) -> Option<&Failure> {
        let last = self.steps.last().filter(|step| step.kind != Kind::Tool);
        self.failure.as_ref().or_else(|| last?.error.as_ref())
    }
}

impl Span {
    pub fn of(entry: &Entry) -> Option<Self> {
        let start = entry.started.or(entry.ended)?;
        Some(Self { start, end: entry.ended.unwrap_or(start).max(start) })
    }

    fn around(a: Option<Self>, b: Option<Self>) -> Option<Self> {
        let both =
            a.zip(b).map(|(a, b)| Self { start: a.start.min(b.start), end: a.end.max(b.end) });
        both.or(a).or(b)
    }

    pub fn length(self) -> u64 {
        self.end - self.start
    }
}

impl Tally {
    fn of(entry: &Entry) -> Self {
        Self {
            requests: (entry.kind == Kind::Model).into(),
            retries: entry.retries.unwrap_or(0).into(),
            calls: matches!(entry.kind, Kind::Call | Kind::Tool | Kind::Script).into(),
            usage: entry.usage.unwrap_or_default(),
        }
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, more: Self) {
        self.requests += more.requests;
        self.retries += more.retries;
        self.calls += more.calls;
        self.usage += more.usage;
    }
}

impl std::iter::Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        let mut total = Self::default();
        tallies.for_each(|tally| total += tally);
        total
    }
}
