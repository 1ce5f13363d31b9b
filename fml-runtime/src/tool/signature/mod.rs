//! What a live tool says of its arguments and its result.

mod collections;

use serde_json::Value;

use super::Toolset;
use super::declaration::Trigger;
use super::source::{Kind, Tool};

/// A tool's own schemas, and whether a transformer stands between them and a call.
pub(crate) struct Signature {
    pub arguments: Value,
    pub result: Option<Value>,
    pub is_rust: bool,
    pub transforms_input: bool,
    pub transforms_output: bool,
}

impl Toolset {
    /// The signature of a name that is called. `None` where no tool is connected.
    pub(crate) async fn signature(&self, name: &str) -> Option<Signature> {
        let tool = self.find(name).await.ok()?;
        #[cfg(feature = "test")]
        if tool.function.is_stand_in {
            return None;
        }
        let triggers = || self.transformers.iter().map(|transformer| transformer.trigger);
        let is_this = |name| tool.matches_trigger(name);
        Some(Signature {
            arguments: tool.function.schema.clone(),
            result: tool.result_schema(),
            is_rust: tool.source.is_none(),
            transforms_input: triggers()
                .any(|it| matches!(it, Trigger::FunctionInput(name) if is_this(name))),
            transforms_output: triggers()
                .any(|it| matches!(it, Trigger::FunctionOutput(name) if is_this(name))),
        })
    }
}

impl Tool {
    pub(super) fn result_schema(&self) -> Option<Value> {
        match self.source.as_ref()?.id.kind {
            Kind::Collection => collections::result_schema(&self.function.name),
            Kind::Mcp => self.function.result_schema.clone(),
        }
    }
}
