//! The pace against simulated servers, on tokio's paused clock.

use std::cell::RefCell;

use futures_util::StreamExt;
use tokio::time::sleep;

use super::*;

/// How a server decides. Rates are by the second.
#[derive(Debug, Clone, Copy)]
enum Rule {
    Bucket {
        rate: f64,
        burst: f64,
    },
    /// The rate changes after ten seconds.
    Moving {
        from: f64,
        to: f64,
        burst: f64,
    },
    Window {
        rate: f64,
        seconds: f64,
    },
    InFlight(usize),
    /// It refuses this share, whatever the rate.
    Random(f64),
}

/// What it says besides.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Says {
    Nothing,
    /// `Retry-After`, in whole seconds.
    Wait,
    /// A limit by the minute, and the time until the allowance is whole.
    PerMinute,
    /// The same, with the size of the allowance for a limit.
    Capacity,
    /// A limit by the second, and a reset in whole seconds.
    Coarsely,
    /// As `PerMinute`, of tokens. It charges this many for each that is used.
    Tokens(f64),
}

#[derive(Debug, Clone, Copy)]
struct Case {
    rule: Rule,
    says: Says,
    items: usize,
    /// Seconds for a reply, and for a request to reach the server.
    latency: f64,
    distance: f64,
}

struct Server {
    case: Case,
    began: Instant,
    /// The allowance, in requests of average size, and when it was that.
    level: (f64, f64),
    in_flight: usize,
    refused: usize,
    random: fastrand::Rng,
}

const AT_ONCE: usize = 64;
const RETRIES: i32 = 4;
const TOKENS: f64 = 500.0;

impl Server {
    /// Whether it accepts a request of this weight, its headers, and its hint.
    fn admit(&mut self, weight: f64) -> (bool, Option<Readings>, Option<Duration>) {
        let (now, (level, then)) = (self.began.elapsed().as_secs_f64(), self.level);
        let (rate, capacity) = match self.case.rule {
            Rule::Bucket { rate, burst } => (rate, burst),
            Rule::Moving { from, to, burst } => (if now < 10.0 { from } else { to }, burst),
            Rule::Window { rate, seconds } => (rate, rate * seconds),
            Rule::InFlight(most) => return (self.in_flight < most, None, None),
            Rule::Random(share) => return (self.random.f64() >= share, None, None),
        };
        let level = match self.case.rule {
            Rule::Window { seconds, .. } if (now / seconds).floor() <= then / seconds => level,
            Rule::Window { .. } => capacity,
            _ => level + rate * (now - then),
        };
        let accepts = level.min(capacity) >= weight;
        let level = level.min(capacity) - if accepts { weight } else { 0.0 };
        self.level = (level, now);
        let (reset, wait) = match self.case.rule {
            Rule::Window { seconds, .. } => (seconds - now % seconds, seconds - now % seconds),
            _ => ((capacity - level) / rate, (weight - level) / rate),
        };
        let (resource, scale, limit, reset) = match self.case.says {
            Says::Nothing => return (accepts, None, None),
            Says::Wait => return (accepts, None, Some(seconds(wait.ceil()))),
            Says::PerMinute => (Resource::Requests, 1.0, rate * 60.0, reset),
            Says::Capacity => (Resource::Requests, 1.0, capacity, reset),
            Says::Coarsely => (Resource::Requests, 1.0, rate, reset.ceil()),
            Says::Tokens(markup) => (Resource::Tokens, TOKENS * markup, rate * 60.0, reset),
        };
        let (limit, remaining) = (Some(limit * scale), (level * scale).floor());
        let reading = Reading { limit, remaining, reset: Some(seconds(reset)) };
        (accepts, Some(Resource::ALL.map(|it| (it == resource).then_some(reading))), None)
    }
}

