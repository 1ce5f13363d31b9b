//! The counts behind the progress display and the closing summary.

use std::collections::HashMap;
use std::fmt::Write;
use std::time::{Duration, Instant};

use crate::effect::{Event, EventKind};
use crate::model::Usage;
use crate::outline::Outline;
use crate::record::{Cost, SessionState};

const LISTED_TOOLS: usize = 8;

/// What has happened so far, over every run of the process.
pub(super) struct Tally {
    /// In the order of the outline, each followed by those that have been heard of inside it.
    pub sessions: Vec<Row>,
    numbers: HashMap<String, usize>,
    began: Instant,
    reused_calls: u64,
    /// The first few tools whose calls were reused, sorted.
    reused_tools: Vec<String>,
    /// What a batch is made of: lines or rows.
    pub unit: &'static str,
    pub lines: u64,
    pub failed_lines: u64,
}

#[derive(Default)]
pub(super) struct Row {
    pub name: String,
    /// Whether it is a session of a plan that is `run`.
    is_inner: bool,
    /// In a batch, of the latest run to end it.
    state: Option<SessionState>,
    /// How many runs are in it now, and since when any has been.
    running: Option<(usize, Instant)>,
    time: Duration,
    items: Option<usize>,
    done: usize,
    failed: usize,
    requests: u64,
    reused: u64,
    retries: u64,
    reasks: u64,
    usage: Usage,
    cost: Cost,
}

impl Tally {
    pub(super) fn new(outline: &Outline, unit: &'static str) -> Self {
        let names = || outline.sessions.iter().map(|session| session.name);
        Self {
            sessions: names().map(|name| Row { name: name.to_owned(), ..Row::default() }).collect(),
            numbers: names().map(str::to_owned).zip(0..).collect(),
            began: Instant::now(),
            reused_calls: 0,
            reused_tools: Vec::new(),
            unit,
            lines: 0,
            failed_lines: 0,
        }
    }

    /// Counts the event, and gives its session's row.
    pub(super) fn count(&mut self, event: &Event<'_>) -> Option<&Row> {
        if let EventKind::CallReused { name } = event.kind {
            self.reused_calls += 1;
            if self.reused_tools.len() <= LISTED_TOOLS
                && let Err(place) = self.reused_tools.binary_search_by(|it| it.as_str().cmp(name))
            {
                self.reused_tools.insert(place, name.to_owned());
            }
        }
        let number = self.number(event.session?);
        let row = self.sessions.get_mut(number)?;
        match event.kind {
            EventKind::SessionStarted {} => row.running.get_or_insert((0, Instant::now())).0 += 1,
            EventKind::SessionEnded { state, .. } => row.end(state),
            EventKind::ItemsListed { count } => *row.items.get_or_insert(0) += count,
            EventKind::ItemEnded { error: None, .. } => row.done += 1,
            EventKind::ItemEnded { error: Some(_), .. } => row.failed += 1,
            EventKind::Spent { usage, cost, .. } => {
                row.requests += 1;
                row.usage += usage;
                row.cost += cost.into();
            }
            EventKind::Reused { .. } => row.reused += 1,
            EventKind::Retry { .. } => row.retries += 1,
            EventKind::Reask { .. } => row.reasks += 1,
            _ => {}
        }
        Some(row)
    }

    /// The index of a session's row, which is added for a new inner session.
    fn number(&mut self, session: &str) -> usize {
        if let Some(number) = self.numbers.get(session) {
            return *number;
        }
        let outer = session.rsplit_once('/').map_or(session, |(outer, _)| outer);
        let is_under = |row: &Row| {
            row.name.strip_prefix(outer).is_some_and(|it| it.is_empty() || it.starts_with('/'))
        };
        let number =
            self.sessions.iter().rposition(is_under).map_or(self.sessions.len(), |last| last + 1);
        self.sessions
            .insert(number, Row { name: session.to_owned(), is_inner: true, ..Row::default() });
        self.numbers.values_mut().filter(|later| **later >= number).for_each(|later| *later += 1);
        self.numbers.insert(session.to_owned(), number);
        number
    }

    /// Forgets what a new pass will count again.
    pub(super) fn next_pass(&mut self) {
        (self.lines, self.failed_lines, self.reused_calls) = (0, 0, 0);
        for row in &mut self.sessions {
            (row.state, row.items, row.done, row.failed) = (None, None, 0, 0);
            (row.reused, row.reasks) = (0, 0);
        }
    }

    pub(super) fn has_spent(&self) -> bool {
        self.sessions.iter().any(|row| row.requests > 0)
    }

    /// As in `3 calls (fs_ls, fs_write)`.
    pub(super) fn reused_calls(&self) -> Option<String> {
        let listed: Vec<_> =
            self.reused_tools.iter().take(LISTED_TOOLS).map(String::as_str).collect();
        let more = if self.reused_tools.len() > LISTED_TOOLS { ", …" } else { "" };
        let calls = counted(self.reused_calls, "call", "calls");
        (self.reused_calls > 0).then(|| format!("{calls} ({}{more})", listed.join(", ")))
    }

