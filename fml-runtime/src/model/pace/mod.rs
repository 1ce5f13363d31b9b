//! When a request may go to one model under one credential: at once, until the provider's headers
//! or refusals show a limit.

mod meter;
mod probe;
#[cfg(test)]
mod tests;

use std::sync::Mutex;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

use self::meter::Meter;
pub(super) use self::meter::{Reading, Readings, Resource};
use self::probe::Probe;
use super::Usage;
use super::queue::{Claim, FairSemaphore, Permit};
use crate::lock;

/// Until a server has answered, requests go in waves of this many, so that a gateway nearby has time
/// to refuse one before all have gone.
const WAVE: u64 = 16;
/// The seconds after the first wave, for each time that the work fills the concurrency limit, so that
/// they are a small part of it. After the second wave it is half of that, and so on.
const WAVE_GAP: f64 = 0.0015;
/// The least and the most.
const WAVE_GAPS: (f64, f64) = (0.006, 0.25);
/// Requests that go within this time of one another may arrive in any order.
const BURST: Duration = Duration::from_millis(4);
/// Limits are stated by the minute, so no estimate holds a request back for longer.
const MINUTE: Duration = Duration::from_secs(60);
/// A server that refuses everything for this long may be counting the requests in flight.
const LONG_BLOCKADE: Duration = Duration::from_secs(2);

pub(super) struct Pace {
    /// Its holder is the next to go.
    turnstile: FairSemaphore,
    /// Tells the holder that a request has ended.
    news: Notify,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The gap after the first wave, while the server has still to be heard from.
    wave_gap: Option<f64>,
    latest: Option<Sent>,
    in_flight: usize,
    paused_until: Option<Instant>,
    /// How many requests were in flight at a long blockade, and how many may be now.
    width: Option<(usize, f64)>,
    refusals: Option<Refusals>,
    probe: Option<Probe>,
    /// By [`Resource`].
    meters: [Option<Meter>; Resource::ALL.len()],
}

/// A request, among all that were sent.
#[derive(Debug, Clone, Copy)]
struct Sent {
    at: Instant,
    /// From 1.
    number: u64,
    /// A rough count of its tokens.
    size: f64,
    /// The size of all requests up to and including it.
    total_size: f64,
    burst: Burst,
}

/// Requests that went at about one time.
#[derive(Debug, Clone, Copy)]
struct Burst {
    at: Instant,
    /// The number of its first.
    first: u64,
    /// The size of all requests before it.
    total_size: f64,
}

/// The latest run of refusals with no accepted request between them.
#[derive(Clone, Copy)]
struct Refusals {
    since: Instant,
    /// The number of the last.
    last: u64,
    /// The number of the last request that went before the first refusal was known.
    unwarned: u64,
    is_long: bool,
}

/// A request in flight.
pub(super) struct Ticket<'a> {
    pace: &'a Pace,
    sent: Sent,
}

impl Pace {
    /// To a remote server, requests go in waves until the first reply.
    pub(super) fn new(is_remote: bool) -> Self {
        let state =
            Mutex::new(State { wave_gap: is_remote.then_some(WAVE_GAPS.0), ..State::default() });
        Self { turnstile: FairSemaphore::new(1), news: Notify::new(), state }
    }

    /// Notes work that will fill the concurrency limit this many times.
    pub(super) fn expect(&self, rounds: usize) {
        if let Some(gap) = &mut lock(&self.state).wave_gap {
            *gap = gap.max(WAVE_GAP * rounds as f64).min(WAVE_GAPS.1);
        }
    }

    /// Waits out a pause that the server asked for.
    pub(super) async fn resumed(&self) {
        while let Some(end) = self.paused_until() {
            tokio::time::sleep_until(end).await;
        }
    }

    pub(super) fn is_paused(&self) -> bool {
        self.paused_until().is_some()
    }

    fn paused_until(&self) -> Option<Instant> {
        lock(&self.state).paused_until.filter(|end| *end > Instant::now())
    }

    /// Waits until a request of this size may go, or a pause begins. Others wait while the permit
    /// is held; there is none if nobody had to wait.
    pub(super) async fn turn(&self, claim: Claim, size: usize) -> Option<Permit<'_>> {
        let delay = || lock(&self.state).delay(Instant::now(), size as f64);
        if self.turnstile.has_room() && delay().is_none() {
            return None;
        }
        let permit = self.turnstile.acquire(claim).await;
        loop {
            let news = self.news.notified();
            match delay() {
                Some(end) if !self.is_paused() => drop(timeout_at(end, news).await),
                _ => return Some(permit),
            }
        }
    }

    /// `None` if it is not time after all.
    pub(super) fn start(&self, size: usize) -> Option<Ticket<'_>> {
        let (mut state, now, size) = (lock(&self.state), Instant::now(), size as f64);
        let is_time = state.delay(now, size).is_none();
        is_time.then(|| Ticket { pace: self, sent: state.send(now, size) })
    }
}

