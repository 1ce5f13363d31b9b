//! Reading a time by a layout, as Go's `ParseInLocation` does.

use jiff::civil::{Date, DateTime, Time};

use super::layout::{self, Pad, Piece, Unit};
use super::{Moment, Zone};

/// `zone` applies unless the text has its own.
pub(super) fn parse(text: &str, layout: &str, zone: &Zone) -> Option<Moment> {
    let mut reader = Reader { rest: text, ..Reader::default() };
    let mut pieces = layout::pieces(layout).peekable();
    while let Some((piece, spelling)) = pieces.next() {
        let next = pieces.peek().copied();
        if next != Some((piece, " ")) || spelling != " " {
            reader.read(piece, spelling)?;
        }
        // Seconds may have a fraction that the layout does not show.
        if matches!(piece, Piece::Number(Unit::Second, _))
            && !matches!(next, Some((Piece::Fraction, _)))
        {
            reader.read(Piece::Fraction, ".9")?;
        }
    }
    reader.rest.is_empty().then(|| reader.finish(zone))?
}

#[derive(Default)]
struct Reader<'t> {
    rest: &'t str,
    year: i16,
    month: Option<i8>,
    day: Option<i8>,
    year_day: Option<i16>,
    hour: i8,
    minute: i8,
    second: i8,
    nanos: i32,
    is_afternoon: Option<bool>,
    offset: Option<i32>,
    zone_name: &'t str,
}

impl<'t> Reader<'t> {
    fn read(&mut self, piece: Piece, spelling: &str) -> Option<()> {
        match piece {
            Piece::Literal if spelling == " " => {
                if !self.rest.is_empty() {
                    self.rest = self.rest.strip_prefix(' ')?.trim_start_matches(' ');
                }
            }
            Piece::Literal => self.rest = self.rest.strip_prefix(spelling)?,
            Piece::Number(unit, pad) => self.number(unit, pad, spelling.len())?,
            Piece::MonthName => self.month = Some(self.name(&layout::MONTHS, spelling)? + 1),
            Piece::WeekdayName => drop(self.name(&layout::WEEKDAYS, spelling)?),
            Piece::Meridiem => {
                let names = if spelling == "PM" { ["AM", "PM"] } else { ["am", "pm"] };
                let name = self.take(2)?;
                self.is_afternoon = Some(names.iter().position(|it| *it == name)? == 1);
            }
            Piece::ZoneName => self.zone_name()?,
            Piece::Offset => self.offset(spelling)?,
            Piece::Fraction => self.fraction(spelling)?,
        }
        Some(())
    }

