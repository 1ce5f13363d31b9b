//! Follows one limit that the server reports in its headers.
//!
//! A reply says what remained when its request arrived. That, less what has gone since, is there for
//! certain. Beyond it, the meter counts on the allowance to refill. Servers differ in the period of
//! their `limit` and in what their `reset` waits for, so the rate of refill is measured.

use std::time::Duration;

use tokio::time::Instant;

use super::{Burst, MINUTE, Sent, seconds};
use crate::model::Usage;

/// A measurement spans this many requests and this much time, or ends at a refusal.
const SPAN: (u64, Duration) = (6, Duration::from_millis(100));
/// What is left untouched of an allowance that is only reckoned to be there, in requests.
const RESERVE: f64 = 2.0;
/// To take so short a reset for a window's end, and be wrong, costs little.
const SHORT_WINDOW: Duration = Duration::from_secs(2);
/// Tokens in a reply, until one has been counted.
const FIRST_OUTPUT: f64 = 256.0;
/// The share of the tokens' average that older requests keep.
const MEMORY: f64 = 0.9;

/// What a provider limits.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::model) enum Resource {
    Requests,
    Tokens,
    InputTokens,
    OutputTokens,
}

/// What one reply says of one limit.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(in crate::model) struct Reading {
    pub(in crate::model) limit: Option<f64>,
    pub(in crate::model) remaining: f64,
    /// How long after the request the allowance is whole again.
    pub(in crate::model) reset: Option<Duration>,
}

/// By [`Resource`].
pub(in crate::model) type Readings = [Option<Reading>; Resource::ALL.len()];

pub(super) struct Meter {
    resource: Resource,
    limit: Option<f64>,
    /// The most that was ever there. A server may allow far less at once than its limit.
    capacity: f64,
    /// The refill in a second.
    rate: f64,
    /// Decaying sums of what requests used, and of their weights.
    used: (f64, f64),
    longest_reset: Duration,
    has_accepted: bool,
    latest: Level,
    /// The number that the latest burst to be answered began with, and the least that it left.
    lowest: (u64, f64),
    /// The time from which refill counts. It moves on while the allowance is full.
    refills_since: Instant,
    /// Where the measurement began, and the weight of the requests refused since.
    span: (Level, f64),
    /// For how many more resets the allowance is taken to come all at once, and not before.
    windows: u32,
    /// That number, when it was last set.
    trust: u32,
}

/// The allowance just after a request.
#[derive(Clone, Copy)]
struct Level {
    sent: Sent,
    remaining: f64,
    reset: Option<Duration>,
}

impl Level {
    fn new(sent: Sent, reading: &Reading, is_refusal: bool) -> Self {
        // At worst it was the first of its burst to arrive, and the others are still to be paid for.
        let Burst { at, first: number, total_size } = sent.burst;
        let first = Sent { at, number, total_size: total_size + sent.size, ..sent };
        let sent = if is_refusal { sent } else { first };
        Self { sent, remaining: reading.remaining, reset: reading.reset }
    }
}

impl Resource {
    pub(in crate::model) const ALL: [Self; 4] =
        [Self::Requests, Self::Tokens, Self::InputTokens, Self::OutputTokens];

    /// What a request's cost is in proportion to.
    fn weight(self, size: f64) -> f64 {
        if matches!(self, Self::Requests | Self::OutputTokens) { 1.0 } else { size }
    }

    /// The weight of the requests after `from`, up to and including `to`.
    fn weight_between(self, from: Sent, to: Sent) -> f64 {
        match self {
            Self::Requests | Self::OutputTokens => to.number as f64 - from.number as f64,
            Self::Tokens | Self::InputTokens => to.total_size - from.total_size,
        }
    }

    fn used(self, usage: Usage) -> u64 {
        match self {
            Self::Requests => 1,
            Self::Tokens => usage.total(),
            Self::InputTokens => usage.input_tokens.saturating_sub(usage.cache_read_tokens),
            Self::OutputTokens => usage.output_tokens,
        }
    }
}

