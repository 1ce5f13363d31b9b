//! The built-ins for numbers.

use super::lists::leaves;
use crate::value::{Fault, Result, Value};

/// `sum(list)`
pub fn sum(list: Value<'_>) -> Result<Value<'_>> {
    let mut terms = list.list_for("sum")?.iter().map(|term| match term {
        #[cfg(feature = "dates")]
        Value::Temporal(crate::value::time::Temporal::Duration(_)) => Ok(term),
        _ => term.float_for("sum").map(|_| term),
    });
    let first = terms.next().unwrap_or(Ok(Value::Int(0)))?;
    terms.try_fold(first, |sum, term| super::add(sum, term?))
}

/// `max(numbers…)`, which is null if there are none.
pub fn max(numbers: Vec<Value<'_>>) -> Result<Value<'_>> {
    extreme("max", numbers, super::greater)
}

/// `min(numbers…)`, which is null if there are none.
pub fn min(numbers: Vec<Value<'_>>) -> Result<Value<'_>> {
    extreme("min", numbers, super::less)
}

fn extreme<'a>(
    operation: &str,
    numbers: Vec<Value<'a>>,
    beats: fn(Value<'_>, Value<'_>) -> Result<bool>,
) -> Result<Value<'a>> {
    leaves(numbers).try_fold(Value::Null, |best, number| {
        number.float_for(operation)?;
        Ok(if best.is_null() || beats(number.clone(), best.clone())? { number } else { best })
    })
}

/// `mean(numbers…)`, which is 0 if there are none.
pub fn mean<'a>(numbers: Vec<Value<'_>>) -> Result<Value<'a>> {
    let (count, sum) = leaves(numbers).try_fold((0.0, 0.0), |(count, sum), number| {
        Ok::<_, Fault>((count + 1.0, sum + number.float_for("mean")?))
    })?;
    Ok((sum / f64::max(count, 1.0)).into())
}

/// `median(numbers…)`, which is 0 if there are none.
pub fn median<'a>(numbers: Vec<Value<'_>>) -> Result<Value<'a>> {
    let numbers = leaves(vec![Value::list(numbers)?]).map(|number| number.float_for("median"));
    let mut numbers = numbers.collect::<Result<Vec<_>>>()?;
    numbers.sort_unstable_by(f64::total_cmp);
    Ok(Value::Float(match numbers.len() {
        0 => 0.0,
        count => numbers[(count - 1) / 2].midpoint(numbers[count / 2]),
    }))
}

/// `abs(number)`
pub fn abs<'a>(number: Value<'_>) -> Result<Value<'a>> {
    match number.integer() {
        Some(whole) => Value::checked("abs", Some(whole.abs())),
        None => Ok(number.float_for("abs")?.abs().into()),
    }
}

/// `ceil(number)`
pub fn ceil<'a>(number: Value<'_>) -> Result<Value<'a>> {
    Ok(number.float_for("ceil")?.ceil().into())
}

/// `floor(number)`
pub fn floor<'a>(number: Value<'_>) -> Result<Value<'a>> {
    Ok(number.float_for("floor")?.floor().into())
}

/// `round(number)`
pub fn round<'a>(number: Value<'_>) -> Result<Value<'a>> {
    Ok(number.float_for("round")?.round().into())
}

/// `bitand(a, b)`
pub fn bitand<'a>(a: Value<'_>, b: Value<'_>) -> Result<Value<'a>> {
    Ok((a.int_for("bitand")? & b.int_for("bitand")?).into())
}

/// `bitor(a, b)`
pub fn bitor<'a>(a: Value<'_>, b: Value<'_>) -> Result<Value<'a>> {
    Ok((a.int_for("bitor")? | b.int_for("bitor")?).into())
}

/// `bitxor(a, b)`
pub fn bitxor<'a>(a: Value<'_>, b: Value<'_>) -> Result<Value<'a>> {
    Ok((a.int_for("bitxor")? ^ b.int_for("bitxor")?).into())
}

/// `bitnand(a, b)`: the bits of `a` that `b` lacks.
pub fn bitnand<'a>(a: Value<'_>, b: Value<'_>) -> Result<Value<'a>> {
    Ok((a.int_for("bitnand")? & !b.int_for("bitnand")?).into())
}

/// `bitnot(a)`
pub fn bitnot<'a>(a: Value<'_>) -> Result<Value<'a>> {
    Ok((!a.int_for("bitnot")?).into())
}

/// `bitshl(a, bits)`
pub fn bitshl<'a>(a: Value<'_>, bits: Value<'_>) -> Result<Value<'a>> {
    shift("bitshl", &a, &bits, i64::unbounded_shl)
}

/// `bitshr(a, bits)`
pub fn bitshr<'a>(a: Value<'_>, bits: Value<'_>) -> Result<Value<'a>> {
    shift("bitshr", &a, &bits, i64::unbounded_shr)
}

/// `bitushr(a, bits)`
pub fn bitushr<'a>(a: Value<'_>, bits: Value<'_>) -> Result<Value<'a>> {
    shift("bitushr", &a, &bits, |a, bits| a.cast_unsigned().unbounded_shr(bits).cast_signed())
}

fn shift<'a>(
    operation: &str,
    a: &Value<'_>,
    bits: &Value<'_>,
    shift: fn(i64, u32) -> i64,
) -> Result<Value<'a>> {
    Ok(shift(a.int_for(operation)?, bits.count_for(operation, 0)?.min(64) as u32).into())
}
