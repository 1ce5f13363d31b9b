//! The built-ins that run an expression for each element.

use indexmap::IndexMap;

use crate::value::compare::Member;
use crate::value::limits::Size;
use crate::value::{Budget, Fault, List, Object, Result, Value};

/// An expression of an element and its position.
pub trait Predicate<'a>: FnMut(Value<'a>, i64) -> Result<Value<'a>> {}

impl<'a, F: FnMut(Value<'a>, i64) -> Result<Value<'a>>> Predicate<'a> for F {}

/// An element, and what the predicate made of it.
struct Turn<'a> {
    position: usize,
    element: Value<'a>,
    result: Value<'a>,
}

/// Runs the predicate as the turns are drawn. It is `dyn` so that a plan's crate compiles no loop.
fn turns<'a>(
    operation: &str,
    list: &Value<'a>,
    predicate: &mut dyn Predicate<'a>,
) -> Result<impl DoubleEndedIterator<Item = Result<Turn<'a>>>> {
    let budget = Budget::new();
    Ok(list.list_for(operation)?.iter().enumerate().map(move |(position, element)| {
        budget.check()?;
        Ok(Turn { position, result: predicate(element.clone(), position as i64)?, element })
    }))
}

/// The turns in which the condition is `truth`.
fn turns_where<'a>(
    truth: bool,
    operation: &str,
    list: &Value<'a>,
    condition: &mut dyn Predicate<'a>,
) -> Result<impl DoubleEndedIterator<Item = Result<Turn<'a>>>> {
    let keep = move |turn: Turn<'a>| Ok((turn.result.condition()? == truth).then_some(turn));
    Ok(turns(operation, list, condition)?.filter_map(move |turn| turn.and_then(keep).transpose()))
}

fn element(turn: Option<Result<Turn<'_>>>) -> Result<Value<'_>> {
    Ok(turn.transpose()?.map_or(Value::Null, |turn| turn.element))
}

fn position(turn: Option<Result<Turn<'_>>>) -> Result<Value<'static>> {
    Ok(turn.transpose()?.map_or(Value::Null, |turn| Value::count(turn.position)))
}

fn counted<'a>(mut turns: impl Iterator<Item = Result<Turn<'a>>>) -> Result<i64> {
    turns.try_fold(0, |count, turn| turn.map(|_| count + 1))
}

/// `all(list, condition)`
pub fn all<'a>(list: Value<'a>, mut condition: impl Predicate<'a>) -> Result<bool> {
    Ok(counted(turns_where(false, "all", &list, &mut condition)?.take(1))? == 0)
}

/// `any(list, condition)`
pub fn any<'a>(list: Value<'a>, mut condition: impl Predicate<'a>) -> Result<bool> {
    Ok(counted(turns_where(true, "any", &list, &mut condition)?.take(1))? == 1)
}

/// `none(list, condition)`
pub fn none<'a>(list: Value<'a>, mut condition: impl Predicate<'a>) -> Result<bool> {
    Ok(counted(turns_where(true, "none", &list, &mut condition)?.take(1))? == 0)
}

/// `one(list, condition)`
pub fn one<'a>(list: Value<'a>, mut condition: impl Predicate<'a>) -> Result<bool> {
    Ok(counted(turns_where(true, "one", &list, &mut condition)?)? == 1)
}

/// `count(list, condition)`
pub fn count<'a>(list: Value<'a>, mut condition: impl Predicate<'a>) -> Result<Value<'a>> {
    counted(turns_where(true, "count", &list, &mut condition)?).map(Value::Int)
}

/// `filter(list, condition)`
pub fn filter<'a>(list: Value<'a>, mut condition: impl Predicate<'a>) -> Result<Value<'a>> {
    List::collect(turns_where(true, "filter", &list, &mut condition)?.map(Some).map(element))
}

/// `find(list, condition)`
pub fn find<'a>(list: Value<'a>, mut condition: impl Predicate<'a>) -> Result<Value<'a>> {
    element(turns_where(true, "find", &list, &mut condition)?.next())
}

/// `findIndex(list, condition)`
pub fn find_index<'a>(list: Value<'a>, mut condition: impl Predicate<'a>) -> Result<Value<'a>> {
    position(turns_where(true, "findIndex", &list, &mut condition)?.next())
}

/// `findLast(list, condition)`
pub fn find_last<'a>(list: Value<'a>, mut condition: impl Predicate<'a>) -> Result<Value<'a>> {
    element(turns_where(true, "findLast", &list, &mut condition)?.next_back())
}

/// `findLastIndex(list, condition)`
pub fn find_last_index<'a>(
    list: Value<'a>,
    mut condition: impl Predicate<'a>,
) -> Result<Value<'a>> {
    position(turns_where(true, "findLastIndex", &list, &mut condition)?.next_back())
}

/// `map(list, value)`
pub fn map<'a>(list: Value<'a>, mut value: impl Predicate<'a>) -> Result<Value<'a>> {
    List::collect(turns("map", &list, &mut value)?.map(|turn| Ok(turn?.result)))
}

/// `groupBy(list, key)`
pub fn group_by<'a>(list: Value<'a>, mut key: impl Predicate<'a>) -> Result<Value<'a>> {
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for (key, element) in keyed("groupBy", &list, &mut key)? {
        groups.entry(Member(key)).or_default().push(element);
    }
    Object::keyed(groups.into_iter().map(|(key, group)| Ok((key.0, Value::list(group)?))))
}

/// `sortBy(list, key, order?)`
pub fn sort_by<'a>(
    list: Value<'a>,
    mut key: impl Predicate<'a>,
    order: Option<Value<'_>>,
) -> Result<Value<'a>> {
    super::lists::sorted("sortBy", keyed("sortBy", &list, &mut key)?, order)
}

/// Each element after its key.
fn keyed<'a>(
    operation: &str,
    list: &Value<'a>,
    key: &mut dyn Predicate<'a>,
) -> Result<Vec<(Value<'a>, Value<'a>)>> {
    let mut size = Size::EMPTY;
    let pair = |turn: Result<Turn<'a>>| {
        let Turn { result, element, .. } = turn?;
        size.add("", &result).map(|()| (result, element))
    };
    turns(operation, list, key)?.map(pair).collect()
}

/// `reduce(list, next, initial?)`
pub fn reduce<'a>(
    list: Value<'a>,
    mut next: impl FnMut(Value<'a>, Value<'a>, i64) -> Result<Value<'a>>,
    initial: Option<Value<'a>>,
) -> Result<Value<'a>> {
    let mut so_far = initial;
    let mut step = |element, position| {
        so_far = Some(match so_far.take() {
            Some(accumulator) => next(accumulator, element, position)?,
            None => element,
        });
        Ok(Value::Null)
    };
    counted(turns("reduce", &list, &mut step)?)?;
    so_far.ok_or_else(|| Fault::new("`reduce` of an empty list needs an initial value"))
}
