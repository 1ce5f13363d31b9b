//! The value of a `return`, as the Rust type of the answer.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value as Any;

use super::{ResultSchema, decode};
use crate::effect::Warnings;
use crate::error::{Error, ErrorKind, Result};
use crate::schema::annotate::schema;
use crate::schema::{Rules, conform, document, placeholder};
use crate::value::{At, Value};

impl ResultSchema {
    /// What a session with this `schema` returns, without the fields that its type lacks.
    pub fn returned<T: DeserializeOwned>(
        &self,
        value: Value<'_>,
        warnings: Warnings<'_>,
        line: u32,
    ) -> Result<T> {
        decode(fitted(self.document(), value.to_any().at(line)?, warnings, line)?)
    }
}

/// A part of a `return`, as the type that was inferred for it.
pub fn typed<T: DeserializeOwned + JsonSchema>(
    value: Value<'_>,
    warnings: Warnings<'_>,
    line: u32,
) -> Result<T> {
    // The schema is made only to say what is wrong.
    decode(value.to_any().at(line)?)
        .or_else(|_| decode(fitted(&document(schema::<T>), value.to_any()?, warnings, line)?))
}

/// In a dry run, a value that is made of placeholders and does not fit becomes one itself.
fn fitted(schema: &Any, mut value: Any, warnings: Warnings<'_>, line: u32) -> Result<Any> {
    let checked =
        conform(schema, &mut value, Rules::Result).map(|()| Some(value)).map_err(|mismatch| {
            Error::new(
                ErrorKind::Evaluation,
                format!("what is returned does not fit its type: {mismatch}"),
            )
        });
    let value = warnings.recover(checked, line).map_err(|error| error.at_line(line))?;
    Ok(value.unwrap_or_else(|| placeholder(schema, "return")))
}
