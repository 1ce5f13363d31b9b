//! Go's layouts, which show how `Mon Jan 2 15:04:05 MST 2006` would be written.

use super::Moment;

pub(super) const RFC3339: &str = "2006-01-02T15:04:05Z07:00";
pub(super) const RFC3339_NANO: &str = "2006-01-02T15:04:05.999999999Z07:00";

pub(super) const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub(super) const WEEKDAYS: [&str; 7] =
    ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

/// The layout that Go has under this name, or else the text itself.
pub(super) fn resolve(layout: &str) -> &str {
    match layout {
        "Layout" => "01/02 03:04:05PM '06 -0700",
        "ANSIC" => "Mon Jan _2 15:04:05 2006",
        "UnixDate" => "Mon Jan _2 15:04:05 MST 2006",
        "RubyDate" => "Mon Jan 02 15:04:05 -0700 2006",
        "RFC822" => "02 Jan 06 15:04 MST",
        "RFC822Z" => "02 Jan 06 15:04 -0700",
        "RFC850" => "Monday, 02-Jan-06 15:04:05 MST",
        "RFC1123" => "Mon, 02 Jan 2006 15:04:05 MST",
        "RFC1123Z" => "Mon, 02 Jan 2006 15:04:05 -0700",
        "RFC3339" => RFC3339,
        "RFC3339Nano" => RFC3339_NANO,
        "Kitchen" => "3:04PM",
        "Stamp" => "Jan _2 15:04:05",
        "StampMilli" => "Jan _2 15:04:05.000",
        "StampMicro" => "Jan _2 15:04:05.000000",
        "StampNano" => "Jan _2 15:04:05.000000000",
        "DateTime" => "2006-01-02 15:04:05",
        "DateOnly" => "2006-01-02",
        "TimeOnly" => "15:04:05",
        _ => layout,
    }
}

/// One piece of a layout.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Piece {
    Literal,
    Number(Unit, Pad),
    MonthName,
    WeekdayName,
    Meridiem,
    ZoneName,
    Offset,
    Fraction,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Unit {
    Year,
    ShortYear,
    Month,
    Day,
    YearDay,
    Hour,
    HalfDayHour,
    Minute,
    Second,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pad {
    Not,
    Zeros,
    Spaces,
}

/// Of two that start alike, the longer comes first.
const SPELLINGS: &[(&[&str], Piece)] = &[
    (&["January", "Jan"], Piece::MonthName),
    (&["Monday", "Mon"], Piece::WeekdayName),
    (&["MST"], Piece::ZoneName),
    (&["PM", "pm"], Piece::Meridiem),
    (&["-070000", "-07:00:00", "-0700", "-07:00", "-07"], Piece::Offset),
    (&["Z070000", "Z07:00:00", "Z0700", "Z07:00", "Z07"], Piece::Offset),
    (&["2006"], Piece::Number(Unit::Year, Pad::Zeros)),
    (&["06"], Piece::Number(Unit::ShortYear, Pad::Zeros)),
    (&["15"], Piece::Number(Unit::Hour, Pad::Zeros)),
    (&["01"], Piece::Number(Unit::Month, Pad::Zeros)),
    (&["1"], Piece::Number(Unit::Month, Pad::Not)),
    (&["02"], Piece::Number(Unit::Day, Pad::Zeros)),
    (&["_2"], Piece::Number(Unit::Day, Pad::Spaces)),
    (&["2"], Piece::Number(Unit::Day, Pad::Not)),
    (&["002"], Piece::Number(Unit::YearDay, Pad::Zeros)),
    (&["__2"], Piece::Number(Unit::YearDay, Pad::Spaces)),
    (&["03"], Piece::Number(Unit::HalfDayHour, Pad::Zeros)),
    (&["3"], Piece::Number(Unit::HalfDayHour, Pad::Not)),
    (&["04"], Piece::Number(Unit::Minute, Pad::Zeros)),
    (&["4"], Piece::Number(Unit::Minute, Pad::Not)),
    (&["05"], Piece::Number(Unit::Second, Pad::Zeros)),
    (&["5"], Piece::Number(Unit::Second, Pad::Not)),
];

/// The pieces of a layout, each with its spelling.
pub(super) fn pieces(mut layout: &str) -> impl Iterator<Item = (Piece, &str)> {
    std::iter::from_fn(move || {
        let first = layout.chars().next()?;
        let (piece, length) = leading(layout).unwrap_or((Piece::Literal, first.len_utf8()));
        let spelling;
        (spelling, layout) = layout.split_at(length);
        Some((piece, spelling))
    })
}

fn leading(layout: &str) -> Option<(Piece, usize)> {
    if let [b'.' | b',', digit @ (b'0' | b'9'), ..] = layout.as_bytes() {
        let after = layout[1..].trim_start_matches(char::from(*digit));
        let is_whole = !after.starts_with(|c: char| c.is_ascii_digit());
        return is_whole.then_some((Piece::Fraction, layout.len() - after.len()));
    }
    SPELLINGS.iter().find_map(|(spellings, piece)| {
        let spelling = spellings.iter().find(|it| layout.starts_with(**it))?;
        let is_part_of_more = match *spelling {
            "Jan" | "Mon" => layout[3..].starts_with(|c: char| c.is_ascii_lowercase()),
            "_2" => layout.starts_with("_2006"),
            _ => false,
        };
        (!is_part_of_more).then_some((*piece, spelling.len()))
    })
}

pub(super) fn month_name(time: &Moment) -> &'static str {
    MONTHS[time.civil.month() as usize - 1]
}