impl Meter {
    pub(super) fn new(resource: Resource, sent: Sent, reading: &Reading, is_refusal: bool) -> Self {
        let (Reading { limit, remaining, .. }, latest) =
            (*reading, Level::new(sent, reading, is_refusal));
        Self {
            resource,
            limit,
            capacity: 0.0,
            rate: limit.unwrap_or(remaining) / MINUTE.as_secs_f64(),
            used: (0.0, 0.0),
            longest_reset: Duration::ZERO,
            has_accepted: false,
            latest,
            lowest: (0, remaining),
            refills_since: latest.sent.at,
            span: (latest, 0.0),
            windows: 0,
            trust: 1,
        }
    }

    /// When there is room for a request of this size after `last`; `None` if there is for certain.
    pub(super) fn next(&self, last: Sent, size: f64) -> Option<Instant> {
        let (cost, left) = (self.cost(size), self.left_after(last));
        if left >= cost {
            return None;
        }
        let reserve = ((self.capacity - cost) / 2.0).min(RESERVE * cost).max(0.0);
        // A request that is larger than the allowance goes when that is full.
        let wanted = (cost + reserve).min(self.capacity.max(self.limit.unwrap_or(cost)));
        let refilled = self.refills_since + self.time_to_refill(wanted - left);
        // Whatever a reset waits for, it makes room for one request.
        let reset = if self.longest_reset.is_zero() { MINUTE } else { self.longest_reset };
        Some(self.end_of_window().unwrap_or(refilled.min(last.at + reset)))
    }

    pub(super) fn send(&mut self, sent: Sent) {
        let (cost, left) = (self.cost(sent.size), self.left_after(sent));
        if self.end_of_window().is_some_and(|end| end <= sent.at) {
            let reset = Some(self.longest_reset);
            self.latest = Level { sent, remaining: self.capacity - cost, reset };
            (self.refills_since, self.windows) = (sent.at, self.windows - 1);
        }
        let room = self.time_to_refill(self.capacity.max(cost) - cost - left);
        let overflow = sent.at.saturating_duration_since(self.refills_since + room);
        self.refills_since += overflow;
    }

    /// Whether this limit accounts for the refusal of a request.
    pub(super) fn lacks_room(&self, sent: Sent, reading: &Reading) -> bool {
        let doubt = if self.counts_requests() { 1.0 } else { 2.0 };
        reading.remaining < self.cost(sent.size) * doubt && !self.is_blind()
    }

    /// `usage` is `None` for a refusal.
    pub(super) fn read(&mut self, sent: Sent, reading: &Reading, usage: Option<Usage>) {
        let (weight, is_refusal) = (self.resource.weight(sent.size), usage.is_none());
        let used = usage.map_or(0, |usage| self.resource.used(usage));
        if used > 0 {
            self.used = (self.used.0 * MEMORY + used as f64, self.used.1 * MEMORY + weight);
        }
        let Reading { limit, remaining, reset } = *reading;
        let level = Level::new(sent, reading, is_refusal);
        let is_news = level.sent.number > self.latest.sent.number;
        if is_news
            && let Some((old, new)) = self.limit.zip(limit)
            && old != new
        {
            (self.limit, self.rate) = (limit, self.rate * new / old);
            self.capacity *= (new / old).min(1.0);
        }
        let before = remaining + if is_refusal { 0.0 } else { self.cost(sent.size) };
        self.capacity =
            self.capacity.max(before).min(self.limit.unwrap_or(f64::MAX).max(remaining));
        self.longest_reset = self.longest_reset.max(reset.unwrap_or_default()).min(MINUTE);
        self.has_accepted |= !is_refusal;
        if is_refusal && sent.number > self.span.0.sent.number {
            self.span.1 += weight;
        }
        for known in [&mut self.latest, &mut self.span.0] {
            if known.sent.number == level.sent.number && known.remaining < remaining {
                *known = level;
            }
        }
        let (burst, least) = self.lowest;
        if sent.burst.first > burst || sent.burst.first == burst && remaining < least {
            self.lowest = (sent.burst.first, remaining);
        }
        if is_news {
            if is_refusal {
                self.look_for_window(level);
            }
            self.measure(level, is_refusal);
            (self.latest, self.refills_since) = (level, level.sent.at);
        }
    }

