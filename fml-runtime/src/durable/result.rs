//! A run's output or failure as a store keeps it: without secrets, which its caller can put back.

use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use crate::effect::journaled;
use crate::error::{Error, Result};
use crate::journal::hash;
use crate::record::stored::RunResult;
use crate::secret::Secrets;

impl RunResult {
    pub(crate) fn new(
        line: Option<u64>,
        result: &Result<Box<RawValue>>,
        secrets: &Secrets,
    ) -> Self {
        match result {
            Ok(output) => {
                let (output, unmasked) = journaled::store(output, secrets);
                Self { line, output, unmasked, ..Self::default() }
            }
            Err(error) => Self { line, ..Self::of_error(error) },
        }
    }

    /// It has been published, so it holds no secret.
    pub(crate) fn of_error(error: &Error) -> Self {
        let output = to_raw_value(error.outputs()).ok();
        Self {
            output,
            error: Some(error.failure().clone()),
            cites: error.citation(),
            ..Self::default()
        }
    }

    /// The result, and whether every secret in it is back.
    pub(crate) fn restore(self, secrets: &Secrets) -> (Result<Box<RawValue>>, bool) {
        let output = self.output.unwrap_or_else(|| RawValue::NULL.to_owned());
        if let Some(failure) = self.error {
            let error = self.cites.into_iter().fold(Error::from_failure(failure), Error::citing);
            let outputs = serde_json::from_str(output.get()).unwrap_or_default();
            return (Err(error.with_outputs(outputs)), true);
        }
        let Some(whole) = self.unmasked else { return (Ok(output), true) };
        let mut value: Value = serde_json::from_str(output.get()).unwrap_or_default();
        secrets.unmask_json(&mut value);
        match to_raw_value(&value).ok().filter(|_| hash(&value) == whole) {
            Some(restored) => (Ok(restored), true),
            None => (Ok(output), false),
        }
    }
}
