//! The read-only methods of Go's times and durations.

use std::sync::Arc;

use super::duration::{HOUR, MINUTE};
use super::moment::{SECOND, ZERO};
use super::{Fault, Moment, Result, Temporal, Value, Zone, duration_of, functions, layout};

type Outcome = Result<Value<'static>>;

pub fn call(of: &Value<'_>, name: &str, arguments: &[Value<'_>]) -> Outcome {
    match (of, name, arguments) {
        (Value::Temporal(Temporal::Time(time)), _, []) => part_of_time(time, name),
        (Value::Temporal(Temporal::Time(time)), ..) => with_time(time, name, arguments),
        (Value::Temporal(other), "String", []) => Ok(other.to_string().into()),
        (Value::Temporal(Temporal::Duration(nanos)), ..) => {
            of_duration((*nanos).into(), name, arguments)
        }
        _ => Err(no_method(of.kind(), name)),
    }
}

fn no_method(kind: &str, name: &str) -> Fault {
    Fault::new(format!("{kind} has no method `{name}` that takes these arguments"))
}

fn part_of_time(time: &Moment, name: &str) -> Outcome {
    let civil = time.civil;
    let named = |number, name| Ok(Value::Temporal(Temporal::Named(number, name)));
    let number: i128 = match name {
        "Year" => civil.year().into(),
        "Day" => civil.day().into(),
        "YearDay" => civil.day_of_year().into(),
        "Hour" => civil.hour().into(),
        "Minute" => civil.minute().into(),
        "Second" => civil.second().into(),
        "Nanosecond" => civil.subsec_nanosecond().into(),
        "Unix" => time.instant.div_euclid(SECOND),
        "UnixMilli" => time.instant.div_euclid(1_000_000),
        "UnixMicro" => time.instant.div_euclid(1_000),
        "UnixNano" => time.instant,
        "Month" => return named(civil.month(), layout::month_name(time)),
        "Weekday" => {
            return named(civil.weekday().to_sunday_zero_offset(), layout::weekday_name(time));
        }
        "String" => return Ok(functions::write(time, "2006-01-02 15:04:05.999999999 -0700 MST")),
        "IsZero" => return Ok((time.instant == ZERO).into()),
        "UTC" | "Local" => return Ok(Moment::at(time.instant, Zone::named(name)?)?.into_value()),
        "Location" => return Ok(Value::Temporal(Temporal::Zone(Arc::new(time.zone.clone())))),
        _ => return Err(no_method("a time", name)),
    };
    Value::checked(name, Some(number))
}

fn with_time(time: &Moment, name: &str, arguments: &[Value<'_>]) -> Outcome {
    let since = |other: &Value<'_>| other.time_for(name).map(|other| time.instant - other.instant);
    let int = |value: &Value<'_>| value.int_for(name).map(i128::from);
    Ok(match (name, arguments) {
        ("Format", [layout]) => functions::write(time, layout.layout_for(name)?),
        ("Add", [duration]) => time.plus(duration.duration_for(name)?)?.into_value(),
        ("AddDate", [years, months, days]) => {
            time.plus_date(int(years)?, int(months)?, int(days)?)?.into_value()
        }
        ("In", [zone]) => Moment::at(time.instant, zone.zone_for(name)?)?.into_value(),
        ("Truncate" | "Round", [unit]) => {
            let instant = ZERO + multiple(name, time.instant - ZERO, unit.duration_for(name)?);
            Moment::at(instant, time.zone.clone())?.into_value()
        }
        ("Sub", [other]) => duration_of(since(other)?)?,
        ("Before", [other]) => (since(other)? < 0).into(),
        ("After", [other]) => (since(other)? > 0).into(),
        ("Equal", [other]) => (since(other)? == 0).into(),
        ("Compare", [other]) => (since(other)?.signum() as i64).into(),
        _ => return Err(no_method("a time", name)),
    })
}

fn of_duration(nanos: i128, name: &str, arguments: &[Value<'_>]) -> Outcome {
    let float =
        |unit: i128| Ok(((nanos / unit) as f64 + (nanos % unit) as f64 / unit as f64).into());
    let int = |unit: i128| Value::checked(name, Some(nanos / unit));
    match (name, arguments) {
        ("Hours", []) => float(HOUR),
        ("Minutes", []) => float(MINUTE),
        ("Seconds", []) => float(SECOND),
        ("Milliseconds", []) => int(1_000_000),
        ("Microseconds", []) => int(1_000),
        ("Nanoseconds", []) => int(1),
        ("Abs", []) => duration_of(nanos.abs()),
        ("Truncate" | "Round", [unit]) => {
            duration_of(nanos.signum() * multiple(name, nanos.abs(), unit.duration_for(name)?))
        }
        _ => Err(no_method("a duration", name)),
    }
}

/// The multiple of `unit` below `nanos`, or for `Round` the nearest.
fn multiple(method: &str, nanos: i128, unit: i128) -> i128 {
    if unit <= 0 {
        return nanos;
    }
    let nanos = nanos + if method == "Round" { unit / 2 } else { 0 };
    nanos - nanos.rem_euclid(unit)
}
