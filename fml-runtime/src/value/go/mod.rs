//! The functions of Go's templates, and `json`.

mod escape;
mod printf;
mod verbs;

use std::fmt::{self, Write};

pub use escape::{html, js, urlquery};
pub use printf::printf;

pub use super::compare::{greater, greater_or_equal, less, less_or_equal};
use super::json::Style;
use super::limits::{self, Bounded};
use super::{Fault, Result, Value, compare};

/// `len value`, which counts a string's bytes.
pub fn len(value: Value<'_>) -> Result<i64> {
    let length = match &value {
        Value::Null => 0,
        Value::Text(text) => text.len(),
        Value::List(list) => list.len(),
        Value::Object(object) => object.len(),
        _ => return Err(Fault::needs("len", "a list, a string or an object", &value)),
    };
    Ok(length as i64)
}

/// `json value`
pub fn json<'a>(value: Value<'_>) -> Result<Value<'a>> {
    Style::Compact.text(&value)
}

/// `eq value others…`. Unlike Expr's `==`, it refuses unlike kinds, lists and objects.
pub fn eq(value: Value<'_>, others: Vec<Value<'_>>) -> Result<bool> {
    for other in others {
        match (&value, &other) {
            (Value::Null, _) | (_, Value::Null) | (Value::Bool(_), Value::Bool(_)) => {}
            _ if compare::order(&value, &other).is_some() => {}
            _ => return Err(Fault::operands("eq", &value, &other)),
        }
        if value == other {
            return Ok(true);
        }
    }
    Ok(false)
}

/// `index of keys…`
pub fn index<'a>(of: Value<'a>, keys: Vec<Value<'_>>) -> Result<Value<'a>> {
    keys.iter()
        .try_fold(of, |of, key| of.part(key, false)?.ok_or_else(|| Fault::out_of_range(key, &of)))
}

/// `slice of from? to? capacity?`
pub fn slice<'a>(of: Value<'a>, bounds: Vec<Value<'_>>) -> Result<Value<'a>> {
    let length = of.positions_for("slice")?;
    if bounds.len() > 2 {
        of.list_for("slice")?;
    }
    let mut positions = [0, length, length];
    for (position, bound) in positions.iter_mut().zip(&bounds) {
        let within = usize::try_from(bound.int_for("slice")?).ok().filter(|it| *it <= length);
        *position = within.ok_or_else(|| Fault::out_of_range(bound, &of))?;
    }
    if !positions.is_sorted() {
        return Err(Fault::new("`slice` was given a start that is past its end"));
    }
    of.between(positions[0]..positions[1])
}

/// The keys and elements that `range` visits.
pub fn entries<'a>(of: Value<'a>) -> Result<Box<dyn Iterator<Item = (Value<'a>, Value<'a>)> + 'a>> {
    Ok(match of {
        Value::Null => Box::new(std::iter::empty()),
        Value::List(list) => Box::new((0..).map(Value::Int).zip(list.iter())),
        Value::Object(object) => Box::new(object.sorted_entries().into_iter()),
        Value::Int(count) => {
            limits::check_iterations(count.max(0).unsigned_abs())?;
            Box::new((0..count).map(|number| (number.into(), number.into())))
        }
        _ => return Err(Fault::needs("range", "a list, an object or an int", &of)),
    })
}

/// `print values…`
pub fn print<'a>(values: Vec<Value<'_>>) -> Result<Value<'a>> {
    Bounded::build(|out| write_joined(out, &values))
}

/// Go puts a space between two values only if neither is a string.
fn write_joined(out: &mut dyn Write, values: &[Value<'_>]) -> fmt::Result {
    let mut after_text = true;
    for value in values {
        let is_text = matches!(value, Value::Text(_));
        if !is_text && !after_text {
            out.write_char(' ')?;
        }
        super::print::plain(out, value)?;
        after_text = is_text;
    }
    Ok(())
}

/// `println values…`
pub fn println<'a>(values: Vec<Value<'_>>) -> Result<Value<'a>> {
    Bounded::build(|out| {
        super::print::separated(out, " ", &values, super::print::plain)?;
        out.write_char('\n')
    })
}
