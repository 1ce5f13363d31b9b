//! The built-ins for times and durations.

use std::sync::Arc;

use super::moment::SECOND;
use super::{Fault, Moment, Result, Temporal, Value, Zone, duration, layout, parse};
use crate::value::limits;

impl Value<'_> {
    /// This as a time, in any of the ways that a plan may write one.
    pub(super) fn time_for(&self, operation: &str) -> Result<Moment> {
        match self {
            Self::Temporal(Temporal::Time(time)) => Ok(Moment::clone(time)),
            Self::Int(seconds) => Moment::at(i128::from(*seconds) * SECOND, Zone::UTC),
            Self::Float(seconds) if !seconds.is_nan() => {
                Moment::at(((seconds * 1e6).round() as i128).saturating_mul(1_000), Zone::UTC)
            }
            Self::Text(text) => {
                let text = text.trim();
                let layouts = ["RFC3339", "DateOnly", "DateTime", "2006-01-02T15:04:05", "unix"];
                layouts.iter().find_map(|layout| read(text, layout, &Zone::UTC)).ok_or_else(|| {
                    Fault::new(format!(
                        "`{operation}` needs a time: RFC 3339, `YYYY-MM-DD`, `YYYY-MM-DD hh:mm:ss` or \
                         Unix seconds; `date(text, layout)` reads others"
                    ))
                })
            }
            _ => Err(Fault::needs(operation, "a time", self)),
        }
    }

    /// This as a duration in nanoseconds.
    pub(super) fn duration_for(&self, operation: &str) -> Result<i128> {
        match self {
            Self::Temporal(Temporal::Duration(nanos)) | Self::Int(nanos) => Ok((*nanos).into()),
            Self::Text(text) => duration::parse(text).map(i128::from),
            _ => Err(Fault::needs(operation, "a duration", self)),
        }
    }

    pub(super) fn zone_for(&self, operation: &str) -> Result<Zone> {
        match self {
            Self::Temporal(Temporal::Zone(zone)) => Ok(Zone::clone(zone)),
            Self::Text(name) => Zone::named(name),
            _ => Err(Fault::needs(operation, "a time zone", self)),
        }
    }

    pub(super) fn layout_for(&self, operation: &str) -> Result<&str> {
        let layout = self.text_for(operation)?;
        // No piece of a layout comes out more than eight times as long.
        limits::check_size(layout.len().saturating_mul(8))?;
        limits::charge(layout.len());
        Ok(layout)
    }
}

/// The nanoseconds in the unit of a layout that is a bare count.
fn unit_of(layout: &str) -> Option<i128> {
    match layout {
        "unix" => Some(SECOND),
        "unixms" => Some(1_000_000),
        _ => None,
    }
}

fn read(text: &str, layout: &str, zone: &Zone) -> Option<Moment> {
    match unit_of(layout) {
        Some(unit) => Moment::at(i128::from(text.parse::<i64>().ok()?) * unit, zone.clone()).ok(),
        None => parse::parse(text, layout::resolve(layout), zone),
    }
}

pub(super) fn write(time: &Moment, layout: &str) -> Value<'static> {
    match unit_of(layout) {
        Some(unit) => time.instant.div_euclid(unit).to_string().into(),
        None => layout::format(time, layout::resolve(layout)).into(),
    }
}

fn time_in(operation: &str, time: &Value<'_>, zone: Option<Value<'_>>) -> Result<Moment> {
    let time = time.time_for(operation)?;
    match zone {
        Some(zone) => Moment::at(time.instant, zone.zone_for(operation)?),
        None => Ok(time),
    }
}

/// `now(zone?)`, given when the run began.
pub fn now<'a>(began: Value<'_>, zone: Option<Value<'_>>) -> Result<Value<'a>> {
    Ok(time_in("now", &began, zone)?.into_value())
}

/// `date(text, layout?, zone?)`
pub fn date<'a>(
    text: Value<'_>,
    layout: Option<Value<'_>>,
    zone: Option<Value<'_>>,
) -> Result<Value<'a>> {
    const USUAL: [&str; 7] =
        ["DateOnly", "TimeOnly", "DateTime", "RFC3339", "RFC822", "RFC850", "RFC1123"];
    let text = text.text_for("date")?;
    let zone = zone.map_or(Ok(Zone::UTC), |zone| zone.zone_for("date"))?;
    let time = match layout {
        Some(layout) => read(text, layout.layout_for("date")?, &zone).ok_or(
            "`date` was given a text that does not fit the layout, or a day that does not exist",
        ),
        None => USUAL.iter().find_map(|layout| read(text, layout, &zone)).ok_or(
            "`date` was given a text that is not a date such as `2024-03-01` or \
             `2024-03-01T10:30:00Z`; for another form, pass its layout",
        ),
    };
    Ok(time.map_err(Fault::new)?.into_value())
}

/// `duration(text)`
pub fn duration<'a>(text: Value<'_>) -> Result<Value<'a>> {
    let nanos = duration::parse(text.text_for("duration")?)?;
    Ok(Value::Temporal(Temporal::Duration(nanos)))
}

/// `timezone(name)`
pub fn timezone<'a>(name: Value<'_>) -> Result<Value<'a>> {
    Ok(Value::Temporal(Temporal::Zone(Arc::new(name.zone_for("timezone")?))))
}

/// `dateFormat(time, layout, zone?)`
pub fn date_format<'a>(
    time: Value<'_>,
    layout: Value<'_>,
    zone: Option<Value<'_>>,
) -> Result<Value<'a>> {
    Ok(write(&time_in("dateFormat", &time, zone)?, layout.layout_for("dateFormat")?))
}

/// `dateAdd(time, duration)`
pub fn date_add<'a>(time: Value<'_>, duration: Value<'_>) -> Result<Value<'a>> {
    Ok(time.time_for("dateAdd")?.plus(duration.duration_for("dateAdd")?)?.into_value())
}

/// `of.name(arguments)`
pub fn method<'a>(of: Value<'_>, name: &str, arguments: Vec<Value<'_>>) -> Result<Value<'a>> {
    super::call(&of, name, &arguments)
}
