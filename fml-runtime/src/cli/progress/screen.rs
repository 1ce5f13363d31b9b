//! Stderr: lines that scroll, and on a terminal a status below them that is redrawn.

use std::io::{self, IsTerminal, Write};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::preview::Preview;
use super::tally::{Row, Tally};

/// More running sessions than this are counted and not listed.
const MAX_ROWS: usize = 12;
const BAR_WIDTH: usize = 20;
const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];

pub(super) struct Screen {
    status: Option<ProgressBar>,
    frame: usize,
}

impl Screen {
    pub(super) fn new(wants_status: bool) -> Self {
        let status = (wants_status && io::stderr().is_terminal()).then(|| {
            let style = ProgressStyle::with_template("{msg}");
            let bar = ProgressBar::with_draw_target(None, ProgressDrawTarget::stderr());
            bar.with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()))
        });
        Self { status: status.filter(|bar| !bar.is_hidden()), frame: 0 }
    }

    pub(super) fn is_live(&self) -> bool {
        self.status.is_some()
    }

    /// Prints text that may come from a model or a tool, so no control character gets through.
    pub(super) fn print(&self, text: &str) {
        let mut safe = String::with_capacity(text.len() + 1);
        for character in text.replace("\r\n", "\n").chars().chain(['\n']) {
            match character.is_control() && !matches!(character, '\n' | '\t') {
                true => safe.extend(character.escape_default()),
                false => safe.push(character),
            }
        }
        // A run does not fail because nobody is reading its progress.
        let write = || drop(io::stderr().write_all(safe.as_bytes()));
        match &self.status {
            Some(status) => status.suspend(write),
            None => write(),
        }
    }

    pub(super) fn draw(&mut self, tally: &Tally, preview: &Preview, is_batch: bool) {
        let Some(status) = &self.status else { return };
        self.frame += 1;
        let spinner = SPINNER[self.frame % SPINNER.len()];
        let running: Vec<_> = tally.sessions.iter().filter(|row| row.is_running()).collect();
        let width =
            running.iter().take(MAX_ROWS).map(|row| row.name.chars().count()).max().unwrap_or(0);
        let line =
            |row: &&Row| format!("{spinner} {:width$}  {}{}", row.name, bar(row), row.details());
        let mut lines: Vec<_> =
            preview.lines().chain(running.iter().take(MAX_ROWS).map(line)).collect();
        if running.len() > MAX_ROWS {
            lines.push(format!("{spinner} and {} more", running.len() - MAX_ROWS));
        }
        let waiting: Vec<_> = tally
            .sessions
            .iter()
            .filter(|row| row.is_unstarted())
            .map(|row| row.name.as_str())
            .collect();
        match waiting.len() {
            0 => {}
            1..=4 => lines.push(format!("  waiting: {}", waiting.join(", "))),
            all => {
                lines.push(format!("  waiting: {} and {} more", waiting[..3].join(", "), all - 3))
            }
        }
        lines.push(format!("  {}", tally.overview(is_batch)));
        status.set_message(lines.join("\n"));
    }

    pub(super) fn close(&mut self) {
        self.status.take().inspect(|status| status.finish_and_clear());
    }
}

fn bar(row: &Row) -> String {
    let Some(fraction) = row.fraction() else { return String::new() };
    let full = ((fraction * BAR_WIDTH as f64) as usize).min(BAR_WIDTH);
    format!("{}{}  ", "█".repeat(full), "░".repeat(BAR_WIDTH - full))
}
