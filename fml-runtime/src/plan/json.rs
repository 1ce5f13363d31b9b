//! A plan as a function from JSON to JSON, for the command line, batches and serving.

use std::collections::HashMap;
use std::sync::atomic::Ordering;

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Plan, Run, Signature, Start, encode, unfit};
use crate::error::Result;
use crate::outline::OutputKey;

/// A [`Plan`] of any types.
pub(crate) trait Untyped: Sync {
    fn signature(&self) -> &Signature;
    fn complete_as_json<'a>(&'a self, start: Start<'a>) -> BoxFuture<'a, Result<Box<RawValue>>>;
}

impl<P, O> Untyped for Plan<P, O>
where
    P: Serialize + DeserializeOwned + JsonSchema + Send + Sync,
    O: Serialize + JsonSchema + Send,
{
    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn complete_as_json<'a>(&'a self, start: Start<'a>) -> BoxFuture<'a, Result<Box<RawValue>>> {
        Box::pin(async move {
            let (run, output) = self.complete(start).await?;
            with_null_answers(&run, encode(&output)?)
        })
    }
}

/// `Output` has one `None` for a session that was skipped and for one that answered null, and
/// leaves both out. The second has a key.
fn with_null_answers(run: &Run, output: Box<RawValue>) -> Result<Box<RawValue>> {
    let is_null = |key: &OutputKey| match key.session.and_then(|number| run.sessions.get(number)) {
        Some(session) if !key.from_call => {
            session.answered_null.load(Ordering::Relaxed)
                || run.given.get(key.key).is_some_and(Value::is_null)
        }
        _ => false,
    };
    if run.outline().returns || !run.outline().outputs.iter().any(is_null) {
        return Ok(output);
    }
    let written: HashMap<String, &RawValue> = serde_json::from_str(output.get()).map_err(unfit)?;
    let entries = run.outline().outputs.iter().filter_map(|key| {
        let value = written.get(key.key).copied().or(is_null(key).then_some(RawValue::NULL))?;
        Some((key.key, value))
    });
    let mut json = Vec::new();
    serde_json::Serializer::new(&mut json).collect_map(entries).map_err(unfit)?;
    RawValue::from_string(String::from_utf8_lossy(&json).into_owned()).map_err(unfit)
}
