//! `--batch`: a run for each line of a file, and a line of output for each, in order.

mod layout;
mod lines;
mod source;

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use self::layout::Layout;
use self::lines::Lines;
use self::source::Line;
pub(super) use self::source::Source;
use super::output::Output;
use super::{Program, sheet};
use crate::effect::RunOptions;
use crate::error::{Error, ErrorKind, Result};
use crate::journal::{Batch, Origin};

/// For each run at once, how many finished lines may wait behind a slow one.
const HELD_BACK: usize = 64;

/// `shared` are the parameters of the command line.
pub(super) async fn run(
    program: &Program<'_>,
    shared: &Map<String, Value>,
    source: &Source,
    output: Output,
) -> Result<()> {
    let (plan, batch) = (&program.plan, &Batch::default());
    let mut lines = Lines::open(source)?;
    if plan.scope().expects_lines() {
        let expect = |line: Line| {
            drop(
                line.split()
                    .0
                    .and_then(|it| program.merged(shared, it))
                    .map(|it| plan.expect_line(batch, it)),
            )
        };
        program.stop.run_until_cancelled(lines.preview(expect)).await;
    }
    // So many runs at once keep the models busy.
    let width = plan.scope().client.concurrency();
    let schema = plan.output_schema();
    let layout = Layout::new(plan, source, &schema, sheet::writer(program.flags.output()));
    let mut results = Results::new(output, layout, if source.is_table() { "row" } else { "line" });
    let (mut running, mut started) = (FuturesUnordered::new(), 0);
    let (mut stopped, mut is_reading) = (pin!(program.stop.cancelled()), true);
    poll_fn(|context| {
        loop {
            is_reading = is_reading
                && results.fault.is_none()
                && stopped.as_mut().poll(context).is_pending();
            while is_reading && running.len() < width && results.held.len() / HELD_BACK < width {
                match lines.poll_next(context) {
                    Poll::Ready(Some(Ok(line))) => {
                        let (number, (own, cells)) = (line.number(), line.split());
                        let echo = results.layout.echo(own.as_ref().ok(), cells);
                        let params = results
                            .fatal
                            .clone()
                            .map_or(own, Err)
                            .and_then(|it| program.merged(shared, it));
                        let place = Place { position: started, number, echo };
                        running.push(run_line(program, batch, place, params));
                        started += 1;
                    }
                    Poll::Ready(end) => {
                        is_reading = false;
                        results.fault = end.and_then(Result::err);
                    }
                    Poll::Pending => break,
                }
            }
            match running.poll_next_unpin(context) {
                Poll::Ready(Some(ended)) => results.add(ended),
                Poll::Ready(None) if !is_reading => return Poll::Ready(()),
                // Whoever reads the output gets each line as soon as there is nothing else to do.
                Poll::Ready(None) | Poll::Pending if results.flush() => return Poll::Pending,
                Poll::Ready(None) | Poll::Pending => {}
            }
        }
    })
    .await;
    results.finish(program.stop.is_cancelled())
}

async fn run_line(
    program: &Program<'_>,
    batch: &Batch,
    place: Place,
    params: Result<Value>,
) -> Ended {
    let origin = Origin::Line(place.number, batch.clone());
    let result = match params {
        Ok(params) => program.plan.run(params, RunOptions { origin, ..<_>::default() }).await,
        Err(error) => Err(error),
    };
    program.progress.line_ended(place.number, result.as_ref().err());
    program.events.inspect(|events| events.line_ended(place.number, &result));
    (place, result)
}

/// Which line a run is of.
struct Place {
    /// Among the lines that are not blank, from 0.
    position: u64,
    number: u64,
    /// What the output repeats of it.
    echo: Vec<Value>,
}

type Ended = (Place, Result<Box<RawValue>>);

/// Puts the results back in order.
struct Results<'a> {
    output: Output,
    layout: Layout<'a>,
    /// What the input is made of: lines or rows.
    unit: &'static str,
    held: BTreeMap<u64, String>,
    written: u64,
    failed: u64,
    /// A failure that each later line would meet too, and is given without being run.
    fatal: Option<Error>,
    /// Why the input or the output is of no more use.
    fault: Option<Error>,
}

impl<'a> Results<'a> {
    fn new(mut output: Output, layout: Layout<'a>, unit: &'static str) -> Self {
        let fault = layout.header().and_then(|header| output.write_text(&header).err());
        Self {
            output,
            layout,
            unit,
            held: BTreeMap::new(),
            written: 0,
            failed: 0,
            fatal: None,
            fault,
        }
    }

    fn add(&mut self, (Place { position, number, echo }, result): Ended) {
        if let Err(error) = &result {
            self.failed += 1;
            self.note_if_fatal(number, error);
        }
        self.held.insert(position, self.layout.line(number, &echo, &result));
        while let Some(line) = self.held.remove(&self.written) {
            self.written += 1;
            if let Err(error) = self.output.write_text(&line) {
                self.fault.get_or_insert(error);
            }
        }
    }

    fn note_if_fatal(&mut self, number: u64, error: &Error) {
        let kind = error.kind();
        if matches!(kind, ErrorKind::Credentials | ErrorKind::Budget | ErrorKind::Journal) {
            let unit = self.unit;
            let why = || format!("not run, because of {unit} {number}: {}", error.message());
            self.fatal.get_or_insert_with(|| Error::new(kind, why()));
        }
    }

    /// False if this is where the output turns out to be gone.
    fn flush(&mut self) -> bool {
        if self.fault.is_some() {
            return true;
        }
        self.fault = self.output.flush().err();
        self.fault.is_none()
    }

    fn finish(self, interrupted: bool) -> Result<()> {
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
