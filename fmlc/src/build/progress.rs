//! Shows a long build's progress, and says nothing of one that compiles only the plan.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use super::project::PACKAGE;
use crate::output;

/// Follows cargo's stderr.
#[derive(Default)]
pub struct Progress {
    /// Present once the build has proved to be a long one.
    spinner: Option<ProgressBar>,
}

impl Progress {
    /// Takes one of cargo's lines, and says whether it was only about progress.
    pub fn show(&mut self, line: &str) -> bool {
        let line = line.trim();
        let mut words = line.split(' ');
        match (words.next(), words.next()) {
            (Some("Compiling"), Some(PACKAGE)) if self.spinner.is_none() => {}
            (Some("Compiling" | "Downloading" | "Downloaded" | "Updating"), _) => self.step(line),
            (Some("Blocking"), _) => self.aside(line),
            (Some("warning:"), Some("spurious")) => self.aside(line),
            (Some("Locking" | "Adding" | "Finished"), _) => {}
            _ => return false,
        }
        true
    }

    fn step(&mut self, line: &str) {
        let spinner = self.spinner.get_or_insert_with(|| {
            output::note("Building the runtime. This takes a while, once: later builds reuse it.");
            let style = ProgressStyle::with_template("{spinner} {elapsed:>3} [{pos}] {wide_msg}");
            let style = style.unwrap_or_else(|_| ProgressStyle::default_spinner());
            let spinner = ProgressBar::new_spinner().with_style(style);
            spinner.enable_steady_tick(Duration::from_millis(120));
            spinner
        });
        // A path follows the crates that are in the cache.
        let line = line.split(" (").next().unwrap_or(line);
        if spinner.is_hidden() {
            output::note(format_args!("  {line}"));
        }
        spinner.inc(u64::from(line.starts_with("Compiling")));
        spinner.set_message(line.to_owned());
    }

    fn aside(&self, line: &str) {
        match &self.spinner {
            Some(spinner) => spinner.suspend(|| output::note(line)),
            None => output::note(line),
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.spinner.iter().for_each(ProgressBar::finish_and_clear);
    }
}
