//! The parts that a compiled plan is made of and scheduled with.
//!
//! Generic functions here are compiled again in every plan's crate, and so is the body of an
//! `async fn`. So they are a few lines each, over plain functions that give boxed futures.

mod block;
mod chat;
mod conversation;
mod given;
mod inner;
#[cfg(feature = "cli")]
mod json;
mod kept;
pub(crate) mod params;
mod person;
mod prepared;
mod result;
mod result_slots;
mod returned;
mod run;
mod schedule;
mod slot;
mod step;
#[cfg(feature = "test")]
mod test;
mod top;

use std::sync::{Arc, OnceLock};

use futures_util::future::BoxFuture;
use schemars::{JsonSchema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};
use tracing::Instrument;

pub use self::chat::{Chat, rounds};
#[cfg(feature = "cli")]
pub(crate) use self::json::Untyped;
pub(crate) use self::prepared::Prepared;
pub use self::result::{PerItem, ResultSchema};
pub use self::returned::typed;
pub use self::run::Run;
pub use self::schedule::Schedule;
pub use self::slot::{Awaited, Slot};
pub use self::step::{Element, Step};
#[cfg(feature = "test")]
pub use self::test::{Cell, Checks, FailedAssertion, Subject, Suite, Test};
pub use self::top::Top;
use crate::error::{Error, ErrorKind, Result};
use crate::model::ReplySchema;
use crate::outline::{Outline, Reply, SchemaFn};
use crate::schema::document;

type Body<P, O> = for<'a> fn(&'a Run, &'a P) -> BoxFuture<'a, Result<O>>;

/// A run that is about to begin, with its checked parameters.
pub(crate) type Start<'a> = BoxFuture<'a, Result<(Run, Value)>>;

/// A compiled plan, from its parameters `P` to its output `O`.
pub struct Plan<P, O> {
    pub(crate) signature: Signature,
    body: Body<P, O>,
}

/// All of a plan but its code.
pub(crate) struct Signature {
    pub outline: &'static Outline,
    params: SchemaFn,
    output: SchemaFn,
    params_schema: OnceLock<params::Schema>,
    /// For each session. Every scope shares them, and what providers have learnt of them.
    reply_schemas: OnceLock<Vec<Option<Arc<ReplySchema>>>>,
}

impl<P, O> Plan<P, O>
where
    P: Serialize + DeserializeOwned + JsonSchema + Send + Sync,
    O: Serialize + JsonSchema + Send,
{
    /// For a static.
    pub const fn new(outline: &'static Outline, body: Body<P, O>) -> Self {
        let (params, output) =
            (SchemaGenerator::subschema_for::<P>, SchemaGenerator::subschema_for::<O>);
        Self { signature: Signature::new(outline, params, output), body }
    }

    pub(crate) async fn complete(&self, start: Start<'_>) -> Result<(Run, O)> {
        let (run, params) = start.await?;
        let output = match decode(params) {
            Ok(params) => (self.body)(&run, &params).instrument(run.span.clone()).await,
            Err(error) => Err(error),
        };
        match output {
            Ok(output) => Ok((run, output)),
            Err(error) => Err(run.failed(error)),
        }
    }
}

impl Signature {
    const fn new(outline: &'static Outline, params: SchemaFn, output: SchemaFn) -> Self {
        Self {
            outline,
            params,
            output,
            params_schema: OnceLock::new(),
            reply_schemas: OnceLock::new(),
        }
    }

    /// The schema of the object of all sessions' outputs.
    fn sessions_schema(&self) -> Value {
        document(self.outline.sessions_output.unwrap_or(self.output))
    }

    pub(crate) fn params_schema(&self) -> &Value {
        &self.parameters().shown
    }

    fn parameters(&self) -> &params::Schema {
        self.params_schema.get_or_init(|| params::Schema::new(self.outline, document(self.params)))
    }

    fn reply_schema(&self, session: usize) -> Option<&Arc<ReplySchema>> {
        let make = |reply| match reply {
            Reply::Json(make) => Some(Arc::new(ReplySchema::new(document(make)))),
            Reply::Nothing | Reply::Text => None,
        };
        let all = || self.outline.sessions.iter().map(|session| make(session.reply)).collect();
        self.reply_schemas.get_or_init(all).get(session)?.as_ref()
    }

    #[cfg(feature = "cli")]
    pub(crate) fn output_schema(&self) -> Value {
        document(self.output)
    }
}

/// The typed form of a value that has been checked against the type's schema.
pub fn decode<T: DeserializeOwned>(value: Value) -> Result<T> {
    T::deserialize(value).map_err(unfit)
}

/// A value as JSON text, so that a plan's types are compiled for one serializer alone.
fn encode<T: Serialize>(value: &T) -> Result<Box<RawValue>> {
    to_raw_value(value).map_err(unfit)
}

fn unfit(error: serde_json::Error) -> Error {
    Error::new(ErrorKind::Evaluation, format!("a value does not fit its type: {error}"))
}
