//! Telling the user what a run is doing.

mod bill;
mod preview;
mod screen;
mod tally;

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use self::bill::Bill;
use self::preview::Preview;
use self::screen::Screen;
use self::tally::{Tally, word};
use super::flags::Action;
use crate::effect::{Event, EventKind, Listener};
use crate::error::{Error, ErrorKind};
use crate::lock;
use crate::outline::Outline;
use crate::record::SessionState;

const REDRAW: Duration = Duration::from_millis(100);
/// How often a log that is not a terminal gets a line for what is still running.
const HEARTBEAT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
pub(super) struct Verbosity {
    pub quiet: bool,
    pub verbose: bool,
    pub dry_run: bool,
    /// Whether `--refresh` would make a difference to calls that are reused.
    pub advises_refresh: bool,
}

#[derive(Clone)]
pub(super) struct Progress(Arc<Mutex<State>>);

struct State {
    verbosity: Verbosity,
    runs: Runs,
    tally: Tally,
    bill: Bill,
    preview: Preview,
    screen: Screen,
    /// Whether a person is being asked, and nothing may be printed in between.
    is_silent: bool,
    /// The warnings so far, if a later pass may come to them again.
    warned: Option<HashSet<String>>,
    set_up_warnings: HashSet<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Runs {
    One,
    Batch,
    Served,
}

impl Progress {
    pub(super) fn new(outline: &Outline, verbosity: Verbosity, action: Action<'_>) -> Self {
        let runs = match action {
            Action::Batch(_) => Runs::Batch,
            Action::Serve(_) | Action::Mcp | Action::Worker => Runs::Served,
            _ => Runs::One,
        };
        let screen = Screen::new(!verbosity.quiet && !verbosity.dry_run && runs != Runs::Served);
        let is_table = matches!(action, Action::Batch(file) if crate::table::is_table(file));
        let tally = Tally::new(outline, if is_table { "row" } else { "line" });
        Self(Arc::new(Mutex::new(State {
            verbosity,
            runs,
            tally,
            bill: Bill::default(),
            preview: Preview::default(),
            screen,
            is_silent: false,
            warned: None,
            set_up_warnings: HashSet::new(),
        })))
    }

    pub(super) fn listener(&self) -> Listener {
        let (state, Verbosity { verbose, dry_run, .. }) =
            (Arc::clone(&self.0), lock(&self.0).verbosity);
        let hear = move |event: &Event<'_>| lock(&state).hear(event);
        let hears_partials = lock(&self.0).screen.is_live();
        Listener { hear: Arc::new(hear), hears_content: verbose || dry_run, hears_partials }
    }

    /// Keeps the display up to date, and never ends.
    pub(super) async fn animate(&self) {
        let period = if lock(&self.0).screen.is_live() { REDRAW } else { HEARTBEAT };
        loop {
            tokio::time::sleep(period).await;
            lock(&self.0).refresh();
        }
    }

    /// Whether a model has been sent a request.
    pub(super) fn has_spent(&self) -> bool {
        lock(&self.0).tally.has_spent()
    }

    pub(super) fn say(&self, text: &str) {
        lock(&self.0).say(text);
    }

    /// Even `--quiet` shows it.
    pub(super) fn tell(&self, text: &str) {
        lock(&self.0).screen.print(text);
    }

    pub(super) fn warn(&self, text: &str) {
        self.tell(&format!("warning: {text}"));
    }

    pub(super) fn line_ended(&self, number: u64, error: Option<&Error>, is_news: bool) {
        let mut state = lock(&self.0);
        state.tally.lines += 1;
        if let Some(error) = error.filter(|error| !error.is_waiting()) {
            state.tally.failed_lines += 1;
            if is_news {
                state.say(&format!("{} {number}: {}", state.tally.unit, error.headline()));
            }
        }
    }

    pub(super) async fn silently<T>(&self, asking: impl Future<Output = T>) -> T {
        lock(&self.0).is_silent = true;
        let answer = asking.await;
        lock(&self.0).is_silent = false;
        answer
    }

