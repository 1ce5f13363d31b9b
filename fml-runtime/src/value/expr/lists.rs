//! The built-ins for lists.

use std::cmp::Ordering;
use std::collections::HashSet;

use crate::value::compare::{Member, order};
use crate::value::{Fault, List, Result, Value, limits};

/// `first(list)`
pub fn first(list: Value<'_>) -> Result<Value<'_>> {
    Ok(list.list_for("first")?.get(0).unwrap_or(Value::Null))
}

/// `last(list)`
pub fn last(list: Value<'_>) -> Result<Value<'_>> {
    Ok(list.list_for("last")?.iter().next_back().unwrap_or(Value::Null))
}

/// `take(list, count)`
pub fn take<'a>(list: Value<'a>, count: Value<'_>) -> Result<Value<'a>> {
    list.list_for("take")?.slice(0..count.count_for("take", 0)?)
}

/// `reverse(list)`
pub fn reverse(list: Value<'_>) -> Result<Value<'_>> {
    List::collect(list.list_for("reverse")?.iter().rev().map(Ok))
}

/// `uniq(list)` and `unique(list)`
pub fn uniq(list: Value<'_>) -> Result<Value<'_>> {
    let mut seen = HashSet::new();
    let elements = list.list_for("uniq")?.iter();
    List::collect(elements.filter(|element| seen.insert(Member(element.clone()))).map(Ok))
}

/// `chunk(list, size)`
pub fn chunk<'a>(list: Value<'a>, size: Value<'_>) -> Result<Value<'a>> {
    let (list, size) = (list.list_for("chunk")?, size.count_for("chunk", 1)?);
    let starts = (0..list.len()).step_by(size);
    List::collect(starts.map(|start| list.slice(start..start.saturating_add(size))))
}

/// `concat(lists…)`
pub fn concat(lists: Vec<Value<'_>>) -> Result<Value<'_>> {
    let lists = lists.iter().map(|list| list.list_for("concat")).collect::<Result<Vec<_>>>()?;
    List::collect(lists.into_iter().flat_map(List::iter).map(Ok))
}

/// `flatten(list)`
pub fn flatten(list: Value<'_>) -> Result<Value<'_>> {
    List::collect(leaves(list.list_for("flatten")?.iter().collect()).map(Ok))
}

/// Whatever is not a list, from inside any depth of lists.
pub(super) fn leaves<'a>(values: Vec<Value<'a>>) -> impl Iterator<Item = Value<'a>> {
    let mut outermost = values.into_iter();
    let mut open = Vec::new();
    std::iter::from_fn(move || {
        loop {
            match open.last_mut().map_or_else(|| outermost.next(), Iterator::next) {
                Some(Value::List(list)) => open.push(list.iter()),
                Some(leaf) => return Some(leaf),
                None => drop(open.pop()?),
            }
        }
    })
}

/// `sort(list, order?)`
pub fn sort<'a>(list: Value<'a>, order: Option<Value<'_>>) -> Result<Value<'a>> {
    let elements = list.list_for("sort")?.iter();
    sorted("sort", elements.map(|element| (element.clone(), element)).collect(), order)
}

/// The second of each pair, in the order of the first. Equal keys keep their order.
pub(super) fn sorted<'a>(
    operation: &str,
    mut keyed: Vec<(Value<'a>, Value<'a>)>,
    direction: Option<Value<'_>>,
) -> Result<Value<'a>> {
    let is_descending = match direction {
        Some(word) if word == Value::from("desc") => true,
        Some(word) if word != Value::from("asc") => {
            return Err(Fault::new(format!("the order for `{operation}` must be `asc` or `desc`")));
        }
        _ => false,
    };
    // Rust's sort may panic unless every two keys have an order.
    for pair in keyed.windows(2) {
        let (left, right) = (&pair[0].0, &pair[1].0);
        order(left, right).flatten().ok_or_else(|| Fault::operands(operation, left, right))?;
    }
    keyed.sort_by(|(left, _), (right, _)| {
        limits::charge(1);
        let order = order(left, right).flatten().unwrap_or(Ordering::Equal);
        if is_descending { order.reverse() } else { order }
    });
    List::collect(keyed.into_iter().map(|(_, element)| Ok(element)))
}
