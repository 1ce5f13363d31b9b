//! The built-ins that take a predicate, over a typed list. The predicate gets a typed element.

use std::sync::Arc;

use super::list::Picked;
use super::{Budget, Data, Fault, List, Result, Value, expr, limits};

/// A typed list, or those of its elements that `filter` kept. It copies none of them.
pub struct View<'a, T> {
    all: &'a Vec<T>,
    picked: Option<Picked<'a>>,
}

/// An expression of a typed element and its position.
pub trait Each<'a, T: 'a, R>: FnMut(&'a T, i64) -> Result<R> {}

impl<'a, T: 'a, R, F: FnMut(&'a T, i64) -> Result<R>> Each<'a, T, R> for F {}

impl<'a, T: Data> View<'a, T> {
    /// The whole list.
    pub fn of(all: &'a Vec<T>) -> Self {
        Self { all, picked: None }
    }

    /// The whole list, which `operation` needs not to be null.
    pub fn required(all: Option<&'a Vec<T>>, operation: &str) -> Result<Self> {
        all.map(Self::of).ok_or_else(|| Fault::needs(operation, "a list", &Value::Null))
    }

    /// As a dynamic value.
    pub fn value(&self) -> Value<'a> {
        self.picked.clone().map_or(List::borrow(self.all), List::picked)
    }

    /// How many elements it has.
    #[allow(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.picked.as_ref().map_or(self.all.len(), |picked| picked.1.len())
    }

    /// Its elements.
    pub fn iter(&self) -> impl Iterator<Item = &'a T> {
        (0..self.len()).map(|position| self.at(position))
    }

    /// Where the element at this position, which is less than `len`, is in the whole list.
    fn place(&self, position: usize) -> usize {
        self.picked.as_ref().map_or(position, |picked| picked.1[position])
    }

    fn at(&self, position: usize) -> &'a T {
        &self.all[self.place(position)]
    }

    /// The first `most` of `positions` at which the condition is `truth`.
    fn matching(
        &self,
        positions: impl Iterator<Item = usize>,
        (truth, most): (bool, usize),
        mut condition: impl Each<'a, T, bool>,
    ) -> Result<Vec<usize>> {
        let (budget, mut found) = (Budget::new(), Vec::new());
        for position in positions {
            limits::charge(1);
            budget.check()?;
            if condition(self.at(position), position as i64)? == truth {
                found.push(position);
            }
            if found.len() == most {
                break;
            }
        }
        Ok(found)
    }

    fn every(&self, condition: impl Each<'a, T, bool>) -> Result<Vec<usize>> {
        self.matching(0..self.len(), (true, usize::MAX), condition)
    }

    fn first(&self, truth: bool, condition: impl Each<'a, T, bool>) -> Result<Option<usize>> {
        Ok(self.matching(0..self.len(), (truth, 1), condition)?.pop())
    }

    fn last(&self, condition: impl Each<'a, T, bool>) -> Result<Option<usize>> {
        Ok(self.matching((0..self.len()).rev(), (true, 1), condition)?.pop())
    }

    /// `all(list, condition)`
    pub fn all(&self, condition: impl Each<'a, T, bool>) -> Result<bool> {
        Ok(self.first(false, condition)?.is_none())
    }

    /// `any(list, condition)`
    pub fn any(&self, condition: impl Each<'a, T, bool>) -> Result<bool> {
        Ok(self.first(true, condition)?.is_some())
    }

    /// `none(list, condition)`
    pub fn none(&self, condition: impl Each<'a, T, bool>) -> Result<bool> {
        Ok(self.first(true, condition)?.is_none())
    }

    /// `one(list, condition)`
    pub fn one(&self, condition: impl Each<'a, T, bool>) -> Result<bool> {
        Ok(self.every(condition)?.len() == 1)
    }

    /// `count(list, condition)`
    pub fn count(&self, condition: impl Each<'a, T, bool>) -> Result<i64> {
        Ok(self.every(condition)?.len() as i64)
    }

    /// `filter(list, condition)`
    pub fn filter(&self, condition: impl Each<'a, T, bool>) -> Result<Self> {
        let places = self.every(condition)?.into_iter().map(|position| self.place(position));
        Ok(Self { all: self.all, picked: Some(Arc::new((self.all, places.collect()))) })
    }

    /// `find(list, condition)`
    pub fn find(&self, condition: impl Each<'a, T, bool>) -> Result<Option<&'a T>> {
        Ok(self.first(true, condition)?.map(|position| self.at(position)))
    }

    /// `findLast(list, condition)`
    pub fn find_last(&self, condition: impl Each<'a, T, bool>) -> Result<Option<&'a T>> {
        Ok(self.last(condition)?.map(|position| self.at(position)))
    }

    /// `findIndex(list, condition)`
    pub fn find_index(&self, condition: impl Each<'a, T, bool>) -> Result<Value<'static>> {
        Ok(self.first(true, condition)?.map_or(Value::Null, Value::count))
    }

    /// `findLastIndex(list, condition)`
    pub fn find_last_index(&self, condition: impl Each<'a, T, bool>) -> Result<Value<'static>> {
        Ok(self.last(condition)?.map_or(Value::Null, Value::count))
    }

    /// `map(list, value)`
    pub fn map(&self, mut value: impl Each<'a, T, Value<'a>>) -> Result<Value<'a>> {
        expr::map(self.value(), |_, position| value(self.at(position as usize), position))
    }

    /// `groupBy(list, key)`
    pub fn group_by(&self, mut key: impl Each<'a, T, Value<'a>>) -> Result<Value<'a>> {
        expr::group_by(self.value(), |_, position| key(self.at(position as usize), position))
    }

    /// `sortBy(list, key, order?)`
    pub fn sort_by(
        &self,
        mut key: impl Each<'a, T, Value<'a>>,
        order: Option<Value<'_>>,
    ) -> Result<Value<'a>> {
        expr::sort_by(self.value(), |_, position| key(self.at(position as usize), position), order)
    }

    /// `reduce(list, next, initial?)`
    pub fn reduce(
        &self,
        mut next: impl FnMut(Value<'a>, &'a T, i64) -> Result<Value<'a>>,
        initial: Option<Value<'a>>,
    ) -> Result<Value<'a>> {
        let next = |so_far, _, position: i64| next(so_far, self.at(position as usize), position);
        expr::reduce(self.value(), next, initial)
    }
}
