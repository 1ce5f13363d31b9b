//! Go's times, durations and zones.

mod duration;
pub(super) mod functions;
mod layout;
mod methods;
mod moment;
mod parse;
mod zone;

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

pub(super) use methods::call;

use super::{Fault, Result, Value};
use moment::Moment;
use zone::Zone;

#[derive(Clone)]
pub enum Temporal {
    Time(Arc<Moment>),
    /// In nanoseconds.
    Duration(i64),
    /// A month or a weekday, which counts as its number and prints as its name.
    Named(i8, &'static str),
    Zone(Arc<Zone>),
}

impl Temporal {
    pub(super) fn kind(&self) -> &'static str {
        match self {
            Self::Time(_) => "a time",
            Self::Duration(_) => "a duration",
            Self::Named(..) => "a month or a weekday",
            Self::Zone(_) => "a time zone",
        }
    }

    pub(super) fn go_type(&self) -> &'static str {
        match self {
            Self::Time(_) => "time.Time",
            Self::Duration(_) => "time.Duration",
            Self::Named(_, name) if layout::MONTHS.contains(name) => "time.Month",
            Self::Named(..) => "time.Weekday",
            Self::Zone(_) => "time.Location",
        }
    }

    /// The integer that this is in Go, if it is one.
    pub(super) fn count(&self) -> Option<i64> {
        match self {
            Self::Duration(nanos) => Some(*nanos),
            Self::Named(number, _) => Some((*number).into()),
            Self::Time(_) | Self::Zone(_) => None,
        }
    }

    /// A number that equal values share.
    pub(super) fn magnitude(&self) -> Option<i128> {
        match self {
            Self::Time(time) => Some(time.instant),
            _ => self.count().map(i128::from),
        }
    }

    pub(super) fn order(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Zone(left), Self::Zone(right)) => Some(left.name().cmp(right.name())),
            _ if self.kind() == other.kind() => Some(self.magnitude().cmp(&other.magnitude())),
            _ => None,
        }
    }

    pub(super) fn for_json(&self) -> Value<'static> {
        match self {
            Self::Time(time) => layout::format(time, layout::RFC3339_NANO).into(),
            _ => self.count().map_or_else(|| self.to_string().into(), Value::Int),
        }
    }
}

impl fmt::Display for Temporal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Time(time) => f.write_str(&layout::format(time, layout::RFC3339)),
            Self::Duration(nanos) => duration::write(f, *nanos),
            Self::Named(_, name) => f.write_str(name),
            Self::Zone(zone) => f.write_str(zone.name()),
        }
    }
}

/// A clock that is set past the year 9999 gives null.
impl From<SystemTime> for Value<'_> {
    fn from(time: SystemTime) -> Self {
        let instant = match time.duration_since(UNIX_EPOCH) {
            Ok(since) => since.as_nanos() as i128,
            Err(before) => -(before.duration().as_nanos() as i128),
        };
        Moment::at(instant, Zone::UTC).map_or(Self::Null, |time| time.into_value())
    }
}

/// A duration, if it is within Go's 292 years.
fn duration_of(nanos: i128) -> Result<Value<'static>> {
    let nanos = nanos.try_into().map_err(|_| duration::too_long())?;
    Ok(Value::Temporal(Temporal::Duration(nanos)))
}

/// `+`, `-` or `*` where an operand is a time or a duration.
pub(super) fn arithmetic(
    operator: &str,
    left: &Value<'_>,
    right: &Value<'_>,
) -> Result<Value<'static>> {
    use Temporal::{Duration, Time};
    use Value::Temporal as T;
    let sign: i128 = if operator == "-" { -1 } else { 1 };
    match (left, operator, right) {
        (T(Time(time)), "+" | "-", T(Duration(nanos)))
        | (T(Duration(nanos)), "+", T(Time(time))) => {
            time.plus(sign * i128::from(*nanos)).map(Moment::into_value)
        }
        (T(Time(left)), "-", T(Time(right))) => duration_of(left.instant - right.instant),
        (T(Duration(left)), "+" | "-", T(Duration(right))) => {
            duration_of(i128::from(*left) + sign * i128::from(*right))
        }
        (T(Duration(nanos)), "*", factor) | (factor, "*", T(Duration(nanos))) => {
            match (factor.integer(), factor.number()) {
                (Some(whole), _) => duration_of(whole.saturating_mul((*nanos).into())),
                (_, Some(any)) if !any.is_nan() => duration_of((any * *nanos as f64) as i128),
                _ => Err(Fault::operands(operator, left, right)),
            }
        }
        _ => Err(Fault::operands(operator, left, right)),
    }
}
