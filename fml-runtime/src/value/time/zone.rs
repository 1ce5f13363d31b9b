//! Time zones.

use std::borrow::Cow;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::{AmbiguousOffset, TimeZone};

use super::moment::DAY;
use super::{Fault, Result};

#[derive(Clone)]
pub enum Zone {
    /// Its name, which may be empty, and its seconds east of UTC.
    Fixed(Cow<'static, str>, i32),
    Rules(String, TimeZone),
}

impl Zone {
    pub(super) const UTC: Self = Self::Fixed(Cow::Borrowed("UTC"), 0);

    pub(super) fn named(name: &str) -> Result<Self> {
        let rules = match name {
            "" | "UTC" => return Ok(Self::UTC),
            "Local" => Ok(TimeZone::try_system().unwrap_or(TimeZone::UTC)),
            _ => TimeZone::get(name),
        };
        let rules = rules.ok().filter(|rules| !rules.is_unknown()).ok_or_else(|| {
            Fault::new(
                "unknown time zone: give an IANA name such as `Europe/Rome`, `UTC` or `Local`",
            )
        })?;
        Ok(Self::Rules(name.to_owned(), rules))
    }

    pub(super) fn name(&self) -> &str {
        match self {
            Self::Fixed(name, _) => name,
            Self::Rules(name, _) => name,
        }
    }

    /// The seconds east of UTC at this instant.
    pub(super) fn offset(&self, instant: i128) -> i32 {
        match self {
            Self::Fixed(_, offset) => *offset,
            Self::Rules(_, rules) => rules.to_offset(nearest(instant)).seconds(),
        }
    }

    /// Such as `CET`, or nothing.
    pub(super) fn abbreviation(&self, instant: i128) -> String {
        match self {
            Self::Fixed(name, _) => name.to_string(),
            Self::Rules(_, rules) => rules.to_offset_info(nearest(instant)).abbreviation().into(),
        }
    }

    /// The offset that the zone calls by this abbreviation, around this instant.
    pub(super) fn offset_called(&self, abbreviation: &str, instant: i128) -> Option<i32> {
        let around = [0, -90, 90, -180, 180].map(|days| instant + days * DAY);
        around
            .into_iter()
            .find(|at| self.abbreviation(*at) == abbreviation)
            .map(|at| self.offset(at))
    }

    /// The offset at which the zone's clocks show this. Where they skip or repeat it, this takes
    /// Go's choice: the earlier instant west of Greenwich, and the later one east of it.
    pub(super) fn offset_showing(&self, civil: DateTime) -> i32 {
        match self {
            Self::Fixed(_, offset) => *offset,
            Self::Rules(_, rules) => match rules.to_ambiguous_timestamp(civil).offset() {
                AmbiguousOffset::Unambiguous { offset } => offset,
                AmbiguousOffset::Gap { before, after } if before.is_negative() => after,
                AmbiguousOffset::Fold { before, after } if !before.is_negative() => after,
                AmbiguousOffset::Gap { before, .. } | AmbiguousOffset::Fold { before, .. } => {
                    before
                }
            }
            .seconds(),
        }
    }
}

fn nearest(instant: i128) -> Timestamp {
    let instant = instant.clamp(Timestamp::MIN.as_nanosecond(), Timestamp::MAX.as_nanosecond());
    Timestamp::from_nanosecond(instant).unwrap_or(Timestamp::UNIX_EPOCH)
}