pub(super) fn weekday_name(time: &Moment) -> &'static str {
    WEEKDAYS[time.civil.weekday().to_sunday_zero_offset() as usize]
}

pub(super) fn format(time: &Moment, layout: &str) -> String {
    pieces(layout).map(|(piece, spelling)| written(time, piece, spelling)).collect()
}

fn written(time: &Moment, piece: Piece, spelling: &str) -> String {
    let width = spelling.len();
    let name = |name: &str| if width == 3 { &name[..3] } else { name }.to_owned();
    match piece {
        Piece::Literal => spelling.to_owned(),
        Piece::Number(unit, pad) => match (number(time, unit), pad) {
            (number @ ..0, _) => format!("-{:0width$}", -number),
            (number, Pad::Spaces) => format!("{number:width$}"),
            (number, _) => format!("{number:0width$}"),
        },
        Piece::MonthName => name(month_name(time)),
        Piece::WeekdayName => name(weekday_name(time)),
        Piece::Meridiem if time.civil.hour() >= 12 => spelling.to_owned(),
        Piece::Meridiem => if spelling == "PM" { "AM" } else { "am" }.to_owned(),
        Piece::ZoneName => match time.zone.abbreviation(time.instant) {
            name if name.is_empty() => offset(time.offset, "-0700"),
            name => name,
        },
        Piece::Offset => offset(time.offset, spelling),
        Piece::Fraction => {
            let mut text = format!("{}{:09}", &spelling[..1], time.civil.subsec_nanosecond());
            text.truncate(width);
            match spelling.ends_with('9') {
                true => text.trim_end_matches(['0', '.', ',']).to_owned(),
                false => text,
            }
        }
    }
}

fn number(time: &Moment, unit: Unit) -> i16 {
    let civil = time.civil;
    match unit {
        Unit::Year => civil.year(),
        Unit::ShortYear => civil.year().max(0) % 100,
        Unit::Month => civil.month().into(),
        Unit::Day => civil.day().into(),
        Unit::YearDay => civil.day_of_year(),
        Unit::Hour => civil.hour().into(),
        Unit::HalfDayHour => (i16::from(civil.hour()) + 11) % 12 + 1,
        Unit::Minute => civil.minute().into(),
        Unit::Second => civil.second().into(),
    }
}

/// What stands between an offset's hours, minutes and seconds, and how many of those it has.
pub(super) fn offset_shape(spelling: &str) -> (&'static str, usize) {
    let digits = spelling.bytes().filter(u8::is_ascii_digit).count();
    (if spelling.contains(':') { ":" } else { "" }, digits / 2)
}

fn offset(seconds: i32, spelling: &str) -> String {
    if seconds == 0 && spelling.starts_with('Z') {
        return "Z".to_owned();
    }
    let (separator, count) = offset_shape(spelling);
    let (sign, seconds) = (if seconds < 0 { '-' } else { '+' }, seconds.abs());
    let parts = [seconds / 3600, seconds / 60 % 60, seconds % 60].map(|part| format!("{part:02}"));
    format!("{sign}{}", parts[..count].join(separator))
}
