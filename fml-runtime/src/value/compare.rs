//! Equality and order, which both languages share.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use super::{Fault, Result, Value, limits};

/// Expr's `==`: numbers by value, lists and objects by content, and unlike kinds are unequal.
impl<'b> PartialEq<Value<'b>> for Value<'_> {
    fn eq(&self, other: &Value<'b>) -> bool {
        match (self, other) {
            (Value::Null, Value::Null) => true,
            (Value::Bool(left), Value::Bool(right)) => left == right,
            (Value::List(left), Value::List(right)) => {
                left.len() == right.len() && left.iter().eq(right.iter())
            }
            (Value::Object(left), Value::Object(right)) => {
                left.len() == right.len()
                    && left.iter().all(|(key, field)| right.get(&key).is_some_and(|v| v == field))
            }
            _ => order(self, other) == Some(Some(Ordering::Equal)),
        }
    }
}

/// `None` if the kinds have no order between them, and `Some(None)` for NaN.
pub(super) fn order(left: &Value<'_>, right: &Value<'_>) -> Option<Option<Ordering>> {
    match (left, right) {
        (Value::Int(left), Value::Int(right)) => Some(Some(left.cmp(right))),
        (Value::Text(left), Value::Text(right)) => {
            limits::charge_bytes(left.len().min(right.len()));
            Some(Some(str::cmp(left, right)))
        }
        #[cfg(feature = "dates")]
        (Value::Temporal(left), Value::Temporal(right)) => left.order(right).map(Some),
        _ => {
            let rough = left.number()?.partial_cmp(&right.number()?);
            // Large integers can round to one float. A float that equals one of them is whole.
            let exact = |value: &Value<'_>| value.integer().or(value.number().map(|n| n as i128));
            Some(rough.map(|rough| rough.then_with(|| exact(left).cmp(&exact(right)))))
        }
    }
}

/// Whether the two are in an order that `accepts`. Null is in no order with anything.
fn ordered(
    operator: &str,
    left: &Value<'_>,
    right: &Value<'_>,
    accepts: fn(Ordering) -> bool,
) -> Result<bool> {
    match order(left, right) {
        Some(order) => Ok(order.is_some_and(accepts)),
        None if left.is_null() || right.is_null() => Ok(false),
        None => Err(Fault::new(format!(
            "{} and {} cannot be compared with {operator}",
            left.kind(),
            right.kind()
        ))),
    }
}

/// `a < b` and `lt a b`.
pub fn less(left: Value<'_>, right: Value<'_>) -> Result<bool> {
    ordered("`<` or `lt`", &left, &right, Ordering::is_lt)
}

/// `a <= b` and `le a b`.
pub fn less_or_equal(left: Value<'_>, right: Value<'_>) -> Result<bool> {
    ordered("`<=` or `le`", &left, &right, Ordering::is_le)
}

/// `a > b` and `gt a b`.
pub fn greater(left: Value<'_>, right: Value<'_>) -> Result<bool> {
    ordered("`>` or `gt`", &left, &right, Ordering::is_gt)
}

/// `a >= b` and `ge a b`.
pub fn greater_or_equal(left: Value<'_>, right: Value<'_>) -> Result<bool> {
    ordered("`>=` or `ge`", &left, &right, Ordering::is_ge)
}

/// A value as the member of a hash set.
#[derive(PartialEq)]
pub(super) struct Member<'a>(pub Value<'a>);

// NaN is unequal to itself, so a set keeps each one, as Expr's `uniq` does.
impl Eq for Member<'_> {}

impl Hash for Member<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match &self.0 {
            Value::Null => {}
            Value::Bool(truth) => truth.hash(state),
            Value::Int(_) | Value::Unsigned(_) => self.0.integer().hash(state),
            Value::Float(number) if number.fract() == 0.0 && number.abs() < 1e30 => {
                Some(*number as i128).hash(state);
            }
            // Different hashes keep a list of NaNs from taking quadratic time.
            Value::Float(number) if number.is_nan() => fastrand::u64(..).hash(state),
            Value::Float(number) => number.to_bits().hash(state),
            Value::Text(text) => {
                limits::charge_bytes(text.len());
                text.hash(state);
            }
            Value::List(list) => {
                list.len().hash(state);
                list.iter().for_each(|element| Member(element).hash(state));
            }
            Value::Object(object) => {
                for (key, field) in object.sorted() {
                    (key, Member(field)).hash(state);
                }
            }
            #[cfg(feature = "dates")]
            Value::Temporal(temporal) => temporal.magnitude().hash(state),
        }
        // So that where a null stands in a list matters.
        state.write_u8(0);
    }
}
