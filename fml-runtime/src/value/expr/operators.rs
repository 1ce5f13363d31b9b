//! Arithmetic. An int that overflows is a fault, where Go would wrap around.

use crate::value::{Fault, List, Result, Value, limits};

/// `left + right`
pub fn add<'a>(left: Value<'_>, right: Value<'_>) -> Result<Value<'a>> {
    if let (Value::Text(left), Value::Text(right)) = (&left, &right) {
        limits::check_size(left.len() + right.len())?;
        return Ok([&**left, &**right].concat().into());
    }
    arithmetic("+", &left, &right, i128::checked_add, |left, right| left + right)
}

/// `left - right`
pub fn subtract<'a>(left: Value<'_>, right: Value<'_>) -> Result<Value<'a>> {
    arithmetic("-", &left, &right, i128::checked_sub, |left, right| left - right)
}

/// `left * right`
pub fn multiply<'a>(left: Value<'_>, right: Value<'_>) -> Result<Value<'a>> {
    arithmetic("*", &left, &right, i128::checked_mul, |left, right| left * right)
}

fn arithmetic(
    operator: &str,
    left: &Value<'_>,
    right: &Value<'_>,
    of_ints: fn(i128, i128) -> Option<i128>,
    of_floats: fn(f64, f64) -> f64,
) -> Result<Value<'static>> {
    if let Some((left, right)) = left.integer().zip(right.integer()) {
        return Value::checked(operator, of_ints(left, right));
    }
    match left.number().zip(right.number()) {
        Some((left, right)) => Ok(of_floats(left, right).into()),
        #[cfg(feature = "dates")]
        None => crate::value::time::arithmetic(operator, left, right),
        #[cfg(not(feature = "dates"))]
        None => Err(Fault::operands(operator, left, right)),
    }
}

/// `left / right`, which is always a float.
pub fn divide<'a>(left: Value<'_>, right: Value<'_>) -> Result<Value<'a>> {
    Ok((left.float_for("/")? / right.float_for("/")?).into())
}

/// `left ** right`, which is always a float.
pub fn power<'a>(left: Value<'_>, right: Value<'_>) -> Result<Value<'a>> {
    Ok(left.float_for("**")?.powf(right.float_for("**")?).into())
}

/// `left % right`
pub fn remainder<'a>(left: Value<'_>, right: Value<'_>) -> Result<Value<'a>> {
    match left.integer().zip(right.integer()) {
        Some((_, 0)) => Err(Fault::new("division by zero in `%`")),
        Some((left, right)) => Value::checked("%", Some(left % right)),
        None => Err(Fault::operands("%", &left, &right)),
    }
}

/// `-operand`
pub fn negate<'a>(operand: Value<'_>) -> Result<Value<'a>> {
    signed("-", operand, -1)
}

/// `+operand`
pub fn plus<'a>(operand: Value<'_>) -> Result<Value<'a>> {
    signed("+", operand, 1)
}

fn signed<'a>(operator: &str, operand: Value<'_>, sign: i64) -> Result<Value<'a>> {
    match operand {
        #[cfg(feature = "dates")]
        Value::Temporal(crate::value::time::Temporal::Duration(_)) => {}
        _ => drop(operand.float_for(operator)?),
    }
    multiply(operand, sign.into()).map_err(|_| Fault::overflow(operator))
}

/// `first..last`
pub fn range<'a>(first: Value<'_>, last: Value<'_>) -> Result<Value<'a>> {
    List::range(first.int_for("..")?, last.int_for("..")?)
}
