//! How servers of one protocol differ. It is learnt from a server's refusals, so that no later
//! request meets the same one.

use std::collections::HashSet;

use super::known::Feature;
use crate::model::schema::Dialect;
use crate::model::{ReplySchema, Request};

/// How one request is to be written.
#[derive(Debug, Clone, Copy, Default)]
pub(in crate::model::provider) struct Quirks {
    /// In place of `max_tokens`.
    pub(in crate::model::provider) max_completion_tokens: bool,
    /// Tools stay listed for as long as the conversation holds calls.
    pub(in crate::model::provider) keeps_tools: bool,
    /// The schema goes in the prompt only.
    pub(in crate::model::provider) no_schema: bool,
    pub(in crate::model::provider) no_json_mode: bool,
    pub(in crate::model::provider) no_encrypted_reasoning: bool,
    pub(in crate::model::provider) no_cache_options: bool,
    /// A tool's images become notes.
    pub(in crate::model::provider) no_tool_images: bool,
    /// Earlier turns go back as their text and calls alone.
    pub(in crate::model::provider) no_earlier_reasoning: bool,
}

/// What is known of one model's server.
pub(in crate::model::provider) struct KnownQuirks {
    quirks: Quirks,
    refused_schemas: HashSet<u64>,
}

impl KnownQuirks {
    pub(in crate::model::provider) fn new(quirks: Quirks) -> Self {
        Self { quirks, refused_schemas: HashSet::new() }
    }

    pub(in crate::model::provider) fn of(&self, request: &Request) -> Quirks {
        let schema = request.reply_schema().map(ReplySchema::id);
        let is_refused = schema.is_some_and(|id| self.refused_schemas.contains(&id));
        Quirks { no_schema: is_refused || self.quirks.no_json_mode, ..self.quirks }
    }

    /// Notes that the server refuses `feature`, unless the request, as it was `sent`, did not use it.
    pub(in crate::model::provider) fn learn(
        &mut self,
        feature: Feature,
        request: &Request,
        sent: Quirks,
        dialect: Dialect,
    ) -> bool {
        let is_compatible = dialect == Dialect::Compatible;
        let (quirk, was_used) = match feature {
            Feature::Schema => {
                let schema = (request.reply_schema())
                    .filter(|schema| !sent.no_schema && schema.form(dialect).wire.is_some());
                self.refused_schemas.extend(schema.map(ReplySchema::id));
                return schema.is_some();
            }
            Feature::JsonMode => (
                &mut self.quirks.no_json_mode,
                !sent.no_json_mode && request.reply_schema().is_some(),
            ),
            Feature::MaxTokens => (
                &mut self.quirks.max_completion_tokens,
                is_compatible && !sent.max_completion_tokens && request.max_tokens.is_some(),
            ),
            Feature::HistoryWithoutTools => {
                let withholds = !request.may_call_tools() && !request.tools.is_empty();
                (&mut self.quirks.keeps_tools, is_compatible && !sent.keeps_tools && withholds)
            }
            Feature::EncryptedReasoning => (
                &mut self.quirks.no_encrypted_reasoning,
                dialect == Dialect::OpenAi && !sent.no_encrypted_reasoning,
            ),
            Feature::CacheOptions => (
                &mut self.quirks.no_cache_options,
                dialect == Dialect::OpenAi && !sent.no_cache_options,
            ),
            // These may be about one conversation, so they are not held against the server.
            Feature::StaleReasoning | Feature::ToolImages => return false,
        };
        *quirk |= was_used;
        was_used
    }
}