/// Says whether it got through within its retries.
async fn item(pace: &Pace, server: &RefCell<Server>) -> bool {
    let case = server.borrow().case;
    let random = || server.borrow_mut().random.f64();
    let weight = if matches!(case.says, Says::Tokens(_)) { 0.5 + random() } else { 1.0 };
    // Sizes are only estimated.
    let (used, size) = ((weight * TOKENS) as u64, (weight * TOKENS * 0.7) as usize);
    for retry in 0..=RETRIES {
        let ticket = loop {
            pace.resumed().await;
            let _turn = pace.turn(Claim::default(), size).await;
            if let Some(ticket) = pace.start(size) {
                break ticket;
            }
        };
        sleep(seconds(case.distance * (0.9 + random() / 5.0))).await;
        let (accepts, readings, hint) = server.borrow_mut().admit(weight);
        if accepts {
            server.borrow_mut().in_flight += 1;
            sleep(seconds(case.latency * (0.8 + 0.4 * random()) - case.distance)).await;
            server.borrow_mut().in_flight -= 1;
            ticket.accepted(readings.as_ref(), Usage::new(used, 0));
            return true;
        }
        server.borrow_mut().refused += 1;
        sleep(seconds(case.distance)).await;
        let back_off =
            seconds(2f64.powi(retry) * (0.25 + random() / 4.0)).max(hint.unwrap_or_default());
        ticket.refused(readings.as_ref(), hint, back_off);
        sleep(back_off).await;
    }
    false
}

impl Case {
    fn new(rule: Rule, says: Says) -> Self {
        Self { rule, says, items: 1000, latency: 0.2, distance: 0.001 }
    }

    /// The time that the limit allows.
    fn least_seconds(self) -> f64 {
        let items = self.items as f64;
        let limited = match self.rule {
            Rule::Bucket { rate, burst } => (items - burst) / rate,
            Rule::Moving { from, to, .. } => 10.0 + (items - 10.0 * from) / to,
            Rule::Window { rate, seconds } => items / rate - seconds / 2.0,
            Rule::InFlight(most) => items * self.latency / most as f64,
            Rule::Random(_) => 0.0,
        };
        limited.max(items * self.latency / AT_ONCE as f64) + self.latency
    }

    /// Asserts that it takes no more than `slowness` times the least time, with no more than
    /// `refusals` for each item, and that no item runs out of retries.
    async fn holds(self, slowness: f64, refusals: f64) {
        let (began, random) = (Instant::now(), fastrand::Rng::with_seed(7));
        let server =
            Server { case: self, began, level: (f64::MAX, 0.0), in_flight: 0, refused: 0, random };
        let (pace, server) = (Pace::new(true), RefCell::new(server));
        pace.expect(self.items / AT_ONCE);
        let items = futures_util::stream::iter(0..self.items).map(|_| item(&pace, &server));
        let passed: Vec<_> = items.buffer_unordered(AT_ONCE).collect().await;
        let failed = passed.iter().filter(|it| !**it).count();
        let took = began.elapsed().as_secs_f64() / self.least_seconds();
        let refused = server.borrow().refused as f64 / self.items as f64;
        assert!(
            took <= slowness && refused <= refusals && failed == 0,
            "{self:?}: {took:.2}x the time, {refused:.3} refusals an item, {failed} failed"
        );
    }
}

fn bucket(rate: u32, burst: u32) -> Rule {
    Rule::Bucket { rate: rate.into(), burst: burst.into() }
}

fn window(rate: u32, seconds: u32) -> Rule {
    Rule::Window { rate: rate.into(), seconds: seconds.into() }
}

fn moving(from: u32, to: u32) -> Rule {
    Rule::Moving { from: from.into(), to: to.into(), burst: 5.0 }
}