    /// The whole in one line.
    pub(super) fn overview(&self, is_batch: bool) -> String {
        let own = || self.sessions.iter().filter(|row| !row.is_inner);
        let over = own().filter(|row| row.state.is_some()).count();
        let lines = counted(self.lines, self.unit, &format!("{}s", self.unit));
        let done = match (is_batch, self.failed_lines) {
            (true, 0) => lines,
            (true, failed) => format!("{lines}, {failed} failed"),
            (false, _) => format!("{over}/{} sessions", own().count()),
        };
        let total = self.total();
        format!(
            "{done}, {} tokens, {}{}",
            total.usage.total(),
            total.known_cost(),
            time(self.began.elapsed())
        )
    }

    /// A table of usage by session.
    pub(super) fn summary(&self, with_states: bool) -> String {
        let heads = [
            "session",
            "state",
            "items",
            "requests",
            "reused",
            "retries",
            "re-asks",
            "tokens in",
            "tokens out",
            "cost",
            "time",
        ];
        let mut rows: Vec<_> = self.sessions.iter().map(|row| row.cells(with_states)).collect();
        rows.push(self.total().cells(false));
        let is_used = |column: &usize| rows.iter().any(|row| !row[*column].is_empty());
        let columns: Vec<_> = (0..heads.len()).filter(is_used).collect();
        rows.insert(0, heads.map(str::to_owned));
        let width = |column: &usize| rows.iter().map(|row| row[*column].chars().count()).max();
        let widths: Vec<_> = columns.iter().filter_map(width).collect();
        let line = |row: &[String; 11]| {
            let cell = |(&column, &width): (&usize, &usize)| match column {
                0 | 1 => format!("{:width$}", row[column]),
                _ => format!("{:>width$}", row[column]),
            };
            columns
                .iter()
                .zip(&widths)
                .map(cell)
                .collect::<Vec<_>>()
                .join("  ")
                .trim_end()
                .to_owned()
        };
        rows.iter().map(line).collect::<Vec<_>>().join("\n")
    }

    fn total(&self) -> Row {
        let mut total =
            Row { name: "total".to_owned(), time: self.began.elapsed(), ..Row::default() };
        for row in &self.sessions {
            total.requests += row.requests;
            total.reused += row.reused;
            total.retries += row.retries;
            total.reasks += row.reasks;
            total.usage += row.usage;
            total.cost += row.cost;
        }
        total
    }
}

impl Row {
    pub(super) fn is_running(&self) -> bool {
        self.running.is_some()
    }

    pub(super) fn is_unstarted(&self) -> bool {
        self.running.is_none() && self.state.is_none() && self.requests == 0
    }

    /// Whether its retries and re-asks are still few enough to be told one by one.
    pub(super) fn has_few_setbacks(&self) -> bool {
        self.retries + self.reasks <= 5
    }

    /// How much of its items is over, from 0 to 1.
    pub(super) fn fraction(&self) -> Option<f64> {
        self.items.map(|items| (self.done + self.failed) as f64 / items.max(1) as f64)
    }

    /// The counts that are not zero, and the time.
    pub(super) fn details(&self) -> String {
        let mut text = String::new();
        if let Some(items) = self.items {
            let _ = write!(text, "{}/{items} items, ", self.done);
        }
        let counts = [
            (self.failed as u64, "failed", "failed"),
            (self.reused, "reused", "reused"),
            (self.retries, "retry", "retries"),
            (self.reasks, "re-ask", "re-asks"),
            (self.usage.total(), "token", "tokens"),
        ];
        for (count, one, many) in counts.into_iter().filter(|(count, ..)| *count > 0) {
            let _ = write!(text, "{}, ", counted(count, one, many));
        }
        text += &self.known_cost();
        text + &time(self.time + self.running.map(|(_, since)| since.elapsed()).unwrap_or_default())
    }

    /// With a comma after it. That a cost is unknown is left for the closing table to say.
    fn known_cost(&self) -> String {
        if self.cost.known_dollars() > 0.0 { format!("{}, ", self.cost) } else { String::new() }
    }

    fn end(&mut self, state: SessionState) {
        self.state = Some(state);
        match &mut self.running {
            Some((1, since)) => (self.time, self.running) = (self.time + since.elapsed(), None),
            Some((runs, _)) => *runs -= 1,
            None => {}
        }
    }

    fn cells(&self, with_state: bool) -> [String; 11] {
        let count = |count: u64| if count == 0 { String::new() } else { count.to_string() };
        [
            self.name.clone(),
            self.state.filter(|_| with_state).map(word).unwrap_or_default().to_owned(),
            self.items.map(|items| format!("{}/{items}", self.done)).unwrap_or_default(),
            count(self.requests),
            count(self.reused),
            count(self.retries),
            count(self.reasks),
            count(self.usage.input_tokens),
            count(self.usage.output_tokens),
            if self.requests == 0 { String::new() } else { self.cost.to_string() },
            if self.time.is_zero() { String::new() } else { time(self.time) },
        ]
    }
}

pub(super) fn word(state: SessionState) -> &'static str {
    match state {
        SessionState::Finished => "finished",
        SessionState::Skipped => "skipped",
        SessionState::Given => "given",
        SessionState::Failed => "failed",
        SessionState::Stopped => "stopped",
        SessionState::Waiting => "waiting",
    }
}

pub(super) fn counted(count: u64, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

fn time(time: Duration) -> String {
    match time.as_secs() {
        seconds @ 3600.. => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
        seconds @ 60.. => format!("{}m{:02}s", seconds / 60, seconds % 60),
        _ => format!("{:.1}s", time.as_secs_f64()),
    }
}
