//! Finds a limit that the server does not state, from its refusals.
//!
//! At each refusal the server's allowance is empty, so what it accepted between two of them, over
//! the time between them, is its rate. Requests go at that rate, and then faster and faster until
//! the next refusal. The more requests bear the rate out, the more slowly it rises.

use std::time::Duration;

use tokio::time::Instant;

use super::{Sent, seconds};

/// Requests a second, before anything has been measured.
const FIRST_RATE: f64 = 10.0;
/// The rate is an average over no more than this many requests, or seconds if those hold more.
const HORIZON: f64 = 70.0;
const HORIZON_SECONDS: f64 = 3.0;
/// A round that is off by more than this share shows that the limit has moved.
const TOLERANCE: f64 = 0.25;
/// The rate doubles no faster than this, nor faster than a refusal could come back.
const DOUBLING: Duration = Duration::from_millis(100);
/// A timer is late by up to this, which the next gap makes up for.
const TIMER_SLACK: Duration = Duration::from_millis(2);

pub(super) struct Probe {
    /// Requests a second.
    rate: f64,
    /// How many accepted requests bear it out.
    evidence: f64,
    /// The highest that it has been since the evidence was last dropped.
    peak: f64,
    round: Round,
    /// The last request that went before the latest refusal was known, and when that was.
    cut: (u64, Instant),
    doubling: Duration,
    next: Instant,
}

/// What has happened since a refusal that followed an accepted request.
struct Round {
    /// The number of the refused request.
    first: u64,
    began: Instant,
    /// Later ones.
    refused: u64,
    /// How often it has been refused again with nothing accepted.
    repeats: u32,
    /// For how long. The end of a round is uncertain by as much, since a window may have been shut.
    blockade: Duration,
}

impl Round {
    fn after(refused: Sent) -> Self {
        Self {
            first: refused.number,
            began: refused.at,
            refused: 0,
            repeats: 0,
            blockade: Duration::ZERO,
        }
    }
}

impl Probe {
    /// `latest` is the last request that has gone, and `resume` the end of a pause.
    pub(super) fn new(refused: Sent, latest: Sent, resume: Option<Instant>) -> Self {
        let now = Instant::now();
        let mut probe = Self {
            rate: FIRST_RATE,
            evidence: 0.0,
            peak: 0.0,
            round: Round::after(refused),
            cut: (latest.number, now),
            doubling: DOUBLING,
            next: now,
        };
        probe.hold(refused, latest, seconds(1.0 / FIRST_RATE), resume);
        probe.round.began = probe.cut.1;
        probe
    }

    /// When the next request may go.
    pub(super) fn next(&self) -> Instant {
        self.next
    }

    pub(super) fn send(&mut self, sent: Sent) {
        let (number, time) = self.cut;
        let by_count = ((sent.number - number) as f64 / (self.evidence + 1.0)).powi(2);
        let by_time = (sent.at - time).div_duration_f64(self.doubling);
        let gap = seconds(1.0 / (self.rate * by_count.min(by_time).exp2()));
        self.next = (sent.at + gap.saturating_sub(TIMER_SLACK)).max(self.next + gap);
    }

    pub(super) fn refused(
        &mut self,
        refused: Sent,
        latest: Sent,
        back_off: Duration,
        resume: Option<Instant>,
    ) {
        let round = &mut self.round;
        if refused.number <= self.cut.0 {
            round.refused += u64::from(refused.number > round.first);
            return;
        }
        let accepted = (refused.number - round.first - 1).saturating_sub(round.refused);
        if accepted == 0 {
            // It may be the rest of a window, or an outage, and neither says what the rate is.
            (round.refused, round.repeats) = (round.refused + 1, round.repeats + 1);
            round.blockade = refused.at.saturating_duration_since(round.began);
        } else {
            let elapsed = (refused.at - round.began).max(TIMER_SLACK);
            self.learn(accepted as f64, elapsed.as_secs_f64());
            self.round = Round::after(refused);
        }
        let gap = seconds(f64::from(self.round.repeats).exp2() / self.rate);
        self.hold(refused, latest, gap.min(back_off.max(seconds(1.0 / self.rate))), resume);
    }

    fn hold(&mut self, refused: Sent, latest: Sent, gap: Duration, resume: Option<Instant>) {
        let now = Instant::now();
        self.next = latest.at + gap;
        self.doubling = DOUBLING.max(2 * (now - refused.at));
        self.cut = (latest.number, resume.map_or(now, |end| end.max(now)));
    }

    fn learn(&mut self, accepted: f64, elapsed: f64) {
        let doubt = 1.0 + TOLERANCE * accepted + self.rate * self.round.blockade.as_secs_f64();
        let is_surprise = (accepted - self.rate * elapsed).abs() > doubt;
        let weight = if is_surprise { 0.0 } else { self.evidence };
        self.rate = (weight + accepted) / (weight / self.rate + elapsed);
        self.evidence = match is_surprise {
            true => self.evidence.min(accepted) / 2.0,
            false => (weight + accepted).min(HORIZON.max(HORIZON_SECONDS * self.rate)),
        };
        // Refusals that have nothing to do with the rate would bring it down without end. So
        // one that has halved is put to the test, which a real limit ends at once.
        self.peak = self.peak.max(self.rate);
        if self.rate < self.peak / 2.0 {
            (self.evidence, self.peak, self.rate) = (0.0, self.rate, 4.0 * self.rate);
        }
    }
}