    /// Once every request up to `last` has its reply, nothing is left to estimate.
    pub(super) fn settle(&mut self, last: Sent) {
        let (burst, remaining) = self.lowest;
        if burst == last.burst.first && self.latest.sent.number < last.number {
            self.latest =
                Level { sent: Sent { at: last.burst.at, ..last }, remaining, ..self.latest };
        }
    }

    /// A refusal where a refill was due, and none came, shows a fixed window. So does a limit that
    /// has fallen, so that is believed for a few windows only, and for more each time.
    fn look_for_window(&mut self, refused: Level) {
        let (cost, due) = (self.cost(refused.sent.size), refused.sent.at - self.refills_since);
        let is_unchanged = match self.counts_requests() {
            true => refused.remaining <= self.left_after(refused.sent) + cost,
            // What others have cost is only estimated.
            false => refused.remaining == self.latest.remaining,
        };
        // Others under the same key may have taken the refill, and then no reset comes nearer.
        let counts_down = (refused.reset.zip(self.latest.reset))
            .is_some_and(|(now, before)| before.saturating_sub(now) >= due / 2);
        let is_likely = counts_down || self.longest_reset <= SHORT_WINDOW;
        if self.windows == 0 && is_unchanged && is_likely && due >= self.time_to_refill(1.9 * cost)
        {
            self.trust = (self.trust * 2).min(64);
            self.windows = self.trust;
        }
    }

    fn measure(&mut self, end: Level, is_refusal: bool) {
        let (start, refused) = self.span;
        let (count, elapsed) = (end.sent.number - start.sent.number, end.sent.at - start.sent.at);
        if count < SPAN.0 && !is_refusal || elapsed < SPAN.1 {
            return;
        }
        self.span = (end, 0.0);
        let weight = self.resource.weight_between(start.sent, end.sent) - refused;
        let fall = start.remaining - end.remaining;
        let rate = (weight * self.price() - fall) / elapsed.as_secs_f64();
        let cost = self.cost(end.sent.size);
        // Requests cost more than was thought, or others share the key. Neither slows the refill.
        if rate < 0.0 {
            return;
        }
        let is_full = |level: Level| level.remaining + 1.5 * cost >= self.capacity;
        self.rate = if !is_refusal && is_full(end) {
            // What a full allowance takes in is lost, so the real rate is higher.
            self.rate.max(rate * 1.25)
        } else if !is_refusal && is_full(start) {
            self.rate.max(rate)
        } else {
            self.rate.midpoint(rate)
        };
    }

    /// An allowance of one request always reads as empty, which says nothing.
    fn is_blind(&self) -> bool {
        self.counts_requests() && self.has_accepted && self.capacity < 2.0
    }

    fn counts_requests(&self) -> bool {
        self.resource == Resource::Requests
    }

    /// What the server takes for one unit of weight.
    fn price(&self) -> f64 {
        let guess = match self.resource {
            Resource::Requests | Resource::InputTokens => 1.0,
            Resource::Tokens => 2.0,
            Resource::OutputTokens => FIRST_OUTPUT,
        };
        if self.used.1 > 0.0 { self.used.0 / self.used.1 } else { guess }
    }

    fn cost(&self, size: f64) -> f64 {
        self.price() * self.resource.weight(size)
    }

    /// What is certain to be left after this request. It is negative once refill is counted on.
    fn left_after(&self, sent: Sent) -> f64 {
        self.latest.remaining - self.price() * self.resource.weight_between(self.latest.sent, sent)
    }

    fn time_to_refill(&self, amount: f64) -> Duration {
        seconds(amount / self.rate.max(f64::MIN_POSITIVE))
    }

    fn end_of_window(&self) -> Option<Instant> {
        let reset = self.latest.reset.filter(|_| self.windows > 0)?.min(MINUTE);
        // The server's clock started when the request arrived, and its figure is rounded.
        Some(self.latest.sent.at + reset + Duration::from_millis(5) + self.longest_reset / 100)
    }
}
