//! A batch whose lines are run by workers.

use std::collections::HashMap;
use std::future::poll_fn;

use serde_json::{Map, Value};

use super::layout::Layout;
use super::lines::Lines;
use super::results::Results;
use super::{Place, Source};
use crate::cli::output::Output;
use crate::cli::{Program, sheet};
use crate::error::Result;
use crate::temporal::{Client, Job};

/// How many slices' results are fetched at a time.
const FETCHED: usize = 32;

pub(in crate::cli) async fn run_on_workers(
    program: &Program<'_>,
    client: &Client,
    shared: &Map<String, Value>,
    source: &Source,
    output: Output,
) -> Result<()> {
    let (plan, schema) = (&program.plan, program.plan.output_schema());
    let layout = Layout::new(plan, source, &schema, sheet::writer(program.flags.output()));
    let (mut lines, mut places, mut sent) = (Lines::open(source)?, Vec::new(), Vec::new());
    while let Some(line) = poll_fn(|context| lines.poll_next(context)).await.transpose()? {
        let (number, (own, cells)) = (line.number(), line.split());
        let echo = layout.echo(own.as_ref().ok(), cells);
        let params = own.and_then(|own| program.sendable(program.merged(shared, own)?));
        let secrets = params.as_ref().map(|params| plan.secrets(params)).map_err(Clone::clone);
        sent.push(params.ok().map(|params| (number, params)));
        places.push((Place { position: places.len() as u64, number, echo }, secrets));
    }
    if sent.iter().any(Option::is_some) {
        program.follow(client, Job::Batch(sent)).await?;
    }

    let mut results = Results::new(output, layout, if source.is_table() { "row" } else { "line" });
    let (slices, mut fetched) = (client.slices().unwrap_or(0), HashMap::new());
    let mut firsts = (0..slices).step_by(FETCHED);
    for (place, secrets) in places {
        let line = Some(place.number);
        while secrets.is_ok() && !fetched.contains_key(&line) {
            let first = firsts.next().ok_or_else(|| client.lacks_results())?;
            let more = program.fetch(client, Some(first..slices.min(first + FETCHED))).await?;
            fetched.extend(more.into_iter().map(|result| (result.line, result)));
        }
        let result = secrets.and_then(|secrets| {
            program.restore(fetched.remove(&line).ok_or_else(|| client.lacks_results())?, &secrets)
        });
        program.progress.line_ended(place.number, result.as_ref().err(), true);
        program.events.inspect(|events| events.line_ended(place.number, &result));
        results.add((place, result));
    }
    results.finish(false)
}
