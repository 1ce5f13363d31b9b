//! Objects, whether they are a plan's structs, JSON, or were built by an expression.

use std::sync::Arc;

use indexmap::IndexMap;

use super::limits::{self, Size};
use super::{Data, Fault, Record, Result, Text, Value};
use crate::sort::sort_by;

type Field<'a> = (Text<'a>, Value<'a>);
type Entry<'a> = (Value<'a>, Value<'a>);
type JsonObject = serde_json::Map<String, serde_json::Value>;

#[derive(Clone)]
pub struct Object<'a>(Source<'a>);

#[derive(Clone)]
enum Source<'a> {
    Record(&'a dyn Record),
    Json(&'a JsonObject),
    Built(Arc<Built<'a>>),
}

struct Built<'a> {
    fields: IndexMap<Text<'a>, Value<'a>>,
    /// The keys that are not strings, which `groupBy` and `fromPairs` can make, by their text.
    odd_keys: IndexMap<Text<'a>, Value<'a>>,
    size: Size,
}

impl<'a> Value<'a> {
    /// A struct of the plan, as an object.
    pub fn record(record: &'a dyn Record) -> Self {
        Self::Object(Object(Source::Record(record)))
    }

    /// The text under which an object keeps this key.
    pub(super) fn as_key(&self) -> Result<Text<'a>> {
        match self {
            Self::Text(text) => Ok(text.clone()),
            Self::Null => Ok("null".into()),
            Self::List(_) | Self::Object(_) => {
                Err(Fault::new(format!("{} cannot be the key of an object", self.kind())))
            }
            _ => Ok(self.to_string().into()),
        }
    }
}

impl<'a> Object<'a> {
    pub(super) fn borrow(fields: &'a JsonObject) -> Value<'a> {
        Value::Object(Self(Source::Json(fields)))
    }

    /// Stops at the first fault, or as soon as the object is past the limits. Of two fields with
    /// one key, the later wins.
    pub(super) fn collect(source: impl Iterator<Item = Result<Field<'a>>>) -> Result<Value<'a>> {
        Self::keyed(source.map(|field| field.map(|(key, value)| (Value::Text(key), value))))
    }

    /// The same, with keys of any kind that can be one.
    pub(super) fn keyed(source: impl Iterator<Item = Result<Entry<'a>>>) -> Result<Value<'a>> {
        let mut built =
            Built { fields: IndexMap::new(), odd_keys: IndexMap::new(), size: Size::EMPTY };
        for entry in source {
            let (key, value) = entry?;
            let (text, is_odd) = (key.as_key()?, !matches!(key, Value::Text(_)));
            built.size.add(&text, &value)?;
            limits::charge_bytes(text.len());
            if built.fields.insert(text.clone(), value).is_some()
                && is_odd != built.odd_keys.contains_key(&text)
            {
                return Err(Fault::new(
                    "two keys of unlike kinds are written alike, as 1 and \"1\" are",
                ));
            }
            if is_odd {
                built.odd_keys.insert(text, key);
            }
        }
        limits::charge(built.fields.len());
        Ok(Value::Object(Self(Source::Built(Arc::new(built)))))
    }

    pub(super) fn own_json(&self) -> Option<serde_json::Value> {
        if let Source::Record(record) = self.0 { record.own_json() } else { None }
    }

    /// The number of fields that are present.
    pub(super) fn len(&self) -> usize {
        match &self.0 {
            Source::Record(_) => self.iter().count(),
            Source::Json(fields) => fields.len(),
            Source::Built(built) => built.fields.len(),
        }
    }

    pub(super) fn get(&self, key: &str) -> Option<Value<'a>> {
        match &self.0 {
            Source::Record(record) => {
                record.field(record.keys().iter().position(|known| *known == key)?)
            }
            Source::Json(fields) => fields.get(key).map(Data::value),
            Source::Built(built) => built.fields.get(key).cloned(),
        }
    }

    pub(super) fn find(&self, key: &Value<'_>) -> Result<Option<Value<'a>>> {
        Ok(self.get(&key.as_key()?))
    }

    /// The fields that are present, in their own order.
    pub(super) fn iter(&self) -> impl Iterator<Item = Field<'a>> + '_ {
        let fields: Box<dyn Iterator<Item = Field<'a>>> = match &self.0 {
            Source::Record(record) => Box::new(
                (record.keys().iter().enumerate())
                    .filter_map(|(position, key)| Some(((*key).into(), record.field(position)?))),
            ),
            Source::Json(fields) => {
                Box::new(fields.iter().map(|(key, value)| (key.as_str().into(), value.value())))
            }
            Source::Built(built) => {
                Box::new(built.fields.iter().map(|(key, value)| (key.clone(), value.clone())))
            }
        };
        fields.inspect(|_| limits::charge(1))
    }

    /// The fields with their keys as they were given.
    pub(super) fn entries(&self) -> impl Iterator<Item = Entry<'a>> + '_ {
        self.iter().map(|(key, value)| match &self.0 {
            Source::Built(built) if let Some(odd) = built.odd_keys.get(&key) => {
                (odd.clone(), value)
            }
            _ => (Value::Text(key), value),
        })
    }

    /// The entries in the order in which Go visits a map's.
    pub(super) fn sorted_entries(&self) -> Vec<Entry<'a>> {
        let mut entries: Vec<_> = self.entries().collect();
        sort_by(&mut entries, |(left, _), (right, _)| match (left.number(), right.number()) {
            (Some(left), Some(right)) => left.total_cmp(&right),
            (None, None) => left.as_key().as_deref().ok().cmp(&right.as_key().as_deref().ok()),
            (left, right) => left.is_none().cmp(&right.is_none()),
        });
        entries
    }

    /// The fields in the order of their keys' text.
    pub(super) fn sorted(&self) -> Vec<Field<'a>> {
        let mut fields: Vec<_> = self.iter().collect();
        fields.sort_unstable_by(|(left, _), (right, _)| str::cmp(left, right));
        fields
    }

    /// Its size, if that is known without a walk.
    pub(super) fn size(&self) -> Option<Size> {
        match &self.0 {
            Source::Built(built) => Some(built.size),
            Source::Record(_) | Source::Json(_) => None,
        }
    }
}
