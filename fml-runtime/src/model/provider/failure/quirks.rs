//! How servers of one protocol differ. It is learnt from a server's refusals, so that no later
//! request meets the same one.

use std::collections::HashSet;

use super::Failure;
use super::known::Feature;
use crate::model::provider::Setting;
use crate::model::schema::Dialect;
use crate::model::{Generation, ReplySchema, Request};

/// Each caller of a service may have settings of its own.
const MAX_REFUSED_SETTINGS: usize = 256;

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
    pub(in crate::model::provider) streams: bool,
    pub(in crate::model::provider) no_stream_options: bool,
    /// Without the settings that the model refuses.
    pub(in crate::model::provider) generation: Generation,
}

/// What is known of one model's server.
pub(in crate::model::provider) struct KnownQuirks {
    quirks: Quirks,
    refused_schemas: HashSet<u64>,
    /// A model may refuse a setting only at some value, or only beside another.
    refused_settings: Vec<(Generation, Setting)>,
    refuses_streams: bool,
}

impl KnownQuirks {
    pub(in crate::model::provider) fn new(quirks: Quirks) -> Self {
        Self {
            quirks,
            refused_schemas: HashSet::new(),
            refused_settings: Vec::new(),
            refuses_streams: false,
        }
    }

    /// `generation` is what is left of the request's settings so far.
    pub(in crate::model::provider) fn of(
        &self,
        request: &Request,
        mut generation: Generation,
        wants_stream: bool,
    ) -> Quirks {
        for (_, setting) in self.refused_settings.iter().filter(|it| it.0 == request.generation) {
            setting.remove(&mut generation);
        }
        let streams = (wants_stream || self.quirks.streams) && !self.refuses_streams;
        let schema = request.reply_schema().map(ReplySchema::id);
        let is_refused = schema.is_some_and(|id| self.refused_schemas.contains(&id));
        Quirks {
            no_schema: is_refused || self.quirks.no_json_mode,
            streams,
            generation,
            ..self.quirks
        }
    }

    /// A stream keeps the connection from being idle.
    pub(in crate::model::provider) fn stream_from_now_on(&mut self) {
        self.quirks.streams = true;
    }

    /// Notes that the server refuses an optional parameter, if the failure names one that was `sent`.
    pub(in crate::model::provider) fn learn_parameter(
        &mut self,
        failure: &Failure,
        request: &Request,
        sent: Quirks,
    ) -> bool {
        let is_named =
            |it: &Setting| it.shown(&sent.generation).is_some() && failure.names(it.words());
        if let Some(setting) = Setting::ALL.into_iter().find(is_named) {
            if !self.refused_settings.contains(&(request.generation, setting)) {
                self.refused_settings.truncate(MAX_REFUSED_SETTINGS);
                self.refused_settings.insert(0, (request.generation, setting));
            }
        } else if sent.streams
            && !sent.no_stream_options
            && failure.names(&["stream_options", "include_usage"])
        {
            self.quirks.no_stream_options = true;
        } else if sent.streams && failure.names(&["stream", "streaming"]) {
            self.refuses_streams = true;
        } else {
            return false;
        }
        true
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
