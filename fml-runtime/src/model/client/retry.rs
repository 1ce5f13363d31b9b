//! The attempts at one request of one model: admission, time-outs and retries.

use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::{Asker, Client, DEFAULT_TIMEOUT, Listener, Notice, stopped};
use crate::model::ModelErrorKind::{RateLimited, Timeout};
use crate::model::pace::{Pace, Ticket};
use crate::model::provider::Progress;
use crate::model::queue::{Claim, Permit};
use crate::model::route::Target;
use crate::model::{ModelError, Request, Response, Usage};

/// With no time-out set: how long a reply that keeps growing may take.
const LONGEST_STREAM: Duration = Duration::from_secs(2 * 3600);
const FIRST_BACK_OFF: Duration = Duration::from_millis(500);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(30);
/// A server that asks for a longer wait is not having a transient fault.
const LONGEST_HINT: Duration = Duration::from_secs(120);

impl Client {
    /// Asks one model until it answers, its fault is not transient, or the retries run out.
    pub(super) async fn send_with_retries(
        &self,
        attempts: &mut Attempts<'_>,
        asker: Asker,
        total: &mut Usage,
        stop: &CancellationToken,
    ) -> Result<Response, ModelError> {
        let Attempts { target, request, listener, .. } = *attempts;
        target.pace.expect(asker.items / self.concurrency);
        let mut retries = 0;
        loop {
            self.check_budget()?;
            let admission = self.admit(&target.pace, self.claim(asker, retries), request.size());
            let (ticket, permits) = unless_stopped(stop, admission).await?;
            self.check_budget()?;
            listener(Notice::Sent);
            let answer = self.attempt(target, request, &mut attempts.progress).await;
            let usage = attempts.charge(matches!(answer, Ok(Some(_))));
            *total += usage;
            let readings = attempts.progress.readings.take();
            let error = match answer {
                Ok(response) => {
                    ticket.accepted(readings.as_deref(), usage);
                    match response {
                        Some(response) => return Ok(response),
                        None => continue,
                    }
                }
                Err(error) => error,
            };
            let wait = wait_before_retry(&error, retries);
            match wait {
                Some(wait) if error.kind() == RateLimited => {
                    ticket.refused(readings.as_deref(), error.retry_after(), wait);
                }
                _ => drop(ticket),
            }
            drop(permits);
            let Some(wait) = wait.filter(|_| retries < self.settings.retries) else {
                return Err(given_up(error, retries));
            };
            retries += 1;
            listener(Notice::Retry { cause: &error.with_model(&target.name), wait: Some(wait) });
            unless_stopped(stop, tokio::time::sleep(wait)).await?;
        }
    }

    fn claim(&self, asker: Asker, retries: u32) -> Claim {
        let scope = Arc::as_ptr(&self.account).addr() as u64;
        match asker.line {
            None => Claim { scope, run: asker.run, rank: 0 },
            Some(line) => {
                // Or the earliest line would spend all its retries on a window that is shut.
                let demotion = u64::from(retries.saturating_sub(1));
                let rank = line.saturating_add(demotion.saturating_mul(self.concurrency as u64));
                Claim { scope, run: 0, rank }
            }
        }
    }

    /// Waits for room. A model that is paused holds no place that another could use.
    async fn admit<'a>(
        &'a self,
        pace: &'a Pace,
        claim: Claim,
        size: usize,
    ) -> (Ticket<'a>, Vec<Permit<'a>>) {
        loop {
            pace.resumed().await;
            let mut permits = self.account.enter(claim).await;
            let _turn = pace.turn(claim, size).await;
            if pace.is_paused() {
                continue;
            }
            permits.push(self.pool.in_flight.acquire(claim).await);
            if let Some(ticket) = pace.start(size) {
                return (ticket, permits);
            }
        }
    }

    async fn attempt(
        &self,
        target: &Target,
        request: &Request,
        progress: &mut Progress<'_>,
    ) -> Result<Option<Response>, ModelError> {
        let default = if progress.max_wait.is_some() { LONGEST_STREAM } else { DEFAULT_TIMEOUT };
        let limit = self.settings.timeout.unwrap_or(default);
        // Boxed here, so that the many requests that are only waiting stay small.
        let answer = Box::pin(tokio::time::timeout(limit, target.attempt(request, progress))).await;
        answer.unwrap_or_else(|_| {
            let message = format!("timed out with no whole reply after {limit:?}");
            Err(ModelError::new(Timeout, message).with_hint("raise --timeout"))
        })
    }
}

/// The attempts at one request of one model.
pub(super) struct Attempts<'a> {
    pub client: &'a Client,
    pub target: &'a Target,
    pub request: &'a Request,
    pub listener: Listener<'a>,
    pub progress: Progress<'a>,
}

impl Attempts<'_> {
    /// Counts what the latest one used.
    fn charge(&mut self, answered: bool) -> Usage {
        let usage = self.progress.take_usage(self.request);
        self.client.charge(&self.target.name, (usage, 1.0), answered, self.listener);
        usage
    }
}

/// A stream that is dropped part of the way, as by a `@timeout`, has been paid for too.
impl Drop for Attempts<'_> {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.charge(false);
        }
    }
}

/// `None` if trying again is of no use. A server's hint can only lengthen the wait.
pub(crate) fn wait_before_retry(error: &ModelError, retries: u32) -> Option<Duration> {
    let hint = error.retry_after().unwrap_or_default();
    if !error.is_transient() || hint > LONGEST_HINT {
        return None;
    }
    let ceiling = FIRST_BACK_OFF.saturating_mul(1 << retries.min(16)).min(LONGEST_BACK_OFF);
    let back_off = ceiling.mul_f64(0.5 + fastrand::f64() / 2.0);
    Some(back_off.max(hint.mul_f64(1.0 + fastrand::f64() / 10.0)))
}

pub(super) fn given_up(error: ModelError, retries: u32) -> ModelError {
    match error.retry_after() {
        Some(hint) if hint > LONGEST_HINT => {
            error.map_message(|why| format!("{why} (it asks for a wait of {} s)", hint.as_secs()))
        }
        _ if retries == 0 => error,
        _ => error.map_message(|why| format!("{why} (after {} attempts)", u64::from(retries) + 1)),
    }
}

async fn unless_stopped<T>(
    stop: &CancellationToken,
    wait: impl Future<Output = T>,
) -> Result<T, ModelError> {
    stop.run_until_cancelled(wait).await.filter(|_| !stop.is_cancelled()).ok_or_else(stopped)
}