    pub(super) fn expect_passes(&self) {
        lock(&self.0).warned = Some(HashSet::new());
    }

    /// The run begins again, over what it has done so far. What it has spent stays.
    pub(super) fn next_pass(&self) {
        let state = &mut *lock(&self.0);
        state.tally.next_pass();
        state.bill.next_pass();
        state.screen = Screen::new(!state.verbosity.quiet);
    }

    /// Takes the status off the terminal.
    pub(super) fn close(&self) {
        lock(&self.0).screen.close();
    }

    pub(super) fn summarize(&self) {
        let mut state = lock(&self.0);
        state.screen.close();
        state.is_silent = false;
        if !state.verbosity.dry_run && !state.tally.sessions.iter().all(|row| row.is_unstarted()) {
            state.say(&format!("\n{}", state.tally.summary(state.runs == Runs::One)));
        }
        if state.runs == Runs::Batch {
            state.say(&state.tally.overview(true));
        }
        if let Some(calls) = state.tally.reused_calls() {
            let advice = "; --refresh makes read-only and idempotent ones again";
            let advice = if state.verbosity.advises_refresh { advice } else { "" };
            state.say(&format!("note: reused {calls} from the journal{advice}"));
        }
        state.bill.notes().iter().for_each(|note| state.say(&format!("note: {note}")));
        if state.verbosity.dry_run {
            state.say(&state.bill.estimate());
        }
    }

    /// What `--usage` writes.
    pub(super) fn usage(&self) -> serde_json::Value {
        lock(&self.0).bill.json()
    }

    pub(super) fn fail(&self, error: &Error) {
        let mut state = lock(&self.0);
        state.screen.close();
        state.screen.print(&format!("error: {error}"));
    }

    /// Shows what a failed run had paid for, unless that `is_kept` in a journal.
    pub(super) fn salvage(&self, error: &Error, is_kept: bool) {
        let state = lock(&self.0);
        if is_kept && error.kind() != ErrorKind::Journal || !state.tally.has_spent() {
            return;
        }
        if !error.outputs().is_empty() {
            let outputs = serde_json::to_string(error.outputs()).unwrap_or_default();
            state.screen.print(&format!(
                "note: these outputs were finished, and --given takes them:\n{outputs}"
            ));
        }
        if !is_kept {
            state.say(
                "note: with --journal FILE, a run that is started again pays for no answer twice",
            );
        }
    }
}

#[cfg(feature = "test")]
impl Progress {
    /// Counts the runs of all tests as the lines of one batch.
    pub(super) fn for_tests(verbosity: Verbosity) -> Self {
        let verbosity = Verbosity { dry_run: false, ..verbosity };
        let progress = Self::new(&Outline::DEFAULT, verbosity, Action::Batch("".as_ref()));
        lock(&progress.0).tally.unit = "run";
        progress
    }

    /// Says where the costs come from, or what a dry run would have cost.
    pub(super) fn explain_costs(&self, is_dry: bool) {
        let state = lock(&self.0);
        state.bill.notes().iter().for_each(|note| state.say(&format!("note: {note}")));
        if is_dry {
            state.say(&state.bill.estimate());
        }
    }
}

impl State {
    fn say(&self, text: &str) {
        if !self.verbosity.quiet && !self.is_silent {
            self.screen.print(text);
        }
    }