#[tokio::test(start_paused = true)]
async fn a_server_with_room_is_not_waited_for() {
    for says in [Says::Nothing, Says::PerMinute, Says::Tokens(1.0)] {
        // Only the first waves, and the spread of the last replies, are lost.
        Case::new(bucket(1000, 60_000), says).holds(1.04, 0.0).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_rate_is_found_from_bare_refusals() {
    for rule in [bucket(50, 5), bucket(2, 2), bucket(10, 600), window(50, 1), window(20, 5)] {
        Case::new(rule, Says::Nothing).holds(1.15, 0.1).await;
    }
    Case::new(bucket(200, 20), Says::Nothing).holds(1.2, 0.1).await;
    Case::new(bucket(50, 1), Says::Nothing).holds(1.3, 0.1).await;
    Case::new(window(5, 60), Says::Nothing).holds(1.2, 0.4).await;
}

#[tokio::test(start_paused = true)]
async fn a_hint_that_is_rounded_up_does_not_set_the_rate() {
    for rule in [bucket(50, 5), bucket(2, 2), window(20, 5), window(5, 60)] {
        Case::new(rule, Says::Wait).holds(1.15, 0.1).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_limit_in_headers_is_kept_to() {
    for says in [Says::PerMinute, Says::Capacity, Says::Tokens(1.0)] {
        for rule in [bucket(50, 5), bucket(200, 20), bucket(10, 600), window(20, 5), window(5, 60)]
        {
            Case::new(rule, says).holds(1.1, 0.02).await;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_large_run_waits_to_hear_of_its_first_requests() {
    Case { distance: 0.008, ..Case::new(bucket(50, 5), Says::PerMinute) }.holds(1.1, 0.02).await;
}

#[tokio::test(start_paused = true)]
async fn headers_that_mislead_do_little_harm() {
    for says in [Says::Coarsely, Says::Tokens(4.0), Says::Tokens(0.3)] {
        for rule in [bucket(50, 5), bucket(10, 600), window(20, 5)] {
            Case::new(rule, says).holds(1.2, 0.1).await;
        }
    }
    Case::new(bucket(50, 1), Says::PerMinute).holds(1.3, 0.1).await;
}

#[tokio::test(start_paused = true)]
async fn a_limit_that_moves_is_followed() {
    for rule in [moving(10, 100), moving(60, 15)] {
        Case::new(rule, Says::Nothing).holds(1.4, 0.1).await;
        Case::new(rule, Says::PerMinute).holds(1.1, 0.02).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_distant_server_with_slow_replies_is_paced_too() {
    for says in [Says::Nothing, Says::Wait, Says::PerMinute] {
        let case = Case { latency: 8.0, distance: 0.05, ..Case::new(bucket(4, 20), says) };
        case.holds(1.1, 0.15).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_limit_on_requests_in_flight_is_found() {
    for latency in [0.2, 40.0] {
        Case { latency, ..Case::new(Rule::InFlight(8), Says::Nothing) }.holds(1.3, 0.1).await;
    }
}

#[tokio::test(start_paused = true)]
async fn refusals_at_random_do_not_bring_the_rate_down_for_good() {
    Case { latency: 2.0, ..Case::new(Rule::Random(0.1), Says::Nothing) }.holds(1.5, 0.15).await;
}

#[tokio::test(start_paused = true)]
async fn a_limit_that_is_no_longer_stated_is_forgotten() {
    let (pace, spent) =
        (Pace::new(true), Reading { limit: Some(60.0), remaining: 0.0, reset: None });
    let [first, second] = [(); 2].map(|()| pace.start(1).unwrap());
    first.accepted(Some(&[Some(spent), None, None, None]), Usage::new(1, 1));
    assert!(pace.start(1).is_none());
    second.accepted(None, Usage::new(1, 1));
    assert!(pace.start(1).is_some());
}

#[tokio::test(start_paused = true)]
async fn any_readings_hold_a_request_back_for_a_minute_at_most() {
    let (pace, mut random) = (Pace::new(true), fastrand::Rng::with_seed(7));
    let mut tickets = Vec::new();
    for _ in 0..5000 {
        let (began, size) = (Instant::now(), random.choice([1, 500, usize::MAX]).unwrap());
        drop(pace.turn(Claim::default(), size).await);
        assert!(began.elapsed() <= MINUTE + BURST);
        tickets.push(pace.start(size).unwrap());
        let mut number = || random.choice([0.0, 1e-300, 1.0, 5.0, 1e6, 1e15]).unwrap();
        let readings = Resource::ALL.map(|_| {
            let reset = Some(Duration::from_secs_f64(number()));
            Some(Reading {
                limit: Some(number()).filter(|it| *it > 0.0),
                remaining: number(),
                reset,
            })
        });
        let usage = Usage::new(number() as u64, number() as u64);
        // Replies come in any order.
        while !tickets.is_empty() && (random.bool() || lock(&pace.state).width.is_some()) {
            match tickets.swap_remove(random.usize(..tickets.len())) {
                ticket if random.bool() => ticket.accepted(Some(&readings), usage),
                ticket => ticket.refused(Some(&readings), None, Duration::from_secs(1)),
            }
        }
    }
}