    fn take(&mut self, length: usize) -> Option<&'t str> {
        let taken;
        (taken, self.rest) = self.rest.split_at_checked(length)?;
        Some(taken)
    }

    fn digits(&mut self, least: usize, most: usize) -> Option<&'t str> {
        let count = self.rest.bytes().take(most).take_while(u8::is_ascii_digit).count();
        self.take(count).filter(|_| count >= least)
    }

    fn number(&mut self, unit: Unit, pad: Pad, width: usize) -> Option<()> {
        if pad == Pad::Spaces {
            self.take(self.rest.bytes().take(width - 1).take_while(|it| *it == b' ').count());
        }
        let least = if pad == Pad::Zeros && unit != Unit::Hour { width } else { 1 };
        let number: i16 = self.digits(least, width.max(2))?.parse().ok()?;
        match unit {
            Unit::Year => self.year = number,
            Unit::ShortYear => self.year = number + if number >= 69 { 1900 } else { 2000 },
            Unit::YearDay => self.year_day = Some(number),
            Unit::Month => self.month = Some(number as i8),
            Unit::Day => self.day = Some(number as i8),
            Unit::HalfDayHour if number > 12 => return None,
            Unit::Hour | Unit::HalfDayHour => self.hour = number as i8,
            Unit::Minute => self.minute = number as i8,
            Unit::Second => self.second = number as i8,
        }
        Some(())
    }

    /// The place in `names` of the one that comes next.
    fn name(&mut self, names: &[&str], spelling: &str) -> Option<i8> {
        let (place, length) = names.iter().enumerate().find_map(|(place, name)| {
            let name = if spelling.len() == 3 { &name[..3] } else { name };
            self.rest.get(..name.len())?.eq_ignore_ascii_case(name).then_some((place, name.len()))
        })?;
        self.take(length).map(|_| place as i8)
    }

    fn zone_name(&mut self) -> Option<()> {
        let letters = self.rest.bytes().take_while(u8::is_ascii_uppercase).count();
        let name = &self.rest[..letters];
        let hours = match self.rest[letters..].strip_prefix(['+', '-']) {
            Some(hours) if matches!(name, "" | "GMT") => {
                hours.bytes().take(2).take_while(u8::is_ascii_digit).count()
            }
            _ => 0,
        };
        let is_name = letters == 3 || (matches!(letters, 4 | 5) && name.ends_with('T'));
        let length = letters + hours + usize::from(hours > 0);
        self.zone_name = self.take(length).filter(|_| is_name || hours > 0)?;
        Some(())
    }

    fn offset(&mut self, spelling: &str) -> Option<()> {
        let sign = match self.take(1)? {
            "Z" if spelling.starts_with('Z') => {
                self.zone_name = "UTC";
                return Some(());
            }
            "+" => 1,
            "-" => -1,
            _ => return None,
        };
        let (separator, count) = layout::offset_shape(spelling);
        let mut seconds = 0;
        for (unit, most) in [(3600, 24), (60, 60), (1, 60)].into_iter().take(count) {
            if unit < 3600 {
                self.rest = self.rest.strip_prefix(separator)?;
            }
            seconds += unit * self.digits(2, 2)?.parse::<i32>().ok().filter(|it| *it <= most)?;
        }
        self.offset = Some(sign * seconds);
        Some(())
    }

    fn fraction(&mut self, spelling: &str) -> Option<()> {
        let is_optional = spelling.ends_with('9');
        if !matches!(self.rest.as_bytes(), [b'.' | b',', b'0'..=b'9', ..]) {
            return is_optional.then_some(());
        }
        self.take(1);
        let width = spelling.len() - 1;
        let digits =
            if is_optional { self.digits(1, usize::MAX) } else { self.digits(width, width) };
        self.nanos = format!("{:0<9.9}", digits?).parse().ok()?;
        Some(())
    }

    fn civil(&self) -> Option<DateTime> {
        let hour = match (self.is_afternoon, self.hour) {
            (Some(true), hour @ ..12) => hour + 12,
            (Some(false), 12) => 0,
            (_, hour) => hour,
        };
        let mut date = Date::new(self.year, self.month.unwrap_or(1), self.day.unwrap_or(1)).ok()?;
        if let Some(year_day) = self.year_day {
            date = date.with().day_of_year(year_day).build().ok().filter(|date| {
                self.month.is_none_or(|month| month == date.month())
                    && self.day.is_none_or(|day| day == date.day())
            })?;
        }
        Some(date.to_datetime(Time::new(hour, self.minute, self.second, self.nanos).ok()?))
    }

    fn finish(&self, zone: &Zone) -> Option<Moment> {
        let civil = self.civil()?;
        if self.offset.is_none() && self.zone_name.is_empty() {
            return Moment::showing(civil, zone.clone()).ok();
        }
        let fixed = |offset| {
            Moment::showing(civil, Zone::Fixed(self.zone_name.to_owned().into(), offset)).ok()
        };
        // As in Go, an abbreviation that the zone does not use names an offset of zero.
        let called = zone.offset_called(self.zone_name, fixed(0)?.instant);
        let time = fixed(self.offset.or(called).unwrap_or(0))?;
        let is_local = match self.offset {
            Some(offset) => offset == zone.offset(time.instant),
            None => called.is_some(),
        };
        if is_local { Moment::at(time.instant, zone.clone()).ok() } else { Some(time) }
    }
}
