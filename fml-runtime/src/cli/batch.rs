//! `--batch`: a run for each line of a file, and a line of output for each, in order.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::io;
use std::pin::pin;
use std::task::Poll;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::lines::Lines;
use super::output::Output;
use super::{Program, input};
use crate::effect::RunOptions;
use crate::error::{Error, ErrorKind, Result};
use crate::journal::{Batch, Origin};

/// For each run at once, how many finished lines may wait behind a slow one.
const HELD_BACK: usize = 64;

/// A line's own parameters win over `shared`, which are those of the command line.
pub(super) async fn run(
    program: &Program<'_>,
    shared: &Map<String, Value>,
    mut lines: Lines,
    output: Output,
) -> Result<()> {
    let (plan, batch) = (&program.plan, &Batch::default());
    if plan.scope().expects_lines() {
        let expect = |line| drop(parameters(shared, line).map(|it| plan.expect_line(batch, it)));
        program.stop.run_until_cancelled(lines.preview(expect)).await;
    }
    // So many runs at once keep the models busy.
    let width = plan.scope().client.concurrency();
    let mut results = Results::new(output);
    let (mut running, mut started) = (FuturesUnordered::new(), 0);
    let (mut stopped, mut is_reading) = (pin!(program.stop.cancelled()), true);
    poll_fn(|context| {
        loop {
            is_reading = is_reading
                && results.fault.is_none()
                && stopped.as_mut().poll(context).is_pending();
            while is_reading && running.len() < width && results.held.len() / HELD_BACK < width {
                match lines.poll_next(context) {
                    Poll::Ready(Some(Ok((number, line)))) => {
                        let params =
                            results.fatal.clone().map_or_else(|| parameters(shared, line), Err);
                        running.push(run_line(program, batch, started, number, params));
                        started += 1;
                    }
                    Poll::Ready(end) => {
                        is_reading = false;
                        results.fault = end.and_then(Result::err).map(unreadable);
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

fn parameters(shared: &Map<String, Value>, line: Vec<u8>) -> Result<Value> {
    let own = input::parse_object(line).map_err(|why| {
        Error::new(
            ErrorKind::Parameters,
            format!("the line {}", why.replace(" line 1 column", " column")),
        )
    });
    let mut params = shared.clone();
    params.extend(own?);
    Ok(params.into())
}

fn unreadable(error: io::Error) -> Error {
    Error::new(ErrorKind::Io, format!("--batch: the input cannot be read: {error}"))
}

async fn run_line(
    program: &Program<'_>,
    batch: &Batch,
    position: u64,
    number: u64,
    params: Result<Value>,
) -> Ended {
    let options = RunOptions { origin: Origin::Line(number, batch.clone()), ..<_>::default() };
    let result = match params {
        Ok(params) => program.plan.run(params, options).await,
        Err(error) => Err(error),
    };
    program.progress.line_ended(number, result.as_ref().err());
    Ended { position, number, result }
}

struct Ended {
    /// Among the lines that are not blank, from 0.
    position: u64,
    number: u64,
    result: Result<Box<RawValue>>,
}

/// Puts the results back in order.
struct Results {
    output: Output,
    held: BTreeMap<u64, String>,
    written: u64,
    failed: u64,
    /// A failure that each later line would meet too, and is given without being run.
    fatal: Option<Error>,
    /// Why the input or the output is of no more use.
    fault: Option<Error>,
}

impl Results {
    fn new(output: Output) -> Self {
        Self { output, held: BTreeMap::new(), written: 0, failed: 0, fatal: None, fault: None }
    }

    fn add(&mut self, Ended { position, number, result }: Ended) {
        let line = match result {
            Ok(output) => format!("{{\"line\":{number},\"output\":{output}}}"),
            Err(error) => {
                self.failed += 1;
                self.note_if_fatal(number, &error);
                let mut line = json!({ "line": number, "error": error });
                if !error.outputs().is_empty() {
                    line["error"]["outputs"] = error.outputs().clone().into();
                }
                line.to_string()
            }
        };
        self.held.insert(position, line);
        while let Some(line) = self.held.remove(&self.written) {
            self.written += 1;
            if let Err(error) = self.output.write(&line) {
                self.fault.get_or_insert(error);
            }
        }
    }

    fn note_if_fatal(&mut self, number: u64, error: &Error) {
        let kind = error.kind();
        if matches!(kind, ErrorKind::Credentials | ErrorKind::Budget | ErrorKind::Journal) {
            let why = || format!("not run, because of line {number}: {}", error.message());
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
            None => Error::new(
                ErrorKind::Io,
                format!("{} of {} lines failed", self.failed, self.written),
            ),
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
