//! `--worker`: polling a task queue, heartbeats, and what Temporal is told of a failed pass.

use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{Either, select};
use serde_json::json;
use temporalio_common::worker::WorkerDeploymentOptions;
use temporalio_sdk::activities::{ActivityContext, ActivityError, activities};
use temporalio_sdk::runtime::PollerBehavior;
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{ApplicationFailure, Runtime, Worker, WorkerOptions};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::messages::{Fault, Outcome, Pass, types_of};
use super::pass::{Attempt, PassError, Progress, Runner, Tune};
use super::server::Server;
use super::store_proxy::{self, Call, Reply, StoreProxy};
use super::workflow::Run;
use super::{data, registration};
use crate::durable::Seal;
use crate::error::tool::with_causes;
use crate::error::{Error, ErrorKind, Result};
use crate::journal::Place;
use crate::lock;
use crate::record::Failure;
use crate::runtime::JsonPlan;
use crate::store::Storage;

/// A cancellation comes as the answer to a heartbeat, so this is also how late it can be.
const HEARTBEAT: Duration = Duration::from_secs(2);
/// How long after SIGTERM runs may go on. Then they finish only what is in flight, and move on.
const GRACE: Duration = Duration::from_secs(10);
/// After so many transient failures the next is final. The pauses between them double from 2 s.
const MAX_TRANSIENT_FAILURES: u32 = 7;
/// How long a workflow's task waits for the worker that had the last one.
const STICKY_TIMEOUT: Duration = Duration::from_secs(2);
/// For workflow tasks, and for store requests.
const OTHER_SLOTS: usize = 64;
/// In characters. The store has the whole message.
const MAX_MESSAGE: usize = 4000;

/// Works until `drain` is cancelled and its runs have ended or been handed back.
pub(crate) async fn work(
    server: Server,
    plan: &JsonPlan,
    storage: &Storage,
    tune: Tune,
    drain: &CancellationToken,
) -> Result<()> {
    let (name, slots) = (plan.outline().name, plan.scope().client.concurrency());
    let plan = drain
        .run_until_cancelled(plan.prepared_for_store())
        .await
        .ok_or_else(Error::interrupted)??;
    let seal = Arc::new(Seal::load(&plan, storage).await?);
    let runner = Runner {
        types: types_of(&plan),
        plan,
        storage: storage.clone(),
        seal: Arc::clone(&seal),
        tune,
        notes: Arc::clone(&server.notes),
        places: Semaphore::new(slots),
    };
    registration::NAME.get_or_init(|| name);
    let tuner = TunerHolder::builder()
        .activity_task_slot_supplier(FixedSizeSlotSupplier::new(slots))
        .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(OTHER_SLOTS))
        .local_activity_task_slot_supplier(FixedSizeSlotSupplier::new(OTHER_SLOTS))
        .nexus_task_slot_supplier(FixedSizeSlotSupplier::new(1))
        .build();
    let options = WorkerOptions::new(&server.queue)
        .register_activities(Activities { runner })
        .register_workflow::<Run>()
        .and_then(|it| {
            it.register_workflow_with_factory(move || StoreProxy { seal: Some(Arc::clone(&seal)) })
        })
        .map_err(cannot_start)?
        .tuner(tuner)
        // Each poll that a paused worker has open can hold a task for a heartbeat's time-out.
        .activity_task_poller_behavior(PollerBehavior::SimpleMaximum(1))
        .workflow_task_poller_behavior(PollerBehavior::SimpleMaximum(4))
        .sticky_queue_schedule_to_start_timeout(STICKY_TIMEOUT)
        .max_heartbeat_throttle_interval(HEARTBEAT)
        .graceful_shutdown_period(GRACE)
        .deployment_options(WorkerDeploymentOptions::from_build_id(format!(
            "fml-{}",
            env!("CARGO_PKG_VERSION")
        )))
        .build();
    let threads = Runtime::from_current_tokio(Default::default()).map_err(cannot_start)?;
    let mut worker = Worker::new(&threads, server.client, options).map_err(cannot_start)?;
    (server.notes)(&format!("working on the task queue `{}`", server.queue), false);
    let shut_down = worker.shutdown_handle();
    let mut working = pin!(worker.run());
    let ended = match drain.run_until_cancelled(&mut working).await {
        Some(ended) => ended,
        None => {
            shut_down();
            working.await
        }
    };
    ended.map_err(|error| {
        Error::new(ErrorKind::Io, format!("the worker failed: {}", with_causes(&error)))
    })
}

fn cannot_start(error: impl std::error::Error + 'static) -> Error {
    Error::configuration(format!("the worker cannot start: {}", with_causes(&error)))
}

