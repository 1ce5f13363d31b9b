//! The results of a batch's lines, written in the order of the input.

use std::collections::HashMap;

use super::layout::Layout;
use super::{Ended, Place};
use crate::cli::output::Output;
use crate::error::{Error, ErrorKind, Result};

pub(super) struct Results<'a> {
    pub output: Output,
    pub layout: Layout<'a>,
    /// What the input is made of: lines or rows.
    unit: &'static str,
    pub held: HashMap<u64, String>,
    written: u64,
    failed: u64,
    any_waits: bool,
    /// A failure that each later line would meet too, and is given without being run.
    pub fatal: Option<Error>,
    /// Why the input or the output is of no more use.
    pub fault: Option<Error>,
}

impl<'a> Results<'a> {
    pub(super) fn new(mut output: Output, layout: Layout<'a>, unit: &'static str) -> Self {
        let fault = layout.header().and_then(|header| output.write_text(&header).err());
        Self {
            output,
            layout,
            unit,
            held: HashMap::new(),
            written: 0,
            failed: 0,
            any_waits: false,
            fatal: None,
            fault,
        }
    }

    pub(super) fn add(&mut self, (Place { position, number, echo }, result): Ended) {
        match &result {
            Ok(_) => {}
            Err(error) if error.is_waiting() => self.any_waits = true,
            Err(error) => {
                self.failed += 1;
                self.note_if_fatal(number, error);
            }
        }
        self.held.insert(position, self.layout.line(number, &echo, &result));
        while let Some(line) = self.held.remove(&self.written) {
            self.written += 1;
            if let Err(error) = self.output.write_text(&line) {
                self.fault.get_or_insert(error);
            }
        }
    }

    /// Whether the batch is not over, and only because a line waits.
    pub(super) fn is_waiting(&self) -> bool {
        self.any_waits && self.fatal.is_none() && self.fault.is_none()
    }

    fn note_if_fatal(&mut self, number: u64, error: &Error) {
        if error.stops_other_runs() {
            let (kind, unit) = (error.kind(), self.unit);
            let why = || format!("not run, because of {unit} {number}: {}", error.message());
            self.fatal.get_or_insert_with(|| Error::new(kind, why()));
        }
    }

    /// False if this is where the output turns out to be gone.
    pub(super) fn flush(&mut self) -> bool {
        if self.fault.is_some() {
            return true;
        }
        self.fault = self.output.flush().err();
        self.fault.is_none()
    }

    pub(super) fn finish(self, interrupted: bool) -> Result<()> {
        let error = match self.fault {
            Some(fault) => fault,
            None if interrupted => Error::interrupted(),
            None if self.failed == 0 => return self.output.commit_whole(),
            None => {
                let message = format!("{} of {} {}s failed", self.failed, self.written, self.unit);
                let error = Error::new(ErrorKind::Io, message);
                // A table says which of its rows failed, but must not cost the user an earlier one.
                if let Some(file) = self.output.new_file().filter(|_| self.layout.is_table()) {
                    self.output.commit_whole()?;
                    return Err(
                        error.with_hint(format!("see the `error` column of {}", file.display()))
                    );
                }
                error
            }
        };
        Err(match self.output.set_aside() {
            Ok(Some(file)) => {
                error.with_hint(format!("the lines of output are in {}", file.display()))
            }
            Ok(None) => error,
            Err(fault) => fault,
        })
    }
}
