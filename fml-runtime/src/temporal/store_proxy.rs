//! What a client needs of the store. Without `--store` it has a worker do it, in a workflow for each
//! request, so that no one history holds more than a payload.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use temporalio_sdk::{LocalActivityOptions, WorkflowContext, WorkflowContextView, WorkflowResult};
use temporalio_workflow::{workflow, workflow_methods};

use super::data;
use super::messages::{UNBOUNDED, question_of, split_id};
use super::worker::Activities;
use crate::durable::Seal;
use crate::effect::question::{add_answers, check_answers};
use crate::error::{Error, ErrorKind, Result};
use crate::journal::Place;
use crate::record::stored::{RunEnd, RunResult, RunState};
use crate::record::{Address, Entry, Failure, Usage};

/// Of one attempt, which may be waiting for the store or for a writer.
const TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Serialize, Deserialize)]
pub struct Call {
    /// The run's id.
    pub(super) id: String,
    pub(super) request: StoreRequest,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum StoreRequest {
    /// Does nothing; it starts a workflow that the client can query.
    Nothing,
    Put {
        data: String,
        first: u64,
        base64: String,
    },
    Get {
        data: String,
        bytes: Range<u64>,
    },
    Answer(Map<String, Value>),
    /// For a batch these name slices.
    Pending(Option<Range<usize>>),
    Results(Option<Range<usize>>),
}

#[derive(Serialize, Deserialize)]
pub struct Reply(pub(super) Result<Value, Failure>);

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Results {
    pub results: Vec<RunResult>,
    pub spent: Vec<Spent>,
}

/// A request that was paid for.
#[derive(Serialize, Deserialize)]
pub(crate) struct Spent {
    pub at: Address,
    pub model: String,
    pub usage: Usage,
    pub cost: Option<f64>,
}

#[workflow]
#[derive(Default)]
pub struct StoreProxy {
    pub(super) seal: Option<Arc<Seal>>,
}

#[workflow_methods]
impl StoreProxy {
    #[run(name = "fml-store")]
    pub async fn run(context: &mut WorkflowContext<Self>, call: Call) -> WorkflowResult<Reply> {
        Ok(context.execute_local_activity(Activities::store_request, call, options()).await?)
    }

    /// A query is in no history, so it is how a secret reaches a worker. It only ever seals.
    #[query]
    pub fn seal(
        &self,
        _: &WorkflowContextView,
        input: (String, Vec<(String, Value)>),
    ) -> Vec<Value> {
        let (id, secrets) = input;
        let seal =
            |(name, value): &(String, Value)| Some(self.seal.as_ref()?.seal(&id, name, value));
        secrets.iter().filter_map(seal).collect()
    }
}

pub(super) fn options() -> LocalActivityOptions {
    // Unless it is told otherwise, the SDK gives up after 100 s in all.
    let options = LocalActivityOptions::builder().schedule_to_close_timeout(UNBOUNDED);
    options.start_to_close_timeout(TIMEOUT).build()
}

pub(super) async fn perform(run: &Place, request: StoreRequest) -> Result<Value> {
    match request {
        StoreRequest::Nothing => Ok(Value::Null),
        StoreRequest::Put { data, first, base64 } => {
            let bytes = BASE64_STANDARD.decode(base64).map_err(data::garbled)?;
            data::put(run, &data, first, &bytes).await.map(|()| Value::Null)
        }
        StoreRequest::Get { data, bytes } => {
            Ok(BASE64_STANDARD.encode(data::get(run, &data, bytes).await?).into())
        }
        StoreRequest::Answer(answers) => answer(run, answers).await.map(|()| Value::Null),
        StoreRequest::Pending(slices) => {
            let mut questions = Vec::new();
            for slice in each(slices) {
                let Some(journal) = place(run, slice).read().await? else { continue };
                questions.extend(journal.pending()?.into_iter().map(|it| question_of(slice, it)));
            }
            Ok(json!(questions))
        }
        StoreRequest::Results(slices) => {
            let mut results = Results::default();
            for slice in each(slices) {
                results.add(&place(run, slice)).await?;
            }
            Ok(json!(results))
        }
    }
}

pub(super) fn place(run: &Place, slice: Option<usize>) -> Place {
    slice.map_or_else(|| run.clone(), |number| run.of_slice(number))
}

fn each(slices: Option<Range<usize>>) -> Vec<Option<usize>> {
    slices.map_or(vec![None], |slices| slices.map(Some).collect())
}

/// Journals all of the answers, or if one is wrong, none.
async fn answer(run: &Place, answers: Map<String, Value>) -> Result<()> {
    let mut by_slice: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (id, value) in answers {
        let (slice, own) = split_id(&id);
        by_slice.entry(slice).or_default().push((own.to_owned(), value));
    }
    let mut news = Vec::new();
    for (slice, answers) in by_slice {
        let journal = place(run, slice).read().await?.ok_or_else(|| {
            let message = format!("the run `{}` has no question `{}`", run.id, answers[0].0);
            Error::new(ErrorKind::Parameters, message)
                .with_hint("--pending lists what is waited for")
        })?;
        check_answers(&journal, answers.clone())?;
        if answers.iter().any(|(id, _)| journal.answer_to(id).is_none()) {
            news.push((slice, answers));
        }
    }
    for (slice, answers) in news {
        let journal = place(run, slice).open_in_turn(true).await?;
        let added = add_answers(&journal, answers).and(journal.commit().await);
        journal.close().await;
        added?;
    }
    Ok(())
}

impl Results {
    async fn add(&mut self, place: &Place) -> Result<()> {
        let (parts, mut last) = (place.read_checked_parts().await?, None);
        let lines = parts.iter().flat_map(|part| part.split(|byte| *byte == b'\n'));
        for entry in lines.filter_map(|line| Entry::parse(line).ok()) {
            match entry {
                Entry::End(end) => last = Some(end),
                Entry::Attempt(it) => self.spent.push(Spent {
                    at: it.at,
                    model: it.model,
                    usage: it.usage,
                    cost: it.cost,
                }),
                Entry::Effect(it) => {
                    let paid = it.model.zip(it.usage);
                    self.spent.extend(paid.map(|(model, usage)| Spent {
                        at: it.at,
                        model,
                        usage,
                        cost: it.cost,
                    }));
                }
                _ => {}
            }
        }
        let RunEnd { results, .. } = last
            .filter(|end| end.state != RunState::Waiting)
            .ok_or_else(|| data::missing(place))?;
        self.results.extend(results);
        Ok(())
    }
}
