//! The list prices: the data of genai-prices, as text that is searched without being parsed.
//!
//! Its own crate would add 3 MB to every program, and decodes the whole of its data before the
//! first price. `scripts/prices.py` writes the table, and cases that hold us to its results.
//!
//! Blank lines set off the date and each seller. Tabs divide a line. A seller's first line has its
//! id, the tests of its address, and the sellers whose models it offers too. Each other line has
//! the names of a model, and then its periods.
//! - Names are alternatives, with spaces between. Each is tests joined by `&`: `=whole`, `^start`,
//!   `$end`, `*part`, `~pattern`, or `!pattern` for one that must not match.
//! - A period is `input/cache read/cache write/output/reasoning/requests`, or `?` for no rates, and
//!   then `@since` or `@from-to` unless it always holds. A rate is `base,tier:rate,…`.

use std::sync::LazyLock;

use miniz_oxide::inflate::decompress_to_vec;
use regex_lite::Regex;

use super::{Period, Rate, Rates, When};

/// The first line of `table.txt`, and then all of that file, deflated to a fifth of its size.
static PACKED: &[u8] = include_bytes!("table.bin");
/// It is unpacked for the first model that may have a price.
static TABLE: LazyLock<String> = LazyLock::new(|| {
    let text = decompress_to_vec(packed_parts().1).unwrap_or_default();
    String::from_utf8(text).unwrap_or_default()
});

fn packed_parts() -> (&'static [u8], &'static [u8]) {
    PACKED.split_at_checked("YYYY-MM-DD".len()).unwrap_or_default()
}

/// The day that the table was made.
#[cfg(feature = "cli")]
pub(crate) fn date() -> &'static str {
    str::from_utf8(packed_parts().0).unwrap_or_default()
}

pub(super) struct PricedProvider {
    id: &'static str,
    address: &'static str,
    fallbacks: &'static str,
    models: &'static str,
}

fn sellers() -> impl Iterator<Item = PricedProvider> {
    TABLE.split("\n\n").skip(1).filter_map(|block| {
        let (head, models) = block.split_once('\n')?;
        let mut head = head.split('\t');
        let (id, address) = (head.next()?, head.next()?);
        Some(PricedProvider { id, address, fallbacks: head.next().unwrap_or_default(), models })
    })
}

pub(super) fn seller(id: &str) -> Option<PricedProvider> {
    sellers().find(|seller| seller.id == id)
}

pub(super) fn seller_at(url: &str) -> Option<PricedProvider> {
    sellers().find(|seller| fits(seller.address, url))
}

impl PricedProvider {
    pub(super) fn periods(&self, model: &str) -> Option<Vec<Period>> {
        let find = |name: &str| {
            let mut others = self.fallbacks.split_whitespace().filter_map(seller);
            self.line(name).or_else(|| others.find_map(|other| other.line(name)))
        };
        let name = model.to_lowercase();
        let periods = find(&name).or_else(|| find(&with_dashed_date(&name)?))?;
        periods.split('\t').map(period).collect()
    }

    fn line(&self, name: &str) -> Option<&'static str> {
        let mut lines = self.models.lines().filter_map(|line| line.split_once('\t'));
        lines.find_map(|(names, periods)| {
            names.split(' ').any(|it| fits(it, name)).then_some(periods)
        })
    }
}

fn fits(tests: &str, text: &str) -> bool {
    tests.split('&').all(|test| passes(test, text))
}

fn passes(test: &str, name: &str) -> bool {
    match test.split_at_checked(1) {
        Some(("=", whole)) => name == whole,
        Some(("^", start)) => name.starts_with(start),
        Some(("$", end)) => name.ends_with(end),
        Some(("*", part)) => name.contains(part),
        Some(("~", pattern)) => is_match(pattern, name),
        Some(("!", pattern)) => !is_match(pattern, name),
        _ => false,
    }
}

fn is_match(pattern: &str, text: &str) -> bool {
    Regex::new(pattern).is_ok_and(|pattern| pattern.is_match(text))
}

/// `gpt-5.2-20251211` as `gpt-5.2-2025-12-11`.
fn with_dashed_date(name: &str) -> Option<String> {
    let date = Regex::new(r"-(20\d\d)(0[1-9]|1[0-2])([0-3]\d)([-:]|$)").ok()?;
    date.is_match(name).then(|| date.replace(name, "-$1-$2-$3$4").into_owned())
}

fn period(text: &str) -> Option<Period> {
    let (rates, when) = match text.split_once('@') {
        None => (text, When::Always),
        Some((rates, when)) => match when.split_once('-') {
            None => (rates, When::Since(when.parse().ok()?)),
            Some((start, end)) => (rates, When::Daily(start.parse().ok()?, end.parse().ok()?)),
        },
    };
    let mut all = rates.split('/').map(rate);
    let [input, cache_read, cache_write, output, reasoning, requests] =
        std::array::from_fn(|_| all.next().flatten());
    let known = Rates { input, cache_read, cache_write, output, reasoning, requests };
    Some(Period { when, rates: (rates != "?").then_some(known) })
}

fn rate(text: &str) -> Option<Rate> {
    let tier = |tier: &str| {
        let (start, rate) = tier.split_once(':')?;
        Some((start.parse().ok()?, rate.parse().ok()?))
    };
    let mut parts = text.split(',');
    Some(Rate { base: parts.next()?.parse().ok()?, tiers: parts.map(tier).collect::<Option<_>>()? })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_can_be_read() {
        assert!(
            *TABLE == include_str!("table.txt") && TABLE.as_bytes().starts_with(packed_parts().0)
        );
        assert!(sellers().count() > 40);
        for seller in sellers() {
            for (names, periods) in seller.models.lines().map(|it| it.split_once('\t').unwrap()) {
                for pattern in names
                    .split([' ', '&'])
                    .chain(seller.address.split('&'))
                    .filter_map(|it| it.strip_prefix(['~', '!']))
                {
                    Regex::new(pattern).unwrap();
                }
                for text in periods.split('\t') {
                    period(text).unwrap();
                    let mut rates = text.split('@').next().unwrap().split('/');
                    assert!(rates.all(|it| matches!(it, "" | "?") || rate(it).is_some()));
                }
            }
        }
    }

    #[test]
    fn a_period_holds_from_its_start_and_daily_across_midnight() {
        let holds = |text, now| period(text).unwrap().when.holds(now);
        assert_eq!([99, 100].map(|now| holds("1@100", now)), [false, true]);
        assert_eq!(
            [9, 10, 20, 86_415].map(|now| holds("1@10-20", now)),
            [false, true, false, true]
        );
        assert_eq!([9, 10, 20].map(|now| holds("1@20-10", now)), [true, false, true]);
    }
}
