//! Reading a `printf` format. As in Go, a mistake in it is printed, as in `%!d(MISSING)`.

use std::fmt::{self, Write};

use super::verbs::{Spec, write_typed};
use crate::value::limits::Bounded;
use crate::value::{Result, Value, print};

/// The largest width or precision that Go takes.
const WIDEST: u64 = 1_000_000;

/// `printf format values…`
pub fn printf<'a>(format: Value<'_>, values: Vec<Value<'_>>) -> Result<Value<'a>> {
    let rest = format.text_for("printf")?;
    let mut reader = Reader { rest, values: &values, next: 0, reordered: false, bad_index: false };
    Bounded::build(|out| reader.write(out))
}

struct Reader<'r> {
    rest: &'r str,
    values: &'r [Value<'r>],
    next: usize,
    /// Whether a directive has chosen its value, as `%[2]d` does.
    reordered: bool,
    bad_index: bool,
}

impl Reader<'_> {
    fn write(&mut self, out: &mut dyn Write) -> fmt::Result {
        while let Some((text, rest)) = self.rest.split_once('%') {
            out.write_str(text)?;
            (self.rest, self.bad_index) = (rest, false);
            self.directive(out)?;
        }
        out.write_str(self.rest)?;
        if !self.reordered && self.next < self.values.len() {
            out.write_str("%!(EXTRA ")?;
            print::separated(out, ", ", &self.values[self.next..], |out, value| {
                write_typed(out, value, Spec::default())
            })?;
            out.write_char(')')?;
        }
        Ok(())
    }

    fn directive(&mut self, out: &mut dyn Write) -> fmt::Result {
        let mut spec = self.flags();
        let mut after_index = self.index();
        if self.eat('*') {
            after_index = false;
            match self.star() {
                Some(width) => {
                    spec.minus |= width < 0;
                    spec.width = width.unsigned_abs() as usize;
                }
                None => out.write_str("%!(BADWIDTH)")?,
            }
        } else if let Some(width) = self.number() {
            spec.width = width;
            self.bad_index |= after_index;
        }
        if self.rest.len() > 1 && self.eat('.') {
            self.bad_index |= after_index;
            after_index = self.index();
            if self.eat('*') {
                after_index = false;
                spec.precision = self.star().and_then(|precision| precision.try_into().ok());
                if spec.precision.is_none() {
                    out.write_str("%!(BADPREC)")?;
                }
            } else {
                spec.precision = Some(self.number().unwrap_or(0));
            }
        }
        if !after_index {
            self.index();
        }
        let Some(verb) = self.rest.chars().next() else { return out.write_str("%!(NOVERB)") };
        self.eat(verb);
        match self.values.get(self.next) {
            _ if verb == '%' => out.write_char('%'),
            _ if self.bad_index => write!(out, "%!{verb}(BADINDEX)"),
            None => write!(out, "%!{verb}(MISSING)"),
            Some(value) => {
                self.next += 1;
                spec.write(out, verb, value)
            }
        }
    }

    fn eat(&mut self, c: char) -> bool {
        self.rest.strip_prefix(c).map(|rest| self.rest = rest).is_some()
    }

    fn flags(&mut self) -> Spec {
        let rest = self.rest.trim_start_matches(['#', '0', '+', '-', ' ']);
        let flags = std::mem::replace(&mut self.rest, rest);
        let has = |flag| flags[..flags.len() - rest.len()].contains(flag);
        let [sharp, zero, plus, minus, space] = ['#', '0', '+', '-', ' '].map(has);
        Spec { sharp, zero, plus, minus, space, ..Spec::default() }
    }

    /// A number that is too large ends the format.
    fn number(&mut self) -> Option<usize> {
        let digits;
        (digits, self.rest) =
            self.rest.split_at(self.rest.bytes().take_while(u8::is_ascii_digit).count());
        let number = digits.parse().ok().filter(|number| *number as u64 / 10 <= WIDEST);
        if number.is_none() && !digits.is_empty() {
            self.rest = "";
        }
        number
    }

    /// The width or precision that `*` takes from the values.
    fn star(&mut self) -> Option<i64> {
        let value = self.values.get(self.next)?;
        self.next += 1;
        i64::try_from(value.integer()?).ok().filter(|number| number.unsigned_abs() <= WIDEST)
    }

    /// Reads a `[n]`, and tells whether there was one.
    fn index(&mut self) -> bool {
        if !self.eat('[') {
            return false;
        }
        self.reordered = true;
        let (digits, rest) = self.rest.split_once(']').unwrap_or(("", self.rest));
        self.rest = rest;
        let number = digits.parse::<usize>().ok().filter(|_| !digits.starts_with('+'));
        match number.filter(|number| (1..=self.values.len()).contains(number)) {
            Some(number) => self.next = number - 1,
            None => self.bad_index = true,
        }
        number.is_some()
    }
}
