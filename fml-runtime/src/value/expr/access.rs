//! Fields, elements and slices, and the built-ins for objects. A part of null is null.

use crate::value::{Fault, List, Object, Result, Value};

/// `of.name`
pub fn field<'a>(of: Value<'a>, name: &str) -> Result<Value<'a>> {
    match of {
        Value::Null | Value::Object(_) => Ok(of.get(name)),
        // A template calls a method by naming it.
        #[cfg(feature = "dates")]
        Value::Temporal(_) => crate::value::time::call(&of, name, &[]),
        _ => Err(Fault::new(format!("{} has no field `{name}`", of.kind()))),
    }
}

/// `of[key]`
pub fn index<'a>(of: Value<'a>, key: Value<'_>) -> Result<Value<'a>> {
    of.part(&key, true)?.ok_or_else(|| Fault::out_of_range(&key, &of))
}

/// `get(of, key)`
pub fn get<'a>(of: Value<'a>, key: Value<'_>) -> Result<Value<'a>> {
    Ok(of.part(&key, true)?.unwrap_or(Value::Null))
}

/// `of[from:to]`
pub fn slice<'a>(
    of: Value<'a>,
    from: Option<Value<'_>>,
    to: Option<Value<'_>>,
) -> Result<Value<'a>> {
    let length = of.positions_for("[:]")? as i64;
    let bound = |bound: Option<Value<'_>>, default: i64| {
        let bound = bound.map_or(Ok(default), |bound| bound.int_for("[:]"))?;
        Ok((if bound < 0 { length + bound } else { bound }).clamp(0, length) as usize)
    };
    let (from, to) = (bound(from, 0)?, bound(to, length)?);
    of.between(from.min(to)..to)
}

/// `len(value)`, which counts a string's characters.
pub fn len(value: Value<'_>) -> Result<i64> {
    match value {
        Value::Text(_) => Ok(value.text_for("len")?.chars().count() as i64),
        _ => crate::value::go::len(value),
    }
}

/// `member in whole`
pub fn is_in(member: Value<'_>, whole: Value<'_>) -> Result<bool> {
    match whole {
        Value::Null => Ok(false),
        Value::List(list) => Ok(list.contains(&member)),
        Value::Object(object) => Ok(object.find(&member)?.is_some()),
        _ => Err(Fault::needs("in", "a list or an object", &whole)),
    }
}

/// `{(key): value}`
pub fn object<'a>(pairs: Vec<(Value<'a>, Value<'a>)>) -> Result<Value<'a>> {
    Object::collect(pairs.into_iter().map(|(key, value)| Ok((key.as_key()?, value))))
}

/// `keys(object)`
pub fn keys(object: Value<'_>) -> Result<Value<'_>> {
    List::collect(object.object_for("keys")?.entries().map(|(key, _)| Ok(key)))
}

/// `values(object)`
pub fn values(object: Value<'_>) -> Result<Value<'_>> {
    List::collect(object.object_for("values")?.iter().map(|(_, value)| Ok(value)))
}

/// `toPairs(object)`
pub fn to_pairs(object: Value<'_>) -> Result<Value<'_>> {
    let entries = object.object_for("toPairs")?.entries();
    List::collect(entries.map(|(key, value)| Value::list(vec![key, value])))
}

/// `fromPairs(list)`
pub fn from_pairs(list: Value<'_>) -> Result<Value<'_>> {
    Object::keyed(list.list_for("fromPairs")?.iter().map(|pair| {
        let pair = pair.list_for("fromPairs")?;
        (pair.get(0).zip(pair.get(1)).filter(|_| pair.len() == 2))
            .ok_or_else(|| Fault::new("`fromPairs` needs lists of two: a key and a value"))
    }))
}
