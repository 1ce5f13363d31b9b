//! An instant as the clocks of one zone show it.

use std::sync::Arc;

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime, datetime};

use super::{Fault, Result, Temporal, Value, Zone};

pub(super) const SECOND: i128 = 1_000_000_000;
pub(super) const DAY: i128 = 86_400 * SECOND;
/// Go's zero time, the start of the year 1.
pub(super) const ZERO: i128 = -62_135_596_800 * SECOND;
const EPOCH: DateTime = datetime(1970, 1, 1, 0, 0, 0, 0);

/// Not jiff's zoned type, which ends before `9999-12-31`, the usual way to write "never".
#[derive(Clone)]
pub struct Moment {
    /// Nanoseconds since 1970 began in UTC.
    pub(super) instant: i128,
    pub(super) civil: DateTime,
    /// Seconds east of UTC.
    pub(super) offset: i32,
    pub(super) zone: Zone,
}

impl Moment {
    pub(super) fn at(instant: i128, zone: Zone) -> Result<Self> {
        let offset = zone.offset(instant);
        let civil = shift(EPOCH, instant.saturating_add(i128::from(offset) * SECOND))?;
        Ok(Self { instant, civil, offset, zone })
    }

    /// When the zone's clocks show `civil`.
    pub(super) fn showing(civil: DateTime, zone: Zone) -> Result<Self> {
        let offset = i128::from(zone.offset_showing(civil));
        Self::at(civil.duration_since(EPOCH).as_nanos() - offset * SECOND, zone)
    }

    pub(super) fn plus(&self, nanos: i128) -> Result<Self> {
        Self::at(self.instant + nanos, self.zone.clone())
    }

    /// Go's `AddDate`: days past the month's end run on into the next.
    pub(super) fn plus_date(&self, years: i128, months: i128, days: i128) -> Result<Self> {
        let civil = self.civil;
        let months =
            (i128::from(civil.year()) + years) * 12 + i128::from(civil.month()) - 1 + months;
        let year = months.div_euclid(12).try_into().map_err(|_| out_of_range())?;
        let first =
            Date::new(year, months.rem_euclid(12) as i8 + 1, 1).map_err(|_| out_of_range())?;
        let days = i128::from(civil.day()) - 1 + days;
        Self::showing(shift(first.to_datetime(civil.time()), days * DAY)?, self.zone.clone())
    }

    pub(super) fn into_value(self) -> Value<'static> {
        Value::Temporal(Temporal::Time(Arc::new(self)))
    }
}

fn shift(civil: DateTime, nanos: i128) -> Result<DateTime> {
    SignedDuration::try_from_nanos_i128(nanos)
        .and_then(|duration| civil.checked_add(duration).ok())
        .ok_or_else(out_of_range)
}

fn out_of_range() -> Fault {
    Fault::new("the time is outside the years -9999 to 9999; a number is read as Unix seconds")
}
