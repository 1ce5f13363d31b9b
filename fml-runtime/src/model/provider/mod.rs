//! The providers. Each says how a conversation is written and how a reply is read; sending, errors
//! and unfinished turns are handled once for all.

mod anthropic;
#[cfg(feature = "cli")]
pub(super) mod batch;
mod cloud;
mod compat;
mod completion;
mod endpoint;
mod exchange;
mod failure;
mod gemini;
mod generation;
mod json;
mod ollama;
mod openai;
mod outgoing;
mod rate_limits;
mod remote;
mod stream;

use std::collections::HashSet;

use serde_json::Value;

pub(crate) use self::cloud::bearer_token;
use self::completion::Completion;
pub(super) use self::endpoint::{Connections, Credential, Endpoint};
pub(super) use self::exchange::MAX_REPLY_BYTES;
pub(super) use self::generation::Setting;
use self::json::Json;
use self::outgoing::Outgoing;
pub(super) use self::remote::{Progress, Remote};
use self::stream::Assembler;
use super::schema::Dialect;
use super::{Message, ModelError, ModelErrorKind, Request, ToolCall, Usage};
use crate::env::Env;
use crate::suggest::nearest;

/// For whoever has named no model, or a wrong one.
pub(crate) const HOW_TO_CHOOSE: &str = "\
pass --model PROVIDER/NAME or set FML_MODEL, with the provider's variable:
  openai/NAME         OPENAI_API_KEY
  anthropic/NAME      ANTHROPIC_API_KEY
  gemini/NAME         GEMINI_API_KEY
  ollama/NAME         OLLAMA_HOST, unless it is on this machine
  openai-compat/NAME  FML_BASE_URL, such as http://127.0.0.1:8080/v1";

pub(crate) const WITHOUT_PDFS: &str = "convert it to text or images, or choose another provider";

static PROVIDERS: [&Provider; 5] =
    [&compat::COMPAT, &openai::OPENAI, &anthropic::ANTHROPIC, &gemini::GEMINI, &ollama::OLLAMA];

pub(super) struct Provider {
    pub(super) name: &'static str,
    url_variable: &'static str,
    default_url: Option<&'static str>,
    key_variable: &'static str,
    needs_key: bool,
    /// `authorization` takes a bearer token; any other, the key alone.
    key_header: &'static str,
    /// One that names the version of the API.
    version_header: fn(&Outgoing<'_>) -> Option<(&'static str, &'static str)>,
    dialect: Dialect,
    /// Whether this model can search the web, also in a session with tools if that is asked.
    searches: fn(&str, bool) -> bool,
    reads_pdfs: bool,
    /// The whole path of a request, from that of the base URL, the model's name and whether it streams.
    path: fn(&str, &str, bool) -> String,
    write: for<'a> fn(&Outgoing<'a>) -> Result<Json<'a>, ModelError>,
    usage: fn(&Value) -> Usage,
    /// `None` if this is not a reply at all.
    read: fn(&mut Value) -> Option<Completion>,
    /// If not, it streams only where there is a reason, since servers do it in many ways.
    always_streams: bool,
    /// Whether its stream is lines of JSON, and not server-sent events.
    streams_lines: bool,
    assembler: fn() -> Box<dyn Assembler>,
}

/// The variables that hold the providers' keys.
#[cfg(feature = "mcp")]
pub(crate) fn key_variables() -> impl Iterator<Item = &'static str> {
    PROVIDERS.iter().map(|provider| provider.key_variable)
}

/// For each provider, the variables of its address and of its key.
pub(crate) fn credential_variables() -> impl Iterator<Item = (&'static str, &'static str)> {
    PROVIDERS.iter().map(|provider| (provider.url_variable, provider.key_variable))
}

/// The address that `env` gives for the provider of `provider/name`.
pub(super) fn base_url(name: &str, env: &Env) -> Option<String> {
    Some(env.get(find(name).ok()?.0.url_variable)?.trim().to_owned())
}

#[cfg(feature = "cli")]
pub(crate) fn is_provider(name: &str) -> bool {
    PROVIDERS.iter().any(|provider| provider.name == name)
}

/// The provider and the model that `provider/name` names.
pub(super) fn find(name: &str) -> Result<(&'static Provider, &str), ModelError> {
    let (prefix, model) = name.split_once('/').unwrap_or((name, ""));
    let message = match PROVIDERS.iter().find(|provider| provider.name == prefix) {
        Some(provider) if !model.trim().is_empty() => return Ok((provider, model)),
        Some(_) => format!("`{name}` names a provider and no model"),
        None if name.is_empty() => "a model's name is empty".to_owned(),
        None if !name.contains('/') => format!("`{name}` does not name its provider"),
        None => match nearest(prefix, PROVIDERS.iter().map(|provider| provider.name)) {
            Some(meant) => format!("`{prefix}` is not a provider; did you mean `{meant}/{model}`?"),
            None => format!("`{prefix}` in `{name}` is not a provider"),
        },
    };
    Err(ModelError::new(ModelErrorKind::Configuration, message).with_hint(HOW_TO_CHOOSE))
}

/// Gives each call an id that no other in the conversation has, if it came without one.
pub(super) fn fill_in_ids(calls: &mut [ToolCall], request: &Request) {
    if calls.is_empty() {
        return;
    }
    let earlier = request.messages.iter().flat_map(|message| match message {
        Message::Assistant(turn) => turn.calls.as_slice(),
        Message::User(_) | Message::ToolResults(_) => &[],
    });
    let mut taken: HashSet<_> = earlier.map(|call| call.id.clone()).collect();
    let mut number = taken.len();
    for call in calls {
        while call.id.trim().is_empty() || !taken.insert(call.id.clone()) {
            number += 1;
            // Nine letters and digits, the only form that Mistral's models take.
            call.id = format!("call{number:05}");
        }
    }
}
