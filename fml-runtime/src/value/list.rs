//! Lists, whether they are a plan's typed data or were built by an expression.

use std::sync::Arc;

use super::limits::{self, Size};
use super::{Data, Fault, Result, Value};

#[derive(Clone)]
pub struct List<'a>(Source<'a>);

#[derive(Clone)]
enum Source<'a> {
    Borrowed(&'a dyn Elements),
    /// The first number, and how many there are.
    Range(i64, usize),
    Built(Arc<(Vec<Value<'a>>, Size)>),
    Picked(Picked<'a>),
}

/// A typed list, and the positions of some of its elements.
pub(super) type Picked<'a> = Arc<(&'a dyn Elements, Vec<usize>)>;

/// A `Vec` of any type of the plan.
pub(super) trait Elements: Sync {
    fn count(&self) -> usize;
    fn element(&self, position: usize) -> Option<Value<'_>>;
}

impl<T: Data> Elements for Vec<T> {
    fn count(&self) -> usize {
        self.len()
    }

    fn element(&self, position: usize) -> Option<Value<'_>> {
        self.get(position).map(T::value)
    }
}

impl<'a> List<'a> {
    pub(super) fn borrow(elements: &'a dyn Elements) -> Value<'a> {
        Value::List(Self(Source::Borrowed(elements)))
    }

    pub(super) fn picked(picked: Picked<'a>) -> Value<'a> {
        Value::List(Self(Source::Picked(picked)))
    }

    /// The numbers from `first` to `last`, which take no room.
    pub(super) fn range(first: i64, last: i64) -> Result<Value<'a>> {
        let count = (i128::from(last) - i128::from(first) + 1).max(0);
        let count = count.try_into().unwrap_or(usize::MAX);
        Size::of_numbers(count)?;
        Ok(Value::List(Self(Source::Range(first, count))))
    }

    /// Stops at the first fault, or as soon as the list is past the limits.
    pub(super) fn collect(
        mut source: impl Iterator<Item = Result<Value<'a>>>,
    ) -> Result<Value<'a>> {
        Self::collect_dyn(&mut source)
    }

    fn collect_dyn(source: &mut dyn Iterator<Item = Result<Value<'a>>>) -> Result<Value<'a>> {
        let mut elements = Vec::new();
        let mut size = Size::EMPTY;
        for element in source {
            let element = element?;
            size.add("", &element)?;
            elements.push(element);
        }
        limits::charge(elements.len());
        Ok(Value::List(Self(Source::Built(Arc::new((elements, size))))))
    }

    pub(super) fn len(&self) -> usize {
        match &self.0 {
            Source::Borrowed(elements) => elements.count(),
            Source::Range(_, count) => *count,
            Source::Built(built) => built.0.len(),
            Source::Picked(picked) => picked.1.len(),
        }
    }

    pub(super) fn get(&self, position: usize) -> Option<Value<'a>> {
        limits::charge(1);
        match &self.0 {
            Source::Borrowed(elements) => elements.element(position),
            Source::Range(first, count) => {
                (position < *count).then(|| Value::Int(first + position as i64))
            }
            Source::Built(built) => built.0.get(position).cloned(),
            Source::Picked(picked) => picked.0.element(*picked.1.get(position)?),
        }
    }

    pub(super) fn iter(
        &self,
    ) -> impl DoubleEndedIterator<Item = Value<'a>> + ExactSizeIterator + use<'a> {
        let list = self.clone();
        (0..self.len()).map(move |position| list.get(position).unwrap_or(Value::Null))
    }

    /// The elements at these positions, as far as there are any.
    pub(super) fn slice(&self, positions: std::ops::Range<usize>) -> Result<Value<'a>> {
        Self::collect(positions.map_while(|position| self.get(position)).map(Ok))
    }

    pub(super) fn contains(&self, wanted: &Value<'_>) -> bool {
        match (&self.0, wanted) {
            (Source::Range(first, count), Value::Int(number)) => {
                (0..*count as i128).contains(&(i128::from(*number) - i128::from(*first)))
            }
            _ => self.iter().any(|element| element == *wanted),
        }
    }

    /// Its size, if that is known without a walk.
    pub(super) fn size(&self) -> Option<Size> {
        match &self.0 {
            Source::Borrowed(_) | Source::Picked(_) => None,
            Source::Range(_, count) => Size::of_numbers(*count).ok(),
            Source::Built(built) => Some(built.1),
        }
    }
}

/// What a session's `iterate` runs over.
pub fn items(list: Value<'_>) -> Result<Vec<Value<'_>>> {
    match list {
        Value::Null => Ok(Vec::new()),
        Value::List(list) => Ok(list.iter().collect()),
        _ => Err(Fault::needs("iterate", "a list", &list)),
    }
}
