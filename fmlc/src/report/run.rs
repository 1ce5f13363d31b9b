//! What one process did, gathered from its entries. A journal that was resumed holds several.

use std::collections::{BTreeMap, HashMap};
use std::ops::AddAssign;

use super::record::{Address, Cost, EffectKind, Entry, Failure, SessionEnd, Usage};
use super::step::Step;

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
    /// False for the sessions of a plan that is `run`.
    is_declared: bool,
    /// By line of the batch, if there is one.
    pub spans: BTreeMap<Option<u64>, Span>,
    /// How often it ended in each way.
    pub states: BTreeMap<String, u64>,
    pub items: Option<u64>,
    pub bodies: BTreeMap<Place, Body>,
    pub tally: Tally,
}

/// Tells the runs of a session's body apart.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub line: Option<u64>,
    /// The item and the round of each session on its path; empty if there is none of either.
    pub repeats: Vec<(Option<usize>, Option<u32>)>,
}

impl Place {
    pub fn new(line: Option<u64>, at: &Address) -> Self {
        let repeats = at.0.iter().map(|segment| (segment.item, segment.round));
        Self { line, repeats: repeats.filter(|repeat| *repeat != (None, None)).collect() }
    }
}

/// One run of a session's body.
#[derive(Default)]
pub struct Body {
    pub span: Option<Span>,
    pub steps: Vec<Step>,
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
    pub cost: Cost,
}

impl Run {
    pub fn add(&mut self, entry: Entry) {
        match entry {
            Entry::Plan(plan) => {
                (self.plan, self.span) = (plan.name, Span::new(plan.started, None));
                for declared in plan.sessions {
                    let session = self.session(&declared.name);
                    (session.after, session.is_declared) = (declared.after, true);
                }
            }
            Entry::Session(end) => {
                self.extend(end.line, &end.at, Span::new(end.started, end.ended)).end(end);
            }
            Entry::Item(item) => {
                let session = self.extend(item.line, &item.at, Span::new(None, item.ended));
                session.fail(item.line, item.error);
            }
            Entry::Attempt(attempt) => {
                let tally =
                    Tally { usage: attempt.usage, cost: attempt.cost.into(), ..Tally::default() };
                let span = Span::new(None, Some(attempt.ended));
                self.count(attempt.line, &attempt.at, span, Some(&attempt.model), tally);
            }
            Entry::Effect(effect)
                if !matches!(
                    effect.kind,
                    EffectKind::Clock
                        | EffectKind::ScriptCall
                        | EffectKind::Question
                        | EffectKind::Intent
                        | EffectKind::Outcome
                        | EffectKind::Deferred
                ) =>
            {
                let step = Step::new(effect);
                let (entry, tally) = (&step.entry, Tally::of(&step));
                let body =
                    self.count(entry.line, &entry.at, step.span, entry.model.as_ref(), tally);
                body.steps.push(step);
            }
            _ => {}
        }
    }

    /// Adds to every total that covers this place, and gives its body.
    fn count(
        &mut self,
        line: Option<u64>,
        at: &Address,
        span: Option<Span>,
        model: Option<&String>,
        tally: Tally,
    ) -> &mut Body {
        if let Some(model) = model {
            *self.models.entry(model.clone()).or_default() += tally;
        }
        let session = self.extend(line, at, span);
        session.tally += tally;
        let body = session.bodies.entry(Place::new(line, at)).or_default();
        body.span = Span::around(body.span, span);
        body.tally += tally;
        body
    }

    /// Makes the run and the session at this address cover `span`, and gives that session.
    fn extend(&mut self, line: Option<u64>, at: &Address, span: Option<Span>) -> &mut Session {
        self.span = Span::around(self.span, span);
        let session = self.session(&at.sessions().unwrap_or_default());
        let so_far = session.spans.get(&line).copied();
        session.spans.extend(Span::around(so_far, span).map(|span| (line, span)));
        session
    }

    fn session(&mut self, name: &str) -> &mut Session {
        let position = *self.positions.entry(name.to_owned()).or_insert(self.sessions.len());
        if position == self.sessions.len() {
            self.sessions.push(Session { name: name.to_owned(), ..Session::default() });
        }
        &mut self.sessions[position]
    }

    /// Each with its position: top-level calls first, and inner sessions after their outer one.
    pub fn in_order(&self) -> Vec<(usize, &Session)> {
        let mut sessions: Vec<_> = self.sessions.iter().enumerate().collect();
        sessions.sort_by_cached_key(|(position, session)| {
            let ends = session.name.match_indices('/').filter(|_| session.is_inner());
            let outer = ends.filter_map(|(end, _)| self.positions.get(&session.name[..end]));
            (!session.name.is_empty(), outer.chain([position]).copied().collect::<Vec<_>>())
        });
        sessions
    }

    pub fn tally(&self) -> Tally {
        self.sessions.iter().map(|session| session.tally).sum()
    }

    /// Each failure, with the position of its session.
    pub fn failures(&self) -> impl Iterator<Item = (usize, &Place, &Failure)> {
        self.sessions.iter().enumerate().flat_map(|(position, session)| {
            let bodies = session.bodies.iter();
            bodies.filter_map(move |(place, body)| Some((position, place, body.cause()?)))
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
        let mut candidates: Vec<usize> =
            (0..self.sessions.len()).filter(|at| !self.sessions[*at].is_inner()).collect();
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
    fn end(&mut self, end: SessionEnd) {
        let state = serde_json::json!(end.state).as_str().unwrap_or_default().to_owned();
        *self.states.entry(state).or_default() += 1;
        if let Some(items) = end.items {
            self.items = Some(self.items.unwrap_or(0).saturating_add(items as u64));
        }
        end.error.into_iter().for_each(|failure| self.fail(end.line, failure));
    }

    fn fail(&mut self, line: Option<u64>, failure: Failure) {
        let at = match failure.path.is_flat() {
            true => Address::of(self.name.clone(), failure.item),
            false => failure.path.clone(),
        };
        // A failure inside a plan that this session runs has an entry of its own.
        if at.sessions().is_some_and(|name| name == self.name) {
            self.bodies.entry(Place::new(line, &at)).or_default().failure.get_or_insert(failure);
        }
    }

    fn is_inner(&self) -> bool {
        !self.is_declared && self.name.contains('/')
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
        let last = self.steps.last().filter(|step| step.kind() != EffectKind::Tool);
        self.failure.as_ref().or_else(|| last?.error.as_ref())
    }
}

impl Span {
    pub fn new(started: Option<u64>, ended: Option<u64>) -> Option<Self> {
        let start = started.or(ended)?;
        Some(Self { start, end: ended.unwrap_or(start).max(start) })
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
    fn of(Step { entry, .. }: &Step) -> Self {
        use EffectKind::{Call, Model, Script, Tool};
        Self {
            requests: (entry.kind == Model).into(),
            retries: entry.retries.unwrap_or(0).into(),
            calls: matches!(entry.kind, Call | Tool | Script).into(),
            usage: entry.usage.unwrap_or_default(),
            cost: entry.usage.map_or_else(Cost::default, |_| entry.cost.into()),
        }
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, more: Self) {
        self.requests += more.requests;
        self.retries += more.retries;
        self.calls += more.calls;
        self.usage += more.usage;
        self.cost += more.cost;
    }
}

impl std::iter::Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        let mut total = Self::default();
        tallies.for_each(|tally| total += tally);
        total
    }
}