impl State {
    /// Until when a request of this size has to wait, unless there is news.
    fn delay(&self, now: Instant, size: f64) -> Option<Instant> {
        let latest = self.latest?;
        let ends = [
            self.paused_until,
            (self.wave_gap.filter(|_| latest.number % WAVE == 0))
                .map(|gap| latest.at + seconds(gap / (latest.number / WAVE) as f64)),
            self.width.filter(|it| self.in_flight >= it.1 as usize).map(|_| now + MINUTE),
        ];
        let refills = self.meters.iter().flatten().filter_map(|meter| meter.next(latest, size));
        let estimates = refills.chain(self.probe.as_ref().map(Probe::next));
        let estimate = estimates.max().map(|end| end.min(latest.at + MINUTE));
        ends.into_iter().flatten().chain(estimate).max().filter(|end| *end > now)
    }

    fn send(&mut self, at: Instant, size: f64) -> Sent {
        if self.in_flight == 0 && self.latest.is_some_and(|latest| at > latest.at + 2 * MINUTE) {
            (self.probe, self.refusals, self.width) = (None, None, None);
        }
        let (before, total_size) = self.latest.map_or((0, 0.0), |it| (it.number, it.total_size));
        let burst = self.latest.map(|latest| latest.burst).filter(|burst| at < burst.at + BURST);
        let burst = burst.unwrap_or(Burst { at, first: before + 1, total_size });
        let sent = Sent { at, number: before + 1, size, total_size: total_size + size, burst };
        (self.latest, self.in_flight) = (Some(sent), self.in_flight + 1);
        self.probe.iter_mut().for_each(|probe| probe.send(sent));
        self.meters.iter_mut().flatten().for_each(|meter| meter.send(sent));
        sent
    }

    /// Says whether the request went after an earlier refusal, with nothing accepted in between.
    fn count_refusal(&mut self, sent: Sent, latest: Sent, now: Instant) -> bool {
        let earlier = self.refusals.filter(|it| sent.number <= it.last.max(it.unwarned) + 1);
        let first = Refusals { since: now, last: 0, unwarned: latest.number, is_long: false };
        let earlier = earlier.unwrap_or(first);
        let is_long = now > earlier.since + LONG_BLOCKADE;
        self.refusals = Some(Refusals { last: earlier.last.max(sent.number), is_long, ..earlier });
        let others = self.in_flight - 1;
        // A refusal with fewer in flight than at the blockade shows that their number was not why.
        let is_full = match self.width {
            Some((at_blockade, _)) => others >= at_blockade,
            None => is_long && !earlier.is_long && others > 0,
        };
        self.width = is_full.then_some((others, others as f64));
        sent.number > earlier.unwarned
    }

    /// `usage` is `None` for a refusal. Says whether some limit had no room for the request.
    fn read(&mut self, sent: Sent, readings: Option<&Readings>, usage: Option<Usage>) -> bool {
        let mut is_spent = false;
        for (resource, meter) in Resource::ALL.into_iter().zip(&mut self.meters) {
            let Some(reading) = readings.and_then(|all| all[resource as usize].as_ref()) else {
                // A limit that is no longer stated could never be corrected.
                meter.take_if(|_| usage.is_some());
                continue;
            };
            let meter =
                meter.get_or_insert_with(|| Meter::new(resource, sent, reading, usage.is_none()));
            meter.read(sent, reading, usage);
            if let Some(last) = self.latest.filter(|_| self.in_flight == 1) {
                meter.settle(last);
            }
            is_spent |= meter.lacks_room(sent, reading);
        }
        is_spent
    }
}

impl Ticket<'_> {
    pub(super) fn accepted(self, readings: Option<&Readings>, usage: Usage) {
        let mut state = lock(&self.pace.state);
        state.width.iter_mut().for_each(|(_, width)| *width += 1.0 / *width);
        state.read(self.sent, readings, Some(usage));
    }

    /// `hint` is the wait that the server asked for, and `back_off` the one that this request takes.
    pub(super) fn refused(
        self,
        readings: Option<&Readings>,
        hint: Option<Duration>,
        back_off: Duration,
    ) {
        let (mut state, sent, now) = (lock(&self.pace.state), self.sent, Instant::now());
        let (is_first, latest) = (state.refusals.is_none(), state.latest.unwrap_or(sent));
        let is_repeat = state.count_refusal(sent, latest, now);

        // A lone refusal is the price of looking for the limit, and its hint is often rounded up
        // to many times the gap between two requests.
        let is_paused = state.paused_until.is_some_and(|end| end > now);
        if let Some(hint) = hint.filter(|_| is_first || is_repeat || is_paused) {
            state.paused_until = state.paused_until.max(Some(now + hint));
        }
        let is_explained = state.read(sent, readings, None);
        let resume = state.paused_until;
        match &mut state.probe {
            Some(probe) => probe.refused(sent, latest, back_off, resume),
            None if is_explained && !is_repeat => {}
            None => state.probe = Some(Probe::new(sent, latest, resume)),
        }
    }
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        let mut state = lock(&self.pace.state);
        (state.in_flight, state.wave_gap) = (state.in_flight - 1, None);
        drop(state);
        self.pace.news.notify_waiters();
    }
}

/// Any number, as a wait that can be added to an instant.
fn seconds(seconds: f64) -> Duration {
    const DAY: f64 = 86_400.0;
    Duration::try_from_secs_f64(seconds.min(DAY)).unwrap_or_default()
}
