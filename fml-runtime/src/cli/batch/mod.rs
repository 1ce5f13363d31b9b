//! `--batch`: a run for each line of a file, and a line of output for each, in order.

mod layout;
mod lines;
mod results;
mod source;
#[cfg(feature = "temporal")]
mod workers;

use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use self::layout::Layout;
use self::lines::Lines;
use self::results::Results;
use self::source::Line;
pub(super) use self::source::Source;
#[cfg(feature = "temporal")]
pub(super) use self::workers::run_on_workers;
use super::output::Output;
use super::{Program, sheet};
use crate::effect::RunOptions;
use crate::error::{Error, Result};
use crate::journal::{Batch, Origin};

/// For each run at once, how many finished lines may wait behind a slow one.
const HELD_BACK: usize = 64;

/// `shared` are the parameters of the command line.
pub(super) async fn run(
    program: &Program<'_>,
    shared: &Map<String, Value>,
    source: &Source,
    mut output: Output,
) -> Result<()> {
    let (plan, schema, mut is_later_pass) = (&program.plan, program.plan.output_schema(), false);
    let can_wait = program.may_resume || plan.outline().can_wait();
    loop {
        // A batch that ends up waiting prints nothing.
        if can_wait {
            output.hold_back();
        }
        let layout = Layout::new(plan, source, &schema, sheet::writer(program.flags.output()));
        let mut results =
            Results::new(output, layout, if source.is_table() { "row" } else { "line" });
        pass(program, shared, source, (&Batch::new(can_wait), is_later_pass), &mut results).await?;
        if !results.is_waiting() || program.stop.is_cancelled() {
            return results.finish(program.stop.is_cancelled());
        }
        if !program.resume().await? {
            return Err(Error::waiting());
        }
        (output, is_later_pass) = (results.output, true);
    }
}

/// Runs every line as far as it can go.
async fn pass(
    program: &Program<'_>,
    shared: &Map<String, Value>,
    source: &Source,
    (batch, is_later_pass): (&Batch, bool),
    results: &mut Results<'_>,
) -> Result<()> {
    let plan = &program.plan;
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
                        let origin = Origin::Line(number, batch.clone());
                        let options = RunOptions { origin, is_later_pass, ..RunOptions::default() };
                        running.push(run_line(program, options, place, params));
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
    Ok(())
}

async fn run_line(
    program: &Program<'_>,
    options: RunOptions,
    place: Place,
    params: Result<Value>,
) -> Ended {
    let result = match params {
        Ok(params) => program.plan.run(params, options).await,
        Err(error) => Err(error),
    };
    let is_news = !result.as_ref().is_err_and(Error::is_waiting)
        && (!program.may_resume || program.ended_lines.borrow_mut().insert(place.number));
    program.progress.line_ended(place.number, result.as_ref().err(), is_news);
    program.events.filter(|_| is_news).inspect(|events| events.line_ended(place.number, &result));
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