    fn hear(&mut self, event: &Event<'_>) {
        let Verbosity { verbose, dry_run, quiet, .. } = self.verbosity;
        let tells_sessions = self.runs == Runs::One && !quiet && event.address.0.len() <= 1;
        match event.kind {
            EventKind::Partial { value } => return self.preview.show(self.place(event), value),
            EventKind::SessionEnded { .. } | EventKind::ItemEnded { .. }
                if self.screen.is_live() =>
            {
                self.preview.end(&self.place(event))
            }
            _ => {}
        }
        self.bill.count(event);
        let row = self.tally.count(event);
        let text = match event.kind {
            EventKind::SessionStarted {}
                if tells_sessions && !dry_run && !self.screen.is_live() =>
            {
                "started".to_owned()
            }
            EventKind::SessionEnded { state: SessionState::Skipped, error: Some(error) } => {
                return self.warn(event, &format!("skipped after a failure: {}", error.message()));
            }
            EventKind::SessionEnded { state, .. } if tells_sessions => match state {
                SessionState::Finished | SessionState::Failed if !dry_run => {
                    format!(
                        "{} ({})",
                        word(state),
                        row.map(|row| row.details()).unwrap_or_default()
                    )
                }
                SessionState::Skipped | SessionState::Given | SessionState::Waiting => {
                    word(state).to_owned()
                }
                _ => return,
            },
            EventKind::ItemEnded { error: Some(error), skipped: true } => {
                return self.warn(event, &format!("skipped after a failure: {}", error.message()));
            }
            // A warning of the store's, which concerns no plan.
            EventKind::Warning { message } if event.plan.is_empty() => {
                return self.screen.print(&format!("warning: {message}"));
            }
            // Each run in a store sets the plan up again.
            EventKind::Warning { message }
                if event.run.is_none() && !self.set_up_warnings.insert(message.to_owned()) =>
            {
                return;
            }
            EventKind::Warning { message } => return self.warn(event, message),
            // The status counts these, and a wide fan-out can have hundreds.
            EventKind::Retry { message }
                if verbose || !quiet && row.is_some_and(|row| row.has_few_setbacks()) =>
            {
                message.to_owned()
            }
            EventKind::Reask { problem }
                if verbose || !quiet && row.is_some_and(|row| row.has_few_setbacks()) =>
            {
                format!("asking again: {problem}")
            }
            EventKind::System { text } => return self.quote(event, "system", text),
            EventKind::Prompt { text } => return self.quote(event, "prompt", text),
            EventKind::ToolCall { name, arguments } => {
                return self.quote(event, &format!("call of {name}"), arguments);
            }
            EventKind::Reply { model, text, reused } if !dry_run && !text.is_empty() => {
                let origin = if reused { ", from the journal" } else { "" };
                return self.quote(event, &format!("reply of {model}{origin}"), text);
            }
            EventKind::ToolResult { name, text, failed } if !dry_run => {
                let what = if failed { "failure" } else { "result" };
                return self.quote(event, &format!("{what} of {name}"), text);
            }
            _ => return,
        };
        self.screen.print(&format!("{}: {text}", self.place(event)));
    }

    /// Even `--quiet` shows these, because the output is not all that the plan asks for.
    fn warn(&mut self, event: &Event<'_>, message: &str) {
        let text = format!("warning: {}: {message}", self.place(event));
        if self.warned.as_mut().is_none_or(|warned| warned.insert(text.clone())) {
            self.screen.print(&text);
        }
    }

    fn quote(&self, event: &Event<'_>, what: &str, text: &str) {
        self.screen.print(&format!("--- {}: {what}\n{text}\n", self.place(event)));
    }

    fn refresh(&mut self) {
        match self.runs {
            runs if self.screen.is_live() => {
                self.screen.draw(&self.tally, &self.preview, runs == Runs::Batch)
            }
            Runs::One => {
                let running = self.tally.sessions.iter().filter(|row| row.is_running());
                running.for_each(|row| {
                    self.say(&format!("{}: running ({})", row.name, row.details()))
                });
            }
            Runs::Batch => self.say(&self.tally.overview(true)),
            Runs::Served => {}
        }
    }

    /// As in `line 3: classify[7]`.
    fn place(&self, event: &Event<'_>) -> String {
        let line = event.line.map(|line| format!("{} {line}: ", self.tally.unit));
        format!("{}{}", line.unwrap_or_default(), event.address)
    }
}