pub struct Activities {
    runner: Runner,
}

#[activities]
impl Activities {
    #[activity(name = "fml-pass")]
    pub async fn pass(
        self: Arc<Self>,
        context: ActivityContext,
        pass: Pass,
    ) -> Result<Outcome, ActivityError> {
        let info = context.info();
        let progress: Progress =
            context.heartbeat_details().deserialize().ok().flatten().unwrap_or_default();
        let attempt = Attempt {
            id: info.workflow_id.clone().unwrap_or_default(),
            workflow_type: info.workflow_type.clone().unwrap_or_default(),
            pass,
            is_retry: info.attempt > 1,
            is_last: progress.transient_failures >= MAX_TRANSIENT_FAILURES,
            stop: CancellationToken::new(),
            progress: Arc::new(progress.into()),
        };
        // Temporal would try a panic again for good.
        let running = AssertUnwindSafe(self.runner.run(&attempt)).catch_unwind();
        let failed_pass = match select(Box::pin(running), pin!(beat(&context, &attempt))).await {
            Either::Left((Ok(Ok(outcome)), _)) => return Ok(outcome),
            Either::Left((Ok(Err(failed_pass)), _)) | Either::Right((failed_pass, _)) => {
                failed_pass
            }
            Either::Left((Err(_), _)) => {
                PassError::Transient(Error::new(ErrorKind::Io, "the worker panicked"))
            }
        };
        let transient_failures = progress
            .transient_failures
            .saturating_add(matches!(failed_pass, PassError::Transient(_)).into());
        drop(context.record_heartbeat(Progress { transient_failures, ..progress }).await);
        let (error, failure) = match &failed_pass {
            PassError::CutOff(error) => (error, retry(error, Duration::from_millis(10))),
            // Only a provider or a tool needs time to recover.
            PassError::Transient(error) if !attempt.is_last => match error.kind() {
                ErrorKind::Configuration | ErrorKind::Journal => {
                    (error, retry(error, Duration::from_secs(1)))
                }
                _ => (error, retry(error, Duration::from_secs(1 << transient_failures))),
            },
            PassError::Transient(error) | PassError::Refused(error) => {
                (error, failure(error, false))
            }
            PassError::Recorded(error) => (error, failure(error, true)),
        };
        let fate = if failure.is_non_retryable() { "failed" } else { "is handed back" };
        (self.runner.notes)(
            &format!("the run `{}` {fate}: {}", attempt.id, error.headline()),
            false,
        );
        Err(ActivityError::application(failure))
    }

    #[activity(name = "fml-store-request")]
    pub async fn store_request(
        self: Arc<Self>,
        context: ActivityContext,
        call: Call,
    ) -> Result<Reply, ActivityError> {
        let attending = async {
            let run = Place::of_run(&self.runner.storage, &call.id)?;
            data::fit(&run, store_proxy::perform(&run, call.request).await?).await
        };
        match select(Box::pin(attending), pin!(context.cancelled())).await {
            Either::Left((reply, _)) => Ok(Reply(reply.map_err(|error| error.failure().clone()))),
            Either::Right(_) => {
                Err(ActivityError::application(retry(&Error::interrupted(), HEARTBEAT)))
            }
        }
    }
}

/// Sends heartbeats for good, and passes a cancellation on.
async fn beat(context: &ActivityContext, attempt: &Attempt) -> PassError {
    loop {
        if context.is_cancelled() {
            attempt.stop.cancel();
            tokio::time::sleep(HEARTBEAT).await;
        } else if tokio::time::timeout(HEARTBEAT, context.cancelled()).await.is_ok() {
            continue;
        }
        let progress = *lock(&attempt.progress);
        drop(context.record_heartbeat(progress).await);
    }
}

/// One that Temporal does not retry.
pub(super) fn failure(error: &Error, is_recorded: bool) -> ApplicationFailure {
    describe(error, is_recorded, None)
}

fn retry(error: &Error, pause: Duration) -> ApplicationFailure {
    describe(error, false, Some(pause))
}

fn describe(error: &Error, is_recorded: bool, pause: Option<Duration>) -> ApplicationFailure {
    let message = format!("{:.MAX_MESSAGE$}", error.message());
    let fault =
        Fault { error: Failure { message, reply: None, ..error.failure().clone() }, is_recorded };
    ApplicationFailure::builder(format!("{:.MAX_MESSAGE$}", error.headline().to_string()))
        .type_name(json!(error.kind()).as_str().unwrap_or_default().to_owned())
        .non_retryable(pause.is_none())
        .maybe_next_retry_delay(pause)
        .details(fault)
        .build()
}
