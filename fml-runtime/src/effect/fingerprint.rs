//! What a journal knows a run and an item by: their values, however those were spelt.

use std::collections::HashMap;

use serde_json::Value;

use crate::journal::digest;
use crate::record::Digest;
use crate::sort::sort_by;
use crate::value::EXACT_FLOATS;

/// A parameter that has its default counts as absent, so that the command line and `Params` agree.
pub(crate) fn of_params(schema: &Value, params: &Value) -> Digest {
    let mut params = canonical(params);
    if let Value::Object(params) = &mut params {
        params.retain(|name, value| *value != canonical(&schema["properties"][name]["default"]));
    }
    digest(&params)
}

/// One for each element of a list, no two alike: equal elements are told apart by their order.
/// `within` is what the list belongs to.
pub(super) fn of_elements(
    within: &impl serde::Serialize,
    elements: impl Iterator<Item = Value>,
) -> Vec<Digest> {
    let mut seen: HashMap<Digest, u64> = HashMap::new();
    let fingerprint = |element: Value| {
        let first = digest(&(within, canonical(&element)));
        let count = seen.entry(first).or_default();
        match std::mem::replace(count, *count + 1) {
            0 => first,
            earlier => digest(&(first, earlier)),
        }
    };
    elements.map(fingerprint).collect()
}

/// For the round of this number, in the loop of `within`.
pub(super) fn of_round(within: &impl serde::Serialize, number: u32) -> Digest {
    digest(&(within, "round", number))
}

/// For the `run` of this number, in the body of `within`.
pub(super) fn of_run(within: &impl serde::Serialize, number: usize) -> Digest {
    digest(&(within, "run", number))
}

pub(super) fn in_key_order(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(in_key_order).collect(),
        Value::Object(fields) => sorted(fields.iter().collect(), in_key_order),
        scalar => scalar.clone(),
    }
}

fn sorted(mut fields: Vec<(&String, &Value)>, each: fn(&Value) -> Value) -> Value {
    sort_by(&mut fields, |(a, _), (b, _)| a.cmp(b));
    Value::Object(fields.into_iter().map(|(key, field)| (key.clone(), each(field))).collect())
}

/// With keys in order, no field that is null, and no fraction on a whole number.
pub(super) fn canonical(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(canonical).collect(),
        Value::Object(fields) => {
            sorted(fields.iter().filter(|(_, field)| !field.is_null()).collect(), canonical)
        }
        _ => match value.as_f64().filter(|it| it.fract() == 0.0 && it.abs() < EXACT_FLOATS) {
            Some(whole) => (whole as i64).into(),
            None => value.clone(),
        },
    }
}
