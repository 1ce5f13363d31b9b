//! What requests cost, by list prices and the user's own.

mod table;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

#[cfg(feature = "cli")]
pub(crate) use self::table::date as prices_date;
use super::{Usage, provider};
use crate::env::Env;
use crate::lock;

const SECONDS_IN_A_DAY: u64 = 86_400;

/// Dollars for a million tokens, as the user gives them.
#[derive(Debug, Clone)]
pub(crate) struct OwnPrice {
    /// `provider/name`, or the name alone.
    pub model: String,
    pub input: f64,
    pub output: f64,
}

/// The prices of one scope. Each is looked up when its model is first asked about.
pub(super) struct Prices {
    /// The last of a name counts.
    own: Vec<OwnPrice>,
    found: Mutex<HashMap<String, Arc<[Period]>>>,
}

/// The rates of a model for some of the time. The last one that holds counts.
struct Period {
    when: When,
    /// `None` for a model that is not priced by tokens.
    rates: Option<Rates>,
}

enum When {
    Always,
    /// In seconds since the Unix epoch.
    Since(u64),
    /// In seconds since midnight, UTC. It may pass midnight.
    Daily(u64, u64),
}

/// Dollars for a million tokens. A part that has no rate of its own has that of the whole.
#[derive(Default)]
struct Rates {
    input: Option<Rate>,
    cache_read: Option<Rate>,
    cache_write: Option<Rate>,
    output: Option<Rate>,
    reasoning: Option<Rate>,
    /// For a thousand requests.
    requests: Option<Rate>,
}

struct Rate {
    base: f64,
    /// The rate of every token of a request whose input is larger than so many tokens, ascending.
    tiers: Vec<(u64, f64)>,
}

impl Prices {
    pub(super) fn new(own: Vec<OwnPrice>) -> Self {
        Self { own, found: Mutex::default() }
    }

    /// The dollars that one request costs now; `None` if the model has no price.
    pub(super) fn cost(&self, model: &str, usage: Usage, env: &Env) -> Option<f64> {
        let known = lock(&self.found).get(model).cloned();
        let periods = known.unwrap_or_else(|| {
            let periods: Arc<[Period]> = self.find(model, env).into();
            lock(&self.found).insert(model.to_owned(), Arc::clone(&periods));
            periods
        });
        let first = periods.first()?;
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let period = periods.iter().rfind(|period| period.when.holds(now)).unwrap_or(first);
        Some(period.rates.as_ref()?.cost(usage))
    }

    fn find(&self, model: &str, env: &Env) -> Vec<Period> {
        let (prefix, name) = model.split_once('/').unwrap_or(("", model));
        let own = |wanted| self.own.iter().rfind(|own| own.model == wanted);
        if let Some(OwnPrice { input, output, .. }) = own(model).or_else(|| own(name)) {
            let [input, output] = [*input, *output].map(|base| Some(Rate { base, tiers: vec![] }));
            let rates = Some(Rates { input, output, ..Rates::default() });
            return vec![Period { when: When::Always, rates }];
        }
        // Resellers list the same models at their own prices. None is reached without TLS.
        let url = provider::base_url(model, env).filter(|url| url.starts_with("https://"));
        let seller = url.and_then(|url| table::seller_at(&url)).or_else(|| match prefix {
            "openai" | "anthropic" => table::seller(prefix),
            "gemini" => table::seller("google"),
            _ => None,
        });
        let name = if prefix == "gemini" { name.trim_start_matches("models/") } else { name };
        seller.and_then(|seller| seller.periods(name)).unwrap_or_default()
    }
}

impl When {
    fn holds(&self, now: u64) -> bool {
        let time = now % SECONDS_IN_A_DAY;
        match *self {
            Self::Always => true,
            Self::Since(start) => now >= start,
            Self::Daily(start, end) if start <= end => (start..end).contains(&time),
            Self::Daily(start, end) => !(end..start).contains(&time),
        }
    }
}

impl Rates {
    fn cost(&self, usage: Usage) -> f64 {
        let price = |rate: &Rate| {
            let tier = rate.tiers.iter().rfind(|(start, _)| usage.input_tokens > *start);
            tier.map_or(rate.base, |(_, price)| *price)
        };
        // Each token is billed once: as one of the parts, or else as one of the whole.
        let bill = |whole: &Option<Rate>, mut rest: u64, parts: &[(&Option<Rate>, u64)]| {
            let mut dollars = 0.0;
            for (rate, tokens) in parts {
                let Some(rate) = rate else { continue };
                let tokens = rest.min(*tokens);
                (dollars, rest) = (dollars + price(rate) * tokens as f64, rest - tokens);
            }
            (dollars + whole.as_ref().map_or(0.0, price) * rest as f64) / 1e6
        };
        let cached = [
            (&self.cache_read, usage.cache_read_tokens),
            (&self.cache_write, usage.cache_write_tokens),
        ];
        bill(&self.input, usage.input_tokens, &cached)
            + bill(&self.output, usage.output_tokens, &[(&self.reasoning, usage.reasoning_tokens)])
            + self.requests.as_ref().map_or(0.0, price) / 1e3
    }
}
